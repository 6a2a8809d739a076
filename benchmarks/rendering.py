"""CPU time of the per-part steps against a plain pyrender loop, on the same parts in one process.

python benchmarks/rendering.py PARTS_DIRECTORY [PART_COUNT]
"""

import gc
import sys
from pathlib import Path

import trimesh
from threadpoolctl import threadpool_limits

import partsight
from measuring import CpuTimer, sample_files
from partsight.geometry.alignment import align_mesh
from partsight.geometry.mesh import TriangleMesh
from partsight.geometry.part import Part
from partsight.readers.discovery import find_files
from partsight.rendering.light_fields import compute_light_field_descriptor
from partsight.rendering.selection import build_transactions, select_views
from partsight.rendering.technical_views import render_technical_views
from partsight.rendering.views import render_views
from peers import PyrenderLoop

_BATCH_SIZE = 10


def measure_steps(meshes: list[TriangleMesh], baseline: PyrenderLoop, timer: CpuTimer) -> None:
    """Add the CPU seconds by step to `timer`. Each step processes all of `meshes`, as in a run."""
    for mesh in meshes:
        with timer.measure("pyrender loop"):
            baseline(trimesh.Trimesh(mesh.vertices, mesh.faces, process=False))
    gc.collect()  # so that collecting pyrender's objects is not timed as part of the next step

    # Each step gets a mesh with empty caches, so that its time includes normals and edges.
    for mesh in meshes:
        with timer.measure("render_views, with the alignment"):
            partsight.render_views(Part(TriangleMesh(mesh.vertices, mesh.faces)))
    with timer.measure("alignment"):
        aligned_meshes = [align_mesh(TriangleMesh(mesh.vertices, mesh.faces)) for mesh in meshes]
    for mesh in aligned_meshes:
        with timer.measure("62 views"):
            views = render_views(mesh, 128)
        with timer.measure("Apriori, with its transactions"):
            select_views(build_transactions(views.grayscale))
    for mesh in aligned_meshes:
        with timer.measure("LFD descriptor, with its rendering"):
            compute_light_field_descriptor(TriangleMesh(mesh.vertices, mesh.faces))
    for mesh in aligned_meshes:
        with timer.measure("technical views"):
            render_technical_views(TriangleMesh(mesh.vertices, mesh.faces))


def main(parts_directory: str, part_count: str = "200") -> None:
    threadpool_limits(1)
    paths = sample_files(find_files(Path(parts_directory)), int(part_count))
    baseline = PyrenderLoop()
    meshes = [partsight.read(path).mesh for path in paths]
    measure_steps(meshes[:1], baseline, CpuTimer())  # warm-up: JIT and shader compilation

    timer = CpuTimer()
    # In batches, so that a change in the machine's load affects all steps alike.
    for start in range(0, len(meshes), _BATCH_SIZE):
        measure_steps(meshes[start : start + _BATCH_SIZE], baseline, timer)
    for step, seconds in timer.items():
        speedup = timer["pyrender loop"] / seconds
        print(f"{step:36} {1000 * seconds / len(paths):7.1f} ms  1/{speedup:.0f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
