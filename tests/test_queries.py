"""Every ready-made query, against the same answer worked out in Python."""

import json
import shutil
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import vidx
from tests.media.clips import scene
from tests.stills import write_labels, write_profile
from vidx import bundled


@pytest.fixture
def query(cli):
    def run(name, **settings):
        options = [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
        return json.loads(cli("sql", "-f", name, *options, "--format", "json").stdout)

    return run


@pytest.fixture
def shots(demo_index):
    """Each shot with its video's columns, a score for every concept, and its labels."""
    rows = demo_index.sql("FROM shots JOIN videos USING (video_id) ORDER BY video_id, start_s").to_arrow_table()
    by_id = {row["shot_id"]: row for row in rows.to_pylist()}
    for concept, shot_id, score in demo_index.sql("FROM fused_scores").fetchall():
        by_id[shot_id][concept] = score
    for shot_id, concept, label in demo_index.sql("FROM labels").fetchall():
        by_id[shot_id][concept, "label"] = label
    return list(by_id.values())


def shows(shot, concept, threshold):
    return shot.get((concept, "label"), shot[concept] >= threshold)


def best(shots, score):
    return [shot["shot_id"] for shot in sorted(shots, key=score, reverse=True)[:20]]


def ids(rows):
    return [row["shot_id"] for row in rows]


def by_path(shots):
    grouped = defaultdict(list)
    for shot in shots:
        grouped[shot["path"]].append(shot)
    return grouped


def test_every_query_has_a_test():
    assert {
        path.stem for path in (bundled.ROOT / "queries").glob("*.sql") if f"test_{path.stem}" not in globals()
    } == set()


def test_both_concepts(shots, query):
    assert ids(query("both_concepts", b="city")) == best(shots, lambda shot: shot["boat"] * shot["city"])


def test_one_but_not_other(shots, query):
    assert ids(query("one_but_not_other")) == best(shots, lambda shot: shot["boat"] * (1 - shot["mountain"]))


def test_followed_by(shots, query):
    firsts = [a | {"next": b["mountain"]} for a, b in pairwise(shots) if a["path"] == b["path"]]
    assert ids(query("followed_by")) == best(firsts, lambda shot: shot["boat"] * shot["next"])


def test_screen_time(shots, query):
    shown = by_path(shot for shot in shots if shows(shot, "city", 0.4))
    expected = {path: sum(shot["end_s"] - shot["start_s"] for shot in own) for path, own in shown.items()}
    found = query("screen_time", concept="city", threshold=0.4)
    assert {row["path"]: row["screen_time_s"] for row in found} == pytest.approx(expected)
    assert len(found) == 9


@pytest.mark.parametrize("threshold", [0, 0.5, 1.5])
def test_counting_queries_take_a_label_over_any_score_and_rankings_do_not(
    demo_index, shots, query, tmp_path, threshold
):
    yes, before = min(shots, key=lambda shot: shot["boat"]), demo_index.search("boat").fetchall()
    rows = [(shot["shot_id"], "boat", int(shot is yes)) for shot in shots] + [(yes["shot_id"], "untrained", 1)]
    demo_index.label(write_labels(tmp_path / "contrary.csv", rows, ("shot_id", "concept", "label")))
    found = query("screen_time", concept="Boat", threshold=threshold)
    assert [(row["path"], row["shots"]) for row in found] == [(yes["path"], 1)]
    listed = {row["path"]: row["concepts"].split(", ") for row in query("concepts_by_video", threshold=threshold)}
    assert [[path for path in listed if name in listed[path]] for name in ("boat", "untrained")] == [[yes["path"]]] * 2
    assert demo_index.search("boat").fetchall() == before


def test_counting_a_misspelt_concept_is_an_error(demo_index, cli):
    assert "Did you mean 'boat'?" in cli("sql", "-f", "screen_time", "--set", "concept=baot", status=1).stderr


def test_best_shot_per_video(shots, query):
    winners = [max(own, key=lambda shot: shot["boat"]) for own in by_path(shots).values()]
    assert ids(query("best_shot_per_video")) == best(winners, lambda shot: shot["boat"])


def test_with_catalogue(shots, query):
    Path("catalogue.csv").write_text("File;Title\n" + "".join(f"train-{n}.mp4;Reel {n}\n" for n in range(1, 7)))
    found = query("with_catalogue")
    assert ids(found) == best(shots, lambda shot: shot["boat"])
    assert [row["Title"] for row in found] == [
        f"Reel {row['path'][-5]}" if row["path"][-11:-6] == "train" else None for row in found
    ]


def test_similar_by_words(demo_index, query):
    bags = defaultdict(lambda: np.zeros(500))
    for _, word, shot_id, weight in demo_index.sql("FROM postings").fetchall():
        bags[shot_id][word] = weight
    found = query("similar_by_words", shot="shot2_3")
    assert ids(found) == sorted(bags, key=lambda shot_id: -np.minimum(bags[shot_id], bags["shot2_3"]).sum())[:20]


def test_concepts_by_video(shots, query):
    names = {"boat", "city", "forest", "mountain"}
    expected = {
        path: {name for name in names for shot in own if shows(shot, name, 0.5)} for path, own in by_path(shots).items()
    }
    assert {row["path"]: set(row["concepts"].split(", ")) for row in query("concepts_by_video")} == expected


def test_label_next(shots, query, cli):
    unlabelled = [shot for shot in shots if Path(shot["path"]).name.startswith("test")]
    assert ids(query("label_next")) == best(unlabelled, lambda shot: -abs(shot["boat"] - 0.5))
    Path("next.csv").write_text(cli("sql", "-f", "label_next", "--format", "csv").stdout.replace(",?,", ",no,"))
    assert "boat,0,20,0" in cli("label", "next.csv", "--format", "csv").stdout


def test_channels_compared(shots, query):
    found = query("channels_compared")
    assert ids(found) == best(shots, lambda shot: shot["boat"])
    assert found[0]["channels"].split()[::2] == ["colour", "gradients", "hues", "motion", "texture", "words"]


def test_cutting_pace(shots, query):
    expected = {path: np.median([s["end_s"] - s["start_s"] for s in own]) for path, own in by_path(shots).items()}
    assert {row["path"]: row["median_take_s"] for row in query("cutting_pace")} == pytest.approx(expected)


@pytest.fixture
def messy(tmp_path):
    for seed in range(8):
        Image.fromarray(scene(seed, (320, 240))).save(tmp_path / f"{seed}.png")
    Image.open(tmp_path / "2.png").resize((200, 150)).save(tmp_path / "resized.jpg", quality=60)
    shutil.copy(tmp_path / "5.png", tmp_path / "copy.png")
    (tmp_path / "broken.mp4").write_bytes(b"no video")
    vidx.open(tmp_path / "vidx-index").ingest(tmp_path, profile=write_profile(tmp_path), jobs=1)


def test_near_duplicates(messy, query):
    assert [(Path(row["path"]).name, Path(row["other_path"]).name) for row in query("near_duplicates")] in (
        [("2.png", "resized.jpg")],
        [("resized.jpg", "2.png")],
    )


def test_copies(messy, query):
    assert [[Path(path).name for path in row["paths"]] for row in query("copies")] == [["5.png", "copy.png"]]


def test_problems(messy, query):
    assert [(Path(row["path"]).name, row["status"]) for row in query("problems")] == [("broken.mp4", "failed")]
