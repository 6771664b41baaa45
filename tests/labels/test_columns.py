import logging
import shutil

import pytest

import vidx
from tests.labels.six_shots import ingest, labelled, write_six_shots
from vidx.errors import FileError, UsageError
from vidx.labels.reading import read_labels

SECOND = {("v.mp4", 2): 1}
WHOLE = {("v.mp4", shot): 1 for shot in range(1, 7)}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("columns")
    write_six_shots(folder / "v.mp4")
    ingest(folder)
    return folder


@pytest.fixture
def label(folder, tmp_path):
    index = vidx.open(shutil.copytree(folder / "index", tmp_path / "index"))

    def given(text, encoding="utf-8"):
        (folder / "labels.csv").write_text(text, encoding=encoding)
        index.label(folder / "labels.csv")
        return labelled(index)

    return given


@pytest.fixture
def read(folder):
    def given(*texts, **options):
        paths = [folder / f"{number}.csv" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text)
        labels = read_labels(vidx.open(folder / "index").connect(), paths, **options)
        return [(row["start_s"], row["end_s"], row["concept"], row["label"]) for row in labels.to_pylist()]

    return given


@pytest.mark.parametrize(
    "text",
    [
        "path,TC In,TC Out,concept\nv.mp4,00:00:01:00,00:00:02:00,dog",
        "path,Source In,Source Out,concept\nv.mp4,00:00:01:00,00:00:02:00,dog",
        "path,Source In,Source Out,Record In,concept,label\nv.mp4,00:00:01:00,00:00:02:00,00:00:04:00,dog,1",
        "path,onset,offset,concept\nv.mp4,1,2,dog",
        "path,start,end,concept,label,take,relevant\nv.mp4,1,2,dog,1,3,-1",
        "path,time_s,concept,label,take,mood\nv.mp4,1.5,dog,1,3,calm",
        "path,time_s,concept,Notes,Annotator,Date\nv.mp4,1.5,dog,barks at 0:03,Ana,2024-01-02",
        "path,time_s,concept,relevant,\nv.mp4,1.5,dog,,",
        ",path,time_s,concept\n7,v.mp4,1.5,dog",
        "Unnamed: 0,path,time_s,concept\n0,v.mp4,1.5,dog\n1,v.mp4,1.6,dog",
        "file,video,time_s,concept\nv.mp4,v.mp4,1.5,dog",
        "rank,shot_id,path,start_s,end_s,score,concept\n1,shot1_2,v.mp4,1.0,2.0,0.93,dog",
        "rank,path,start_s,end_s,score,concept\n1,v.mp4,1.0,2.0,1,dog",
        "shot_id,path,start_s,end_s,score,concept\nshot1_2,v.mp4,1.0,2.0,0.93,dog",
        "shot_id,concept,label,path,start_s,end_s,score\nshot1_2,dog,1,v.mp4,1.0,2.0,0.5",
    ],
)
def test_a_file_whose_other_columns_cannot_matter_labels_its_shot(label, text):
    assert label(text) == SECOND


def test_a_note_leaves_a_row_without_times_on_the_whole_video(label):
    assert label("path,concept,comment\nv.mp4,dog,a terrier") == WHOLE


