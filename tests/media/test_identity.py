import string
from contextlib import suppress
from datetime import datetime

import pytest
import xxhash
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image
from PIL.PngImagePlugin import PngInfo

from tests.media.clips import edit, remux, scene, write_video
from tests.media.muxing import mux
from vidx.media.footage import MediaError
from vidx.media.hashing import identify
from vidx.media.payloads import Payloads


def fingerprint(path):
    return identify(path).fingerprint


@pytest.mark.parametrize("extension", ["mp4", "mov", "mkv"])
def test_tags_sound_and_the_container_are_no_part_of_a_fingerprint(two_shots, tmp_path, extension):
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
    identify(two_shots, fractions.append)
    assert fractions == sorted(fractions)
    assert fractions[0] < 0.1 < fractions[-1] == 1


@pytest.mark.parametrize("codec", ["libx264", "libx265", "mpeg2video"])
def test_content_is_the_same_in_every_container(tmp_path, codec):
    source = write_video(tmp_path / "silent.mkv", edit([12, 12]), "30000/1001", codec, options={"g": "10"})
    first = mux(tmp_path / "first.mp4", source, tones=[440])
    stream = mux(tmp_path / "second.ts", first)
    found = [identify(path) for path in (first, stream, mux(tmp_path / "third.mkv", stream))]
    assert len({identity.content for identity in found}) == 1
    assert [identity.timing() for identity in found] == [pytest.approx([0, 0.384, 0.767], abs=0.002)] * 3


@given(
    st.lists(st.binary(min_size=1, max_size=20).map(lambda unit: unit.replace(b"\0", b"\3")), max_size=5), st.booleans()
)
def test_units_are_the_same_after_start_codes_as_after_lengths(units, long_codes):
    with_codes = b"".join(bytes(2 + long_codes) + b"\1" + unit for unit in units)
    with_lengths = b"".join(len(unit).to_bytes(4) + unit for unit in units)
    assert list(map(bytes, Payloads("h264", None).units(with_codes))) == units
    assert list(map(bytes, Payloads("h264", b"\1abc\xff").units(with_lengths))) == units


@given(st.binary(max_size=40), st.sampled_from([None, b"\1abc\xff", b"\1abc\xfc"]))
def test_a_damaged_packet_gives_only_its_own_bytes(data, extradata):
    assert all(bytes(unit) in data for unit in Payloads("h264", extradata).units(data))


@pytest.mark.parametrize(
    ("tags", "utc", "local"),
    [
        ({}, None, None),
        ({"creation_time": "2021-03-04T05:06:07Z"}, "2021-03-04 05:06:07", None),
        ({"creation_time": "1970-01-01T00:00:00Z", "date": "2021"}, None, None),
        (
            {"com.apple.quicktime.creationdate": "2021-03-04T21:01:30+1100"},
            "2021-03-04 10:01:30",
            "2021-03-04 21:01:30",
        ),
        ({"date": "2021-03-04T01:00:00-0800"}, "2021-03-04 09:00:00", "2021-03-04 01:00:00"),
        ({"date": "2024-01-01T01:00:00+0100", "creation_time": "2021-03-04T05:06:07Z"}, "2021-03-04 05:06:07", None),
    ],
)
def test_the_timecode_and_dates_come_from_the_tags(two_shots, tmp_path, tags, utc, local):
    options = {"movflags": "use_metadata_tags"}
    copy = remux(two_shots, tmp_path / "v.mov", tags=tags | {"timecode": "10:00:00:05"}, container_options=options)
    moments = [moment and datetime.fromisoformat(moment) for moment in (utc, local)]
    assert list(vars(identify(copy).tags).values()) == ["10:00:00:05", *moments]


def test_a_photograph_has_its_time_in_utc_and_as_the_camera_showed_it(tmp_path):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif).update({0x9003: "2020:05:06 07:08:09", 0x9011: "+02:00"})
    Image.fromarray(scene(1)).save(tmp_path / "a.jpg", exif=exif)
    tags = identify(tmp_path / "a.jpg").tags
    assert (tags.created_at, tags.local_time) == (datetime(2020, 5, 6, 5, 8, 9), datetime(2020, 5, 6, 7, 8, 9))
