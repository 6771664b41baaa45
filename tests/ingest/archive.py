"""Small generated archives, and the fixtures that the store's, ingest's and maintenance's tests share."""

import functools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext, suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pyarrow as pa
import pytest

import vidx
from tests.media.clips import edit, write_video
from vidx.store.tables import schemas
from vidx.store.writer import clear_leftovers, open_writer
from vidx.workers import Workers

COLOUR = "[channels.colour]\n"
WORDS = COLOUR + "[channels.words]\nwords = 20\nsample_size = 2000\nbudget = 40\n"
TABLES = ("videos", "files", "shots", "keyframes", "features", "postings", "labels", "scores", "fused_scores")


@functools.cache
def clip_bytes(seed, shots=2):
    with tempfile.TemporaryDirectory() as folder:
        return write_video(Path(folder, "clip.mp4"), edit([15] * shots, seed=seed)).read_bytes()


def put(path, seed, shots=2):
    """Write a clip of `shots` shots, each 0.6 s long. The same seed gives the same bytes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    before = path.stat().st_mtime_ns if path.exists() else 0
    path.write_bytes(clip_bytes(seed, shots))
    os.utime(path, ns=(max(time.time_ns(), before + 1),) * 2)
    return path


def profile(folder, text=COLOUR):
    (path := folder / "cheap.toml").write_text(text)
    return path


def label(index, *lines, header="shot_id,concept,label"):
    (path := index.folder.parent / "labels.csv").write_text("\n".join([header, *lines]) + "\n")
    return index.label(path)


def rows(index, query):
    return index.sql(query).fetchall()


def one(index, query):
    [(value,)] = rows(index, query)
    return value


def results(outcomes):
    return {Path(row["path"]).name: row["result"] for row in outcomes.to_pylist()}


def tables(index, names=TABLES):
    connection = index.connect()
    return {name: connection.sql(f"FROM {name} ORDER BY ALL").fetchall() for name in names}


def assert_whole(index):
    """Every shot has a video, a keyframe, and a score for each trained concept. Written apart from `check`."""
    connection = index.connect()

    def column(query):
        return sorted(row[0] for row in connection.sql(query).fetchall())

    shots = column("SELECT shot_id FROM shots")
    assert len(set(shots)) == len(shots)
    assert column("SELECT shot_id FROM keyframes") == shots
    ends = "SELECT (video_id, round(max(end_s), 3)) FROM shots GROUP BY video_id"
    lengths = "SELECT (video_id, round(duration_s, 3)) FROM videos WHERE status != 'failed' AND NOT replaced"
    assert column(ends) == column(lengths)
    wanted = [(shot, concept) for shot in shots for concept in column("SELECT concept FROM concepts")]
    assert column("SELECT (shot_id, concept) FROM fused_scores WHERE score BETWEEN 0 AND 1") == wanted


def start(*arguments, prefix=(), **options):
    """A vidx command in a process group of its own."""
    command = [*prefix, sys.executable, "-m", "vidx", *map(str, arguments)]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    return subprocess.Popen(command, start_new_session=True, **options)


def wait_for(condition, patience_s=120):
    """The first true value. The limit is there only so that a broken run ends."""
    deadline = time.monotonic() + patience_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return value


def group_members(leader):
    """The live processes of a command that `start` ran, even after it has died."""
    members = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if os.getpgid(process.pid) == leader.pid and process.status() != psutil.STATUS_ZOMBIE:
                members.append(process)
    return members


def repoint(index, folder):
    """Make the index say that its files are in another folder."""
    with open_writer(index.folder) as writer, writer.commit() as commit:
        for table in ("videos", "files"):
            found = commit.table(f"FROM stored.{table}").to_pylist()
            for row in found:
                row["path"] = str(folder / Path(row["path"]).name)
                row["path_bytes"] = os.fsencode(row["path"])
            commit.swap(commit.parts(table), writer.stage_rows(table, [pa.Table.from_pylist(found, schemas()[table])]))
    clear_leftovers(index.folder)


def share_workers(monkeypatch):
    """Ingests in this process share one real pool, since starting workers is most of a small ingest's time."""
    for name in ("vidx.ingest.run.Workers", "vidx.maintenance.repair.Workers", "vidx.derive.train.Workers"):
        monkeypatch.setattr(name, lambda jobs: nullcontext(_pool()))


@functools.cache
def _pool():
    return Workers(2)


@functools.cache
def _original(root, *, train):
    folder = root / f"archive-{train}"
    index = vidx.open(folder / "index")
    put(folder / "footage" / "a.mp4", 1), put(folder / "footage" / "b.mp4", 2)
    index.ingest(folder / "footage", profile=profile(folder))
    if train:
        label(index, "shot1_1,boat,1", "shot1_2,boat,0", "shot2_1,boat,1", "shot2_2,boat,0")
        index.train(jobs=1)
    return folder


def _copy_archive(original, folder):
    shutil.copytree(original, folder, dirs_exist_ok=True)
    repoint(index := vidx.open(folder / "index"), folder / "footage")
    return SimpleNamespace(index=index, footage=folder / "footage")


@pytest.fixture
def warm(monkeypatch):
    share_workers(monkeypatch)


@pytest.fixture
def archive(tmp_path, tmp_path_factory, warm):
    """An index of a.mp4 and b.mp4: videos 1 and 2, two shots each."""
    return _copy_archive(_original(tmp_path_factory.getbasetemp(), train=False), tmp_path)


@pytest.fixture
def trained(tmp_path, tmp_path_factory, warm):
    """The same, with `boat` trained."""
    return _copy_archive(_original(tmp_path_factory.getbasetemp(), train=True), tmp_path)


def copy_index(index, to):
    return vidx.open(shutil.copytree(index.folder, to))


@pytest.fixture(scope="session")
def six(tmp_path_factory):
    """Six shots of a second each."""
    return write_video(tmp_path_factory.mktemp("six") / "six.mp4", edit([25] * 6, seed=11), options={"g": "25"})


@pytest.fixture
def place(tmp_path, warm):
    """An empty folder of footage, and an index that has a cheap profile."""
    (footage := tmp_path / "footage").mkdir()
    (index := vidx.open(tmp_path / "index")).ingest(footage, profile=profile(tmp_path))
    return SimpleNamespace(index=index, footage=footage)


def labelled(index):
    """The file name, start and label of each labelled shot that is in the rankings."""
    query = "SELECT parse_filename(path), round(start_s, 2), label FROM labels JOIN shots USING (shot_id)"
    return rows(index, f"{query} JOIN videos USING (video_id) ORDER BY ALL")


def live(index):
    return [name for (name,) in rows(index, "SELECT parse_filename(path) FROM videos WHERE NOT replaced ORDER BY 1")]
