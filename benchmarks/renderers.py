"""The two renderers on real parts: wall time for 62 views, and the overlap of their silhouettes.

python benchmarks/renderers.py PARTS_DIRECTORY [PART_COUNT]
"""

import sys
import time
from pathlib import Path
from types import ModuleType

import numpy as np

import partsight
from measuring import sample_files
from partsight.geometry.mesh import TriangleMesh
from partsight.readers.discovery import find_files
from partsight.rendering import opengl, rasteriser

VIEW_SIZE = 128


def benchmark_renderer(renderer: ModuleType, meshes: list[TriangleMesh]) -> list[np.ndarray]:
    """Print the wall time per mesh, and return each mesh's (62, size, size) foreground masks."""
    renderer.render_shaded_views(meshes[0], VIEW_SIZE)  # warm-up
    start_time = time.perf_counter()
    masks = [renderer.render_shaded_views(mesh, VIEW_SIZE).grayscale > 0 for mesh in meshes]
    seconds_per_mesh = (time.perf_counter() - start_time) / len(meshes)
    print(f"{renderer.__name__}: {1000 * seconds_per_mesh:.1f} ms")
    return masks


def get_opengl_device_name() -> str:
    from OpenGL import GL  # must be imported after `opengl`, which selects the platform

    opengl._get_offscreen_renderer(VIEW_SIZE)._platform.make_current()
    return GL.glGetString(GL.GL_RENDERER).decode()


def main(parts_directory: str, part_count: str = "100") -> None:
    paths = sample_files(find_files(Path(parts_directory)), int(part_count))
    meshes = [partsight.read(path).aligned for path in paths]
    numba_masks = benchmark_renderer(rasteriser, meshes)
    opengl_masks = benchmark_renderer(opengl, meshes)
    ious = [
        (numba_mask & opengl_mask).sum() / (numba_mask | opengl_mask).sum()
        for numba_mask, opengl_mask in zip(numba_masks, opengl_masks, strict=True)
    ]
    print(f"silhouette IoU: mean {np.mean(ious):.4f}, minimum {min(ious):.4f}")
    print(f"OpenGL device: {get_opengl_device_name()}")


if __name__ == "__main__":
    main(*sys.argv[1:])
