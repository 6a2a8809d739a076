import ctypes
import os
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
import pytest

import partsight
from partsight.execution import workers
from partsight.execution.pools import TaskError
from partsight.execution.worker_group import WorkerGroup
from partsight.execution.worker_process import ExitCause, is_crash_code
from partsight.execution.workers import LocalPool
from tests.execution import tasks
from tests.processes import has_exited, wait_until


def run_task(pool, function, *arguments, **options):
    [(_, result)] = pool.run([("task", partial(function, *arguments))], **options)
    return result


@pytest.fixture
def pool():
    with LocalPool(1, timeout_seconds=120) as pool:
        yield pool


@pytest.fixture
def shared_workers():
    group = WorkerGroup()
    group.ensure_size(2)
    yield group
    group.stop()


def test_crash_timeout_and_unreadable_file_fail_only_their_own_task(tmp_path, capfd):
    (tmp_path / "empty.stl").touch()
    functions = {
        "crash": partial(ctypes.string_at, 0),
        "exit": partial(os._exit, 0),
        "timeout": partial(tasks.hang_holding_gil, tmp_path / "pid"),
        "unreadable": partial(partsight.read, tmp_path / "empty.stl"),
        "bug": tasks.raise_unpicklable_error,
        **{str(number): partial(pow, number, 2) for number in range(20)},
    }
    with LocalPool(2, timeout_seconds=4) as pool:
        results = dict(pool.run(functions.items()))
    expected_error = TaskError("took longer than the limit of 4 seconds", is_permanent=False)
    assert results.pop("timeout") == expected_error
    assert results.pop("crash").reason == "crashed its worker (exit code -11)"
    assert results.pop("exit").reason == "crashed its worker (exit code 0)"
    assert results.pop("bug").reason.startswith("ValueError")
    assert results.pop("unreadable").is_permanent
    assert results == {str(number): number**2 for number in range(20)}
    assert capfd.readouterr() == ("", "")


def test_import_error_aborts_the_run_instead_of_rejecting_every_file(pool):
    with pytest.raises(ImportError):
        run_task(pool, __import__, "no_such_library")


def test_a_task_that_prints_does_not_corrupt_its_result(pool):
    assert run_task(pool, os.write, 1, b"kernel output") == 13


def test_min_timeout_seconds_extends_the_timeout():
    with LocalPool(1, timeout_seconds=0.01) as pool:
        assert run_task(pool, time.sleep, 0.3, min_timeout_seconds=120) is None
        assert "0.01 seconds" in run_task(pool, time.sleep, 600).reason


def test_exceeding_the_memory_limit_fails_only_that_task(capfd):
    with LocalPool(1, timeout_seconds=120, max_memory_gb=0.1) as pool:
        error = run_task(pool, tasks.allocate_memory, 200_000_000, 600)
        assert error == TaskError("needed more memory than the limit of 0.1 GB", is_permanent=False)
        assert run_task(pool, pow, 2, 3) == 8
    assert capfd.readouterr() == ("", "")


def test_memory_that_an_earlier_task_leaked_does_not_fail_a_later_one(shared_workers):
    with LocalPool(1, 120, shared_workers=shared_workers) as pool:
        run_task(pool, exec, "import sys; sys.leak = b'x' * 200_000_000", {})
    with LocalPool(1, 120, max_memory_gb=0.1, shared_workers=shared_workers) as pool:
        assert run_task(pool, time.sleep, 0.3) is None


def test_limits_apply_only_to_the_tasks_of_their_own_pool(pool):
    large_worker_pid = run_task(pool, os.getpid)
    with LocalPool(1, 120, max_memory_gb=0.001) as strict_pool:
        assert "memory" in run_task(strict_pool, time.sleep, 600).reason
    assert run_task(pool, os.getpid) == large_worker_pid


def test_a_worker_outlives_the_thread_that_started_it(pool):
    with ThreadPoolExecutor(1) as executor:
        worker_pid = executor.submit(run_task, pool, os.getpid).result()
    assert run_task(pool, os.getpid) == worker_pid


def test_an_idle_worker_that_is_killed_is_replaced(pool):
    for _ in range(3):
        worker_pid = run_task(pool, os.getpid)
        os.kill(worker_pid, signal.SIGKILL)
        assert run_task(pool, os.getpid) != worker_pid


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGTERM])
def test_a_task_whose_worker_is_killed_is_retried(pool, tmp_path, signal_number):
    assert run_task(pool, tasks.signal_own_process, tmp_path / "attempts", signal_number, 3) == 4


