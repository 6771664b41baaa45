import os
from pathlib import Path

import pytest

import vidx
from tests.ingest.archive import archive, put, results, warm  # noqa: F401
from vidx.errors import UsageError
from vidx.paths import user_path

URL = "s3://bucket/x"
COMMANDS = [
    "ingest {}",
    "ingest footage --index {}",
    "ingest footage --profile {}.toml",
    "ingest footage --master-shots {}",
    "label {}.csv",
    "train --topics {}",
    "search --like {}.jpg",
    "sql -f {}.sql",
    "export --like shot1_1 --to {}",
    "export --like shot1_1 --to {}.csv",
    "export --as labels --to {}.csv",
    "export --as run --to {}.txt",
    "eval {}.csv",
    "eval labels.csv {}.txt",
    "eval labels.csv --report {}.html",
    "experiment {}.toml --train labels.csv --test labels.csv",
    "shots {}.mp4",
    "forget {} --yes",
    "demo {}",
]


@pytest.fixture
def index(archive, cli, monkeypatch):  # noqa: F811
    """An index in the working folder, which must end with the files that it began with."""
    monkeypatch.setenv("VIDX_INDEX", str(archive.index.folder))
    Path("labels.csv").write_text("shot_id,concept,label\nshot1_1,boat,1\n")
    before = sorted(Path().iterdir())
    yield archive.index
    assert sorted(Path().iterdir()) == before


def test_every_command_refuses_a_url(index, cli, monkeypatch):
    for command in COMMANDS:
        output = cli(*command.format(URL).split(), status=2).stderr
        assert URL in output, command
        assert "is a URL, and vidx reads and writes only local files" in output, command
    monkeypatch.setenv("VIDX_INDEX", URL)
    assert "is a URL" in cli("ingest", "footage", status=2).stderr


@pytest.mark.parametrize("form", [str, Path])
def test_python_refuses_a_url_even_after_pathlib_has_joined_its_slashes(index, form):
    for call in (
        lambda: vidx.open(form(URL)),
        lambda: vidx.shots(form(URL)),
        lambda: vidx.eval(form(URL), "labels.csv"),
        lambda: index.ingest(form(URL)),
        lambda: index.ingest("footage", profile=form(URL)),
        lambda: index.label(form(URL)),
        lambda: index.search(like=form(URL)),
        lambda: index.export(index.sql("FROM shots"), form(URL)),
        lambda: index.export_run(form(URL)),
        lambda: index.sql(f"COPY shots TO '{form(URL)}.csv'"),
    ):
        with pytest.raises(UsageError, match="is a URL"):
            call()


@pytest.mark.parametrize("scheme", ["s3", "S3", "gs", "https", "file", "smb", "git+ssh", "cache::s3"])
def test_any_scheme_is_refused(scheme, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("s3:").mkdir()
    for path in (f"{scheme}://host/x", Path(f"{scheme}://host/x")):
        with pytest.raises(UsageError, match="is a URL"):
            user_path(path)


def test_local_names_with_a_colon_are_paths(archive, cli):  # noqa: F811
    names = ["take:1.mp4", "http:x.mp4", "day1:/c.mp4", os.fspath(Path("s3:/d.mp4").absolute())]
    for name in names:
        put(Path(name), 1)
    assert len(results(archive.index.ingest(*names))) == 4
    assert "4 unchanged" in cli("ingest", *names, "--index", "index").stderr
    assert [str(user_path(drive)) for drive in ("C:/clips", r"C:\clips")] == ["C:/clips", r"C:\clips"]
