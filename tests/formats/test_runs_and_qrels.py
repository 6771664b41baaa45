import gzip
import socket
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.evaluation.files import QRELS, RUN, write, xml_run
from vidx.errors import FileError
from vidx.formats.qrels import read_qrels
from vidx.formats.run_writing import text_run
from vidx.formats.run_writing import xml_run as write_xml
from vidx.formats.runs import read_runs
from vidx.formats.topics import Topic, read_topics

XML = xml_run({"007": ["shot1_2", "shot1_1"]})
ORDINARY = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "tabs": lambda text: text.replace(" ", "\t"),
    "padded": lambda text: text.replace(" ", "  ").replace("\n", " \n "),
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "comments": lambda text: "# 0 a 1\n# 0 a 1 1 b\n" + text.replace("\n", " # why\n", 1),
    "no last newline": str.strip,
    "quoted": lambda text: text.replace("shot1_1", '"shot1_1"'),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


def run_rows(path):
    (run,) = read_runs(path)
    return [tuple(row.values()) for row in run.rows.to_pylist()]


@pytest.mark.parametrize("change", ORDINARY)
def test_ordinary_variations_read_the_same(folder, change):
    qrels = read_qrels(write(folder, "qrels", ORDINARY[change](QRELS))).to_pylist()
    assert qrels == [
        {"topic": t, "shot_id": s, "judgment": int(j)} for t, _, s, j in map(str.split, QRELS.splitlines())
    ]
    expected = [(topic, shot, float(score)) for topic, _, shot, _, score, _ in map(str.split, RUN.splitlines())]
    assert run_rows(write(folder, "run.gz", gzip.compress(ORDINARY[change](RUN).encode()))) == expected


def test_five_columns_have_the_stratum_before_the_judgment(folder):
    (row,) = read_qrels(write(folder, "qrels", "01 0 NA 3 -1")).to_pylist()
    assert row == {"topic": "01", "shot_id": "NA", "stratum": "3", "judgment": -1}


@pytest.mark.parametrize(
    ("reader", "text", "line", "problem"),
    [
        (read_qrels, "1 0 a 1\n\n1 0 b 1 1\n", 3, "has 5 columns"),
        (read_qrels, "1 0 a 1\n1  b 1\n", 2, "has 3 columns"),
        (read_qrels, "1 0 a 1\n1 0 b 0.5\n", 2, "'0.5' is not a whole number"),
        (read_qrels, "1 0 a 1\n1 0 b 0x1\n", 2, "not a whole number"),
        (read_qrels, "topic iter shot rel\n1 0 a 1\n", 1, "Remove the header"),
        (read_qrels, "1,0,a,1\n", 1, "separated by spaces or tabs"),
        (read_qrels, "1 0 a 1 1\n1 0 b -1 2\n", 2, "-1 as a stratum"),
        (read_qrels, "# c\r\n1 0 a 1\r\n2 0 a 1\r\n1 0 a 0\r\n", 4, "repeats a for topic 1, from line 2"),
        (read_runs, "1 0 a 1 1 r\n1 0 b 2 1 r extra\n", 2, "has 7 columns"),
        (read_runs, "1 0 a 1 1 r\n1  0 b 1 r\n", 2, "has 5 columns"),
        (read_runs, "1 0 a 1 0,5 r\n", 1, "a point for decimals"),
        (read_runs, "1 0 a 1 1 r\n1 0 b 1 -nan r\n", 2, "not a number"),
        (read_runs, b"1 0 a 1 1 r\n1 0 b 1 1 caf\xe9\n", 2, "not UTF-8"),
        (read_runs, XML.replace('seqNum="2"', 'seqNum="01"'), 5, "repeats seqNum 1"),
        (read_runs, XML.replace("shot1_1", "shot1_2"), 5, "repeats shot1_2"),
        (read_runs, XML.replace('seqNum="2"', ""), 5, "whole number"),
        (read_runs, XML.replace('shotId="shot1_1"', ""), 5, "without a shotId"),
        (read_runs, xml_run({"7": ["a"], "07": ["b"]}), 6, "repeats topic 7"),
        (read_runs, xml_run({"7": []}), 2, "without an item"),
        (read_runs, "\n\n" + XML[: XML.index("</")], 8, "not well-formed"),
        (read_runs, b"<\x80a/>", 1, "not well-formed"),
        (read_runs, "<a>" + "<x:b/>" * 200 + "\n<c", 2, "not well-formed"),
        (read_runs, "<html/>", 1, "no TRECVID run"),
        (read_runs, "<a>" * 1000, 1, "Excessive depth"),
        (read_runs, '<!DOCTYPE a [<!ENTITY e "x">]>' + XML, 1, "declares an XML entity"),
        (read_runs, '<?xml version="1.0" encoding="nothing"?>' + XML, 1, "encoding"),
        (read_runs, XML.replace("demo", "d\xe9mo").encode("latin-1"), 2, "not well-formed"),
        (read_runs, '<!DOCTYPE a SYSTEM "a.dtd">' + XML.replace("shot1_1", "shot&e;"), 5, "Entity 'e' not defined"),
        (read_topics, "7 boat\nsky\n", 2, "is no topic"),
        (read_topics, "7 boat\n1007 sky\n", 2, "repeats number 1007"),
        (read_topics, "7 boat\n8 Boat\n", 2, "repeats 'Boat'"),
        (read_topics, "", 1, "lists no topics"),
    ],
)
def test_errors_name_the_line(folder, reader, text, line, problem):
    with pytest.raises(FileError, match=problem) as caught:
        reader(path := write(folder, "file", text))
    assert (caught.value.path, caught.value.line) == (path, line)


