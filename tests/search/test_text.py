"""The neural profile, with the real model."""

import json
import shutil
from contextlib import closing

import numpy as np
import pytest
from scipy.special import logit
from scipy.stats import zscore

import vidx
from tests.stills import draw_stills, write_labels, write_profile
from vidx.store.snapshot import Snapshot
from vidx.web.server import create_app
from vidx.web.site import Site

PROFILE = "fusion = 'learned'\n[channels.colour]\n[channels.embedding]\nweight = 12\n"


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("neural")
    shown, index = draw_stills(folder / "stills", 9), vidx.open(folder / "index")
    index.ingest(folder / "stills", profile=write_profile(folder, "[channels.colour]"), jobs=1)
    colour = Snapshot(index.folder).catalog.channels["colour"].version
    (folder / "stills").rename(folder / "unplugged")
    index.ingest(profile=write_profile(folder, PROFILE), jobs=1)
    assert Snapshot(index.folder).catalog.channels["colour"].version == colour
    return index.folder, {str(path): name for path, name in shown.items()}


@pytest.fixture
def shown(embedded):
    return embedded[1]


@pytest.fixture
def index(embedded, tmp_path):
    return vidx.open(shutil.copytree(embedded[0], tmp_path / "vidx-index"))


def test_words_find_shots_without_labels(index, shown):
    for words in ("Skyscrapers", "Wolkenkratzer", "rascacielos"):
        assert [shown[row[2]] for row in index.search(text=words, top=3).fetchall()] == ["city"] * 3
    assert index.search(text="a plate of spaghetti").fetchall()[0][5] < 0.1


@pytest.mark.parametrize("filler", ["and so on ", "等等"])
def test_the_end_of_a_long_text_counts(index, shown, filler):
    def means(text):
        rows = index.search(text=text).fetchall()
        return {
            name: np.mean([logit(row[5]) for row in rows if shown[row[2]] == name]) for name in ("city", "mountain")
        }

    start = filler * 70
    city, mountain = means(start + "skyscrapers in a city"), means(start + "snowy mountain peaks")
    assert city["city"] - city["mountain"] > mountain["city"] - mountain["mountain"] + 0.1


def test_joiners_and_marks_of_direction_are_text(index):
    for text in ("آسمان\u200cخراش", "\u200fעיר", "sky\xadscraper"):  # noqa: RUF001
        assert len(index.search(text=text).fetchall()) == 9
    with pytest.raises(vidx.VidxError, match="printable"):
        index.search(text="a\x00city")


def test_an_example_goes_by_the_embedding_and_not_by_colour(index):
    vectors = dict(index.sql("SELECT shot_id, vector FROM features WHERE channel = 'embedding'").fetchall())
    found = {row[1]: row[5] for row in index.search(like="shot1_1").fetchall()}
    assert found == pytest.approx({name: np.dot(own, vectors["shot1_1"]) for name, own in vectors.items()}, abs=1e-3)


def test_words_search_and_export_through_the_json_api_and_the_command(index, shown, cli, tmp_path):
    wanted = {"text": "skyscrapers", "top": 3}
    with closing(Site(index)) as site:
        client = create_app(site).test_client()
        assert client.get("/api/index").json["text_search"]
        found = client.get("/api/search", query_string=wanted).json["shots"]
        download = client.post("/api/export", json={"kind": "json", "search": wanted}, buffered=True).data
    cli("export", "--text", "skyscrapers", "--top", 3, "--to", "found.json")
    assert [shown[shot["path"]] for shot in found] == ["city"] * 3
    assert json.loads(download) == json.loads((tmp_path / "found.json").read_text()) == found


def test_a_saved_text_is_a_concept_that_labels_refine(index, shown, cli, tmp_path):
    cli("train", "peaks", "--text", "snowy mountains")
    saved, asked = index.search("peaks").fetchall(), index.search(text="snowy mountains").fetchall()
    assert [row[1] for row in saved] == [row[1] for row in asked]
    np.testing.assert_allclose([row[5] for row in saved], [row[5] for row in asked], atol=1e-4)
    judgments = write_labels(
        tmp_path / "test.csv", [(path, "peaks", int(name == "mountain")) for path, name in shown.items()]
    )
    assert index.eval(judgments)["value"][0].as_py() == 1
    index.label(write_labels(tmp_path / "train.csv", [(saved[2][1], "peaks")], ("shot_id", "concept")))
    index.train()
    assert index.sql("SELECT text, positives FROM concepts").fetchall() == [("snowy mountains", 1)]
    before, after = (
        dict(zip([row[1] for row in rows], zscore(logit([row[5] for row in rows])), strict=True))
        for rows in (saved, index.search("peaks").fetchall())
    )
    assert max(before, key=lambda shot: after[shot] - before[shot]) == saved[2][1]
    assert index.eval(judgments)["value"][0].as_py() == 1


def test_a_topic_list_runs_as_a_batch_and_scores_new_shots(index, tmp_path):
    (tmp_path / "topics.txt").write_text("501 tall buildings\n502  pine trees\n")
    index.train(topics=tmp_path / "topics.txt")
    new = draw_stills(tmp_path / "new", 2, seed=5)
    index.ingest(tmp_path / "new", collection="new", jobs=1)
    assert [index.search(topic, collection="new").fetchall()[0][2] for topic in ("1501", "1502")] == list(map(str, new))
