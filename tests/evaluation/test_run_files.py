"""`vidx eval` on files alone."""

import csv
import gc
import json
import os
import random
import subprocess
import sys
import threading
from html.parser import HTMLParser
from pathlib import Path

import pytest

import vidx
from tests.evaluation.files import AP, QRELS, RUN, by_topic, write, xml_run
from vidx.errors import UsageError

STRATIFIED = "".join(f"{line[:-1]}a {line[-1]}\n" for line in QRELS.splitlines())
RANKINGS = {"001": ["shot1_1", "shot1_2", "shot1_3"], "2": ["shot1_1", "shot1_2"]}


@pytest.fixture(autouse=True)
def _files(cli):
    write(".", "qrels", QRELS)
    write(".", "run", RUN)


def rows(result):
    return list(csv.DictReader(result.stdout.splitlines()))


def test_prints_run_measure_depth_topic_and_value_unrounded(cli):
    printed = json.loads(cli("eval", "qrels", "run", "--format", "json").stdout)
    assert printed == [{"run": "demo", "measure": "AP", "depth": 2000, "topic": "all", "value": pytest.approx(2 / 3)}]
    assert not Path("vidx-index").exists()


@pytest.mark.parametrize(
    ("qrels", "headline"), [(QRELS, "AP"), (QRELS + "1002 0 shot9_9 -1\n", "infAP"), (STRATIFIED, "xinfAP")]
)
def test_the_judgments_choose_the_measure(qrels, headline):
    scores = vidx.eval(write(".", "qrels", qrels), "run", per_topic=True)
    assert by_topic(scores, headline) == pytest.approx(AP, abs=1e-4)


def test_infap_on_stratified_judgments_says_that_it_is_not_nists(cli):
    write(".", "qrels", STRATIFIED)
    assert "infAP ignores the strata" in cli("eval", "qrels", "run", "--measure", "infAP").stderr


def test_line_order_never_matters():
    expected = vidx.eval("qrels", "run", per_topic=True, measures="all")
    for seed in range(3):
        for name, text in (("qrels", QRELS), ("run", RUN)):
            write(".", name, "\n".join(random.Random(seed).sample(text.splitlines(), 5)))
        assert vidx.eval("qrels", "run", per_topic=True, measures="all") == expected


def test_measure_names_are_forgiving():
    scores = vidx.eval("qrels", "run", measures=["p@2,R-prec", "P_2", "eer"])
    assert scores["measure"].to_pylist() == ["P_2", "Rprec", "EER"]
    assert scores["value"].to_pylist() == [0.5, 0.25, 0.25]


def test_a_missing_topic_scores_zero_and_is_named(cli):
    write(".", "run", RUN.replace("1002", "1003"))
    result = cli("eval", "qrels", "run", "--format", "csv")
    assert float(rows(result)[0]["value"]) == pytest.approx(AP["1001"] / 2)
    assert "lacks, scored 0; `eval --skip-missing` leaves them out: 1002." in result.stderr
    assert "without judgments, ignored: 1003." in result.stderr
    assert by_topic(vidx.eval("qrels", "run", skip_missing=True)) == pytest.approx({"all": AP["1001"]})


def test_a_text_run_whose_score_depends_on_the_task_needs_a_depth(cli):
    write(".", "qrels", "".join(f"1001 0 shot1_{n} 1\n" for n in range(1, 1501)))
    assert "--depth 1000 for search" in cli("eval", "qrels", "run", status=2).stderr
    assert by_topic(vidx.eval("qrels", "run", depth=1000)) == {"all": 3 / 1000}
    assert by_topic(vidx.eval("qrels", "run", depth=2000)) == {"all": 3 / 1500}
    assert by_topic(vidx.eval("qrels", "run", measures="map")) == {"all": 3 / 1500}


def test_a_hit_past_rank_1000_needs_a_depth_too():
    write(".", "run", RUN + "".join(f"1002 0 shot7_{n} 1 9 demo\n" for n in range(1000)))
    with pytest.raises(UsageError, match="Which task"):
        vidx.eval("qrels", "run", measures="map")


def test_an_xml_run_gives_the_depth_for_the_whole_call(cli):
    write(".", "search.xml", xml_run(RANKINGS, search=True, about='pid="team" priority="2"'))
    write(".", "features.xml", xml_run(RANKINGS))
    scores = vidx.eval("qrels", "run", "search.xml").to_pydict()
    assert (scores["run"], scores["depth"]) == (["demo", "team_2"], [1000, 1000])
    assert scores["value"] == pytest.approx([AP["all"]] * 2)
    assert vidx.eval("qrels", "features.xml")["depth"].to_pylist() == [2000]
    assert "Score them apart" in cli("eval", "qrels", "features.xml", "search.xml", status=2).stderr


