"""The unsplit stream is the reference: its parts must give exactly its frames."""

import random
from itertools import pairwise

import av
import pytest

from tests.media.clips import edit, pan, split, starts, write_video
from vidx.media.analysis import analyse
from vidx.media.container import Container
from vidx.media.decoder import Decoder
from vidx.media.footage import NoVideo
from vidx.media.joins import continuation
from vidx.media.names import is_media_name
from vidx.media.scan import scan
from vidx.media.stamps import stamp

OPEN = "keyint=12:scenecut=0:b-adapt=0:open-gop=1"
MPEG2 = {"g": "12", "bf": "2", "sc_threshold": "1000000000"}
STREAMS = {
    "closed.ts": ("libx264", "mpegts", {"g": "12"}),
    "open.m2ts": ("libx264", "mpegts", {"x264-params": OPEN}),
    "interlaced.MTS": ("libx264", "mpegts", {"x264-params": OPEN + ":interlaced=1:slices=2"}),
    "hevc.ts": ("libx265", "mpegts", {"x265-params": "keyint=12:log-level=none:pools=none"}),
    "dvd.VOB": ("mpeg2video", "dvd", MPEG2),
    "closed.mod": ("mpeg2video", "vob", MPEG2 | {"flags": "+cgop"}),
    "mpeg1.mpg": ("mpeg1video", "mpeg", MPEG2),
}


@pytest.fixture(scope="module")
def wholes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wholes")
    return {
        name: write_video(folder / name, edit([30, 30]), codec=codec, container=container, options=options)
        for name, (codec, container, options) in STREAMS.items()
    }


def pictures(path):
    with Container(path) as container:
        return [
            hash(frame.to_ndarray().tobytes())
            for _, frame in Decoder(container).decode_all(enumerate(container.packets()))
        ]


def key_positions(path):
    with av.open(path) as file:
        return [packet.pos for packet in file.demux(video=0) if packet.is_keyframe and packet.pos]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("name", STREAMS)
def test_the_parts_give_every_frame_once(wholes, tmp_path, name, seed):
    whole, chance = wholes[name], random.Random(seed)
    size = whole.stat().st_size
    near_keys = [at + step for at in key_positions(whole) if size // 5 < at < size - 400 for step in (0, -1, 20, 376)]
    offsets = [chance.choice([chance.randrange(size // 5, size), *near_keys[seed::5]]) for _ in range(1 + seed % 3)]
    found = []
    for part in split(whole, tmp_path, offsets):
        try:
            own, scanned = pictures(part), scan(part)
        except NoVideo:
            continue
        assert (len(scanned.frames), scanned.problem) == (len(own), None)
        found += own
    assert found == pictures(whole)


@pytest.mark.parametrize(
    "names",
    [
        ("00001.MTS", "00002.MTS"),
        ("VTS_01_1.VOB", "VTS_01_2.VOB"),
        ("rec.ts.001", "rec.ts.002"),
        ("rec.ts", "rec.ts.001"),
        ("MOV009.TOD", "MOV00A.TOD"),
        ("part9.m2ts", "part10.m2ts"),
    ],
)
def test_each_part_is_a_video_with_its_own_times(wholes, tmp_path, names):
    whole = wholes["dvd.VOB" if "VOB" in names[0] else "open.m2ts"]
    parts = split(whole, tmp_path, [key_positions(whole)[1] + 2048], names)
    first, second = map(analyse, parts)
    assert all(map(is_media_name, names))
    assert (first.problem, second.problem) == (None, None)
    assert first.duration_s + second.duration_s == pytest.approx(2.4)
    cuts_s = [shot.start_s for shot in first.shots[1:]] + [first.duration_s + shot.start_s for shot in second.shots[1:]]
    assert cuts_s == [pytest.approx(1.2)]
    parts[0].unlink()
    assert analyse(parts[1]) == second


def test_high_definition_is_skimmed_across_a_join(tmp_path):
    options = {"preset": "superfast", "x264-params": OPEN}
    whole = write_video(tmp_path / "whole.ts", edit([50, 25], (1056, 576)), options=options)
    first, second = split(whole, tmp_path, [key_positions(whole)[4] + 1000])
    assert [len(scan(part, threads=threads).frames) for part in (first, second) for threads in (1, 2)] == [
        60,
        60,
        15,
        15,
    ]
    assert starts(analyse(first, threads=2).shots) == [(0, 0.0, "start"), (50, 2.0, "cut")]


@pytest.mark.parametrize("name", ["open.m2ts", "dvd.VOB"])
@pytest.mark.parametrize("left", [100, 3000])
def test_a_last_part_without_a_key_frame_is_skipped(tmp_path, name, left):
    codec, container, options = STREAMS[name]
    whole = write_video(tmp_path / name, pan(1, 23, step=9), codec=codec, container=container, options=options)
    first, last = split(whole, tmp_path, [whole.stat().st_size - left])
    assert pictures(first) == pictures(whole)
    with pytest.raises(NoVideo, match=f"continues {first.name} and has no key frame"):
        continuation(last)


def test_separate_recordings_stay_apart(wholes, tmp_path):
    content = wholes["closed.ts"].read_bytes()
    (alone := tmp_path / "alone.ts").write_bytes(content[: key_positions(wholes["closed.ts"])[1] + 800])
    for number, each in enumerate([content, alone.read_bytes(), content, content[5000:]], 1):
        (tmp_path / f"{number}.ts").write_bytes(each)
    assert [continuation(tmp_path / f"{number}.ts") for number in range(1, 5)] == [b""] * 4
    assert analyse(tmp_path / "2.ts") == analyse(alone)
    assert "damaged" in analyse(alone).problem


def test_segments_that_start_cleanly_borrow_nothing(wholes, tmp_path):
    parts = split(wholes["closed.ts"], tmp_path, key_positions(wholes["closed.ts"])[1:])
    assert not any(map(continuation, parts))
    assert [each for part in parts for each in pictures(part)] == pictures(wholes["closed.ts"])


def test_a_part_knows_when_what_it_borrows_changes(wholes, tmp_path):
    keys = key_positions(wholes["closed.ts"])
    first, second = split(wholes["closed.ts"], tmp_path, [keys[1] + 376])
    content, digest, stamps = second.read_bytes(), continuation(first), [stamp(first)]
    second.write_bytes(content[:-1880])
    assert continuation(first) == digest != b""
    stamps.append(stamp(first))
    second.write_bytes(content[:100] + b"\x55" * 10 + content[110:])
    assert continuation(first) != digest
    with Container(first, size=first.stat().st_size) as container:
        assert sum(1 for _ in container.packets()) == 13
    second.unlink()
    stamps.append(stamp(first))
    assert all(a.others != b.others for a, b in pairwise(stamps))
    assert (stamps[-1].others, continuation(first)) == (0, b"")
