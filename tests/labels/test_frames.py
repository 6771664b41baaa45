import shutil

import pytest
from PIL import Image

import vidx
from tests.labels.six_shots import ingest, labelled
from tests.media.clips import edit
from tests.stills import write_labels
from vidx.errors import FileError

SEQUENCE = "f_%04d.png"


def write_sequence(folder):
    """Frames 1 to 50 are one shot, and 51 to 100 another."""
    (folder / "render").mkdir()
    for number, frame in enumerate(edit([50, 50]), 1):
        Image.fromarray(frame).save(folder / "render" / (SEQUENCE % number))
    return ingest(folder)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    write_sequence(folder := tmp_path_factory.mktemp("frames"))
    return folder


@pytest.fixture
def index(folder, tmp_path):
    return vidx.open(shutil.copytree(folder / "index", tmp_path / "index"))


def test_a_frames_file_is_a_moment_of_its_sequence(index, folder):
    index.label(write_labels(folder / "l.csv", [("render\\f_0050.png", "dog", 1), ("f_0051.png", "dog", 0)]))
    assert labelled(index) == {(SEQUENCE, 1): 1, (SEQUENCE, 2): 0}


@pytest.mark.parametrize(
    ("path", "time", "message"), [("f_0101.png", "", "has no frame f_0101.png"), ("f_0050.png", 3, "is one frame")]
)
def test_a_frame_that_is_absent_or_has_a_time_is_refused(index, folder, path, time, message):
    with pytest.raises(FileError, match=message):
        index.label(write_labels(folder / "l.csv", [(path, time, "dog")], ("path", "time_s", "concept")))


def test_a_frame_is_not_placed_in_a_sequence_that_has_changed(tmp_path):
    index = write_sequence(tmp_path)
    (tmp_path / "render/f_0001.png").unlink()
    with pytest.raises(FileError, match="have changed or gone"):
        index.label(write_labels(tmp_path / "l.csv", [("render/f_0051.png", "dog", 1)]))
