"""Rankings of a real index, from ingest to score, through the commands."""

import csv
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import pytrec_eval
from click.testing import CliRunner

import vidx
from tests.evaluation.files import by_topic, write
from tests.media.clips import scene, write_video
from vidx.cli import main

SHOTS, FRAMES = 10, 4
CONCEPTS = {"Red_Things": 7, "blue": 12}


def shows(collection, video, shot):
    return ("Red_Things", "blue", None)[(shot + video * (1 + (collection == "test"))) % 3]


def picture(collection, video, shot):
    # The last shots of both test videos are alike, so that their scores tie and some of them are misses.
    if collection == "test" and shot > SHOTS - 3:
        return scene(0, (96, 72)) // 2
    tint = {"Red_Things": (90, 0, 0), "blue": (0, 0, 90), None: (0, 0, 0)}[shows(collection, video, shot)]
    return np.clip(scene(1000 * len(collection) + 100 * video + shot, (96, 72)) // 2 + np.array(tint), 0, 255)


def every_shot(collection):
    # Numbered against the order of their names, so that NIST's ids and the index's own sort differently.
    names = {2: f"{collection}_a", 1: f"{collection}_b"}
    return [(video, name, shot) for video, name in names.items() for shot in range(1, SHOTS + 1)]


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """Devel and test collections that both have videos 1 and 2, with detectors trained on devel's annotations."""
    folder = tmp_path_factory.mktemp("trecvid")

    def run(*arguments):
        result = CliRunner().invoke(main, [*map(str, arguments), "--index", str(folder / "index")])
        assert result.exit_code == 0, result.output

    for collection in ("devel", "test"):
        entries = ""
        for video, name in dict.fromkeys(entry[:2] for entry in every_shot(collection)):
            frames = [picture(collection, video, shot) for shot in range(1, SHOTS + 1) for _ in range(FRAMES)]
            (folder / collection).mkdir(exist_ok=True)
            write_video(folder / collection / f"{name}.mp4", frames, options={"crf": "0", "g": "1"})
            rows = "".join(f"{n * FRAMES} {(n + 1) * FRAMES - 1}\n" for n in range(SHOTS))
            write(folder, f"masters/{collection}/{name}.msb", f"Made up\nfor a test\n{rows}")
            entries += f"<VideoFile><id>{video}</id><filename>{name}.mpg</filename><use>{collection}</use></VideoFile>"
        write(folder, f"masters/{collection}/collection.xml", f"<VideoFileList>{entries}</VideoFileList>")
        lines = [
            f"tool site {concept} {name}.mpg TV_{video}/shot{video}_{shot}_RKF "
            + "NP"[shows(collection, video, shot) == concept]
            for concept in CONCEPTS
            for video, name, shot in every_shot(collection)
        ]
        write(folder, f"{collection}.ann", "\n".join(lines))
    for collection in ("devel", "test"):
        run(
            "ingest",
            folder / collection,
            "--collection",
            collection,
            "--master-shots",
            folder / "masters",
            "--jobs",
            1,
            "--profile",
            "civr07",
        )
    run("label", folder / "devel.ann")
    run("train", "--collection", "devel", "--jobs", 1)
    qrels = [
        f"{1000 + number} 0 shot{video}_{shot} {-1 if shot == 2 else int(shows('test', video, shot) == concept)}"
        for concept, number in CONCEPTS.items()
        for video, _, shot in every_shot("test")
        if shot != 5
    ]
    write(folder, "qrels", "\n".join(qrels))
    write(folder, "topics", "7 red_things\n12 Blue\n")
    return folder


@pytest.fixture
def index(world, cli, monkeypatch):
    monkeypatch.setenv("VIDX_INDEX", str(world / "index"))
    for name in ("qrels", "topics", "test.ann", "devel.ann"):
        shutil.copy(world / name, name)
    return vidx.open()


NIST = ("--collection", "test", "--topics", "topics")


def test_infap_on_the_test_collection_equals_pytrec_evals_on_the_exported_run(index, cli):
    printed = cli("eval", "qrels", *NIST, "--per-topic", "--format", "csv")
    ours = {row["topic"]: float(row["value"]) for row in csv.DictReader(printed.stdout.splitlines())}
    cli("export", "--as", "run", "--to", "run", *NIST)
    qrels = pytrec_eval.parse_qrel(Path("qrels").read_text().splitlines())
    run = pytrec_eval.parse_run(Path("run").read_text().splitlines())
    theirs = {
        topic: row["infAP"] for topic, row in pytrec_eval.RelevanceEvaluator(qrels, ["infAP"]).evaluate(run).items()
    }
    assert ours == pytest.approx(theirs | {"all": np.mean(list(theirs.values()))}, abs=1e-12)
    assert 0.6 < ours["all"] < 1, "chance is about a third"
    assert len(set(run["1007"].values())) < len(run["1007"]) == 2 * SHOTS, "the run should have ties"
    assert "training labels" not in printed.stderr


@pytest.mark.parametrize(
    ("judgments", "name", "depth"),
    [("qrels", "run.gz", 7), ("qrels", "run.xml", None), ("qrels", "run.xml", 1000), ("test.ann", "run.xml", None)],
)
def test_a_written_run_scores_as_the_index_does(index, judgments, name, depth):
    options = {"collection": "test", "topics": "topics"}
    index.export_run(name, xml=name.endswith(".xml"), depth=depth, **options)
    options |= {"per_topic": True, "measures": "all"}
    own = index.eval(judgments, depth=depth, **options)
    written = index.eval(judgments, name, depth=None if name.endswith(".xml") else depth, **options)
    assert written.drop_columns("run") == own.drop_columns("run")


def test_labels_rank_only_the_shots_they_cover(index):
    query = """
        SELECT shot_id FROM fused_scores JOIN shots USING (shot_id) JOIN videos USING (video_id)
        WHERE concept = 'blue' AND collection = 'test' ORDER BY score LIMIT 1
    """
    ((worst,),) = index.sql(query).fetchall()
    ((best,),) = index.sql(query.replace("BY score", "BY score DESC")).fetchall()
    write(".", "labels.csv", f"shot_id,concept,label\n{worst},BLUE,1\n{best},blue,0\n{best},untrained,1\n")
    assert by_topic(index.eval("labels.csv", per_topic=True)) == {"blue": 0.5, "untrained": 0, "all": 0.25}
    index.export_run("run", "blue", collection="test")
    assert by_topic(index.eval("labels.csv", "run")) == {"all": 0.25}


def test_the_manuals_query_agrees_with_the_command(index):
    manual = (Path(__file__).parents[2] / "docs/evaluation.md").read_text(encoding="utf-8")
    rows = index.sql(re.search(r"```sql\n(.*?)```", manual, re.DOTALL)[1]).fetchall()
    expected = by_topic(index.eval("devel.ann", per_topic=True))
    assert {topic: ap for topic, ap, *_ in rows} == {concept: expected[concept] for concept in CONCEPTS}


def test_overlap_with_the_training_labels_is_reported(index, cli):
    assert "40 judged shots also have training labels" in cli("eval", "devel.ann").stderr
    assert "training labels" not in cli("eval", "test.ann").stderr
    assert "training labels" in cli("eval", "qrels", "--collection", "devel", "--topics", "topics").stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (("eval", "qrels", "--topics", "topics"), 2, "Say which one is judged with --collection"),
        (("eval", "qrels", "--collection", "tset"), 1, "Did you mean 'test'?"),
        (("eval", "qrels", "--collection", "test"), 1, "give --topics"),
        (("export", "--as", "run", "--to", "run"), 2, "Give --collection: devel, test"),
        (("export", "--as", "xml-run", "--to", "run", "--collection", "test"), 2, "Give --topics"),
        (("export", "--as", "run", "--to", "run", "bleu", *NIST), 1, "Did you mean 'blue'?"),
        (("export", "--as", "run", "--to", "run", "--name", "my run", *NIST), 2, "Use one word"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_asked_for(index, cli, arguments, status, message):
    assert message in cli(*arguments, status=status).stderr
    assert not Path("run").exists()


def test_detected_shots_never_meet_nists_judgments(index, world, cli, monkeypatch):
    shutil.copytree(world / "index", "copy")
    monkeypatch.setenv("VIDX_INDEX", "copy")
    Path("own").mkdir()
    write_video(Path("own/clip.mp4"), [scene(seed, (96, 72)) for seed in (1, 2) for _ in range(25)])
    cli("ingest", "own", "--collection", "own", "--jobs", 1)
    options = ("--collection", "own", "--topics", "topics")
    write(".", "qrels", "1007 0 shot5_1 1\n1007 0 shot5_2 0\n")
    assert "has no master shots" in cli("eval", "qrels", *options, status=1).stderr
    assert "no shot in common" in cli("eval", "qrels", "--topics", "topics", status=1).stderr
    write(".", "labels.csv", "path,time_s,concept,label\nown/clip.mp4,0.5,blue,1\nown/clip.mp4,1.5,blue,0\n")
    for kind in ("run", "xml-run"):
        cli("export", "--as", kind, "--to", kind, *options)
        assert "shot5_1" in Path(kind).read_text()
        assert "only look like NIST's" in cli("eval", "qrels", kind, status=1).stderr
        assert cli("eval", "labels.csv", kind, "--topics", "topics").stdout == cli("eval", "labels.csv").stdout


def test_report_marks_the_top_keyframes(index, cli):
    cli("export", "--as", "run", "--to", "run", *NIST)
    cli("eval", "qrels", *NIST, "--report", "own.html")
    cli("eval", "qrels", "run", *NIST, "--report", "run.html")
    page = Path("own.html").read_text(encoding="utf-8")
    assert page == Path("run.html").read_text(encoding="utf-8")
    grades = pytrec_eval.parse_qrel(Path("qrels").read_text().splitlines())
    top = [line.split() for line in Path("run").read_text().splitlines() if int(line.split()[3]) <= 10]
    marks = [({1: "right", 0: "wrong"}.get(grades[topic].get(shot), "unjudged"), shot) for topic, _, shot, *_ in top]
    assert re.findall(r'<figure class="(\w+)"><img src="data:image/jpeg[^>]* alt="Keyframe of (\w+)"', page) == marks
