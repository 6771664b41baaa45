import json
import shutil

import pytest

import vidx
from tests.stills import complete_labels, draw_stills, write_profile
from vidx.experiments.grid import built_in, load_grids

PROFILE = 'extends = "civr07"\n[channels.words]\nwords = 4\nbudget = 3\nsample_size = 200\n'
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
