from itertools import accumulate, pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.evaluation.files import write
from vidx.errors import FileError
from vidx.formats.master_shots import MasterShots
from vidx.media.footage import MasterShot

MSB = "Two lines\nof prose\n0 74\n75 210\n"


def collection(*videos):
    entry = "<VideoFile><id>{}</id><filename>{}</filename><use>{}</use></VideoFile>"
    return f"<VideoFileList>{''.join(entry.format(*video) for video in videos)}</VideoFileList>"


def mpeg7(times, number=12, video="clip.mpg"):
    segments = [
        f'<VideoSegment id="shot{number}_{n}"><MediaTime>{point and f"<MediaTimePoint>{point}</MediaTimePoint>"}'
        f"<MediaDuration>{duration}</MediaDuration></MediaTime>"
        f'<TemporalDecomposition><VideoSegment id="shot{number}_{n}_RKF"/></TemporalDecomposition></VideoSegment>\n'
        for n, (point, duration) in enumerate(times, 1)
    ]
    return (
        '<Mpeg7 xmlns="urn:mpeg:mpeg7:schema:2001"><Description><MultimediaContent><Video id="x">'
        f"<MediaLocator><MediaUri>{video}</MediaUri></MediaLocator><TemporalDecomposition>\n{''.join(segments)}"
        "</TemporalDecomposition></Video></MultimediaContent></Description></Mpeg7>"
    )


def frames(folder, video):
    return [(shot.master_id, shot.start_frame, shot.end_frame) for shot in MasterShots(folder).of(Path(video)).shots]


@given(st.lists(st.integers(1, 99_999), min_size=1, max_size=5), st.sampled_from([(1001, 30000), (1, 25)]))
def test_every_layout_gives_the_same_frames(tmp_path_factory, lengths, clock):
    spans = list(pairwise(accumulate(lengths, initial=0)))

    def time(frame, pattern):
        seconds, rest = divmod(frame * clock[0], clock[1])
        return pattern.format(seconds // 3600, seconds // 60 % 60, seconds % 60, rest, clock[1])

    times = [(time(a, "T{:02}:{:02}:{:02}:{}F{}"), time(b - a, "PT{}H{}M{}S{}N{}F")) for a, b in spans]
    layouts = {
        "12.mp7.xml": mpeg7(times),
        "clip.msb": "Prose\r\nMore prose\r\n" + "".join(f"{a} {b - 1}\r\n" for a, b in spans),
        "clip.mpg.sb": "".join(f"{a},{b - 1}\n" for a, b in spans),
        "12.tsv": "startframe\tstarttime\tendframe\tendtime\n" + "".join(f"{a}\t0.1\t{b - 1}\t9\n" for a, b in spans),
    }
    for name, text in layouts.items():
        folder = write(tmp_path_factory.mktemp("masters"), name, text).parent
        write(folder, "collection.xml", collection((12, "clip.mpg", "test")))
        assert frames(folder, "videos/Clip.mp4") == [(f"shot12_{n}", *span) for n, span in enumerate(spans, 1)]


def test_mpeg7_with_a_missing_time_point_and_a_broken_closing_tag(tmp_path):
    text = mpeg7([("T00:00:04:3123F30000", "PT2S60N30000F"), ("", "PT1001N30000F")])
    write(tmp_path, "12.mp7.xml", text.replace("</Description>", "</Description"))
    assert frames(tmp_path, "clip.mpg") == [("shot12_1", 123, 183), ("shot12_2", 183, 184)]
    assert MasterShots(tmp_path).of(Path("other.mpg")) is None


def test_mpeg7_on_another_clock_gives_seconds(tmp_path):
    write(tmp_path, "12.mp7.xml", mpeg7([("T00:01:00:500F1000", "PT2S")]))
    assert MasterShots(tmp_path).of(Path("clip.mp4")) == ([MasterShot("shot12_1", None, None, 60.5, 62.5)], None)


def test_v3c_pads_its_numbers_and_keeps_an_empty_first_shot(tmp_path):
    write(tmp_path, "msb/00042.tsv", "startframe\tstarttime\tendframe\tendtime\n0\t0.0\t0\t0.0\n0\t0.0\t74\t2.96\n")
    assert frames(tmp_path, "00042/00042.mov") == [("shot00042_1", 0, 1), ("shot00042_2", 0, 75)]


def test_collections_that_share_a_number_keep_their_own_shots(tmp_path):
    for use, seconds in (("devel", 1), ("test", 2)):
        write(tmp_path, f"{use}/collection.xml", collection((1, f"{use}.mpg", use)))
        write(tmp_path, f"{use}/shots/1.mp7.xml", mpeg7([("T00:00:00:0F25", f"PT{seconds}S")], 1, "renamed.mpg"))
    for use, end in (("devel", 25), ("test", 50)):
        assert frames(tmp_path, f"{use}.mpg") == [("shot1_1", 0, end)]
        assert MasterShots(tmp_path).of(Path(f"{use}.mpg")).use == use


def test_videos_that_share_a_name_are_told_apart_by_folder_or_refused(tmp_path):
    write(tmp_path, "devel/1.msb", "0 9\n")
    write(tmp_path, "test/1.msb", "0 19\n")
    assert frames(tmp_path, "/videos/test/1.mpg") == [("shot1_1", 0, 20)]
    with pytest.raises(FileError, match="one collection's references at a time"):
        frames(tmp_path, "/videos/1.mpg")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("clip.msb", MSB, "Put collection.xml in its folder"),
        ("12.msb", MSB + "211\n", "line 5: '211' is no shot"),
        ("12.msb", "0 7x\n75 210\n", "line 1: '0 7x' is no shot"),
        ("12.msb", MSB + "60 70\n", "line 5: frames 60 to 70 run backwards"),
        ("12.msb", "Only\nprose\n", "lists no shots"),
        ("12.mp7.xml", mpeg7([("4 s", "PT1S")]), "line 2: '4 s' is no MediaTimePoint"),
        ("12.mp7.xml", mpeg7([("T00:00:00", "PT5N")]), "line 2: 'PT5N' is no MediaDuration"),
        ("12.mp7.xml", mpeg7([("T00:00:00", "PT1S")] * 2).replace("12_2", "12_1"), "line 3: .* missing or repeated"),
        ("12.mp7.xml", mpeg7([("T00:00:00", "PT1S")] * 2)[:-90], "not well-formed"),
        ("collection.xml", collection(("x", "clip.mpg", "test")), "line 1: has a VideoFile without a numeric id"),
        ("notes.txt", "", "holds no master shot references"),
    ],
    ids=lambda value: value[:20],
)
def test_errors(tmp_path, name, text, message):
    write(tmp_path, name, text)
    with pytest.raises(FileError, match=message):
        frames(tmp_path, "12.mpg" if name == "12.msb" else "clip.mpg")


def test_a_real_shot_list(shared):
    shots = frames(shared / "data/trecvid/shots", "39238.mp4")
    assert (len(shots), shots[0][:2], shots[-1][0]) == (873, ("shot39238_1", 0), "shot39238_873")
    assert all(one[2] == following[1] for one, following in pairwise(shots))
