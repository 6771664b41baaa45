import csv
import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

import vidx
from tests.media.clips import scene
from tests.stills import write_profile
from vidx.quoting import literal


def test_search_prints_the_columns_of_top_shots(demo_index, cli):
    rows = json.loads(cli("search", "Boat", "--top", 5, "--format", "json").stdout)
    assert list(rows[0]) == ["rank", "shot_id", "path", "start_s", "end_s", "score"]
    assert [tuple(row.values()) for row in rows] == demo_index.sql("FROM top_shots('boat', 5)").fetchall()
    best = demo_index.sql(
        "SELECT shot_id FROM fused_scores WHERE concept = 'boat' ORDER BY score DESC LIMIT 5"
    ).fetchall()
    assert [(row["rank"], row["shot_id"]) for row in rows] == [(n, shot) for n, (shot,) in enumerate(best, 1)]
    table = list(csv.DictReader(io.StringIO(cli("search", "boat", "--top", 5, "--format", "csv").stdout)))
    assert [float(row["score"]) for row in table] == [row["score"] for row in rows]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["search", "bot"], 1, "Did you mean 'boat'?"),
        (["search", "it's"], 1, "Choose from: boat, city"),
        (["sql", "FROM top_shots('mountin', 3)"], 1, "Did you mean 'mountain'?"),
        (["sql", "FROM fuse('boat', ['color'])"], 1, "the channels are [colour, gradients"),
        (["sql", "SELEC 1"], 1, "syntax error"),
        (["sql", "DELETE FROM labels"], 1, "read-only"),
        (["sql", "-f", "screentime"], 1, "Did you mean 'screen_time'?"),
        (["export", "--as", "run", "--to", "vidx-index/catalog.json", "--overwrite"], 1, "inside the index"),
        (["search"], 2, "Give one of"),
        (["search", "--like", "shot99_1"], 1, "no shot shot99_1"),
        (["search", "--like", "none.jpg"], 1, "none.jpg"),
        (["search", "--text", "a boat"], 1, "vidx ingest --profile neural"),
        (["search", "boat", "--index", "nowhere"], 1, "there is no index here"),
        (["search", "boat", "--index", "."], 1, "is not a vidx index"),
    ],
)
def test_bad_input_gets_one_message(demo_index, cli, arguments, status, message):
    result = cli(*arguments, status=status)
    assert message in result.stderr
    assert result.stdout == ""


def test_likeness_is_a_weighted_mean_cosine(demo_index):
    vectors = {}
    for shot, channel, vector in demo_index.sql("FROM features WHERE shot_id IN ('shot1_1', 'shot2_2')").fetchall():
        vectors.setdefault(channel, {})[shot] = np.array(vector)
    assert set(vectors["gradients"]["shot1_1"]) == {-1, 1}
    assert set(vectors.pop("motion")["shot1_1"]) == {1}  # only the camera moves, so motion is left out
    vectors["words"] = {shot: np.zeros(500) for shot in ("shot1_1", "shot2_2")}
    for _, word, shot, weight in demo_index.sql("FROM postings WHERE shot_id IN ('shot1_1', 'shot2_2')").fetchall():
        vectors["words"][shot][word] = np.sqrt(weight)
    cosines = [a @ b / np.linalg.norm(a) / np.linalg.norm(b) for a, b in map(dict.values, vectors.values())]
    weights = [0.1 if channel in ("colour", "texture") else 1 for channel in vectors]
    found = {row[1]: row[5] for row in demo_index.sql("FROM similar_shots('shot1_1', 99)").fetchall()}
    assert found["shot2_2"] == pytest.approx(np.average(cosines, weights=weights), abs=1e-5)
    assert next(iter(found.items())) == ("shot1_1", pytest.approx(1, abs=1e-5))
    assert [row[1] for row in demo_index.search(like="shot1_1", top=99).fetchall()] == list(found)


def altered(picture):
    width, height = picture.size
    captioned = picture.copy()
    ImageDraw.Draw(captioned).rectangle([0, 0.85 * height, width, height], "navy")
    return [picture.reduce(2), captioned, picture.crop((width // 5, 0, width, height))]


@pytest.mark.parametrize("profile", ["default", "civr07", "lip06"])
def test_an_altered_picture_finds_its_own_shot(tmp_path, profile):
    pictures = [Image.fromarray(scene(seed, (320, 240))) for seed in range(6)]
    for number, picture in enumerate([*pictures, Image.new("RGB", (64, 64), "grey")]):
        picture.save(tmp_path / f"{number}.png")
    index = vidx.open(tmp_path / "index")
    small = f'extends = "{profile}"\n[channels.words]\nwords = 500'
    index.ingest(tmp_path, profile=write_profile(tmp_path, small), jobs=1)
    for query in altered(pictures[3]):
        query.save(file := io.BytesIO(), "JPEG", quality=50)
        assert index.search(like=file.getvalue()).fetchall()[0][1] == "shot4_1"
    assert index.search(like=tmp_path / "6.png").fetchall()[0][1] == "shot7_1"


@pytest.mark.parametrize(
    ("table", "column", "call"),
    [
        ("concepts", "concept", "top_shots({}, 2)"),
        ("concepts", "concept", "concept_scores({})"),
        ("concepts", "concept", "fuse({}, NULL)"),
        ("(SELECT DISTINCT channel FROM fusion_weights)", "channel", "fuse('boat', [{}])"),
        ("(SELECT shot_id FROM shots ORDER BY 1 LIMIT 2)", "shot_id", "likeness({})"),
        ("(VALUES ('default'), ('other')) AS t(collection)", "collection", "in_collection('fused_scores', {})"),
    ],
)
def test_a_macro_given_a_column_answers_for_each_of_its_values(demo_index, table, column, call):
    connection = demo_index.connect()
    together = connection.sql(f"SELECT found.shot_id, found.score FROM {table}, {call.format(column)} AS found")
    values = connection.sql(f"SELECT {column} FROM {table}").fetchall()
    apart = [connection.sql(f"SELECT shot_id, score FROM {call.format(repr(value))}") for (value,) in values]
    assert sorted(together.fetchall()) == sorted(row for each in apart for row in each.fetchall())


def test_fuse_takes_its_channels_from_a_subquery(demo_index):
    every = "(SELECT list(channel) FROM fusion_weights WHERE concept = 'boat')"
    fused = demo_index.sql(f"FROM fuse('boat', {every}) ORDER BY 1").fetchall()
    assert fused == demo_index.sql("FROM concept_scores('boat') ORDER BY 1").fetchall()


def test_a_returned_relation_sees_every_table_and_macro(demo_index):
    query = "SELECT count(*) FROM top_shots('boat', 3) WHERE EXISTS (FROM labels) AND EXISTS (FROM r)"
    for relation in (demo_index.search("boat"), demo_index.labels(), demo_index.teacher().cluster(0)):
        assert relation.query("r", query).fetchall() == [(3,)]


@given(
    name=st.text("ab '\"$;()-é", min_size=1, max_size=8),
    form=st.sampled_from(
        ["COPY shots TO {}", "copy (FROM shots)\nto {} (FORMAT csv)", "EXPORT DATABASE {}", "ATTACH {}"]
    ),
)
def test_no_spelling_of_a_path_lets_sql_write_into_the_index(demo, name, form):
    with pytest.raises(vidx.VidxError, match="inside the index"):
        vidx.open(demo / "index").sql(form.format(literal(f"{demo}/footage/../index/{name}")))