@pytest.mark.parametrize(
    ("signal_number", "expected_attempts"), [(signal.SIGSEGV, 2), (signal.SIGKILL, 3)]
)
def test_retries_are_bounded(pool, tmp_path, monkeypatch, signal_number, expected_attempts):
    monkeypatch.setitem(workers._MAX_EXITS_BY_CAUSE, ExitCause.KILLED, 3)
    error = run_task(pool, tasks.signal_own_process, tmp_path / "attempts", signal_number, 99)
    assert error.reason == f"crashed its worker (exit code {-signal_number})"
    assert len((tmp_path / "attempts").read_text()) == expected_attempts


def test_workers_killed_in_the_middle_of_large_messages_lose_no_task():
    rng = random.Random(0)
    payload = rng.randbytes(3_000_000)
    with LocalPool(2, timeout_seconds=120) as pool:
        functions = [(str(index), partial(bytes, payload)) for index in range(60)]
        for index, (_, result) in enumerate(pool.run(functions)):
            assert result == payload
            if index % 6 == 0:
                with suppress(AttributeError):  # the worker is being replaced
                    rng.choice(pool._workers._workers)._process.kill()
    assert index == 59


@pytest.mark.parametrize(
    ("platform", "exit_code", "expected"),
    [
        ("darwin", -signal.SIGBUS, True),
        ("darwin", -signal.SIGKILL, False),
        ("win32", 0xC0000005, True),  # access violation
        ("win32", 3, True),  # abort()
        ("win32", 1, False),  # Task Manager and taskkill
        ("win32", 0xFFFFFFFF, False),  # Stop-Process
    ],
)
def test_exit_codes_distinguish_a_crash_from_a_kill(platform, exit_code, expected):
    assert is_crash_code(exit_code, platform) == expected


def test_a_blocked_task_does_not_block_another_pool_on_the_same_workers(shared_workers, tmp_path):
    files = (tmp_path / "started", tmp_path / "release")
    with (
        ThreadPoolExecutor(1) as executor,
        LocalPool(1, 120, shared_workers=shared_workers) as blocked_pool,
        LocalPool(1, 120, shared_workers=shared_workers) as other_pool,
    ):
        blocked_result = executor.submit(run_task, blocked_pool, tasks.wait_for_file, *files)
        wait_until(files[0].exists)
        run_task(other_pool, Path.touch, files[1])
        assert blocked_result.result() == "released"


def test_stop_terminates_a_busy_worker_and_cancels_the_queued_tasks(pool, tmp_path):
    pid_file = tmp_path / "pid"
    functions = {
        "first": os.getpid,
        "hang": partial(tasks.hang_holding_gil, pid_file),
        "queued": (tmp_path / "queued").touch,
    }
    _, worker_pid = next(pool.run(functions.items()))
    wait_until(pid_file.exists)
    pool.stop()
    assert has_exited(worker_pid)
    assert run_task(pool, pow, 2, 3) == 8
    assert not (tmp_path / "queued").exists()


def test_a_hung_worker_dies_with_its_killed_parent(tmp_path):
    """The mechanism uses no feature of Linux, so this covers macOS and Windows as far as it can."""
    pid_file = tmp_path / "pid"
    script = (
        "from functools import partial; from pathlib import Path\n"
        "from partsight.execution.workers import LocalPool\n"
        "from tests.execution.tasks import hang_holding_gil\n"
        f"list(LocalPool(1, 600).run([('', partial(hang_holding_gil, Path({str(pid_file)!r})))]))"
    )
    with psutil.Popen([sys.executable, "-c", script], cwd=Path(__file__).parents[2]) as parent:
        try:
            wait_until(pid_file.exists)
            descendants = parent.children(recursive=True)
        finally:
            parent.kill()
    assert descendants
    wait_until(lambda: all(has_exited(process.pid) for process in descendants))


def test_a_forked_daemon_process_starts_workers_of_its_own():
    script = """
import multiprocessing, os
from partsight.execution.worker_group import WorkerGroup
from partsight.execution.workers import LocalPool

def get_worker_pids():
    with LocalPool(1, 120, shared_workers=group) as pool:
        return dict(pool.run([("own", os.getpid), ("parent", os.getppid)]))

def serve():
    assert get_worker_pids()["parent"] == os.getpid()
    group.stop()

group = WorkerGroup()
expected = get_worker_pids()
child = multiprocessing.get_context("fork").Process(target=serve, daemon=True)
child.start()
child.join()
assert child.exitcode == 0
assert get_worker_pids() == expected
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=300)
