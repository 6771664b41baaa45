import pytest

from tests.media.clips import edit, write_video


@pytest.fixture(scope="session")
def two_shots(tmp_path_factory):
    """100 frames at 25 a second, with a key frame every 10 and one cut, at frame 50."""
    path = tmp_path_factory.mktemp("clips") / "two-shots.mp4"
    return write_video(path, edit([50, 50]), options={"g": "10"}, container_options={"movflags": "faststart"})
