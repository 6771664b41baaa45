"""Worker processes that can crash or hang at the cost of one job."""

import atexit
import contextlib
import faulthandler
import gc
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import loky

from vidx.errors import UsageError, VidxError

P = ParamSpec("P")
T = TypeVar("T")

# The pool is the parallelism; libraries' own threads would only compete with it.
_ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "OPENCV_FOR_THREADS_NUM"],
    "1",
)
_STARTS = 3
PATIENCE_S = 120.0  # a decoder that makes no progress for this long has hung
# glibc would hand each picture's arrays back to the system, and fault them in again for the next.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**27)}
# loky would take a large picture for a leak, and replace the process without a word to its owner.
_ENVIRONMENT = _ONE_THREAD | _KEEP_MEMORY | {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}


class WorkerLost(VidxError):
    """A job's process died."""


class WorkersGone(VidxError):
    """No job can run any more, through no fault of its own."""


def cores(jobs: int | None = None) -> int:
    if jobs is not None and jobs < 1:
        raise UsageError(f"Give at least one job, not {jobs}.")
    return jobs or int(loky.cpu_count())


class Workers(Executor):
    """Each process has a pool of its own, because a shared pool fails every job when one process dies.

    loky's processes, unlike multiprocessing's, do not run the user's script again as they start.
    """

    most_threads = 8  # that one job may use
    is_local = True

    def __init__(self, jobs: int | None = None) -> None:
        self._jobs = cores(jobs)
        self._threads = ThreadPoolExecutor(self._jobs)
        self._idle: deque[_Process] = deque()
        self._busy: set[_Process] = set()
        self._closed = False

    @property
    def jobs(self) -> int:
        """How many jobs can run at once."""
        return self._jobs

    def check(self, stage: Path) -> None:
        """Raise unless the workers can reach this folder of an index, as local ones always can."""

    def run(self, job: Callable[..., T], *arguments: Any) -> T:
        """A job's result. If its worker dies it gets another, since that may be no fault of the job."""
        return _result(self, self.submit(job, *arguments), job, arguments)

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        return self._threads.submit(self._run, fn, args, kwargs)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Stop at once: a decoder may be hours from the end of its file."""
        self._closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        for process in list(self._busy):
            with contextlib.suppress(OSError):
                os.kill(process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        self._threads.shutdown()
        while self._idle:
            self._idle.pop().pool.shutdown(wait=False)

    def _run(self, fn: Callable[..., T], args: tuple[Any, ...], kwargs: dict[str, Any]) -> T:
        process = self._living_process()
        self._busy.add(process)
        try:
            if self._closed:
                raise WorkersGone("The workers have been stopped.")
            result: T = process.pool.submit(fn, *args, **kwargs).result()
        except BrokenExecutor as error:
            raise WorkerLost("A worker process crashed, hung or was killed. Run the command again.") from error
        finally:
            self._busy.remove(process)
            self._idle.append(process)
        return result

    def _living_process(self) -> "_Process":
        """A process that died while idle, or as it started, must not count against the next job."""
        with contextlib.suppress(IndexError):
            while True:
                if (process := self._idle.pop()).answers():
                    return process
        for _ in range(_STARTS):
            if (process := _Process()).answers():
                return process
        raise WorkersGone("Worker processes die as they start. Check the free memory, and the messages above.")


class Threads(ThreadPoolExecutor):
    """For jobs that release the GIL and cannot crash, where starting processes would cost more than it saves."""

    is_local = True

    def __init__(self, jobs: int | None = None) -> None:
        self.jobs = cores(jobs)
        super().__init__(self.jobs)


Pool = Workers | Threads


class _Process:
    def __init__(self) -> None:
        self.pool = loky.ProcessPoolExecutor(1, initializer=_serve, initargs=(os.getpid(),), env=_ENVIRONMENT)
        self.pid = 0
        if hasattr(signal, "pthread_sigmask"):  # the child inherits this, so Ctrl-C cannot catch it starting
            resource_tracker.ensure_running()  # starting it later would undo the block
            signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})

    def answers(self) -> bool:
        try:
            self.pid = self.pool.submit(os.getpid).result()
        except BrokenExecutor:
            return False
        except OSError as error:
            raise WorkersGone(f"Cannot start a worker process ({error.strerror}). Try fewer --jobs.") from error
        return True


def in_order(
    executor: Executor, job: Callable[..., T], arguments: Iterable[tuple[Any, ...]], ahead: int
) -> Iterator[T]:
    """Like `Executor.map`, but it reads only `ahead` jobs in advance, and gives a job whose worker died another."""
    running: deque[tuple[Future[T], tuple[Any, ...]]] = deque()
    for args in arguments:
        running.append((executor.submit(job, *args), args))
        if len(running) > ahead:
            future, oldest = running.popleft()
            yield _result(executor, future, job, oldest)
    for future, args in running:
        yield _result(executor, future, job, args)


def _result(executor: Executor, future: Future[T], job: Callable[..., T], arguments: tuple[Any, ...]) -> T:
    try:
        return future.result()
    except WorkerLost:
        return executor.submit(job, *arguments).result()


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


def leave_quickly() -> None:
    """Spare this process the search for garbage as it exits, which takes longer than many jobs once numba is loaded."""
    atexit.register(gc.freeze)


def _serve(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    leave_quickly()

    def leave_with_parent() -> None:
        while os.getppid() == parent or os.name == "nt":
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=leave_with_parent, daemon=True).start()