def test_unicode_text_reads_as_the_clean_file(label):
    assert label("path\tstart_s\tend_s\tconcept\r\nv.mp4\t1\t2\tdog\r\n", "utf-16") == SECOND


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,von,bis,concept\nv.mp4,1,2,dog", """'von'.*--column NAME="von".*--ignore-column "von".*'bis'"""),
        ("path,range,concept,label\nv.mp4,0:01-0:02,dog,1", "no time.*'range'"),
        ("path,time_s,concept,relevant\nv.mp4,0,dog,1\nv.mp4,1,dog,-1", '--column label="relevant", or rename it'),
        ("path,time_s,concept,present\nv.mp4,0,dog,yes\nv.mp4,1,dog,no\nv.mp4,2,dog,maybe", "'present'"),
        ("path,time_s,concept,judgment\nv.mp4,0,dog,2\nv.mp4,1,dog,0\nv.mp4,2,dog,1", "'judgment'"),
        ("path,time_s,concept,label,verdict\nv.mp4,0,dog,,rejected", "'verdict'"),
        ("shot_id,concept,score\nshot1_1,dog,0.02", "'score'"),
        ("shot_id,path,start_s,end_s,concept,score\nshot1_1,v.mp4,0,1,dog,0", "'score'"),
        ("path,concept,label,notes\nv.mp4,dog,1,big\nv.mp4,cat,1,0:01 to 0:02", "line 3.*'notes'"),
        ("path,time_s,concept,notes\nv.mp4,1,dog,no", "'notes'"),
        ("path,time_s,concept,\nv.mp4,1,dog,0\nv.mp4,2,dog,1", "'column 4'"),
        (",path,time_s,concept\n0,v.mp4,1,dog\n0,v.mp4,2,dog", "'column 1'"),
        ("path,start_s,end_s,concept,label,at\nv.mp4,1,2,dog,1,\nv.mp4,,,dog,1,4", "line 3.*'at'"),
        ("path,time_s,duration,concept,label\nv.mp4,1,3,dog,1", "'duration'.*If it is a length"),
        ("path,start,bis,concept,label\nv.mp4,1,3,dog,1", '--column end_s="bis"'),
        ("file,video,concept\nv.mp4,w.mp4,dog", "two `path` columns, 'file' and 'video'"),
        ("path,start,in,end,concept\nv.mp4,1,2,3,dog", "two `start_s` columns, 'start' and 'in'"),
        ("path,start (ms),end (ms),concept,label\nv.mp4,1,2,dog,1", r"'start \(ms\)'.*convert them to seconds"),
        ("path,frame,concept,label\nv.mp4,3,dog,1", "'frame'.*convert them to seconds"),
        ("path,TC In,TC Out,concept,label\nv.mp4,1,5,dog,1", "'TC In'"),
        ("path,Record In,Record Out,concept,label\nv.mp4,00:00:01:00,00:00:02:00,dog,1", "'Record In'.*timeline"),
    ],
)
def test_a_column_that_could_change_the_meaning_is_refused_by_name(label, text, message):
    with pytest.raises(FileError, match=message):
        label(text)


def test_columns_can_be_mapped_and_ignored_and_each_file_reports_them(read, caplog):
    caplog.set_level(logging.INFO, "vidx")
    german = "Datei,von,bis,label,relevant,take\nv.mp4,1,2,dog,-1,3"
    columns = {"path": "datei", "start_s": "von", "end_s": "bis", "concept": "label", "label": "Relevant"}
    found = read(german, "path,time_s,concept,reel\nv.mp4,3,cat,7", columns=columns, ignore_columns=["reel"])
    assert found == [(1, 2, "dog", 0), (3, 3, "cat", 1)]
    assert [message.rpartition("/")[2] for message in caplog.messages] == [
        "0.csv: used 'Datei' as path, 'von' as start_s, 'bis' as end_s, 'label' as concept, 'relevant' as label; "
        "left 'take'.",
        "1.csv: used path, time_s, concept; left 'reel'.",
    ]


@pytest.mark.parametrize("options", [{"columns": {"path": "video"}}, {"ignore_columns": ["file"]}])
def test_an_option_chooses_between_two_columns(read, options):
    assert read("file,video,time_s,concept\nw.mp4,v.mp4,1,dog", **options) == [(1, 1, "dog", 1)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": {"time_s": "wen"}}, """--column time_s="wen" matches no column.*Did you mean 'when'"""),
        ({"ignore_columns": ["take"]}, '--ignore-column "take" matches no column'),
        ({"columns": {"time": "when"}}, "no column 'time'. Did you mean 'time_s'"),
        ({"columns": {"time_s": "when"}, "ignore_columns": ["When"]}, "two meanings"),
    ],
)
def test_an_option_that_fits_nothing_is_an_error(read, options, message):
    with pytest.raises(UsageError, match=message):
        read("path,when,concept\nv.mp4,1,dog", **options)


@pytest.mark.parametrize("header", ["time (ms)", "StartFrame", "time_min"])
def test_a_mapped_column_in_another_unit_is_not_taken_for_seconds(read, header):
    with pytest.raises(FileError, match="another unit"):
        read(f"path,{header},concept\nv.mp4,1,dog", columns={"time_s": header})
