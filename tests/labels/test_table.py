import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.stills import write_labels
from vidx.errors import FileError
from vidx.labels.table import read_table

CLEAN = "path,start_s,end_s,concept,label\nday 1/a.mp4,83,90.5,boat,1\nb.mp4,0,2,sea,0\n"


def read(tmp_path, text):
    (tmp_path / "labels.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    rows = read_table(tmp_path / "labels.csv")
    return [(row.path.replace("\\", "/"), row.start_s, row.end_s, row.concept, row.label) for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffPath;Start_S;END_S;Concept;Label\r\nday 1\\a.mp4;01:23;01:30,5;boat;Yes\r\nb.mp4;0;2;sea;no\r\n;;;;\r\n",
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Harbour labels, 2019\n\n" + CLEAN.replace(",", "\t") + "\n\n",
        CLEAN.replace("\n", "\r").replace(",", " , "),
        'Notes,"Concept",File,Start (s),End (s),Label,\n'
        '"two\nlines",boat,day 1/a.mp4,0:01:23,90.5s,TRUE,\n,sea,b.mp4,0,2,FALSE\n',
        CLEAN.replace(",1\n", ",1.0\n").replace(",0\n", ",-1\n"),
        CLEAN.replace(",1\n", ",\n"),
        CLEAN.replace("b.mp4", "# the rest\npath,start_s,end_s,concept,label\nb.mp4"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, text):
    assert read(tmp_path, text) == [("day 1/a.mp4", 83, 90.5, "boat", 1), ("b.mp4", 0, 2, "sea", 0)]


def test_a_row_without_times_or_label_is_a_yes_for_the_whole_video(tmp_path):
    assert read(tmp_path, "concept,path,time_s\nboat,a.mp4\nboat,a.mp4,3\n") == [
        ("a.mp4", 0, math.inf, "boat", 1),
        ("a.mp4", 3, 3, "boat", 1),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a.mp4,boat\n", "line 1: starts with 'a.mp4,boat'.*`concept` column"),
        ("path,concept\n", "no labels"),
        ("path,concept,label\na,boat,1\n\nb,boat,maybe\n", "line 4: the label 'maybe' is not clear"),
        ("path,concept,label\na,boat,1\nb,boat,\n", "line 3: an empty label"),
        ("path,concept,label\na,boat,0\nb,boat,-1\n", "line 3: the label '-1'"),
        ("path,concept,lable\na,boat,1\n", "unknown column 'lable'.*`label`"),
        ("path,concept,present\na,boat,no\n", "unknown column 'present'"),
        ("path,concept,when\na,boat,01:23\n", "unknown column 'when'"),
        ("path,concept,label,label\na,boat,1,0\n", "two `label` columns"),
        ("path,concept\na,b.mp4,boat\n", "line 2: has 3 cells"),
        ('concept,path\nboat,"a.mp4\nboat,b.mp4\n', "line 2: opens a quotation mark"),
        ("path,concept\na,\n", "line 2: a concept needs a name"),
        ("path,concept\n,boat\n", "line 2: the row names no file"),
        ("path,concept,start_s\na,boat,3\n", "needs both"),
        ("path,concept,start_s,end_s\na,boat,3,2\n", "ends at 2 s, before it starts at 3 s"),
        ('path,concept,time_s\na,boat,"1,234"\n', "could be 1234 s or 1.234 s"),
        *((f"path,concept,time_s\na,boat,{time}\n", "is not a time") for time in ("-1", "nan", "1:75", "00:01:02:03")),
        (b"path,concept\na,boat\nb,caf\xe9\n", "line 3: is not UTF-8"),
    ],
)
def test_an_unclear_file_is_refused_with_its_line_and_cause(tmp_path, text, message):
    with pytest.raises(FileError, match=f"labels.csv.*{message}"):
        read(tmp_path, text)


WORDS = st.text("ab é;,\"'|<影", min_size=1, max_size=8).filter(lambda text: text == " ".join(text.split()))


@given(st.lists(st.tuples(WORDS, st.integers(0, 10**7), WORDS, st.integers(0, 1)), min_size=1, max_size=5))
def test_what_is_written_is_read(tmp_path_factory, rows):
    clock = [
        (path, f"{ms // 3600000}:{ms // 60000 % 60:02}:{ms % 60000 / 1000:06.3f}", *rest) for path, ms, *rest in rows
    ]
    file = write_labels(tmp_path_factory.mktemp("labels") / "l.csv", clock, ("path", "time_s", "concept", "label"))
    assert [(row.path, round(row.start_s * 1000), row.concept, row.label) for row in read_table(file)] == rows


@given(st.text('path,concept;label\n\r"01:. \t\x00', max_size=40))
def test_any_text_gives_labels_or_a_message(tmp_path_factory, tail):
    try:
        rows = read(tmp_path_factory.mktemp("labels"), f"path,concept,time_s\n{tail}")
    except FileError as error:
        assert error.line  # noqa: PT017
    else:
        assert all(path and concept and 0 <= start <= end for path, start, end, concept, _ in rows)
