"""The per-part stages that read a file and compute mesh features from it.

Each `build_*_stage` declares a stage. The private function after it runs in a worker process.
"""

from pathlib import Path

import numpy as np

from partsight.config.settings import Settings
from partsight.core.arrays import Record
from partsight.encoders.embedder import Embedder
from partsight.encoders.weights import DINO
from partsight.execution.revisions import Revision
from partsight.execution.stages import Stage
from partsight.features.equivalence import are_assemblies_equivalent, are_shapes_equivalent
from partsight.features.exact_stage import build_exact_geometry_stage
from partsight.features.records import (
    build_shape_record,
    compute_size,
    encode_views,
    load_aligned_mesh,
)
from partsight.geometry.alignment import compute_extents
from partsight.geometry.measures import compute_measures
from partsight.geometry.signatures import compute_signature
from partsight.readers.files import read
from partsight.rendering.light_fields import (
    LIGHT_FIELD_CAMERAS,
    SILHOUETTE_SIZE,
    VIEWS_PER_FIELD,
    compute_light_field_descriptor,
)
from partsight.rendering.outlines import render_silhouettes
from partsight.rendering.selection import build_transactions, select_views
from partsight.rendering.technical_views import render_technical_views
from partsight.rendering.views import Renderer, render_views
from partsight.storage.keys import extract_assembly_keys
from partsight.storage.records import encode_record

# Increment it after a fix to a reader. Every file is then read once more, and only the parts whose
# result differs are recomputed.
READER_REVISION = 2

_VIEW_SIZE_BY_PROFILE = {"laptop": 128, "paper": 227}  # pixels


def build_shape_stage() -> Stage:
    return Stage(
        name="shapes",
        version=4,
        compute=_read_shape,
        revision=Revision(READER_REVISION, are_shapes_equivalent),
        description="The aligned mesh or point cloud of each part, with its size and metadata.",
    )


def _read_shape(path: Path) -> Record:
    return build_shape_record(read(path))


def build_summary_stage() -> Stage:
    return Stage(
        name="summaries",
        version=2,
        compute=_summarize_shape,
        inputs=(build_shape_stage(),),
        description="The size and shape signature of each part, stored apart from its mesh so "
        "that they load quickly.",
    )


def _summarize_shape(shape: Record) -> Record:
    """Return the summary record. Its `measures` are those of `shape`, then the triangle count."""
    mesh = load_aligned_mesh(shape)
    return {
        "measures": np.append(shape["measures"], len(shape["faces"])),
        "size": np.array(compute_size(shape, mesh)),
        "signature": compute_signature(mesh),
        "states_unit": shape["states_unit"],
        "warnings": shape["warnings"],
    }


def build_view_stage(settings: Settings) -> Stage:
    return Stage(
        name="views",
        version=2,
        compute=_compute_views,
        inputs=(build_shape_stage(),),
        options={"size": _VIEW_SIZE_BY_PROFILE[settings.profile], "renderer": settings.renderer},
        description="62 grayscale views of each part, rendered from a viewpoint every 30 degrees "
        "on a sphere around it.",
    )


def _compute_views(shape: Record, size: int, renderer: Renderer) -> Record:
    """Return the delta-encoded views, (62, size, size), and their transactions for Apriori."""
    views = render_views(load_aligned_mesh(shape), size, renderer).grayscale
    return encode_views(views) | {"transactions": build_transactions(views)}


def build_characteristic_view_stage(settings: Settings) -> Stage:
    return Stage(
        name="characteristic_views",
        version=2,
        compute=_select_characteristic_views,
        inputs=(build_view_stage(settings),),
        description="12 of each part's 62 views, among which the views that Apriori finds to look "
        "alike count once.",
    )


def _select_characteristic_views(views: Record) -> Record:
    view_indices, support = select_views(views["transactions"])
    return {"chosen": view_indices, "support": support}


def build_light_field_stage() -> Stage:
    return Stage(
        name="light_fields",
        version=1,
        compute=_compute_light_fields,
        inputs=(build_shape_stage(),),
        description="The light field descriptor (LFD) of each part: 45 Zernike and Fourier "
        "magnitudes for each of 100 silhouettes.",
    )


