"""Image sequences and split recordings, through the whole of ingest."""

from PIL import Image

from tests.ingest.archive import assert_whole, label, labelled, live, one, results, rows, tables
from tests.maintenance.test_check import damage
from tests.media.clips import edit, split
from tests.media.muxing import mux

FRAMES = edit([50, 50], seed=3)


def render(folder, count):
    for number, frame in enumerate(FRAMES[:count], 1):
        Image.fromarray(frame).save(folder / f"f_{number:04}.png", compress_level=1)


def test_a_sequence_is_one_video_that_is_labelled_repaired_and_forgotten_as_one(place):
    index, pattern = place.index, place.footage / "f_%04d.png"
    render(place.footage, 100)
    assert results(index.ingest(place.footage)) == {pattern.name: "added"}
    assert rows(index, "SELECT start_s, end_s FROM shots ORDER BY 1") == [(0, 2), (2, 4)]
    assert [results(index.ingest(path)) for path in (place.footage, pattern)] == [{pattern.name: "unchanged"}] * 2
    label(index, "footage/f_0051.png,dog", header="path,concept")
    assert labelled(index) == [(pattern.name, 2, 1)]
    assert index.unlabel("dog", place.footage / "f_0099.png")["shot_id"].to_pylist() == ["shot1_2"]
    before = tables(index)
    damage(index, "keyframes")
    assert index.check()["repaired"].to_pylist() == [True]
    assert tables(index) == before
    assert index.forget(pattern)["shots"].to_pylist() == [2]


def test_labels_follow_a_render_in_progress_from_its_first_stills(place):
    index = place.index
    render(place.footage, 3)
    index.ingest(place.footage)
    label(index, "footage/f_0002.png,dog", header="path,concept")
    for count in (30, 100):
        render(place.footage, count)
        index.ingest(place.footage)
        assert (live(index), labelled(index)) == (["f_%04d.png"], [("f_%04d.png", 0, 1)])
    assert one(index, "SELECT count(*) FROM labels") == 1
    assert_whole(index)


def test_a_split_recording_loses_nothing_and_keeps_its_labels_as_its_parts_arrive(place, six, tmp_path):
    index, whole = place.index, mux(tmp_path / "whole.mts", six)
    first, second = split(whole, tmp_path, [whole.stat().st_size * 2 // 5 // 192 * 192], ["00001.MTS", "00002.MTS"])
    index.ingest(first.rename(place.footage / first.name))
    label(index, "shot1_2,dog,1")
    second.rename(place.footage / second.name)
    assert set(results(index.ingest(place.footage)).values()) == {"added"}
    assert rows(index, "SELECT sum(end_frame - start_frame), count(*) FROM shots") == [(150, 6)]
    assert labelled(index) == [("00001.MTS", 1, 1)]
    assert set(results(index.ingest(place.footage)).values()) == {"unchanged"}
    for path, name in zip(sorted(place.footage.iterdir()), ["beach_a.MTS", "beach_b.MTS"], strict=True):
        path.rename(path.with_name(name))
    index.ingest(place.footage)
    assert (live(index), labelled(index)) == (["beach_a.MTS", "beach_b.MTS"], [("beach_a.MTS", 1, 1)])