@pytest.mark.parametrize("names", [("Boat_Ship", "sky"), ("1", "2")])
def test_a_topic_list_links_names_and_short_numbers_to_the_judgments(names):
    write(".", "run", RUN.replace("1001", names[0]).replace("1002", names[1]))
    topics = write(".", "topics", "1 boat ship\n2 Sky\n")
    assert by_topic(vidx.eval("qrels", "run", topics=topics, per_topic=True)) == pytest.approx(AP)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"qrels": RUN, "run": QRELS}, "qrels, line 1: has 6 columns. It looks like a run"),
        ({"qrels": xml_run(RANKINGS)}, "qrels, line 1: is XML. It looks like a run"),
        ({"run": QRELS}, "run, line 1: has 4 columns"),
        ({"run": RUN + RUN}, "run, line 6: repeats shot1_1 for topic 1001, from line 1"),
        ({"qrels": QRELS + QRELS}, "qrels, line 6: repeats shot1_1"),
        ({"run": RUN.replace("0.8", "NaN")}, "run, line 2: the score 'NaN' is not a number"),
        ({"run": RUN.replace("100", "")}, "run, line 1: has no topic in common"),
        ({"run": RUN.replace("100", "0100")}, "run, line 1: has no topic in common"),
        ({"run": RUN.replace("shot1", "shot01")}, "run, line 1: has no shot in common"),
        ({"qrels": STRATIFIED, "run": RUN.replace("shot1", "shot01")}, "run, line 1: has no shot in common"),
        ({"run": RUN.replace("1002 0", "1002 detected").replace("1001 0", "1001 detected")}, "only look like NIST's"),
        ({"qrels": QRELS.replace("1001", "a"), "run": "a 0 s 1 1 x\nA 0 s 1 1 x"}, "which are both topic a"),
        ({"run": "# nothing\n"}, "run, line 1: holds no ranked shots"),
        ({"qrels": ""}, "qrels, line 1: holds no judgments"),
    ],
)
def test_bad_input_is_an_error_and_never_a_score(cli, files, message):
    for name, text in files.items():
        write(".", name, text)
    result = cli("eval", "qrels", "run", status=1)
    assert message in result.stderr
    assert not result.stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--measure", "infAPP"], "Did you mean 'infAP'?"),
        (["--measure", "xinfAP"], "needs stratified judgments"),
        (["--measure", "AP,map", "--format", "trec"], "calls both AP and map 'map'"),
        (["--report", "run"], "ends in .html"),
        (["--depth", 10**12], "depth must be from 1"),
    ],
)
def test_wrong_usage(cli, options, message):
    assert message in cli("eval", "qrels", "run", *options, status=2).stderr
    assert Path("run").read_text() == RUN


def test_several_runs_get_intervals_and_a_test_against_the_first(cli):
    write(".", "perfect", RUN.replace("0.8", "0.1").replace("0.6", "0.1"))
    first, second = rows(cli("eval", "qrels", "run", "perfect", "--format", "csv"))
    assert (first["run"], second["run"]) == ("run", "perfect")  # both are tagged "demo"
    assert [float(first[name]) for name in ("ci_low", "ci_high")] == pytest.approx([AP["1002"], AP["1001"]])
    assert (first["p_value"], second["p_value"], second["value"]) == ("", "0.5", "1.0")


def test_runs_are_compared_on_the_topics_that_count_for_both():
    write(".", "part", "1002 0 shot1_2 1 1 part\n")
    second = vidx.eval("qrels", "run", "part", skip_missing=True).to_pylist()[1]
    assert (second["value"], second["ci_low"], second["p_value"]) == (1, None, 1)


def test_trec_format_opens_each_of_several_runs_with_its_name(cli):
    printed = cli(
        "eval", "qrels", write(".", "both", RUN + RUN.replace("demo", "b")), "--format", "trec", "--measure", "AP"
    )
    assert printed.stdout.split() == "runid all demo map all 0.6667 runid all b map all 0.6667".split()  # noqa: SIM905


