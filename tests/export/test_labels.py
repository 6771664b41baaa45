"""Exported labels: all of them, and good wherever the footage goes."""

import csv
import shutil

import pytest

import vidx
from tests.ingest.archive import label, labelled, place, profile, put, six, warm  # noqa: F401
from tests.media.muxing import mux

MOMENT = "path,time_s,concept,label"


@pytest.fixture
def index(place, six):  # noqa: F811
    place.index.ingest(shutil.copy(six, place.footage / "v.mp4"))
    return place.index


def export(index, name="out.csv"):
    index.export(index.labels(), file := index.folder.parent / name)
    return file


def new_index(footage, text="[channels.colour]"):
    (index := vidx.open(footage.parent / "new")).ingest(footage, profile=profile(footage.parent, text))
    return index


def test_an_edit_of_an_exported_moment_takes_effect(index):
    label(index, "v.mp4,1.2,dog,1", "v.mp4,1.7,dog,1", "v.mp4,4.5,dog,1", header=MOMENT)
    file = export(index)
    assert [row[1:5] + row[6:] for row in csv.reader(file.read_text().splitlines()[1:])] == [
        ["1.0", "2.0", "dog", "1", "[1.2, 1.2] [1.7, 1.7]"],
        ["4.0", "5.0", "dog", "1", "[4.5, 4.5]"],
    ]
    file.write_text(file.read_text().replace("dog,1", "dog,0", 1))
    index.label(file)
    assert labelled(index) == [("v.mp4", 1, 0), ("v.mp4", 4, 1)]


@pytest.mark.parametrize("name", ["v.mp4", "renamed.mp4", "remuxed.ts"])
def test_labels_go_with_the_footage_into_a_new_index(index, tmp_path, name):
    label(index, "v.mp4,1.2,dog,1", header=MOMENT)
    label(index, "shot1_4,dog,0")
    file = export(index, "footage/labels.csv")
    moved = file.parent.rename(tmp_path / "elsewhere")
    (moved / "v.mp4").rename(tmp_path / "v.mp4")
    mux(moved / name, tmp_path / "v.mp4")
    other = new_index(moved, "max_shot_s = 0.5\n[channels.colour]")
    other.label(moved / "labels.csv")
    assert [(round(start_s * 2) / 2, value) for _, start_s, value in labelled(other)] == [(1, 1), (3, 0), (3.5, 0)]


def test_labels_of_replaced_and_missing_videos_are_exported_and_wait_for_their_footage(index, tmp_path):
    footage = tmp_path / "footage"
    index.ingest(put(footage / "C0001.MP4", 1), put(footage / "gone.mp4", 2))
    label(index, "shot1_1,dog,1", "shot2_2,cat,1", "shot3_1,dog,0")
    put(footage / "C0001.MP4", 9)
    (footage / "gone.mp4").unlink()
    index.ingest(footage)
    other = new_index(footage)
    other.label(export(index))
    assert labelled(other) == [("v.mp4", 0, 1)]
    assert other.status()["waiting_labels"] == 2
    assert [row[:5] for row in other.labels().fetchall()] == [row[:5] for row in index.labels().fetchall()]
    assert other.train(jobs=1)["concept"].unique().to_pylist() == ["dog"]
    other.ingest(put(tmp_path / "card" / "C0001.MP4", 1), put(tmp_path / "card" / "found.mp4", 2))
    assert labelled(other) == [("C0001.MP4", 0.6, 1), ("found.mp4", 0, 0), ("v.mp4", 0, 1)]


def test_labels_that_were_exported_before_a_recording_grew_still_reach_it(place, six):  # noqa: F811
    index = place.index
    index.ingest(mux(place.footage / "v.ts", six, packets=50))
    label(index, "shot1_2,dog,1")
    file = export(index)
    for packets in (100, 150):
        index.ingest(mux(place.footage / "v.ts", six, packets=packets))
    file.write_text(file.read_text().replace("dog,1", "dog,0"))
    assert index.label(file).to_pylist() == [{"concept": "dog", "positives": 0, "negatives": 1, "conflicts": 1}]
    assert labelled(index) == [("v.ts", 1, 0)]


def test_a_label_that_loses_in_todays_shots_is_exported_too(index, tmp_path):
    label(index, "v.mp4,1.2,dog,1", "v.mp4,1.8,dog,0", header=MOMENT)
    file = export(index)
    assert [row[3:5] + row[6:] for row in index.labels().fetchall()] == [("dog", 0, "[1.8, 1.8] [1.2, 1.2]=1")]
    other = new_index(tmp_path / "footage", "max_shot_s = 0.5\n[channels.colour]")
    for each, expected in ((index, [0]), (other, [1, 0])):
        each.label(file)
        assert [value for _, _, value in labelled(each)] == expected


@pytest.mark.parametrize("packets", [150, 75])
def test_a_waiting_label_finds_its_footage_in_another_container_and_grown(place, six, tmp_path, packets):  # noqa: F811
    index = place.index
    index.ingest(put(place.footage / "a.mp4", 1), mux(tmp_path / "card" / "v.mp4", six, packets=packets))
    label(index, "a.mp4,0,dog,0", "v.mp4,1.5,dog,1", header=MOMENT)
    other = new_index(place.footage)
    other.label(export(index))
    assert sorted(row[5] for row in other.labels().fetchall()) == sorted(row[5] for row in index.labels().fetchall())
    other.ingest(mux(place.footage / "v.ts", six))
    assert (labelled(other), other.status()["waiting_labels"]) == ([("a.mp4", 0, 0), ("v.ts", 1, 1)], 0)
