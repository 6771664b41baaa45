import ctypes
import os
import signal
import time

import psutil
import pytest

from tests.ingest.archive import wait_for
from vidx.errors import UsageError
from vidx.workers import WorkerLost, Workers, in_order, watchdog


@pytest.fixture(scope="module")
def workers():
    with Workers(2) as workers:
        yield workers


def test_a_crash_costs_only_its_own_job(workers, tmp_path):
    def patient(flag):
        while not flag.exists():
            time.sleep(0.01)
        return "done"

    other = workers.submit(patient, tmp_path / "go")
    with pytest.raises(WorkerLost):
        workers.run(os._exit, 1)
    (tmp_path / "go").touch()
    assert other.result() == "done"


def test_the_watchdog_ends_a_hang_that_holds_the_gil(workers):
    def hang():
        with watchdog(0.1):
            ctypes.PyDLL(None).sleep(600)

    with pytest.raises(WorkerLost):
        workers.submit(hang).result()


def test_the_watchdog_is_off_after_its_job(workers):
    def job():
        with watchdog(1):
            pass
        time.sleep(1.3)
        return "alive"

    assert workers.submit(job).result() == "alive"


def test_a_process_killed_while_idle_fails_no_job(workers):
    os.kill(pid := workers.run(os.getpid), signal.SIGKILL)
    assert workers.submit(os.getpid).result() != pid


def test_a_job_whose_worker_died_once_gets_another_and_order_is_kept(workers, tmp_path):
    def square(number, flag):
        if number == 3 and not flag.exists():
            flag.touch()
            os._exit(1)
        return number**2

    jobs = [(number, tmp_path / "died") for number in range(7)]
    assert list(in_order(workers, square, jobs, 2)) == [0, 1, 4, 9, 16, 25, 36]
    assert (tmp_path / "died").exists()


def test_an_exception_comes_back_and_the_worker_lives(workers):
    with pytest.raises(ValueError, match="invalid literal"):
        workers.run(int, "x")
    assert workers.run(int, "7") == 7


def test_shutdown_ends_a_running_job(tmp_path):
    def endless(note):
        note.write_text(str(os.getpid()))
        time.sleep(600)

    with Workers(1) as workers:
        future = workers.submit(endless, note := tmp_path / "pid")
        pid = int(wait_for(lambda: note.exists() and note.read_text()))
    assert isinstance(future.exception(), WorkerLost)
    wait_for(lambda: not psutil.pid_exists(pid))


def test_jobs_must_be_positive():
    with pytest.raises(UsageError, match="at least one job"):
        Workers(0)