def test_labels_by_shot_id_need_no_index_and_rank_only_their_shots(cli):
    write(".", "labels.csv", "shot_id;concept;label\r\nshot1_1;Boat Ship;no\r\nshot1_3;boat ship;yes\r\n")
    write(".", "run", RUN.replace("1001", "boat_ship"))
    assert by_topic(vidx.eval("labels.csv", "run", per_topic=True)) == {"Boat Ship": 0.5, "all": 0.5}
    assert "\tBoat_Ship\t0.5000" in cli("eval", "labels.csv", "run", "-q", "--format", "trec").stdout


def test_a_concept_with_only_positives_is_judged_on_the_files_other_shots(cli):
    write(".", "labels.csv", "shot_id,concept\nshot1_1,1001\nshot1_3,1001\nshot1_2,1002\n")
    assert by_topic(vidx.eval("labels.csv", "run", per_topic=True)) == pytest.approx(AP)
    write(".", "labels.csv", "shot_id,concept\nshot1_1,1001\n")
    assert "any ranking would score 1" in cli("eval", "labels.csv", "run", status=1).stderr


def test_ann_judgments_need_no_index_but_must_be_of_one_collection(cli):
    lines = "a b 1002 v.mpg TV_1/shot1_1_RKF N\na b 1002 v.mpg TV_1/shot1_2_RKF P\n"
    assert by_topic(vidx.eval(write(".", "a.ann", lines), "run")) == {"all": 0.5}
    write(".", "a.ann", lines + "a b 1002 w.mpg TV_1/shot1_2_RKF P\n")
    assert "a.ann, line 3: has shot1_2 in both v and w" in cli("eval", "a.ann", "run", status=1).stderr


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_files_can_come_through_pipes():
    for name, text in (("a", QRELS), ("b", RUN)):
        os.mkfifo(name)
        threading.Thread(target=write, args=(".", name, text), daemon=True).start()
    assert by_topic(vidx.eval("a", "b")) == pytest.approx({"all": AP["all"]})


@pytest.mark.parametrize("qrels", [QRELS, STRATIFIED], ids=["complete", "stratified"])
def test_report_is_self_contained_and_keeps_names_as_text(cli, qrels):
    write(".", "qrels", qrels)
    write(".", "other", RUN.replace("demo", "<script>x</script>"))
    write(".", "topics", "1 <img src=x> & boats\n")
    cli("eval", "qrels", "run", "other", "--topics", "topics", "--report", "out/page.html")
    page = Path("out/page.html").read_text(encoding="utf-8")
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes).get("class")))
    parser.handle_data = texts.append
    parser.feed(page)
    assert {"<script>x</script>", "1001 <img src=x> & boats", "0.6667", "0.8333"} <= set(map(str.strip, texts))
    assert not {"script", "img", "link"} & {tag for tag, _ in tags}
    assert (tags.count(("div", "bar")), tags.count(("svg", "curves"))) == (4, 2)


def test_eval_imports_no_heavy_library():
    code = "import sys, vidx.cli; vidx.cli.main(sys.argv[1:], standalone_mode=False); print(*sys.modules)"
    write(".", "labels.csv", "shot_id,concept,label\nshot1_1,1001,1\nshot1_2,1001,0\n")
    command = [sys.executable, "-c", code, "eval", "labels.csv", "run", "--report", "page.html"]
    imported = set(subprocess.check_output(command, text=True).split())
    assert "duckdb" in imported
    assert not imported & {"sklearn", "cv2", "numba", "scipy", "av"}


def test_the_command_trims_only_a_process_of_its_own(cli):
    program = "import gc, sys, vidx.cli; vidx.cli.main(standalone_mode=False); print(gc.isenabled())"
    command = [sys.executable, "-c", program, "eval", "qrels", "run", "--format", "csv"]
    *table, last = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert table == cli(*command[3:]).stdout.splitlines()
    assert (last, gc.isenabled()) == ("False", True)


def test_a_report_takes_a_name_with_a_control_character(cli):
    write(".", "odd", "1001 0 shot1_1 1 1 a\x01b\n")
    cli("eval", "qrels", "odd", "--report", "page.html")
    assert "a\ufffdb" in Path("page.html").read_text(encoding="utf-8")


def test_eval_of_text_runs_imports_no_library_for_xml_or_statistics():
    code = "import sys, vidx.cli; vidx.cli.main(sys.argv[1:], standalone_mode=False); print(*sys.modules)"
    write(".", "other", "1001 0 shot1_1 1 1 other\n")
    imported = set(
        subprocess.check_output([sys.executable, "-c", code, "eval", "qrels", "run", "other"], text=True).split()
    )
    assert not imported & {"lxml", "opentimelineio", "scipy"}
