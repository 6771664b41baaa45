import csv
import json
import shutil

import pytest

import vidx
from tests.stills import complete_labels, draw_stills, write_labels, write_profile
from vidx.experiments.grid import built_in, load_grids

PROFILE = 'extends = "civr07"\n[channels.words]\nwords = 4\nbudget = 3\nsample_size = 200\n'
COLOUR = "[channels.colour]\n"
GRID = PROFILE + '[grid]\nwords.weighting = ["tf", "soft"]\nfuse = [["words"], ["words", "colour", "texture"]]\n'


@pytest.fixture(scope="module")
def stills(tmp_path_factory):
    folder = tmp_path_factory.mktemp("experiment")
    for seed, side in enumerate(["train", "test"]):
        complete_labels(folder / f"{side}.csv", draw_stills(folder / side, 18, seed))
    vidx.open(folder / "train-only").ingest(folder / "train", profile=write_profile(folder, PROFILE), jobs=1)
    both = vidx.open(shutil.copytree(folder / "train-only", folder / "index"))
    both.ingest(folder / "test", profile=write_profile(folder, "[channels.colour]"), jobs=1)
    return folder


@pytest.fixture
def index(stills, tmp_path):
    return vidx.open(shutil.copytree(stills / "index", tmp_path / "vidx-index"))


@pytest.fixture
def run(index, stills, tmp_path):
    def grid(text, **options):
        sides = {"train": stills / "train.csv", "test": stills / "test.csv"} | options
        rows = index.experiment(write_profile(tmp_path, text, "grid.toml"), jobs=1, **sides).to_pylist()
        return {row["cell"]: row["value"] for row in rows}

    return grid


def cached(index, kind):
    return {path.name: path.stat().st_mtime_ns for path in (index.folder / "cache").rglob(f"{kind}-*.npz")}


def test_the_shipped_grids_are_the_papers_tables():
    sizes = {grid.name: len(grid.cells) for paper in ("civr07", "lip06") for grid in load_grids(paper)}
    assert list(sizes) == list(built_in())
    assert list(sizes.values()) == [6, 20, 16, 12, 28, 2, 5, 4]


def test_cells_share_their_work_and_results_are_a_table(run, index):
    results = run(GRID)
    assert len(results) == 4
    assert (len(cached(index, "model")), len(cached(index, "odds"))) == (3, 4)
    kept = index.sql("SELECT cell, avg(value) FROM experiments WHERE measure = 'AP' GROUP BY cell HAVING count(*) = 3")
    assert dict(kept.fetchall()) == pytest.approx(results)
    assert index.sql("FROM labels").fetchall() == []


def test_a_run_resumes_where_it_stopped(run, index):
    results, before = run(GRID), cached(index, "*")
    lost = sorted((index.folder / "cache").rglob("odds-*"))[0]
    lost.unlink()
    assert run(GRID) == results
    assert {name for name, stamp in cached(index, "*").items() if before[name] != stamp} == {lost.name}
    assert index.sql("SELECT count(*) FROM experiments").fetchall()[0] == (12,)


def test_damaged_files_of_the_cache_are_made_again(run, index):
    results = run(COLOUR)
    assert len(cached(index, "*")) == 2
    for path in (index.folder / "cache").rglob("*.npz"):
        path.write_bytes(b"")
    assert run(COLOUR) == results


def test_a_cell_scores_as_training_on_a_vocabulary_of_the_training_side_does(run, index, stills, tmp_path):
    [value] = run('fuse = ["words"]\n' + PROFILE).values()
    vidx.open(stills / "train-only").export_vocabulary(tmp_path / "words.npz")
    only_words = PROFILE + 'vocabulary = "words.npz"\n[channels]\ncolour = false\ntexture = false'
    index.ingest(stills / "train", collection="train", profile=write_profile(tmp_path, only_words), jobs=1)
    index.label(stills / "train.csv")
    index.train(collection="train")
    assert value == pytest.approx(index.eval(stills / "test.csv")["value"][0].as_py(), abs=1e-9)
    assert value < 1


