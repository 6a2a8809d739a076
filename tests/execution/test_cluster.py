"""The per-part stages on a real Dask scheduler with two worker processes, all on loopback."""

import ctypes
import json
import socket
import subprocess
import sys
import time
from contextlib import closing
from functools import partial
from typing import NamedTuple

import psutil
import pytest
from trimesh.creation import box

from partsight import PartsightError
from partsight.config.settings import Settings
from partsight.core.progress import hide_progress
from partsight.encoders.weights import DINO
from partsight.execution import cluster
from partsight.execution.pool_factory import open_pool
from partsight.execution.pools import TaskError
from partsight.execution.sources import identify_files
from partsight.execution.stages import StageRunner
from partsight.features.stages import build_embedding_stage, build_shape_stage, build_view_stage
from partsight.readers.discovery import find_files
from partsight.storage.results import IN_MEMORY, ResultStore

TRIVIAL_TASK = ("square", partial(pow, 2, 2))


class DaskCluster(NamedTuple):
    address: str
    scheduler: psutil.Popen
    workers: list[psutil.Popen]


@pytest.fixture(scope="module")
def dask_cluster(tmp_path_factory):
    """A running cluster. The last three tests kill its processes, so their order matters."""
    scheduler_file = tmp_path_factory.mktemp("dask") / "scheduler.json"

    def start_process(*arguments):
        command = [sys.executable, "-m", "dask", *arguments]
        command += ["--host", "127.0.0.1", "--scheduler-file", scheduler_file]
        command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        return psutil.Popen(command, stderr=subprocess.DEVNULL)

    scheduler = start_process("scheduler", "--port", "0")
    workers = [start_process("worker", "--nthreads", "1", "--memory-limit", "0") for _ in range(2)]
    try:
        with cluster.Client(scheduler_file=str(scheduler_file), timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
        yield DaskCluster(json.loads(scheduler_file.read_text())["address"], scheduler, workers)
    finally:
        for process in (scheduler, *workers):
            kill_process_tree(process)


def kill_process_tree(process):
    if process.poll() is None:
        for member in [process, *process.children(recursive=True)]:
            member.kill()
        process.wait()


def connect_pool(address, shared_directory, **settings):
    return cluster.DaskPool(Settings(scheduler=address, **settings), shared_directory)


def test_crash_and_timeout_fail_only_their_own_task(dask_cluster, shared_parts_directory):
    tasks = {
        "crash": partial(ctypes.string_at, 0),
        "timeout": partial(time.sleep, 600),
        **{str(number): partial(pow, number, 2) for number in range(20)},
    }
    with connect_pool(dask_cluster.address, shared_parts_directory, seconds_per_file=4) as pool:
        results = dict(pool.run(tasks.items()))
    expected_error = TaskError("took longer than the limit of 4 seconds", is_permanent=False)
    assert results.pop("timeout") == expected_error
    assert results.pop("crash").reason.startswith("crashed")
    assert results == {str(number): number**2 for number in range(20)}


def test_missing_directory_or_different_source_aborts_the_run(dask_cluster, tmp_path, monkeypatch):
    with connect_pool(dask_cluster.address, tmp_path / "unmounted") as pool:
        with pytest.raises(PartsightError, match=r"cannot access .*unmounted"):
            list(pool.run([TRIVIAL_TASK]))
        monkeypatch.setattr(cluster, "compute_source_key", lambda: "other")
        with pytest.raises(PartsightError, match="another version"):
            list(pool.run([TRIVIAL_TASK]))


def test_a_worker_with_other_weights_aborts_the_run(dask_cluster, tmp_path, monkeypatch):
    """The worker finds another file at the path than the client, as on two machines."""
    box([1, 2, 3]).export("part.stl")
    (tmp_path / DINO.file_name).write_bytes(b"the worker's weights")
    stage = build_embedding_stage(Settings(weights=str(tmp_path)))
    monkeypatch.setattr(type(DINO), "get_content_key", lambda *_: "the client's key")
    with (
        closing(ResultStore(IN_MEMORY)) as store,
        connect_pool(dask_cluster.address, tmp_path) as pool,
        pytest.raises(PartsightError, match=f"weights on {socket.gethostname()} differ"),
    ):
        StageRunner(store, pool, identify_files([tmp_path / "part.stl"], store)).run(stage)


def test_min_timeout_seconds_extends_the_timeout(dask_cluster, shared_parts_directory):
    with connect_pool(dask_cluster.address, shared_parts_directory, seconds_per_file=0.01) as pool:
        results = pool.run([("sleep", partial(time.sleep, 0.3))], min_timeout_seconds=120)
        assert dict(results) == {"sleep": None}


def test_connection_error_names_the_scheduler_address(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_TIMEOUT_SECONDS", 1)
    # Bound but not listening: connections are refused, and no other process can take the port.
    with socket.socket() as bound_socket:
        bound_socket.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{bound_socket.getsockname()[1]}"
        with pytest.raises(PartsightError, match=f"No Dask scheduler answers at {address}"):
            connect_pool(address, tmp_path)


def test_results_equal_local_results_even_if_a_worker_is_killed(
    dask_cluster, parts_directory, weights_directory, home, monkeypatch
):
    truncated_file = parts_directory / "rod/truncated.stl"
    truncated_file.write_bytes((parts_directory / "rod/0.stl").read_bytes()[:500])
    local_settings = Settings(parts=str(parts_directory), weights=weights_directory)
    dask_settings = local_settings.model_copy(update={"scheduler": dask_cluster.address})
    view_stage = build_view_stage(local_settings)
    stages = [build_shape_stage(), view_stage, build_embedding_stage(local_settings)]
    killed_worker = dask_cluster.workers[0]
    original_put = ResultStore.put

    def compute_blobs(settings):
        paths = list(find_files(parts_directory))
        with (
            closing(ResultStore(IN_MEMORY)) as store,
            open_pool(home, settings) as pool,
            hide_progress(),
        ):
            runner = StageRunner(store, pool, identify_files(paths, store))
            assert len(runner.run(*stages)) == 24
            is_rejected = runner.get_rejection_reasons().notna()
            assert runner.files.loc[is_rejected, "file"].tolist() == [truncated_file]
            return [store.load_blobs(stage.key) for stage in stages]

    def kill_worker_on_first_view(store, stage_key, subject, blob):
        if stage_key == view_stage.key:
            kill_process_tree(killed_worker)
        original_put(store, stage_key, subject, blob)

    expected_blobs = compute_blobs(local_settings)
    monkeypatch.setattr(cluster, "_BATCH_SIZE", 2)
    monkeypatch.setattr(ResultStore, "put", kill_worker_on_first_view)
    assert compute_blobs(dask_settings) == expected_blobs
    assert killed_worker.poll() is not None


def test_losing_all_workers_aborts_the_run(dask_cluster, shared_parts_directory, monkeypatch):
    monkeypatch.setattr(cluster, "_NO_WORKER_TIMEOUT_SECONDS", 1)
    for worker in dask_cluster.workers:
        kill_process_tree(worker)
    with (
        connect_pool(dask_cluster.address, shared_parts_directory) as pool,
        pytest.raises(PartsightError, match="no worker"),
    ):
        list(pool.run([TRIVIAL_TASK]))


def test_losing_the_scheduler_aborts_the_run(dask_cluster, shared_parts_directory, monkeypatch):
    def generate_tasks():
        yield from [TRIVIAL_TASK] * cluster._BATCH_SIZE
        kill_process_tree(dask_cluster.scheduler)
        yield TRIVIAL_TASK

    monkeypatch.setattr(cluster, "_CONNECT_TIMEOUT_SECONDS", 2)
    with (
        connect_pool(dask_cluster.address, shared_parts_directory) as pool,
        pytest.raises(PartsightError, match="Lost the connection"),
    ):
        list(pool.run(generate_tasks()))
