"""Reading files in the workers, several at once, and handing them on in the order asked."""

import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path

from vidx.ingest.jobs import TICK_S, analyse_file, identify_file
from vidx.ingest.matching import StoredContent
from vidx.ingest.sources import Reading, Source
from vidx.media.footage import Footage, MediaError, NoVideo
from vidx.media.identity import Identity
from vidx.media.stamps import stamp
from vidx.store.activity import progress
from vidx.workers import PATIENCE_S, WorkerLost, Workers, WorkersGone

_MAX_DRIVERS = 4096
# How far reading may run ahead of a slow file, whose turn it is.
_AHEAD_FILES, _AHEAD_BYTES = 10_000, 2**29


class _Unsettled(Exception):
    """The file is not as it was listed."""


class Reader:
    """Files whose content is in `stored` are hashed and not decoded. `stage` is a folder that the workers can reach."""

    def __init__(self, stored: StoredContent | None, workers: Workers, stage: Path) -> None:
        self._stored, self._workers, self._stage = stored, workers, stage
        self._analyses: dict[tuple[str, ...], Future[Footage]] = {}  # so that copies are decoded once
        self._lock = threading.Lock()

    def read(self, sources: Sequence[Source]) -> Iterator[Reading | None]:
        """Each source's reading in turn, and None now and then while waiting for one."""
        waiting, started = deque(enumerate(sources)), deque[Future[Reading]]()
        running: dict[Future[Reading], int] = {}
        unstarted = total = sum(map(_cost, sources))
        drivers, held, finished, shown = ThreadPoolExecutor(_MAX_DRIVERS), 0, 0, 0.0
        try:
            with progress(self._stage, "Reading", total) as advance:
                while waiting or started:
                    for future in [future for future in running if future.done()]:
                        number = running.pop(future)
                        self._report(number).unlink(missing_ok=True)
                        held, finished = held + _weight(future.result()), finished + _cost(sources[number])
                    jobs = self._workers.jobs
                    while waiting and len(running) < 2 * jobs and len(started) < _AHEAD_FILES and held < _AHEAD_BYTES:
                        number, source = waiting.popleft()
                        # The last files, and any that dwarf the rest, get the cores that would otherwise be idle.
                        threads = min(max(1, round(jobs * _cost(source) / unstarted)), self._workers.most_threads)
                        started.append(drivers.submit(self._read, source, threads, self._report(number)))
                        running[started[-1]], unstarted = number, unstarted - _cost(source)
                    now: float = finished
                    if started[0] not in running:
                        held -= _weight(reading := started.popleft().result())
                        yield reading
                    elif not wait(running, TICK_S, FIRST_COMPLETED).done:
                        now += sum(_cost(sources[number]) * self._fraction(number) for number in running.values())
                        yield None
                    detail = f"{len(sources) - len(waiting) - len(running)} of {len(sources)} files"
                    advance(max(0, now - shown), detail)
                    shown = max(shown, now)
        finally:
            drivers.shutdown(wait=False, cancel_futures=True)

    def release(self, readings: Sequence[Reading]) -> None:
        """These readings are stored, so later copies of them need no decoding."""
        for reading in readings:
            if reading.footage and reading.identity:
                if self._stored:
                    self._stored.add(reading.source, reading.identity)
                self._analyses.pop(_key(reading.source, reading.identity), None)

    def _read(self, source: Source, threads: int, report: Path) -> Reading:
        try:
            with _steady(source):
                identity = self._workers.run(identify_file, PATIENCE_S, source)
            if self._stored and self._stored.has(source, identity):
                return Reading(source, identity)
            return Reading(source, identity, self._analyse_once(source, identity, threads, report))
        except _Unsettled:
            return Reading(source, problem="changed or vanished while it was read. Ingest it again.", unsettled=True)
        except MediaError as error:
            return Reading(source, problem=error.problem, has_pictures=not isinstance(error, NoVideo))
        except WorkerLost:
            cause = f"the decoder crashed, was killed, or made no progress for {PATIENCE_S:g} s, twice"
            return Reading(source, problem=f"{cause}. Check the file; --retry reads it again.")
        except WorkersGone:
            raise
        except OSError as error:
            return Reading(source, problem=f"cannot be read ({error.strerror}). Check it.", is_transient=True)
        except Exception as error:  # whatever one file provokes, the others go on
            return Reading(source, problem=f"cannot be decoded ({error!r}).", is_transient=True)

    def _analyse_once(self, source: Source, identity: Identity, threads: int, report: Path) -> Footage:
        key, mine = _key(source, identity), Future[Footage]()
        while True:
            with self._lock:
                first = self._analyses.setdefault(key, mine)
            if first is mine:
                break
            if not first.exception():  # a copy's failure says nothing of this file
                return first.result()
        try:
            with _steady(source):
                footage = self._workers.run(analyse_file, PATIENCE_S, source, threads, report)
        except BaseException as error:
            self._analyses.pop(key, None)
            mine.set_exception(error)
            raise
        mine.set_result(footage)
        return footage

    def _report(self, number: int) -> Path:
        return self._stage / f"{number}.progress"

    def _fraction(self, number: int) -> float:
        try:
            return float(self._report(number).read_text())
        except (OSError, ValueError):
            return 0.0


def _cost(source: Source) -> int:
    """Reading time goes with size, plus a little for each file."""
    return source.stamp[0] + 20_000


def _key(source: Source, identity: Identity) -> tuple[str, ...]:
    """The same for files that would give the same shots."""
    return identity.fingerprint, identity.content, source.segmentation


def _weight(reading: Reading) -> int:
    """About how many bytes a reading holds."""
    keyframes = sum(len(shot.jpeg) for shot in reading.footage.shots) if reading.footage else 0
    return keyframes + (16 * len(reading.identity.prefixes) if reading.identity else 0)


@contextmanager
def _steady(source: Source) -> Iterator[None]:
    """Neither a result nor a failure counts unless the file stayed as it was listed."""

    def check() -> None:
        with suppress(OSError):
            if stamp(source.path) == source.stamp:
                return
        raise _Unsettled

    check()
    try:
        yield
    finally:
        check()
