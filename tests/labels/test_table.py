import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.stills import write_labels
from vidx.errors import FileError
from vidx.labels.headers import Headers
from vidx.labels.table import read_tables

CLEAN = "path,start_s,end_s,concept,label\nday 1/a.mp4,83,90.5,boat,1\nb.mp4,0,2,sea,0\n"


def read(tmp_path, text):
    (tmp_path / "labels.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    rows = read_tables([tmp_path / "labels.csv"], Headers())
    return [(row.path.replace("\\", "/"), *row.span, row.concept, row.label) for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        f"```csv\n{CLEAN}```\n",
        CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        ("\ufeff" + CLEAN).encode("utf-16-be"),
        CLEAN.replace("start_s", '"Start\n(s)"'),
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
        *((f"path,concept,time_s\na,boat,{time}\n", "is not a time") for time in ("-1", "nan", "1:75", "1:2:3:4")),
        ("path,concept,start_s,end_s\na,boat,1,00:00:02:00\n", "both a timecode and a time"),
        ("a.mp4,boat\npath,concept\nb.mp4,boat\n", "line 1: has a label above the header"),
        ("path,label\na.mp4,boat\n", 'line 1: .*--column concept="label", if that column holds.*or rename it'),
        ("clip,concept\na.mp4,boat\n", "has the header 'clip,concept'.*--column path="),
        *(
            (f"path,concept\na.mp4,boat\n{row}\n", "line 3: .* looks like a ditto mark")
            for row in ('b.mp4,""""', "b.mp4,\u201d", "b.mp4,''", "\u3003,sea", 'b.mp4,-"-')
        ),
        (b"path,concept\na,boat\nb,caf\xe9\n", "line 3: is not UTF-8"),
    ],
)
def test_an_unclear_file_is_refused_with_its_line_and_cause(tmp_path, text, message):
    with pytest.raises(FileError, match=f"labels.csv.*{message}"):
        read(tmp_path, text)


WORDS = st.text("ab é;,\"'|<影", max_size=8).map(lambda text: " ".join(f"{text}z".split()))


@given(st.lists(st.tuples(WORDS, st.integers(0, 10**7), WORDS, st.integers(0, 1)), min_size=1, max_size=5))
def test_what_is_written_is_read(tmp_path_factory, rows):
    clock = [
        (path, f"{ms // 3600000}:{ms // 60000 % 60:02}:{ms % 60000 / 1000:06.3f}", *rest) for path, ms, *rest in rows
    ]
    file = write_labels(tmp_path_factory.mktemp("labels") / "l.csv", clock, ("path", "time_s", "concept", "label"))
    found = read_tables([file], Headers())
    assert [(row.path, round(row.span[0] * 1000), row.concept, row.label) for row in found] == rows


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ('path,concept,notes\na.mp4,dog,big\nb.mp4,dog,"\nc.mp4,dog,"\nd.mp4,dog,\n', 3),
        ('path,concept,notes\na,dog,"\nb,dog,"', 2),
        ('path,concept,notes\na.mp4,dog,"12 inch\nb.mp4,dog,small', 2),
        ('path,concept,notes\na.mp4,dog,"12 inch\nb.mp4,dog,small\n', 2),
        ('path,concept,notes,label\na.mp4,dog,"12 inch,0', 2),
        ('path, concept, notes\na.mp4, dog, "12 inch\nb.mp4, dog\nc.mp4, dog, 7"\n', 2),
        ('path,concept,notes,remarks,label\na.mp4,dog,",",0\n', 2),
        ('path,concept,"notes\na.mp4,dog,"\nb.mp4,dog,\n', 1),
    ],
)
def test_a_stray_quotation_mark_is_refused_with_its_line(tmp_path, text, line):
    with pytest.raises(FileError, match=f"line {line}: .*quotation mark"):
        read(tmp_path, text)


@pytest.mark.parametrize(
    "note", ["two\nlines\n", "red, green\nblue, black, white, grey", '"b"\nas in b.mp4 and c, too', '12" disc']
)
@pytest.mark.parametrize("at", range(4))
def test_a_quoted_note_may_hold_anything(tmp_path, note, at):
    header, *rows = [("path", "concept", "label"), ("a.mp4", "dog", 1), ("b.mp4", "dog", 0)]
    rows = [(*row[:at], note, *row[at:]) for row in rows]
    file = write_labels(tmp_path / "notes.csv", rows, (*header[:at], "notes", *header[at:]))
    assert [(row.path, row.label) for row in read_tables([file], Headers())] == [("a.mp4", 1), ("b.mp4", 0)]


STRAYS = st.sampled_from(["", "fine", '"', '"12 inch', 'a 7"', '"a" b', '"x\ny"'])


@settings(max_examples=300)
@given(
    st.lists(st.tuples(STRAYS, STRAYS), min_size=1, max_size=4),
    st.permutations(["path", "concept", "label", "notes", "remarks"]),
    st.sampled_from(",;\t"),
    st.sampled_from(["", "\n"]),
    st.sampled_from(["", ".mp4"]),
)
def test_quotation_marks_give_every_row_or_a_line(tmp_path_factory, notes, header, separator, ending, suffix):
    rows = [
        {"path": f"v{n}{suffix}", "concept": "dog", "label": "0", "notes": note, "remarks": remark}
        for n, (note, remark) in enumerate(notes)
    ]
    text = "\n".join(map(separator.join, [header, *([row[name] for name in header] for row in rows)])) + ending
    try:
        found = read(tmp_path_factory.mktemp("labels"), text)
    except FileError as error:
        assert error.line  # noqa: PT017
    else:
        assert found == [(row["path"], 0, math.inf, "dog", 0) for row in rows]


@given(st.text('path,concept;label\n\r"01:. \t\x00', max_size=40))
def test_any_text_gives_labels_or_a_message(tmp_path_factory, tail):
    try:
        rows = read(tmp_path_factory.mktemp("labels"), f"path,concept,time_s\n{tail}")
    except FileError as error:
        assert error.line  # noqa: PT017
    else:
        assert all(path and concept and 0 <= start <= end for path, start, end, concept, _ in rows)
