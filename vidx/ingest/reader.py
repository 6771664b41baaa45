"""Reading files in the workers, several at once, and handing them on in the order asked."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from vidx.ingest.register import Register
from vidx.ingest.sources import Reading, Source
from vidx.ingest.walk import stamp
from vidx.media.footage import Footage, MediaError, NoVideo
from vidx.progress import progress_bar
from vidx.workers import WorkerLost, Workers, watchdog

T = TypeVar("T")

PATIENCE_S = 120.0  # a decoder that makes no progress for this long has hung
_TICK_S = 0.25
_MAX_THREADS = 8
# How far reading may run ahead of a slow file, whose turn it is.
_AHEAD_FILES, _AHEAD_BYTES = 1000, 2**28


class Reader:
    def __init__(self, register: Register, workers: Workers, scratch: Path) -> None:
        self._register, self._workers, self._scratch = register, workers, scratch
        self._analyses: dict[tuple[str, str], Future[Footage]] = {}  # so that copies are decoded once
        self._lock = threading.Lock()

    def read(self, sources: Sequence[Source]) -> Iterator[Reading | None]:
        """Each source's reading in turn, and None now and then while waiting for one."""
        waiting, started = deque(enumerate(sources)), deque[tuple[int, Future[Reading]]]()
        unstarted = total = sum(map(_cost, sources))
        drivers, done = ThreadPoolExecutor(2 * self._workers.jobs), 0
        try:
            with progress_bar("Reading", total) as bar:
                while waiting or started:
                    while waiting and self._has_room([future for _, future in started]):
                        number, source = waiting.popleft()
                        # The last files, and any that dwarf the rest, get the cores that would otherwise be idle.
                        threads = min(max(1, round(self._workers.jobs * _cost(source) / unstarted)), _MAX_THREADS)
                        started.append((number, drivers.submit(self._read, source, threads, self._report(number))))
                        unstarted -= _cost(source)
                    if started[0][1].done():
                        number, future = started.popleft()
                        done += _cost(sources[number])
                        self._report(number).unlink(missing_ok=True)
                        bar.set_postfix_str(f"{number + 1} of {len(sources)} files", refresh=False)
                        yield future.result()
                    elif not wait(
                        [f for _, f in started if not f.done()] or [started[0][1]], _TICK_S, "FIRST_COMPLETED"
                    ).done:
                        yield None
                    partly = sum(_cost(sources[n]) * (f.done() or self._fraction(n)) for n, f in started)
                    bar.update(max(0, done + partly - bar.n))
        finally:
            drivers.shutdown(wait=False, cancel_futures=True)

    def release(self, readings: Sequence[Reading]) -> None:
        """These readings are stored, so later copies will find them in the register."""
        for reading in readings:
            self._analyses.pop((reading.fingerprint or "", reading.source.segmentation), None)

    def _has_room(self, started: list[Future[Reading]]) -> bool:
        finished = [future.result().footage for future in started if future.done()]
        held = sum(len(shot.jpeg) for footage in finished if footage for shot in footage.shots)
        return (
            len(started) - len(finished) < 2 * self._workers.jobs
            and len(started) < _AHEAD_FILES
            and held < _AHEAD_BYTES
        )

    def _read(self, source: Source, threads: int, report: Path) -> Reading:
        try:
            fingerprint = self._run(_fingerprint, source)
            known = self._register.match(source, fingerprint)
            reading = Reading(
                source, fingerprint, None if known else self._analyse(source, fingerprint, threads, report)
            )
        except MediaError as error:
            reading = Reading(source, problem=error.problem, has_pictures=not isinstance(error, NoVideo))
        except WorkerLost:
            reading = Reading(source, problem=f"the decoder crashed on it, or made no progress for {PATIENCE_S:g} s")
        except OSError as error:
            return Reading(source, problem=f"cannot be read ({error.strerror})", may_pass=True)
        except Exception as error:  # whatever one file provokes, the others go on
            return Reading(source, problem=f"cannot be decoded ({error!r})", may_pass=True)
        with suppress(OSError):
            if stamp(source.path) == source.stamp:
                return reading
        self.release([reading])
        return replace(
            reading, footage=None, problem="changed or vanished while it was read", has_pictures=True, may_pass=True
        )

    def _analyse(self, source: Source, fingerprint: str, threads: int, report: Path) -> Footage:
        mine: Future[Footage] = Future()
        with self._lock:
            analysis = self._analyses.setdefault((fingerprint, source.segmentation), mine)
        if analysis is mine:
            try:
                mine.set_result(self._run(_analyse, source, threads, report))
            except BaseException as error:
                mine.set_exception(error)
        return analysis.result()

    def _run(self, job: Callable[..., T], *arguments: object) -> T:
        try:
            return self._workers.submit(job, PATIENCE_S, *arguments).result()
        except WorkerLost:  # it may have been killed for reasons of its own
            return self._workers.submit(job, PATIENCE_S, *arguments).result()

    def _report(self, number: int) -> Path:
        return self._scratch / f"{number}.progress"

    def _fraction(self, number: int) -> float:
        try:
            return float(self._report(number).read_text())
        except (OSError, ValueError):
            return 0.0


def _cost(source: Source) -> int:
    """Reading time goes with size, plus a little for each file."""
    return source.stamp[0] + 20_000


def _fingerprint(patience_s: float, source: Source) -> str:
    from vidx.media.fingerprint import fingerprint

    with _watched(patience_s, None) as progress:
        source.path.open("rb").close()  # a refusal here is no verdict on the content
        return fingerprint(source.path, progress)


def _analyse(patience_s: float, source: Source, threads: int, report: Path) -> Footage:
    from vidx.media.analysis import analyse

    with _watched(patience_s, report) as progress:
        return analyse(
            source.path,
            max_shot_s=source.max_shot_s,
            master_shots=source.master_shots,
            threads=threads,
            progress=progress,
        )


@contextmanager
def _watched(patience_s: float, report: Path | None) -> Iterator[Callable[[float], None]]:
    """A progress callback that holds off the watchdog, and leaves the fraction done where the parent can see it."""
    last = time.monotonic()
    with watchdog(patience_s) as alive:

        def progress(fraction: float) -> None:
            nonlocal last
            if time.monotonic() - last > _TICK_S:
                last = time.monotonic()
                alive()
                if report:
                    report.write_text(f"{min(max(fraction, 0), 1):.4f}")

        yield progress
