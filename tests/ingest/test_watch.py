import os
import signal
from pathlib import Path
from threading import Event

import pytest

from tests.ingest.archive import assert_whole, clip_bytes, group_members, one, put, rows, start, wait_for
from vidx.ingest import watch

FILES = "SELECT parse_filename(path), video_id, state FROM files ORDER BY ALL"


@pytest.fixture
def watch_with(monkeypatch):
    """Watches, taking one step of a generator before each scan, until the generator ends."""

    def run(archive, steps):
        stop, list_files = Event(), watch.list_files

        def scan(*arguments, **options):
            if next(steps, "end") == "end":
                stop.set()
            return list_files(*arguments, **options)

        monkeypatch.setattr(watch, "list_files", scan)
        return archive.index.ingest(archive.footage, watch=True, settle_s=0.001, stop=stop)

    return run


def test_a_file_is_taken_only_once_it_has_stopped_growing(trained, watch_with, caplog):
    caplog.set_level("INFO", "vidx")

    def steps():
        content = clip_bytes(3)
        for share in (0.3, 0.6, 0.9, 1):
            (trained.footage / "c.mp4").write_bytes(content[: int(share * len(content))])
            yield
            assert one(trained.index, "SELECT count(*) FROM videos") == 2
        yield
        assert one(trained.index, "SELECT count(*) FROM top_shots('boat', 9)") == 6
        put(trained.footage / "a.mp4", 4)
        yield from range(2)
        assert trained.index.status()["running"][0]["step"] == "Watching"

    watch_with(trained, steps())
    assert rows(trained.index, FILES) == [
        *[("a.mp4", 1, "replaced"), ("a.mp4", 4, "present"), ("b.mp4", 2, "present"), ("c.mp4", 3, "present")]
    ]
    assert caplog.messages[3] == "Videos replaced, and so out of the rankings: 1. Labels affected: 2."
    assert caplog.messages[1:3] == [
        f"Added: {trained.footage / name}: video {number}, shots: 2" for name, number in (("c.mp4", 3), ("a.mp4", 4))
    ]
    assert_whole(trained.index)


def test_a_drive_may_come_and_go(archive, watch_with, tmp_path, caplog):
    def steps():
        yield from range(2)
        archive.footage.rename(tmp_path / "away")
        yield from range(3)
        assert archive.index.status()["missing"] == 2
        put(tmp_path / "away" / "c.mp4", 3).parent.rename(archive.footage)
        yield from range(2)

    watch_with(archive, steps())
    assert rows(archive.index, FILES) == [("a.mp4", 1, "present"), ("b.mp4", 2, "present"), ("c.mp4", 3, "present")]
    assert caplog.text.count("that its drive is connected") == 1


def test_a_bad_file_is_said_once_and_stops_nothing(archive, watch_with, caplog, monkeypatch):
    monkeypatch.setattr(watch, "RETRY_S", 0)
    (archive.footage / "bad.mp4").write_text("no video")
    put(archive.footage / "c.mp4", 3)
    outcomes = watch_with(archive, iter(range(5)))
    assert [Path(row["path"]).name for row in outcomes.to_pylist() if row["problem"]] == ["bad.mp4"]
    assert caplog.text.count("bad.mp4") == 1
    assert one(archive.index, "SELECT count(*) FROM shots") == 6


def test_exports_into_the_watched_folder_stay_out_and_are_said_once(trained, watch_with, caplog, ffmpeg_program):
    def said():
        return [line.partition(", such as")[0] for line in caplog.messages if line.startswith("Left out")]

    def steps():
        (trained.footage / "notes.txt").write_text("none")
        yield from range(3)
        assert said() == ["Left out, other files: 1 .txt"]
        for target in ("", "boats", "sheet.jpg", "sheet.png"):
            trained.index.export(trained.index.search("boat", top=2), trained.footage / target)
        yield from range(3)
        trained.index.ingest(exclude="c.*")
        put(trained.footage / "c.mp4", 3)
        yield from range(3)

    watch_with(trained, steps())
    assert said()[1:] == ["Left out, vidx's own exports: 6 files", "Left out, excluded by pattern: 1 file"]
    assert rows(trained.index, FILES) == [("a.mp4", 1, "present"), ("b.mp4", 2, "present")]


@pytest.mark.parametrize(("number", "busy"), [(signal.SIGTERM, False), (signal.SIGINT, True)])
def test_the_service_stops_cleanly_on_a_signal_to_all_its_processes(archive, number, busy):
    put(archive.footage / "c.mp4", 3)
    service = start(
        "ingest", "--watch", archive.footage, "--settle", 0.05, "--jobs", 1, "--index", archive.index.folder
    )
    try:
        assert service.stderr.readline().startswith("Watching")
        if busy:
            wait_for(lambda: len(group_members(service)) > 2)
        else:
            assert service.stderr.readline().startswith("Added")
        os.killpg(service.pid, number)
        _, errors = service.communicate(timeout=120)
    finally:
        service.kill()
    assert service.returncode == 0
    assert "Traceback" not in errors
    assert "Warning" not in errors
    wait_for(lambda: not group_members(service))
    assert not any((archive.index.folder / "staging").iterdir())
    assert_whole(archive.index)