def test_the_command_prints_a_table_and_a_plot(index, stills, cli, tmp_path):
    grid = 'title = "Kernels"\nmeasure = "EER"\n[channels.colour]\n[grid]\ncolour.kernel = ["linear", "laplacian"]'
    arguments = [
        "experiment",
        write_profile(tmp_path, grid),
        "--train",
        stills / "train.csv",
        "--test",
        stills / "test.csv",
    ]
    lines = cli(*arguments, "--jobs", 1).stdout.splitlines()
    assert lines[0] == "Kernels"
    assert "mean EER" in lines[2]
    assert [line.split()[0] for line in lines if "O" in line.split(" ")[-1]] == [
        "colour.kernel=linear",
        "colour.kernel=laplacian",
    ]
    for row in json.loads(cli(*arguments, "--format", "json").stdout):
        assert row["ci_low"] <= row["value"] <= row["ci_high"]


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ('words.kernel = ["chi2", "chi"]', "'sublinear' or 'chi2', not 'chi'"),
        ("max_shot_s = [1, 5]", "uses the index's shots as they are"),
        ('fuse = ["words"]\ncolour.c = [1, 2]', "no cell fuses 'colour'"),
        ("words.words = 500", "give a list"),
        ('fuse = [["word"]]', "Did you mean 'words'"),
        (f"words.c = {[*range(1, 40)]}\nwords.rho = {[*range(1, 40)]}", "past the limit of 1000"),
    ],
)
def test_a_wrong_cell_is_refused_before_any_work(run, index, grid, message):
    with pytest.raises(vidx.VidxError, match=message):
        run(f"{PROFILE}[grid]\n{grid}")
    assert cached(index, "*") == {}


def test_the_sides_must_not_overlap(run, stills):
    with pytest.raises(vidx.VidxError, match="judges 18 shots that"):
        run(GRID, test=stills / "train.csv")


@pytest.mark.parametrize("measure", ["all", "AP,EER", "num_q", "num_rel"])
def test_cells_are_compared_by_one_mean(run, measure):
    with pytest.raises(vidx.VidxError, match="compared by one measure"):
        run(COLOUR, measure=measure)
    with pytest.raises(vidx.VidxError, match=r"grid\.toml: Cells are compared"):
        run(f'measure = "{measure}"\n{COLOUR}')


def test_a_grids_measure_is_checked_against_the_judgments_before_any_work(run, index, tmp_path):
    stratified = f'measure = "XINFAP"\n{COLOUR}'
    assert load_grids(str(write_profile(tmp_path, stratified)))[0].measure == "xinfAP"
    with pytest.raises(vidx.VidxError, match="needs stratified judgments"):
        run(stratified)
    assert cached(index, "*") == {}


def test_results_at_two_depths_are_both_kept(run, index):
    values = {depth: run(COLOUR, depth=depth, measure="map")["colour"] for depth in (2, 10)}
    assert values[2] < values[10]
    assert dict(index.sql("SELECT depth, avg(value) FROM experiments GROUP BY 1").fetchall()) == pytest.approx(values)


def test_a_concept_without_positives_scores_0_and_is_named_once(run, index, stills, tmp_path, caplog):
    header, *rows = csv.reader((stills / "train.csv").read_text().splitlines())
    lacking = rows[0][1]
    train = write_labels(tmp_path / "train.csv", [row for row in rows if row[1:] != [lacking, "1"]], header)
    run(COLOUR + "[grid]\ncolour.c = [1, 2]", train=train)
    assert index.sql("SELECT DISTINCT concept FROM experiments WHERE value = 0").fetchall() == [(lacking,)]
    assert caplog.text.count(f"Not training {lacking}") == caplog.text.count("Judged topics that vidx lacks") == 1


def test_cells_that_differ_only_in_their_learner_do_not_share_scores(run, index):
    run(COLOUR + '[grid]\ncolour.learner = ["svm", "ridge"]\ncolour.weight = [1, 2]')
    assert len(cached(index, "odds")) == 2
