"""Running jobs on a Dask cluster that shares the index's storage and the footage's."""

import functools
import logging
import multiprocessing.util
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, InvalidStateError
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from vidx.errors import UsageError, VidxError
from vidx.workers import WorkerLost, Workers, WorkersGone

try:
    import distributed
except ImportError:
    raise VidxError('--scheduler needs Dask. Run pip install ".[cluster]" in the source folder of vidx.') from None

log = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

_RECOUNT_S = 10.0
_STARTING = threading.Lock()
_MAX_SLOTS = 1024  # on one Dask worker; processes start only as its threads ask for them


class Cluster(Workers):
    """A job takes one of a Dask worker's threads, and runs in a child process there, just as it would here.

    So a decoder that hangs or crashes still costs one file, and not a worker with all of its other jobs.
    """

    most_threads = 1
    is_local = False

    def __init__(self, address: str, jobs: int | None = None) -> None:
        self._address, self._most_jobs = address, jobs
        self._counted, self._slots = -_RECOUNT_S, 1
        self._pending: set[Future[Any]] = set()
        try:
            self._client = distributed.Client(address, set_as_default=False)
        except (ValueError, TypeError) as error:
            raise UsageError(f"{address!r} is no scheduler address ({error}). Write it as tcp://HOST:8786.") from error
        except OSError as error:
            problem = f"No Dask scheduler answers at {address}. Check the address, and that `dask scheduler` runs."
            raise WorkersGone(problem) from error
        self._executor = self._client.get_executor(pure=False)

    @property
    def jobs(self) -> int:
        """The cluster's threads now: workers come and go as a batch system grants them."""
        if time.monotonic() - self._counted > _RECOUNT_S:
            try:
                self._counted, self._slots = time.monotonic(), max(1, sum(self._client.nthreads().values()))
            except Exception as error:
                raise self._gone() from error
        return min(self._slots, self._most_jobs or self._slots)

    def check(self, stage: Path) -> None:
        if not self._client.nthreads():
            log.info("Waiting for a worker to join %s.", self._address)
        if not self.run(Path.is_dir, stage):
            raise WorkersGone(f"The workers cannot see {stage.parents[1]}. Mount it at that path on every machine.")
        self._counted = -_RECOUNT_S

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        outcome: Future[T] = Future()

        def settle(remote: Future[T]) -> None:
            self._pending.discard(outcome)
            with suppress(InvalidStateError):  # shutdown came first
                try:
                    outcome.set_result(remote.result())
                except distributed.KilledWorker:
                    outcome.set_exception(WorkerLost("Several Dask workers died on one job. Run the command again."))
                except (CancelledError, distributed.comm.core.CommClosedError):
                    outcome.set_exception(self._gone())
                except Exception as error:
                    outcome.set_exception(error)

        self._pending.add(outcome)
        try:
            # As one opaque callable, or Dask would search the arguments for tasks and keys of its own.
            remote = self._executor.submit(_Job(functools.partial(fn, *args, **kwargs), version("vidx")))
        except Exception as error:
            raise self._gone() from error
        remote.add_done_callback(settle)
        return outcome

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        for outcome in list(self._pending):
            with suppress(InvalidStateError):
                outcome.set_exception(self._gone())
        self._client.close()

    def _gone(self) -> WorkersGone:
        return WorkersGone(f"Lost the Dask scheduler at {self._address}. What was committed is safe: run this again.")


class _Job:
    def __init__(self, call: Callable[[], Any], release: str) -> None:
        self._call, self._release = call, release

    def __call__(self) -> Any:
        # Another release could describe a picture differently, under the same channel version.
        if (theirs := version("vidx")) != self._release:
            raise WorkersGone(f"A Dask worker has vidx {theirs}, and this is {self._release}. Install the same on all.")
        with _STARTING:
            workers = _local_workers()
        return workers.submit(self._call).result()


@functools.cache
def _local_workers() -> Workers:
    # A daemon may have no children, lest they outlive it. These leave when their parent does.
    multiprocessing.current_process().daemon = False
    workers = Workers(_MAX_SLOTS)
    # A Dask worker waits for its children as it exits, and runs no `atexit` function before that.
    multiprocessing.util.Finalize(None, workers.shutdown, exitpriority=100)
    return workers