def test_xml_may_be_latin_1_and_its_dtd_is_not_fetched(folder):
    with socket.create_server(("127.0.0.1", 0)) as server:
        dtd = f'<!DOCTYPE videoFeatureExtractionResults SYSTEM "http://127.0.0.1:{server.getsockname()[1]}/run.dtd">'
        text = f'<?xml version="1.0" encoding="ISO-8859-1"?>\n{dtd}\n{XML.replace("demo", "démo")}'
        (run,) = read_runs(write(folder, "run.xml", text.encode("latin-1")))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert (run.name, run.task_depth) == ("démo", 2000)
    assert run.rows.to_pydict() == {"topic": ["7", "7"], "shot_id": ["shot1_2", "shot1_1"], "score": [-1, -2]}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_xml_may_have_a_byte_order_mark(folder, encoding):
    assert len(run_rows(write(folder, "run", XML.encode(encoding)))) == 2


def test_xml_may_have_blank_lines_first_and_undeclared_prefixes(folder):
    text = '\n\n<?xml version="1.0"?>' + XML.replace("<item", '<tv:item xsi:type="x"')
    (run,) = read_runs(write(folder, "run", text))
    assert (len(run.rows), run.line) == (2, 5)


def test_an_entity_that_names_a_file_is_refused_unread(folder):
    secret = write(folder, "secret", "<broken")
    text = f'<!DOCTYPE a [\n<!ENTITY e SYSTEM "{secret.as_uri()}">]>' + XML.replace("<item", "&e;<item")
    with pytest.raises(FileError, match="line 2: declares an XML entity"):
        read_runs(write(folder, "run", text))


def test_a_file_may_hold_several_runs(folder):
    lines = xml_run({"1": ["a"], "2": []}, search=True, about='sysId="x"').replace("Adhoc", "").splitlines()
    runs = read_runs(write(folder, "runs.xml", "\n".join([lines[0], *lines[1:-1] * 2, lines[-1]])))
    assert [(run.name, run.task_depth, len(run.rows)) for run in runs] == [("x", 1000, 1)] * 2
    first, second = read_runs(write(folder, "runs", "1 0 a 1 1 x\n2 0 a 1 1 y\n1 0 a 1 2 y\n"))
    assert (first.rows["topic"].to_pylist(), second.rows["topic"].to_pylist()) == (["1"], ["2", "1"])


SCORES = st.floats(0, 1) | st.sampled_from([0.0, 0.7, 0.700000001, 0.700000002, 1.0, 1 - 1e-12])


@given(st.dictionaries(st.integers(1, 200).map("shot1_{}".format), SCORES, min_size=1))
def test_written_runs_keep_their_order_in_every_scorer(folder, scores):
    ranking = sorted(scores.items(), key=lambda pair: pair[::-1], reverse=True)
    for text in (text_run({"7": ranking}, "r", detected=False), write_xml({"7": ranking}, "r", 1000, detected=False)):
        rows = run_rows(write(folder, "run", text))
        assert [shot for _, shot, _ in rows] == [shot for shot, _ in ranking]
        for precision in (np.float32, np.float64):
            assert all((precision(a[2]), a[1]) > (precision(b[2]), b[1]) for a, b in pairwise(rows))
        if not text.startswith("<"):
            assert [score for _, _, score in rows] == pytest.approx([score for _, score in ranking], abs=1e-5)


@pytest.mark.parametrize(("reader", "sample"), [(read_qrels, QRELS), (read_runs, RUN)], ids=["qrels", "run"])
@given(at=st.integers(0, 70), cut=st.integers(0, 3), noise=st.text(' \t\r\n\f"#+-.e09xnN_', max_size=3))
def test_tidying_a_damaged_file_does_not_change_how_it_reads(folder, reader, sample, at, cut, noise):
    def outcome(text):
        try:
            found = reader(write(folder, "file", text))
        except FileError as error:
            return str(error)
        return [(run.name, run.rows.to_pylist()) for run in found] if reader is read_runs else found.to_pylist()

    text = sample[:at] + noise + sample[at + cut :]
    assert outcome(text) == outcome(text + "\n# A file with a comment is tidied first.")


@given(at=st.integers(0, len(XML)), cut=st.integers(0, 9), noise=st.text('<>/"=&;09a \n', max_size=3))
def test_damaged_xml_is_read_or_refused(folder, at, cut, noise):
    try:
        found = [len(run.rows) for run in read_runs(write(folder, "run", XML[:at] + noise + XML[at + cut :]))]
    except FileError as error:
        found = error.line
    assert found in ([1], [2]) or 1 <= found <= 12


TOPIC_LAYOUTS = [
    "{number}  {name} ",
    "{number:03}. {name}",
    "{number}: {name}",
    "id name\n{number}\t{name}",
    '{number},"{name}",a definition',
    'sep=;\nConcepts;\nName;Concept ID;Notes\n"{name}";{number}.0;seen\n;;',
    'topic,id\n"{name}", {number}',
]


@given(st.integers(1, 999), st.sampled_from(TOPIC_LAYOUTS))
def test_topic_lists(folder, number, layout):
    (topic,) = read_topics(write(folder, "topics", layout.format(number=number, name="a dog, on a boat") + "\r\n"))
    assert topic == Topic(number, "a dog, on a boat")
    assert (topic.short_number, topic.long_number) == (str(number), str(number + 1000))


def test_real_topic_lists(shared):
    topics = [topic for path in sorted((shared / "data/trecvid/topics").iterdir()) for topic in read_topics(path)]
    assert (len(topics), topics[0].long_number, topics[-1].long_number) == (140, "1501", "1660")
