"""Compiles the stages' Numba functions in the background, during an installation's first run.

It uses the core that is idle while Dagster starts, and the run's workers then load the results.
"""

import math
import pickle
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

import numpy as np
from loky import cpu_count
from scipy.spatial import ConvexHull

from partsight.config.settings import Settings
from partsight.core.arrays import Record
from partsight.core.jit_cache import has_cached_code
from partsight.execution.worker_process import Limits, WorkerExitError, WorkerProcess
from partsight.features.dimension_stage import build_dimension_stage
from partsight.features.records import build_shape_record, load_scaled_mesh
from partsight.geometry.matching import match_meshes
from partsight.pipeline.plan import build_plan, names_scan_method
from partsight.readers.cleaning import build_part_from_triangles
from partsight.storage.records import decode_records, encode_record

# A block, which is aligned in another way, and two tessellations of a cylinder.
_PRISM_SIDE_COUNTS = (4, 32, 48)


@contextmanager
def precompile_stages(settings: Settings) -> Iterator[None]:
    """Call `run_example_parts` in a worker until the block ends, if nothing is compiled yet.

    A failure is ignored, since the run compiles whatever is missing.
    """
    if settings.scheduler or (settings.workers or cpu_count()) == 1 or has_cached_code():
        yield
        return
    request = pickle.dumps(partial(run_example_parts, settings))
    cancelled = threading.Event()
    thread = threading.Thread(target=_call_worker, args=(request, cancelled))
    thread.start()
    try:
        yield
    finally:
        cancelled.set()
        thread.join()


def run_example_parts(settings: Settings) -> None:
    """Pass small parts through the planned stages and the matcher, and discard the results."""
    shapes = [_build_prism_shape(side_count) for side_count in _PRISM_SIDE_COUNTS]
    plan = build_plan(settings, ["label"], defer_scans=not names_scan_method(settings))
    # Through the stored form, so that the arrays have the types and layouts of a real run.
    blobs_by_stage: dict[str, bytes] = {}
    for stage in plan.stages:
        inputs = [blobs_by_stage[input_stage.key] for input_stage in stage.inputs]
        record = stage.compute(decode_records(inputs), **stage.options) if inputs else shapes[-1]
        blobs_by_stage[stage.key] = encode_record(record)
    build_dimension_stage().compute(_build_ring_shape())  # only a bore reaches the code for holes
    match_meshes(load_scaled_mesh(shapes[-1], "mm"), load_scaled_mesh(shapes[-2], "mm"))


def _build_prism_shape(side_count: int) -> Record:
    """Return the `shapes` record of a regular prism."""
    angles = np.linspace(0, 2 * np.pi, side_count, endpoint=False)
    vertices = np.array([(np.cos(angle), np.sin(angle), z) for angle in angles for z in (0, 3)])
    faces = ConvexHull(vertices).simplices.astype(np.int64)
    return build_shape_record(build_part_from_triangles(vertices, faces))


def _build_ring_shape() -> Record:
    """Return the `shapes` record of a washer."""
    from trimesh.creation import annulus  # slow to import, and needed only in the worker

    ring = annulus(1, 2, 1)
    return build_shape_record(
        build_part_from_triangles(np.array(ring.vertices), np.array(ring.faces))
    )


def _call_worker(request: bytes, cancelled: threading.Event) -> None:
    worker = WorkerProcess()
    with suppress(WorkerExitError, OSError):
        worker.call(request, Limits(math.inf), cancelled)
    worker.stop()
