"""A master shot that is split stays one item."""

import pytest

import vidx
from tests.ingest.archive import label, profile, rows, warm  # noqa: F401
from tests.media.clips import edit, write_video

SPLIT = "max_shot_s = 1\nsplit_master_shots = true\n[channels.colour]"
WHOLE = "max_shot_s = 1\n[channels.colour]"
MASTERS = "SELECT master_id, count(*), count(DISTINCT take_id) FROM shots GROUP BY 1 ORDER BY 1"


@pytest.fixture
def ingest(tmp_path, warm):  # noqa: F811
    (tmp_path / "reference").mkdir()
    (tmp_path / "reference" / "7.msb").write_text("0 49\n50 74\n75 124\n")
    video, index = write_video(tmp_path / "7.mp4", edit([25] * 5)), vidx.open(tmp_path / "index")

    def run(text, **options):
        index.ingest(video, profile=profile(tmp_path, text), master_shots=tmp_path / "reference", **options)
        return index

    return run


def test_master_shots_are_split_only_when_the_user_asks(ingest):
    whole = [("shot7_1", 1, 1), ("shot7_2", 1, 1), ("shot7_3", 1, 1)]
    assert rows(ingest(WHOLE), MASTERS) == whole
    assert rows(ingest(SPLIT), MASTERS) == whole
    assert rows(ingest(SPLIT, redivide=True), MASTERS) == [("shot7_1", 2, 1), ("shot7_2", 1, 1), ("shot7_3", 2, 1)]
    assert rows(ingest(WHOLE), MASTERS) == whole


def test_a_master_shot_is_labelled_whole_and_scored_by_its_best_piece(ingest, tmp_path):
    index = ingest(SPLIT)
    label(index, "shot7_1,1007,0", header="master_id,concept,label")
    label(index, "shot1_5,1007,1")
    assert rows(index, "SELECT shot_id, label FROM labels ORDER BY 1") == [
        ("shot1_1", 0),
        ("shot1_2", 0),
        ("shot1_5", 1),
    ]
    index.train(jobs=1)
    index.export_run(tmp_path / "run.txt")
    run = [line.split() for line in (tmp_path / "run.txt").read_text().splitlines()]
    best = rows(
        index, "SELECT master_id, max(score) FROM fused_scores JOIN shots USING (shot_id) GROUP BY 1 ORDER BY 2 DESC"
    )
    assert [(line[2], float(line[4])) for line in run] == [(name, pytest.approx(score)) for name, score in best]
    assert run[0][2] == "shot7_3"
    (tmp_path / "qrels.txt").write_text("1007 0 shot7_1 0\n1007 0 shot7_2 0\n1007 0 shot7_3 1\n")
    # The judged piece is not the one that scores best.
    (tmp_path / "test.csv").write_text("shot_id,concept,label\nshot1_4,1007,1\nshot1_3,1007,0\nshot1_1,1007,0\n")
    assert [index.eval(tmp_path / name)["value"][0].as_py() for name in ("qrels.txt", "test.csv")] == pytest.approx(
        [1, 1], abs=1e-4
    )
