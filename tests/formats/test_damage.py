"""A file with any few bytes changed is read, or refused with a message that names it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.formats.test_master_shots import collection, mpeg7
from vidx.errors import VidxError
from vidx.experiments.grid import load_grids
from vidx.formats.annotations import read_annotations
from vidx.formats.master_shots import MasterShots
from vidx.formats.shot_lists import read_frame_list, read_mpeg7
from vidx.formats.topics import read_topics
from vidx.profiles import load_profile


def annotations(path):
    return list(read_annotations([path]))


def references(path):
    path.with_name("12.msb").write_text("0 9\n10 19\n")
    return MasterShots(path.parent).of(path.with_name("clip.mpg"))


SAMPLES = {
    "12.mp7.xml": (read_mpeg7, mpeg7([("T00:00:00:0F25", "PT2S5N25F"), ("T00:00:02:5F25", "PT1S0N25F")])),
    "collection.xml": (references, collection((12, "clip.mpg", "test"))),
    "12.tsv": (lambda path: read_frame_list(path, "12"), "startframe\tstarttime\tendframe\tendtime\n0\t0\t9\t0.4\n"),
    "topics.csv": (read_topics, 'number,name\n7,boat\n8,"mountain, snowy"\n'),
    "boat.ann": (annotations, "tool site boat clip shot12_1_RKF P\ntool site boat clip shot12_2_NRKF_1 N\n"),
    "boat_train.txt": (annotations, "000005 -1\n000007  1\n"),
    "car1.txt": (annotations, 'Image filename : "PNGImages/car1.png"\nObjects with ground truth : 1 { "PAScar" }\n'),
    "profile.toml": (load_profile, 'extends = "civr07"\n[channels.words]\nwords = 500\ndetector = ["dog"]\n'),
    "grid.toml": (
        lambda path: load_grids(str(path)),
        'extends = "civr07"\n[grid]\nwords.c = [1, 2]\nfuse = ["words"]\n',
    ),
}
NOISE = st.text(" \t\r\n\0,;:.-=\"'<>/[]{}#0019FNPTe²٣", max_size=4).map(str.encode) | st.binary(max_size=3)


@pytest.mark.parametrize("name", SAMPLES)
@given(at=st.integers(0, 10_000), cut=st.integers(0, 6), noise=NOISE)
def test_a_damaged_file_is_read_or_refused_by_name(tmp_path_factory, name, at, cut, noise):
    (read, text), path = SAMPLES[name], tmp_path_factory.mktemp("damage") / name
    path.write_bytes(content := text.encode())
    assert read(path)
    at %= len(content)
    path.write_bytes(content[:at] + noise + content[at + cut :])
    message = name
    try:
        read(path)
    except VidxError as error:
        message = str(error)
    assert name in message or "12.msb" in message
