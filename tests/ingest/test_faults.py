"""Faults from outside, and several commands at once, with real processes."""

import resource
import subprocess

import pytest

import vidx
from benchmarks.service.faults import kills
from tests.conftest import require
from tests.ingest.archive import (
    COLOUR,
    assert_whole,
    group_members,
    label,
    one,
    profile,
    put,
    rows,
    start,
    tables,
    wait_for,
)
from vidx.derive.detectors import Training
from vidx.features import describing
from vidx.store.catalog_file import read_catalog


def test_kill_9_in_each_phase_loses_nothing(tmp_path, warm):
    assert len({phase for phase, interrupted in kills(tmp_path, 5, 0, COLOUR) if interrupted}) == 5


def test_a_file_size_limit_fails_cleanly_and_a_rerun_finishes(trained):
    before = tables(trained.index)
    put(trained.footage / "c.mp4", 3, shots=8)
    limited = start(
        *("ingest", trained.footage, "--jobs", 1, "--index", trained.index.folder),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (16_000, 16_000)),
    )
    _, errors = limited.communicate()
    assert limited.returncode == 1
    assert "its disk is full" in errors
    assert "Traceback" not in errors
    assert tables(trained.index) == before
    assert trained.index.ingest(trained.footage)["shots"].to_pylist() == [0, 0, 8]
    assert_whole(trained.index)


def test_a_full_disk_fails_cleanly_and_can_be_checked(trained, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    script = """
        disk=$1 index=$2; shift 2
        mount -t tmpfs -o size=1m tmpfs "$disk" && cp -r "$index" "$disk/index" || exit 77
        export VIDX_INDEX=$disk/index
        head -c 24000 /dev/zero > "$disk/room"; cat /dev/zero > "$disk/filler" 2> /dev/null; rm "$disk/room"
        "$@" ingest footage --jobs 1; echo $?
        cat /dev/zero >> "$disk/filler" 2> /dev/null
        "$@" check; echo $?
        cp -r "$disk/index" after
    """
    refused = subprocess.run("unshare -rm true", shell=True, capture_output=True).returncode
    require(not refused, "needs a private mount namespace (unshare -rm)")
    put(trained.footage / "c.mp4", 3, shots=8)
    prefix = ["unshare", "-rm", "sh", "-c", script, "sh", disk, trained.index.folder]
    statuses, errors = start(prefix=prefix, cwd=tmp_path).communicate()
    assert statuses.split() == ["1", "0"], errors
    assert "its disk is full (No space left on device)" in errors
    assert "Traceback" not in errors
    assert tables(vidx.open(tmp_path / "after")) == tables(trained.index)


def test_two_ingests_at_once_with_a_killed_worker_while_others_label_train_check_and_query(tmp_path, warm):
    footage, index = tmp_path / "footage", vidx.open(tmp_path / "index")
    index.ingest(put(footage / "0.mp4", 0, shots=4), profile=profile(tmp_path))
    for seed in range(1, 7):
        put(footage / f"{seed}.mp4", seed)
    ingests = [start("ingest", footage, "--jobs", 1, "--index", index.folder) for _ in range(2)]
    wait_for(lambda: [p for p in group_members(ingests[0]) if "popen_loky" in " ".join(p.cmdline())])[0].kill()
    for number in range(4):
        label(index, f"shot1_{number + 1},concept{number},1")
        index.train(jobs=1)
        assert index.check().to_pylist() == []
        assert_whole(index)
        if all(process.poll() is not None for process in ingests):
            break
    for process in ingests:
        assert process.wait() == 0, process.communicate()
        process.communicate()
    assert rows(index, "SELECT video_id, parse_filename(path) FROM files ORDER BY 1") == [
        (seed + 1, f"{seed}.mp4") for seed in range(7)
    ]
    assert one(index, "SELECT count(*) FROM fused_scores") == 16 * (number + 1)
    assert_whole(index)


def once_before(monkeypatch, owner, name, intrusion):
    """Run something else at the worst moment: just before the next call of a function."""
    original = getattr(owner, name)

    def intrude(*arguments, **options):
        monkeypatch.setattr(owner, name, original)
        intrusion()
        return original(*arguments, **options)

    monkeypatch.setattr(owner, name, intrude)


@pytest.mark.parametrize("change", ["train", "forget", "profile"])
def test_a_batch_whose_models_moved_is_scored_again(trained, monkeypatch, tmp_path, change):
    index = trained.index
    label(index, "shot1_2,city,1")
    intrusion = {
        "train": lambda: index.train(jobs=1),
        "forget": lambda: index.forget(concepts=["boat"]),
        "profile": lambda: index.ingest(profile=profile(tmp_path, "[channels.texture]")),
    }
    once_before(monkeypatch, describing, "describe", intrusion[change])
    index.ingest(put(trained.footage / "c.mp4", 3))
    assert one(index, "SELECT count(*) FROM fused_scores") == {"train": 12, "forget": 0, "profile": 6}[change]
    assert index.check().to_pylist() == []


def test_shots_that_arrive_during_training_are_scored_even_from_a_file_that_failed_before(trained, monkeypatch):
    index, path = trained.index, trained.footage / "c.mp4"
    path.write_bytes(b"half a download")
    index.ingest(path)
    label(index, "shot1_2,city,1")
    once_before(monkeypatch, Training, "fit", lambda: index.ingest(put(path, 3)))
    index.train(jobs=1)
    assert one(index, "SELECT count(*) FROM fused_scores") == 12
    assert_whole(index)


def test_training_works_before_a_first_ingest_has_built_the_channels(tmp_path, warm, monkeypatch):
    index = vidx.open(tmp_path / "index")
    monkeypatch.setattr("vidx.ingest.run.update_channels", lambda *_, **__: None)
    index.ingest(put(tmp_path / "a.mp4", 1), profile=profile(tmp_path))
    assert not read_catalog(index.folder).channels
    assert "not all built" in index.status()["stale"][0]
    label(index, "shot1_1,boat,1")
    index.train(jobs=1)
    assert one(index, "SELECT shot_id FROM top_shots('boat', 1)") == "shot1_1"


def test_shots_that_come_during_training_are_scored_before_its_commit_or_in_it(trained, monkeypatch):
    index = trained.index
    once_before(monkeypatch, Training, "fit", lambda: index.ingest(put(trained.footage / "c.mp4", 3)))
    catch_up = Training.catch_up
    monkeypatch.setattr(
        Training, "catch_up", lambda self: (catch_up(self), index.ingest(put(trained.footage / "d.mp4", 4)))
    )
    index.train(jobs=1)
    assert one(index, "SELECT count(DISTINCT video_id) FROM stored.fused_scores") == 4
    assert_whole(index)
