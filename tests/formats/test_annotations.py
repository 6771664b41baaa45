from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.evaluation.files import write
from vidx.errors import FileError
from vidx.formats.annotations import is_annotations, read_annotations

VOC2005 = '# A comment\nImage filename : "VOC\\PNGImages\\demo\\img_7.png"\nObjects with ground truth : 3 { %s }\n'


def labels(*paths):
    return {(found.concept, found.video, found.master_id): found.label for found in read_annotations(paths)}


@given(st.lists(st.tuples(st.integers(1, 3), st.sampled_from(["RKF", "NRKF_1"]), st.sampled_from("PNS")), min_size=1))
def test_in_ann_files_any_positive_wins_and_skipped_is_no_label(tmp_path_factory, keyframes):
    lines = [f"tool site Boat clip.mpg TV_12/shot12_{shot}_{kind} {mark}" for shot, kind, mark in keyframes]
    path = write(tmp_path_factory.mktemp("ann"), "boat.ann", "\r\n".join(lines))
    marks = {shot: {mark for other, _, mark in keyframes if other == shot} - {"S"} for shot, _, _ in keyframes}
    assert labels(path) == {("Boat", "clip.mpg", f"shot12_{n}"): int("P" in own) for n, own in marks.items() if own}


def test_conflicts_across_files_are_merged_and_counted_but_other_videos_are_apart(tmp_path, caplog):
    write(tmp_path, "a.ann", "t s Boat clip.mpg TV_1/shot1_1_RKF N\nt s Boat other.mpg TV_1/shot1_1_RKF N\n")
    write(tmp_path, "more/b.ann", "t s boat clip TV_1/shot1_1_NRKF_1 P\n")
    assert labels(tmp_path) == {("boat", "clip", "shot1_1"): 1, ("Boat", "other.mpg", "shot1_1"): 0}
    assert "taken as positive: 1." in caplog.text


@given(st.dictionaries(st.integers(1, 9999).map("{:06}".format), st.sampled_from([1, 0, -1]), min_size=1))
def test_in_voc_2007_minus_one_is_absent_and_zero_is_difficult(tmp_path_factory, images):
    text = "".join(f"{image} {mark:2}\n" for image, mark in images.items())
    path = write(tmp_path_factory.mktemp("voc"), "train_trainval.txt", text)
    assert labels(path) == {("train", image, None): int(mark == 1) for image, mark in images.items() if mark}


def test_a_voc_folder_never_mixes_test_labels_in(tmp_path):
    write(tmp_path, "train.txt", "000001\n")
    write(tmp_path, "potted_plant_train.txt", "000001  1\n")
    assert labels(tmp_path) == {("potted_plant", "000001", None): 1}
    write(tmp_path, "car_test.txt", "000002  1\n")
    with pytest.raises(FileError, match="both test and training labels"):
        labels(tmp_path)


def test_voc_2005_joins_views_and_leaves_out_parts_and_scenery(tmp_path):
    path = write(tmp_path, "img_7.txt", VOC2005 % '"PASpersonWalking" "PAScarPart" "PASsky"')
    expected = {"person": 1, "bicycle": 0, "motorbike": 0}
    assert labels(path) == {(concept, "demo/img_7", None): label for concept, label in expected.items()}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.ann", "\nt s Boat clip shot1_1_RKF\n", "line 2: has 5 fields"),
        ("a.ann", "t s Boat clip TV_1/frame9 P\n", "line 1: 'TV_1/frame9' is no keyframe"),
        ("a.ann", "t s Boat clip shot1_1_RKF 1\n", "line 1: '1' is no judgment"),
        ("a.ann", "\n", "line 1: holds no annotations"),
        ("car_val.txt", "000001 1\n000002 2\n", "line 2: '000002 2' is no VOC label"),
        ("val.txt", "000001\n", "such as car_val.txt"),
        ("a.txt", VOC2005[:-6], "line 3: has a list of objects that is cut short"),
        ("a.txt", VOC2005[: VOC2005.index("Objects")], "Objects with ground truth"),
    ],
)
def test_errors(tmp_path, name, text, message):
    path = write(tmp_path, name, text)
    assert is_annotations(path)
    with pytest.raises(FileError, match=message):
        labels(path)


@pytest.mark.parametrize("text", ["1001 0 shot1_1 1\n", "path,concept\na.mp4,boat\n", "path\tconcept\n", ""])
def test_other_files_are_not_annotations(tmp_path, text):
    assert not is_annotations(write(tmp_path, "car_val.txt", text))
    assert not is_annotations(tmp_path)


def test_real_voc_files(shared):
    path = shared / "data/trecvid/voc2007/car_trainval.txt"
    marks = Counter(path.read_text().split()[1::2])
    assert marks["0"]
    assert Counter(labels(path).values()) == {1: marks["1"], 0: marks["-1"]}
    found = labels(shared / "data/trecvid/voc2005")
    positives = Counter(concept for (concept, _, _), label in found.items() if label)
    assert (len(found), positives) == (16 * 4, {"car": 8, "motorbike": 4, "bicycle": 2, "person": 2})
