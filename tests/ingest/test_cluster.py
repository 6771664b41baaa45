"""A real scheduler and two worker processes, on loopback."""

import importlib.util
import os
import threading
import time

import numpy as np
import pytest

import vidx
from tests.conftest import require
from tests.ingest.archive import WORDS, copy_index, label, profile, put, results, rows, tables, wait_for
from vidx.features import describing
from vidx.ingest import reader
from vidx.workers import WorkersGone


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    require(importlib.util.find_spec("distributed"), "needs the extra `cluster`")
    import dask
    import distributed

    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path_factory.mktemp("dask")),
    ) as cluster:
        yield cluster
        with dask.config.set({"distributed.comm.timeouts.connect": "1s"}):  # the last test ends the scheduler
            cluster.close()


def before_decoding(monkeypatch, act):
    analyse = reader.analyse_file
    monkeypatch.setattr(
        reader, "analyse_file", lambda wait, source, *rest: act(source.path) or analyse(wait, source, *rest)
    )


def test_a_cluster_gives_the_tables_of_a_local_run_even_when_a_worker_is_killed(cluster, tmp_path, warm, monkeypatch):
    footage, address = tmp_path / "footage", cluster.scheduler_address
    local, remote = vidx.open(tmp_path / "local"), vidx.open(tmp_path / "remote")
    for seed in range(4):
        put(footage / f"{seed}.mp4", seed, shots=3)
    (footage / "empty.mp4").touch()
    local.ingest(footage, profile=profile(tmp_path, WORDS))
    remote.ingest(footage, profile=profile(tmp_path, WORDS), scheduler=address)
    assert rows(remote, "FROM postings")
    assert tables(remote) == tables(local)

    label(local, "shot1_1,boat,1", "shot2_1,boat,1")
    local.train(jobs=1)
    remote = copy_index(local, tmp_path / "remote2")
    put(footage / "x.mp4", 8), put(footage / "y.mp4", 9)
    local.ingest(footage)
    killed = tmp_path / "killed"

    def kill_dask_worker(path):
        if path.name == "x.mp4" and not killed.exists():
            killed.write_text(str(os.getppid()))
            os.kill(os.getppid(), 9)

    workers = {str(nanny.pid) for nanny in cluster.workers.values()}
    before_decoding(monkeypatch, kill_dask_worker)
    remote.ingest(footage, scheduler=address)
    assert killed.read_text() in workers
    assert len(rows(remote, "FROM fused_scores")) == 16
    assert tables(remote) == tables(local)


@pytest.mark.parametrize("model", ["google/siglip2-base-patch16-224", "facebook/dinov2-small"])
def test_the_workers_of_a_cluster_embed_as_a_local_run_does(cluster, tmp_path, monkeypatch, model):
    if "dino" in model:
        require(importlib.util.find_spec("transformers"), "needs the neural extra")
    put(tmp_path / "footage/a.mp4", 1, shots=3)
    local, remote = vidx.open(tmp_path / "local"), vidx.open(tmp_path / "remote")
    settings = profile(tmp_path, f"[channels.embedding]\nmodel = '{model}'")
    local.ingest(tmp_path / "footage", profile=settings, jobs=1)
    monkeypatch.setattr(describing, "describe_pictures", None)  # what would embed in this process
    remote.ingest(tmp_path / "footage", profile=settings, scheduler=cluster.scheduler_address)
    ours, theirs = ([row[2] for row in sorted(rows(each, "FROM features"))] for each in (local, remote))
    assert len(ours) == 3
    # torch sums in an order that depends on its threads, which can move the last bit of half precision.
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-3 if "dino" in model else 0)


def test_a_crashing_decoder_costs_its_file_and_no_dask_worker(cluster, archive, monkeypatch):
    cluster.wait_for_workers(2)
    workers = {nanny.pid for nanny in cluster.workers.values()}
    before_decoding(monkeypatch, lambda path: path.name == "bad.mp4" and os._exit(1))
    paths = put(archive.footage / "bad.mp4", 3), put(archive.footage / "good.mp4", 4)
    outcomes = archive.index.ingest(*paths, scheduler=cluster.scheduler_address)
    assert results(outcomes) == {"bad.mp4": "failed", "good.mp4": "added"}
    assert {nanny.pid for nanny in cluster.workers.values()} == workers


def test_losing_the_scheduler_stops_the_ingest_and_blames_no_file(cluster, archive, monkeypatch, cli, tmp_path):
    import dask

    address, before, begun = cluster.scheduler_address, tables(archive.index), tmp_path / "begun"
    before_decoding(monkeypatch, lambda path: begun.touch() or time.sleep(600))
    closer = threading.Thread(target=lambda: wait_for(begun.exists) and cluster.sync(cluster.scheduler.close))
    closer.start()
    with dask.config.set({"distributed.comm.timeouts.connect": "2s"}):
        with pytest.raises(WorkersGone, match="Lost the Dask scheduler"):
            archive.index.ingest(put(archive.footage / "c.mp4", 3), scheduler=address)
        closer.join()
        assert tables(archive.index) == before
        assert "No Dask scheduler answers" in cli("ingest", archive.footage, "--scheduler", address, status=1).stderr
    assert "no scheduler address" in cli("ingest", archive.footage, "--scheduler", "odd://127.0.0.1", status=2).stderr
    assert not (tmp_path / "vidx-index").exists()
