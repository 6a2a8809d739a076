"""The per-part stages that convert a mesh or a scan to a point cloud, so that both compare.

Each `build_*_stage` declares a stage. The private function after it runs in a worker process.
"""

import zlib
from collections.abc import Iterator

import numpy as np
from scipy.ndimage import maximum_filter

from partsight.config.settings import Settings
from partsight.core.arrays import FloatArray, Record
from partsight.encoders.embedder import Embedder
from partsight.encoders.weights import INCEPTION
from partsight.execution.stages import Stage
from partsight.features.records import load_aligned_mesh, load_stored_mesh
from partsight.features.stages import build_shape_stage
from partsight.geometry.clouds import PointCloud
from partsight.rendering.light_fields import LIGHT_FIELD_CAMERAS, VIEWS_PER_FIELD
from partsight.rendering.viewpoints import build_projections, project_points
from partsight.scans.descriptor import (
    DESCRIPTOR_POINT_COUNT,
    compute_cloud_descriptor,
    compute_spatial_features,
)
from partsight.scans.simulator import NO_DAMAGE, Damage, simulate

SIMULATED_PREFIX = "simulated_"  # of the name of an array that has one row per simulated scan

_SIMULATED_SCAN_COUNT = 2
_NETWORK_POINT_COUNT = 1024
_VIEW_SIZE_BY_PROFILE = {"laptop": 96, "paper": 299}  # pixels
_DOTS_PER_VIEW_WIDTH = 32
_MIN_DOT_INTENSITY = 40  # of the farthest point, which must differ from the black background


def build_cloud_measure_stage() -> Stage:
    return Stage(
        name="cloud_measures",
        version=1,
        compute=_measure_undamaged_cloud,
        inputs=(build_shape_stage(),),
        description="Shape histograms of each part's point cloud, which are robust to scanner "
        "noise and missing regions.",
    )


def _measure_undamaged_cloud(shape: Record) -> Record:
    return _measure_cloud(_build_undamaged_cloud(shape), shape)


def build_simulated_scan_stage() -> Stage:
    """Return the stage of augmented training data, which query files do not need."""
    return Stage(
        name="simulated_scans",
        version=1,
        compute=_measure_simulated_scans,
        inputs=(build_shape_stage(),),
        description="Point cloud shape histograms of two simulated scans of each part, with "
        "noise, wear and occlusion.",
    )


def _measure_simulated_scans(shape: Record) -> Record:
    """Return each array of `_measure_cloud` under a prefixed name, with one row per scan."""
    scan_records = [_measure_cloud(cloud, shape) for cloud in _simulate_scans(shape)]
    return {
        SIMULATED_PREFIX + name: np.stack([record[name] for record in scan_records])
        for name in scan_records[0]
    }


def build_point_cloud_stage() -> Stage:
    return Stage(
        name="point_clouds",
        version=1,
        compute=_sample_network_inputs,
        inputs=(build_shape_stage(),),
        description="1,024 surface points with normals, sampled from each part and from two "
        "simulated scans of it.",
    )


def _sample_network_inputs(shape: Record) -> Record:
    """Return `clouds`, (3, 1024, 7): the undamaged cloud, then the simulated scans."""
    clouds = [_build_undamaged_cloud(shape), *_simulate_scans(shape)]
    return {"clouds": np.stack([_build_point_features(cloud.align()) for cloud in clouds])}


def _build_point_features(cloud: PointCloud) -> FloatArray:
    """Return (1024, 7) float16: position, normal and roughness. Too few points are repeated."""
    features = np.column_stack([cloud.points, cloud.normals, cloud.roughness])
    return np.resize(features, (_NETWORK_POINT_COUNT, features.shape[1])).astype(np.float16)


def build_cloud_view_stage(settings: Settings) -> Stage:
    return Stage(
        name="cloud_views",
        version=1,
        compute=_render_cloud_views,
        inputs=(build_shape_stage(),),
        options={"size": _VIEW_SIZE_BY_PROFILE[settings.profile]},
        description="Ten depth images of each part's point cloud, rendered from the vertices of "
        "a dodecahedron.",
    )


def _render_cloud_views(shape: Record, size: int) -> Record:
    """Return `cloud_views`, (10, size, size) uint8: a square dot per point, brighter if nearer."""
    points = _build_undamaged_cloud(shape).align().points.astype(np.float32)
    projections = build_projections(LIGHT_FIELD_CAMERAS[:VIEWS_PER_FIELD], size)
    views = np.zeros((VIEWS_PER_FIELD, size, size), np.uint8)
    for view, projection in zip(views, projections, strict=True):
        columns, rows, depths = project_points(points, projection).T
        pixel_indices = np.rint([rows, columns]).astype(int)
        intensities = _MIN_DOT_INTENSITY + (255 - _MIN_DOT_INTENSITY) * depths
        np.maximum.at(view, tuple(pixel_indices), intensities.astype(np.uint8))
    dot_size = size // _DOTS_PER_VIEW_WIDTH
    return {"cloud_views": maximum_filter(views, dot_size, axes=(1, 2))}


def build_cloud_embedding_stage(settings: Settings) -> Stage:
    return Stage(
        name="cloud_embeddings",
        version=1,
        compute=_convert_views_to_rgb,
        inputs=(build_cloud_view_stage(settings),),
        postprocessor=Embedder(INCEPTION, settings.weights),
        description="Inception-v3 image embeddings of ten depth images of each part's point cloud.",
    )


def _convert_views_to_rgb(record: Record) -> Record:
    return {"inception": np.repeat(record["cloud_views"][..., None], 3, axis=3)}


def _build_undamaged_cloud(shape: Record) -> PointCloud:
    """Return the first points of a scan, or a simulated scan of a mesh without any damage."""
    mesh = load_stored_mesh(shape)
    if mesh.is_cloud:
        points = mesh.vertices[:DESCRIPTOR_POINT_COUNT]
    else:
        points = simulate(mesh, DESCRIPTOR_POINT_COUNT, NO_DAMAGE, np.random.default_rng(0))
    return PointCloud.from_points(points)


def _simulate_scans(shape: Record) -> Iterator[PointCloud]:
    """Yield scans of the part with random damage, deterministically for each part."""
    # With a constant seed, every part would be occluded on the same side.
    rng = np.random.default_rng(zlib.crc32(shape["vertices"].tobytes()))
    mesh = load_aligned_mesh(shape)
    for _ in range(_SIMULATED_SCAN_COUNT):
        damage = Damage.sample_random(rng)
        yield PointCloud.from_points(simulate(mesh, DESCRIPTOR_POINT_COUNT, damage, rng))


def _measure_cloud(cloud: PointCloud, shape: Record) -> Record:
    """Return the cloud's descriptors as float16, and `log_size`, (1,), in the file's unit."""
    aligned = cloud.align()
    descriptors = compute_cloud_descriptor(aligned) | {"spatial": compute_spatial_features(aligned)}
    record: Record = {name: values.astype(np.float16) for name, values in descriptors.items()}
    record["log_size"] = np.log([np.linalg.norm(cloud.standard_deviations) * shape["radius"]])
    return record