def _compute_light_fields(shape: Record) -> Record:
    return {"light_fields": compute_light_field_descriptor(load_aligned_mesh(shape))}


def build_light_field_view_stage() -> Stage:
    return Stage(
        name="light_field_views",
        version=1,
        compute=_render_light_field_views,
        inputs=(build_shape_stage(),),
        description="Ten silhouettes of each part, rendered from the vertices of a dodecahedron.",
    )


def _render_light_field_views(shape: Record) -> Record:
    cameras = LIGHT_FIELD_CAMERAS[:VIEWS_PER_FIELD]
    return {"silhouettes": render_silhouettes(load_aligned_mesh(shape), cameras, SILHOUETTE_SIZE)}


def build_measure_stage() -> Stage:
    return Stage(
        name="measures",
        version=2,
        compute=_measure_shape,
        inputs=(build_shape_stage(),),
        description="One row of named geometric features for each part: size, symmetry, shape "
        "and, for STEP and IGES files, counts of holes, slots and faces.",
    )


def _measure_shape(shape: Record) -> Record:
    """Return the shape measures, and `sizes`: volume, area and the extents in descending order.

    `sizes` is in the file's unit. The area of a point cloud is NaN.
    """
    mesh = load_aligned_mesh(shape)
    radius = shape["radius"]
    volume = shape["measures"][1]
    area = mesh.areas.sum() * radius**2 if len(shape["faces"]) else np.nan
    extents = np.sort(compute_extents(mesh))[::-1] * radius
    metadata = {name: shape[name] for name in ("exact_counts", "material", "states_unit")}
    return compute_measures(mesh) | metadata | {"sizes": np.array([volume, area, *extents])}


def build_embedding_stage(settings: Settings) -> Stage:
    return Stage(
        name="embeddings",
        version=1,
        compute=_render_encoder_inputs,
        inputs=(build_shape_stage(),),
        postprocessor=Embedder(DINO, settings.weights),
        description="DINOv2 image embeddings of ten renders of each part: corner views, "
        "cross-sections and X-ray views.",
    )


def _render_encoder_inputs(shape: Record) -> Record:
    return render_technical_views(load_aligned_mesh(shape))


def build_assembly_stage() -> Stage:
    return Stage(
        name="assemblies",
        version=3,
        compute=_read_assembly_structure,
        embedded_stages=(build_shape_stage(), build_exact_geometry_stage()),
        revision=Revision(READER_REVISION, are_assemblies_equivalent, extract_assembly_keys),
        description="The product structure of each STEP file, with the shape of each component.",
    )


def _read_assembly_structure(path: Path) -> Record:
    """Return the components of the STEP file at `path`, and how they are nested.

    Arrays:
        names: (n_components,).
        reasons: (n_components,): why the component has no shape, or "".
        placements: (n_placements, 3): parent index, child index and quantity. The parent index
            `n_components` denotes the top-level assembly.
        shape_<index>: The encoded `shapes` record of each component that has a shape.
        exact_<index>: Likewise, its `exact_geometry` record.
    """
    from partsight.readers.assemblies import read_assembly  # imports the CAD kernel

    components, top_level_quantities = read_assembly(path)

    quantities_by_parent = [component.children for component in components]
    quantities_by_parent.append(top_level_quantities)
    placements = []
    for parent_index, quantities in enumerate(quantities_by_parent):
        for child_index, quantity in quantities.items():
            placements.append((parent_index, child_index, quantity))

    reasons = []
    encoded_shapes: Record = {}
    for index, component in enumerate(components):
        if isinstance(component.part, str):
            reasons.append(component.part)
        else:
            reasons.append("")
            records = {"shape": build_shape_record(component.part), "exact": component.exact_record}
            for name, record in records.items():
                encoded_shapes[f"{name}_{index}"] = np.frombuffer(encode_record(record), np.uint8)

    return {
        "names": np.array([component.name for component in components], str),
        "reasons": np.array(reasons, str),
        "placements": np.array(placements),
        **encoded_shapes,
    }
