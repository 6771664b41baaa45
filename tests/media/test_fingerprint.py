import string
from contextlib import suppress

import pytest
import xxhash
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image
from PIL.PngImagePlugin import PngInfo

from tests.media.clips import edit, remux, scene, write_video
from vidx.media.fingerprint import fingerprint
from vidx.media.footage import MediaError


@pytest.mark.parametrize("extension", ["mp4", "mov", "mkv"])
def test_tags_sound_and_the_container_are_no_part_of_a_video(two_shots, tmp_path, extension):
    copy = remux(two_shots, tmp_path / f"copy.{extension}", tags={"title": "New"}, sound_s=1)
    assert fingerprint(copy) == fingerprint(two_shots)


def test_pictures_timing_trimming_and_rotation_are(two_shots, tmp_path):
    videos = [
        two_shots,
        write_video(tmp_path / "other.mp4", edit([50, 50], seed=1)),
        write_video(tmp_path / "steady.mov", edit([3]), codec="qtrle", pix_fmt="rgb24", times=[0, 1, 2]),
        write_video(tmp_path / "uneven.mov", edit([3]), codec="qtrle", pix_fmt="rgb24", times=[0, 0.5, 2]),
        remux(two_shots, tmp_path / "trimmed.mp4", shift_s=-0.2),
        remux(two_shots, tmp_path / "turned.mp4", prepare=lambda _, stream: stream.set_display_rotation(90)),
    ]
    assert len(set(map(fingerprint, videos))) == len(videos)


def test_what_is_hashed_never_changes(tmp_path):
    """Indexes store fingerprints. Each packet gives its time, its size, whether it is hidden, and its bytes."""
    (tmp_path / "v.y4m").write_bytes(b"YUV4MPEG2 W2 H2 F25:1 C420\nFRAME\nabcdefFRAME\nghijkl")
    packets = [ms.to_bytes(8, "little") + (6).to_bytes(8, "little") + b"\0" for ms in (0, 40)]
    expected = xxhash.xxh3_128_hexdigest(packets[0] + b"abcdef" + packets[1] + b"ghijkl" + bytes(3))
    assert fingerprint(tmp_path / "v.y4m") == expected


@pytest.mark.parametrize("extension", ["jpg", "png", "tif", "webp"])
def test_a_still_is_its_picture_and_orientation(tmp_path, extension):
    def saved(seed, **tags):
        exif = Image.Exif()
        exif.update({ExifTags.Base[name]: value for name, value in tags.items()})
        Image.fromarray(scene(seed)).save(tmp_path / f"a.{extension}", exif=exif)
        return fingerprint(tmp_path / f"a.{extension}")

    assert saved(0) == saved(0, Artist="Somebody", Orientation=1)
    assert len({saved(0), saved(1), saved(0, Orientation=6)}) == 3


@given(comment=st.binary(max_size=300), artist=st.text(string.ascii_letters), extension=st.sampled_from(["jpg", "png"]))
def test_no_tag_changes_a_still(tmp_path_factory, comment, artist, extension):
    plain, tagged = (tmp_path_factory.mktemp("tags") / f"a.{extension}" for _ in range(2))
    exif, notes, picture = Image.Exif(), PngInfo(), Image.fromarray(scene(0, (16, 16)))
    exif[ExifTags.Base.Artist] = artist
    notes.add_text("Comment", comment)
    picture.save(plain)
    picture.save(tagged, exif=exif, comment=comment, pnginfo=notes)
    assert fingerprint(tagged) == fingerprint(plain)


@given(at=st.floats(0, 1), noise=st.binary(max_size=8), extension=st.sampled_from(["jpg", "png", "heic"]))
def test_a_damaged_still_has_a_fingerprint_or_a_message(tmp_path_factory, at, noise, extension):
    Image.fromarray(scene(0, (64, 64))).save(path := tmp_path_factory.mktemp("damage") / f"a.{extension}")
    content = path.read_bytes()
    start = int(at * len(content))
    path.write_bytes(content[:start] + noise + content[start + 4 :])
    with suppress(MediaError):
        assert len(fingerprint(path)) == 32


def test_progress_is_reported(two_shots):
    fractions = []
    fingerprint(two_shots, fractions.append)
    assert fractions == sorted(fractions)
    assert fractions[0] < 0.1 < fractions[-1] == 1
