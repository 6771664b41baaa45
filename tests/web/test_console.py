import shutil

import pytest

import vidx
from vidx import VidxError
from vidx.sql.statements import ready_made


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_ready_made_queries_give_what_vidx_sql_gives(trained, tmp_path):
    index = vidx.open(shutil.copytree(trained.folder, tmp_path / "d[1], it's"))
    names = ["both_concepts", "followed_by", "label_next", "screen_time", "concepts_by_video"]
    # One process for all of them.
    parts = [f"(SELECT list(q) FROM ({ready_made()[name].read_text().rstrip().rstrip(';')}) AS q)" for name in names]
    query = (
        f"SELECT {', '.join(parts)}, (SELECT sum(octet_length(jpeg)) FROM keyframes), (SELECT count(*) FROM features)"
    )
    variables = {"a": "boat", "b": "sky", "concept": "boat", "threshold": "0.01"}
    (row,) = index.confined_sql(query, variables).to_pylist()
    assert all(row.values())
    assert [row] == index.sql(query, variables).to_arrow_table().to_pylist()


@pytest.mark.parametrize(
    "query",
    [
        "FROM read_text('{secret}')",
        "FROM '{secret}'",
        "FROM sniff_csv('{secret}')",
        "FROM glob('{folder}/*')",
        "COPY (SELECT 1) TO '{part}'",
        "EXPLAIN ANALYZE COPY (SELECT 1) TO '{part}'",
        "FROM enable_logging(storage = 'file', storage_path = '{folder}/log.csv'); SELECT 1",
        "ATTACH '{folder}/new.db'",
        "SET enable_external_access = true; FROM read_text('{secret}')",
        "DELETE FROM stored.labels",
    ],
)
def test_it_reads_no_other_file_and_writes_none(trained, tmp_path, query):
    (tmp_path / "secret.csv").write_text("word\nswordfish\n")
    before = contents(trained.folder), contents(tmp_path)
    part = next(trained.folder.glob("data/labels*"))
    with pytest.raises(VidxError, match=r"reads no files|only reads|disabled|locked") as refusal:
        trained.confined_sql(query.format(secret=tmp_path / "secret.csv", folder=tmp_path, part=part))
    assert "swordfish" not in str(refusal.value)
    assert (contents(trained.folder), contents(tmp_path)) == before


def test_limits(trained):
    with pytest.raises(VidxError, match="limit of 1 s"):
        trained.confined_sql("SELECT sum(hash(i)) FROM range(10000000000000) t(i)", seconds=1)
    with pytest.raises(VidxError, match="limit of 400 MB"):
        trained.confined_sql("SELECT length(repeat('x', 900000000 + i)) FROM range(1) t(i)", megabytes=400)
    assert len(trained.confined_sql("FROM range(10000000000000)", rows=2500)) == 2500


def test_vidx_sql_does_not_write_into_the_index(trained, tmp_path):
    index = vidx.open(shutil.copytree(trained.folder, tmp_path / "it's"))
    target = str(index.folder / "catalog.json").replace("'", "''")
    for query in (f"COPY (SELECT 1) TO '{target}'", f"copy shots to('{target}')", f"ATTACH IF NOT EXISTS '{target}'"):
        with pytest.raises(VidxError, match="inside the index"):
            index.sql(query)
    index.sql(f"COPY shots TO '{tmp_path}/shots.csv'")
    assert (tmp_path / "shots.csv").exists()
