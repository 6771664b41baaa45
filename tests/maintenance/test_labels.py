"""Which label wins, and taking labels back."""

import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.ingest.archive import assert_whole, copy_index, label, one, profile, put, rows, tables
from tests.media.clips import edit, write_video
from vidx.errors import VidxError

RANGE = "path,start_s,end_s,concept,label"


@pytest.fixture
def index(place, six):
    place.index.ingest(shutil.copy(six, place.footage / "v.mp4"))
    return place.index


def say(index, *labels):
    """Import labels of the dog, each as a start, an end and a value."""
    return label(index, *(f"v.mp4,{start},{end},dog,{value}" for start, end, value in labels), header=RANGE)


def answers(index):
    """A character for each shot in turn: its label for the dog, or a dot."""
    query = "SELECT label FROM shots LEFT JOIN (FROM labels WHERE concept = 'dog') USING (shot_id) ORDER BY start_s"
    return "".join("." if value is None else str(value) for (value,) in rows(index, query))


def divide(index, max_shot_s):
    folder = index.folder.parent
    index.ingest(folder / "footage", profile=profile(folder, f"max_shot_s = {max_shot_s}\n[channels.colour]"))


def test_in_one_import_a_narrower_label_wins_and_then_a_later_one(index, caplog):
    say(index, (1, 2, 0), (3, 4, 0), (3, 4, 1), (5.5, 5.5, 0), ("", "", 1))
    assert answers(index) == "101110"
    assert "Conflicts: 3" in caplog.text


def test_a_later_import_wins_however_wide(index):
    say(index, (1.5, 1.5, 1), (4, 5, 1))
    say(index, (0, 3, 0))
    assert answers(index) == "000.1."
    say(index, ("", "", 0))
    assert answers(index) == "000000"


@pytest.mark.parametrize("how", ["file", "click"])
def test_a_shots_label_keeps_winning_over_an_earlier_moment_after_a_new_division(index, how):
    say(index, (1.2, 1.2, 1), (1.6, 1.9, 1))
    label(index, "shot1_2,dog,0") if how == "file" else index.teacher().mark("dog", {"shot1_2": 0})
    divide(index, 0.5)
    assert answers(index) == "..00........"


@pytest.mark.parametrize("correction", [(1.8, 1.8, 0), (1.6, 1.9, 0)])
def test_so_does_a_later_label_of_another_time_in_the_same_shot(index, correction):
    say(index, (1.2, 1.2, 1))
    say(index, correction)
    divide(index, 0.5)
    assert answers(index) == "...0........"


def test_an_overruled_moment_does_not_return_in_a_shot_that_the_correction_misses(place):
    index = place.index
    write_video(place.footage / "v.mp4", edit([150]))
    divide(index, 2)
    say(index, (2.05, 2.05, 1))
    label(index, "shot1_2,dog,0")
    divide(index, 3)
    assert "1" not in answers(index)


def test_an_import_is_listed_and_taken_back_leaving_all_other_labels(index, cli, monkeypatch):
    monkeypatch.setenv("VIDX_INDEX", str(index.folder))
    say(index, (0, 2, 0))
    say(index, ("", "", 1))
    index.teacher().mark("dog", {"shot1_6": 0})
    say(index, (3, 4, 1))
    assert answers(index) == "111110"
    listed = index.imports().to_pylist()
    assert [(row["import_id"], row["labels"], row["concepts"]) for row in listed] == [
        (n, 1, ["dog"]) for n in (1, 2, 4)
    ]
    assert listed[0]["files"] == [str(index.folder.parent / "labels.csv")]
    assert "labels.csv" in cli("imports").stdout
    assert "Labels removed: 1" in cli("imports", "--undo", 2).stderr
    assert answers(index) == "00.1.0"
    assert "no import 2" in cli("imports", "--undo", 2, status=1).stderr


def test_taking_labels_back_outdates_a_detector_or_removes_it(trained):
    index = trained.index
    label(index, "shot1_2,boat,1", "shot2_2,mistake,1")
    index.train(jobs=1)
    index.undo_import(2)
    assert index.status()["stale"] == ["The labels of 'boat' have changed since it was trained. Run `vidx train`."]
    assert rows(index, "SELECT DISTINCT concept FROM fused_scores") == [("boat",)]
    assert index.check().to_pylist() == []


