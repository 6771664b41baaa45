"""An imported channel trains, fuses, searches and runs in experiments. Only its vectors tell the concept."""

import shutil

import numpy as np
import pyarrow as pa
import pytest

import vidx
from tests.ingest.archive import rows
from tests.stills import draw_stills, write_labels, write_profile
from vidx.errors import VidxError

COUNT, TAUGHT = 120, 70
SHOWS = np.random.default_rng(1).random(COUNT) < 0.3
NUMBERED = "JOIN (SELECT shot_id, parse_filename(path, true)::INT AS n FROM shots NATURAL JOIN videos) USING (shot_id)"


def features(strength=4.0, among=range(COUNT), seed=0):
    vectors = np.random.default_rng(seed).normal(size=(COUNT, 16))
    vectors[:, 0] += strength * (2 * SHOWS - 1)
    return pa.table({"image": [f"{n:03}.jpg" for n in among], "vector": vectors[among].tolist(), "fold": among})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    paths = list(draw_stills((folder := tmp_path_factory.mktemp("stills")) / "stills", COUNT))
    labels = [(path, "secret", int(shows)) for path, shows in zip(paths, SHOWS, strict=True)]
    write_labels(folder / "test.csv", labels[TAUGHT:])
    index = vidx.open(folder / "index")
    index.ingest(folder / "stills", profile=write_profile(folder, 'fusion = "learned"\n[channels.colour]\n'), jobs=1)
    index.label(write_labels(folder / "train.csv", labels[:TAUGHT]))
    index.train(jobs=1)
    return folder


@pytest.fixture
def index(folder, tmp_path):
    return vidx.open(shutil.copytree(folder / "index", tmp_path / "index"))


def fused(index):
    return np.array(rows(index, f"SELECT score FROM fused_scores {NUMBERED} ORDER BY n")).ravel()


def test_trained_concepts_and_examples_use_it_at_once(index, folder):
    assert index.eval(folder / "test.csv")["value"][-1].as_py() < 0.6
    index.import_features("mine", features())
    assert index.eval(folder / "test.csv")["value"][-1].as_py() > 0.95
    assert len(index.search(like=folder / "stills" / "000.jpg", top=3).fetchall()) == 3
    index.import_features("mine", features(strength=50))
    found = index.search(like=f"shot{SHOWS.argmax() + 1}_1", top=10).fetchall()
    assert SHOWS[[int(row[2][-7:-4]) for row in found]].all()


def test_a_shot_that_lacks_it_is_neither_favoured_nor_punished(index):
    before, has = fused(index), np.arange(COUNT) % 3 > 0
    index.import_features("mine", features(among=np.flatnonzero(has)))
    after, is_test = fused(index), np.arange(COUNT) >= TAUGHT
    assert after[is_test & has & ~SHOWS].max() < np.median(after[~has]) < after[is_test & has & SHOWS].min()
    for scores in (before, after[~has], after[has]):  # colour knows nothing, and must not pretend to
        assert scores.mean() == pytest.approx(SHOWS.mean(), abs=0.1)
    assert after[~has] == pytest.approx(before[~has], abs=0.1)


def test_a_profile_may_have_it_alone_and_before_it_is_imported(index, folder, tmp_path):
    index.forget(concepts=["secret"])
    index.ingest(profile=write_profile(tmp_path, '[channels.mine]\nkind = "imported"\nscaling = "standard"\n'))
    assert index.status()["imported"] == {"mine": {"dimensions": None, "shots": 0}}
    index.import_features("mine", features())
    index.label(folder / "train.csv")
    assert index.train(jobs=1)["channel"].to_pylist() == ["mine", "fused"]
    assert index.eval(folder / "test.csv")["value"][-1].as_py() > 0.95


def test_two_partial_channels_each_help_the_shots_that_have_them(index):
    numbers = np.arange(COUNT)
    index.import_features("one", features(among=numbers[numbers % 3 != 0]))
    index.import_features("two", features(among=numbers[numbers % 3 != 1], seed=1))
    scores, shows = fused(index)[TAUGHT:], SHOWS[TAUGHT:]
    assert scores[shows].min() > scores[~shows].max()


def test_experiments_compare_it_with_the_built_in_channels(index, folder, tmp_path, caplog):
    def run(text):
        grid = write_profile(tmp_path, text, "grid.toml")
        found = index.experiment(grid, train=folder / "train.csv", test=folder / "test.csv", jobs=1)
        return found["value"].to_pylist()

    with pytest.raises(VidxError, match="nothing is imported under this name"):
        run('[channels.mine]\nkind = "imported"\n')
    index.import_features("mine", features(among=range(TAUGHT)))
    with pytest.raises(VidxError, match="no vectors for 0 of 70 training shots and 50 of 50 test shots"):
        run('fuse = ["mine"]\n')
    index.import_features("mine", features(among=range(TAUGHT + 1, COUNT)))
    colour, mine, both = run('[channels.colour]\n[grid]\nfuse = ["colour", "mine", ["colour", "mine"]]\n')
    assert "1 of 50 test shots" in caplog.text
    assert colour < 0.6 < 0.9 < min(mine, both)
    assert min(run('[grid]\nmine.kernel = ["linear", "gaussian"]\nmine.learner = ["svm", "ridge"]\n')) > 0.9
    index.import_features("mine", features(strength=0))
    assert run('fuse = ["mine"]\n')[0] < 0.6
