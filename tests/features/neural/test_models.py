"""Finding a model, keeping it, and running without torch and without a connection."""

import http.server
import importlib.util
import json
import os
import subprocess
import sys
import threading

import pytest

import vidx
from tests.conftest import require
from tests.stills import draw_stills, write_labels, write_profile
from vidx.features.neural.encoder import model_files
from vidx.store.snapshot import Snapshot
from vidx.store.writer import open_writer

SIGLIP, SIGLIP_2 = "google/siglip-base-patch16-224", "google/siglip2-base-patch16-224"
EMBEDDING = "[channels.embedding]\n"
# Python finds no module whose entry here is None, so this stands for an install without the `neural` extra.
PLAIN_INSTALL = "import sys; sys.modules.update(torch=None, transformers=None); import vidx.cli; vidx.cli.main()"


@pytest.fixture
def hub():
    """A hub that refuses everything, and the paths that it was asked for."""
    asked = []

    class Refusing(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(503)

        do_HEAD = do_GET

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


@pytest.fixture
def plain(tmp_path, hub):
    def run(*arguments, status=0, **variables):
        environment = os.environ | {"HF_ENDPOINT": hub[0], "VIDX_INDEX": str(tmp_path / "index"), **variables}
        command = [sys.executable, "-c", PLAIN_INSTALL, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, env=environment)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


def embedding(index):
    return Snapshot(index.folder).catalog.channels["embedding"]


def test_after_the_download_nothing_needs_torch_or_asks_the_hub(tmp_path, hub, plain):
    model_files(SIGLIP_2, None, "int8")
    shown = draw_stills(tmp_path / "stills", 3)
    plain("ingest", tmp_path / "stills", "--profile", write_profile(tmp_path, EMBEDDING), "--jobs", 1)
    [best] = json.loads(plain("search", "--text", "skyscrapers", "--top", 1, "--format", "json").stdout)
    assert {str(path): name for path, name in shown.items()}[best["path"]] == "city"
    assert hub[1] == []


def test_onnx_runtime_sends_no_usage_data(tmp_path):
    """It makes a lasting identifier in the user's folders as it starts to, except in CI."""
    environment = {"HOME": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", "import vidx.features.neural.runtime"], env=environment, check=True)
    assert list(tmp_path.iterdir()) == []


def test_a_hub_that_is_out_of_reach_is_named_at_once(tmp_path, hub, plain):
    draw_stills(tmp_path / "stills", 1)
    failed = plain("ingest", tmp_path / "stills", "--profile", "neural", status=1, HF_HOME=str(tmp_path / "empty"))
    assert "Hugging Face did not give it" in failed.stderr
    assert "hf download" in failed.stderr
    assert sum(SIGLIP_2 in path for path in hub[1]) == 1
    assert not (tmp_path / "index").exists()


def test_a_model_that_needs_torch_says_so(tmp_path, plain):
    (model := tmp_path / "model").mkdir()
    (model / "config.json").write_text('{"model_type": "dinov2"}')
    (model / "preprocessor_config.json").write_text('{"image_mean": [0, 0, 0]}')
    (model / "model.safetensors").touch()
    profile = write_profile(tmp_path, EMBEDDING + "model = 'model'")
    assert 'pip install ".[neural]"' in plain("ingest", tmp_path, "--profile", profile, status=1).stderr


@pytest.mark.parametrize(
    ("left_out", "cause"),
    [("config.json", "it has no config.json"), ("token*", "it has no tokenizer"), ("model.*", "no model.safetensors")],
)
def test_a_folder_with_part_of_a_model_says_what_it_lacks(tmp_path, left_out, cause):
    linked(tmp_path / "model", SIGLIP_2, left_out)
    with pytest.raises(vidx.VidxError, match=rf"(?s){cause}.*hf download"):
        vidx.open(tmp_path / "index").ingest(tmp_path, profile=write_profile(tmp_path, EMBEDDING + "model = 'model'"))


def linked(folder, name, left_out="nothing"):
    folder.mkdir(parents=True)
    for path in model_files(name, None, "int8").folder.iterdir():
        if not path.match(left_out):
            (folder / path.name).symlink_to(path)


def test_a_model_is_known_by_its_weights_and_not_by_its_path(tmp_path, plain):
    draw_stills(tmp_path / "stills", 1)
    (index := vidx.open(tmp_path / "index")).ingest(
        tmp_path / "stills", profile=write_profile(tmp_path, EMBEDDING), jobs=1
    )
    version = embedding(index).version
    linked(tmp_path / "model", SIGLIP_2)
    index.ingest(profile=write_profile(tmp_path, EMBEDDING + "model = 'model'"), jobs=1)
    assert (embedding(index).version, embedding(index).settings["model"]) == (version, str(tmp_path / "model"))
    (tmp_path / "model").rename(tmp_path / "earlier")
    linked(tmp_path / "model", SIGLIP)
    assert "not those that the index was built with" in plain("search", "--text", "a city", status=1).stderr


def test_pictures_need_no_tokenizer(tmp_path, hub, plain):
    """The first release's ingest downloaded none."""
    [first, second] = draw_stills(tmp_path / "stills", 2)
    (index := vidx.open(tmp_path / "index")).ingest(first, profile=write_profile(tmp_path, EMBEDDING), jobs=1)
    cached = (
        tmp_path / "hub" / f"models--{SIGLIP_2.replace('/', '--')}/snapshots" / embedding(index).settings["revision"]
    )
    linked(cached, SIGLIP_2, "token*")
    plain("ingest", second, "--jobs", 1, HF_HUB_CACHE=str(tmp_path / "hub"))
    assert hub[1] == []
    failed = plain("search", "--text", "a city", status=1, HF_HUB_CACHE=str(tmp_path / "hub"))
    assert "its tokenizer is not on this machine" in failed.stderr


def test_a_model_of_pictures_alone_is_a_channel_like_any_other(tmp_path):
    require(importlib.util.find_spec("transformers"), "needs the neural extra")
    shown, index = draw_stills(tmp_path / "stills", 9), vidx.open(tmp_path / "index")
    index.ingest(tmp_path / "stills", profile=write_profile(tmp_path, EMBEDDING + "model = 'facebook/dinov2-small'"))
    cities = {str(path) for path, name in shown.items() if name == "city"}
    index.label(write_labels(tmp_path / "labels.csv", [(min(cities), "city", 1)]))
    index.train()
    for clause in ({"concept": "city"}, {"like": min(cities)}):
        assert {row[2] for row in index.search(**clause, top=3).fetchall()} == cities
    assert not index.teacher().reads_text()
    with pytest.raises(vidx.VidxError, match="needs a model that reads text"):
        index.search(text="a city")


def test_an_index_keeps_the_model_that_it_was_built_with(tmp_path):
    """The settings are those that format 1 stored, when the built-in model was the first SigLIP."""
    draw_stills(tmp_path / "stills", 3)
    index, named = vidx.open(tmp_path / "index"), f"model = '{SIGLIP}'\nprecision = 'float32'"
    index.ingest(tmp_path / "stills", profile=write_profile(tmp_path, EMBEDDING + named), jobs=1)
    with open_writer(index.folder) as writer, writer.commit() as commit:
        for table in (commit.catalog.profile["channels"]["embedding"], commit.catalog.channels["embedding"].settings):
            table["precision"] = "auto"
            del table["reads_text"], table["weights"]
    before = embedding(index)
    for text in ("", f"model = '{SIGLIP}'", "precision = 'auto'"):
        index.ingest(profile=write_profile(tmp_path, EMBEDDING + text), jobs=1)
        assert embedding(index) == before
    assert len(index.search(text="skyscrapers").fetchall()) == 3
    index.ingest(profile=write_profile(tmp_path, EMBEDDING), relearn=True, jobs=1)
    assert embedding(index).settings["model"] == SIGLIP_2
    assert embedding(index).version != before.version