def test_one_shot_is_unlabelled_whatever_labels_reach_it(index, cli, monkeypatch):
    monkeypatch.setenv("VIDX_INDEX", str(index.folder))
    say(index, ("", "", 0), (0, 4, 1), (2.5, 2.5, 0))
    label(index, "shot1_3,dog,1", "shot1_3,cat,1")
    assert cli("unlabel", "DOG", "shot1_3", "--format", "csv").stdout == "shot_id,concept,label\nshot1_3,dog,1\n"
    assert answers(index) == "11.100"
    cli("unlabel", "dog", "footage/v.mp4", "--at", 4.5)
    assert answers(index) == "11.1.0"
    divide(index, 0.5)
    assert answers(index) == "1111..11..00"
    assert len(index.unlabel("dog", index.folder.parent / "footage" / "v.mp4")) == 8
    assert (rows(index, "SELECT DISTINCT concept FROM labels"), index.status()["labels"]) == ([("cat",)], 1)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["dgo", "shot1_1"], 1, "Did you mean 'dog'"),
        (["dog", "shot1_1", "shot1_2"], 1, "shot1_2 has no label for 'dog', so nothing was removed"),
        (["dog", "shot7_1"], 1, "no shot shot7_1"),
        (["dog", "w.mp4"], 1, "no file w.mp4"),
        (["dog", "v.mp4", "--at", 7], 1, "no shot at 7 s in v.mp4"),
        (["dog", "shot1_1", "--at", 1], 2, "A time goes with a file"),
    ],
)
def test_a_removal_that_fits_no_label_changes_nothing(index, cli, arguments, status, message):
    say(index, (0, 1, 1))
    assert message in cli("unlabel", *arguments, "--index", index.folder, status=status).stderr
    assert answers(index) == "1....."


_SPANS = st.lists(st.integers(0, 24), min_size=2, max_size=2).map(lambda ends: [end / 4 for end in sorted(ends)])
_IMPORTS = st.lists(st.lists(st.tuples(_SPANS, st.integers(0, 1)), min_size=1, max_size=4), min_size=1, max_size=2)


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(_IMPORTS, st.integers(0, 5))
def test_export_and_removal_change_no_other_shot(index, tmp_path_factory, imports, shot):
    first, second = (copy_index(index, tmp_path_factory.mktemp("copy") / "index") for _ in range(2))
    for labels in imports:
        say(first, *((*span, value) for span, value in labels))
    expected, file = answers(first), first.folder.parent / "out.csv"
    first.export(first.labels(), file)
    second.label(file)
    assert answers(second) == expected
    if expected[shot] != ".":
        first.unlabel("dog", f"shot1_{shot + 1}")
        assert answers(first) == f"{expected[:shot]}.{expected[shot + 1 :]}"


def test_a_renamed_concept_keeps_its_labels_and_scores_and_scores_new_shots(trained, cli):
    index = trained.index
    label(index, "shot1_2,city,1", "shot2_2,ship,1")
    index.train(jobs=1)
    index.forget(concepts=["ship"])
    untouched = copy_index(index, index.folder.parent / "untouched")
    cli("rename", "BOAT", "ship", "--index", index.folder)
    assert index.status()["stale"] == []
    for each in (index, untouched):
        each.ingest(put(trained.footage / "c.mp4", 3))
    names = ["labels", "concepts", "fusion_weights", "scores", "fused_scores"]
    for name, expected in tables(untouched, names).items():
        renamed = [tuple("ship" if value == "boat" else value for value in row) for row in expected]
        assert sorted(tables(index, [name])[name], key=repr) == sorted(renamed, key=repr)
    assert_whole(index)
    assert index.check().to_pylist() == []


def test_two_concepts_become_one_only_when_asked(trained):
    index = trained.index
    label(index, "shot1_2,baot,1")
    index.train(jobs=1)
    with pytest.raises(VidxError, match=r"has a concept 'boat' already.*--merge"):
        index.rename("baot", "Boat")
    index.rename("baot", "Boat", merge=True)
    assert one(index, "SELECT label FROM labels WHERE shot_id = 'shot1_2'") == 1
    assert rows(index, "SELECT concept FROM labels UNION SELECT concept FROM fused_scores") == [("boat",)]
    assert "labels of 'boat' have changed" in index.status()["stale"][0]
    index.rename("boat", "Boat")
    assert len(index.search("boat")) == 4
    assert index.status()["concepts"] == ["Boat"]
