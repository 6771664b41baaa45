"""Worker processes that can crash or hang at the cost of one job."""

import contextlib
import faulthandler
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from typing import Any, ParamSpec, TypeVar

import loky

from vidx.errors import VidxError

P = ParamSpec("P")
T = TypeVar("T")

# The pool is the parallelism; libraries' own threads would only compete with it.
_ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "OPENCV_FOR_THREADS_NUM"],
    "1",
)


class WorkerLost(VidxError):
    """A job's process died."""


def cores(jobs: int | None = None) -> int:
    return jobs or int(loky.cpu_count())


class Workers(Executor):
    """Each process has a pool of its own, because a shared pool fails every job when one process dies.

    loky's processes, unlike multiprocessing's, do not run the user's script again as they start.
    """

    def __init__(self, jobs: int | None = None) -> None:
        self.jobs = cores(jobs)
        self._threads = ThreadPoolExecutor(self.jobs)
        self._idle: list[Any] = []
        self._processes: dict[Any, int] = {}
        self._closed = False

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        return self._threads.submit(self._run, fn, args, kwargs)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Stop at once: a decoder may be hours from the end of its file."""
        self._closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        for pool, process in list(self._processes.items()):
            if pool not in self._idle:
                with contextlib.suppress(OSError):
                    os.kill(process, signal.SIGTERM)
        self._threads.shutdown()
        for pool in self._idle:
            pool.shutdown(wait=False)

    def _run(self, fn: Callable[..., T], args: tuple[Any, ...], kwargs: dict[str, Any]) -> T:
        try:
            pool = self._idle.pop()
        except IndexError:
            pool = loky.ProcessPoolExecutor(1, initializer=_serve, initargs=(os.getpid(),), env=_ONE_THREAD)
        try:
            if pool not in self._processes:
                self._processes[pool] = pool.submit(os.getpid).result()
            if self._closed:
                raise WorkerLost("The workers have been stopped.")
            result: T = pool.submit(fn, *args, **kwargs).result()
        except BrokenExecutor as error:
            self._processes.pop(pool, None)
            raise WorkerLost("A worker process crashed, hung or was killed. Run the command again.") from error
        finally:
            if pool in self._processes:
                self._idle.append(pool)
        return result


def in_order(
    executor: Executor, job: Callable[..., T], arguments: Iterable[tuple[Any, ...]], ahead: int
) -> Iterator[T]:
    """Like `Executor.map`, but it reads only `ahead` jobs in advance, and gives a job whose worker died another."""
    running: deque[tuple[Future[T], tuple[Any, ...]]] = deque()

    def oldest() -> T:
        future, args = running.popleft()
        try:
            return future.result()
        except WorkerLost:
            return executor.submit(job, *args).result()

    for args in arguments:
        running.append((executor.submit(job, *args), args))
        if len(running) > ahead:
            yield oldest()
    while running:
        yield oldest()


@contextlib.contextmanager
def watchdog(patience_s: float) -> Iterator[Callable[[], None]]:
    """End this process unless the function that is yielded keeps being called. It works while C code holds the GIL."""
    with open(os.devnull, "w") as nowhere:  # noqa: PTH123

        def alive() -> None:
            faulthandler.dump_traceback_later(patience_s, exit=True, file=nowhere)

        alive()
        try:
            yield alive
        finally:
            faulthandler.cancel_dump_traceback_later()


def _serve(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle

    def leave_with_parent() -> None:
        while os.getppid() == parent or os.name == "nt":
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=leave_with_parent, daemon=True).start()
