"""Size series: the parts that are one design in several sizes, from geometry alone.

Recognised parts form a series if they have the same type, drive, variant and standard. Other parts
do if they have the same design signature, which is topological, and similar shape descriptors.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

from partsight.core.arrays import BoolArray, FloatArray, IntArray, Record
from partsight.core.units import MILLIMETRES_PER_UNIT
from partsight.features.exact_stage import is_brep_key
from partsight.geometry.matching import MatchKind
from partsight.search.duplicates import DUPLICATE_KINDS, compute_match_groups
from partsight.search.part_types import format_type_names, select_confident
from partsight.search.varying_dimensions import mark_varying_groups

# Maps part keys to their records of the `dimensions` and `measures` stages, merged.
type RecordLoader = Callable[[list[str]], Sequence[Record]]

_COPY_KINDS = [MatchKind.IDENTICAL, MatchKind.MIRRORED]
# The relative differences between a B-rep and a coarse mesh of it.
_EXPORT_TOLERANCES = {
    "length_mm": 0.01,
    "width_mm": 0.01,
    "height_mm": 0.01,
    "volume_mm3": 0.03,
    "hole_count": 0,
}
_DESIGN_COLUMNS = ["standard_type", "drive", "variant"]
_SIZE_ORDER = ["nominal_diameter_mm", "nominal_length_mm", "length_mm", "width_mm", "height_mm"]

MAX_DISTANCE = 0.3  # the mean distance between the descriptors of two merged clusters
_ASPECT_RATIO_WEIGHT = 0.1
_MAX_BLOCK_SIZE = 500  # linkage is quadratic in it
_MIN_REDUCTION = 0.9  # another pass follows if there are fewer clusters per row than this


def find_series(
    parts: pd.DataFrame, matches: pd.DataFrame, load_records: RecordLoader
) -> pd.DataFrame:
    """Return the rows of `parts` that are in a series, with its number as `series` and its `name`.

    `parts` has `key`, `equivalent_group` and the columns of the `dimensions` table. `matches` is
    from `Matcher.find_matches`, and refers to the index of `parts`.
    """
    # One file stands for each shape, so that its copies in other formats are in the same series.
    copies = matches[matches["kind"].isin(_COPY_KINDS) | _mark_coarse_exports(parts, matches)]
    shape_groups = compute_match_groups(parts, copies, DUPLICATE_KINDS)
    parts = _sort_by_reliability(parts.assign(shape=shape_groups))
    shapes = parts.drop_duplicates("shape").set_index("shape", drop=False)
    designs = _assign_designs(shapes, load_records(shapes["key"].tolist()))
    parts["series"] = parts["shape"].map(designs)

    # An equivalent is no other size, and neither is a copy in inches: only its unit is wrong.
    scales = np.maximum(matches["scale"], 1 / matches["scale"])
    inch_copies = matches[np.isclose(scales, MILLIMETRES_PER_UNIT["inch"], rtol=0.005)]
    size_groups = compute_match_groups(parts, pd.concat([copies, inch_copies]), DUPLICATE_KINDS)
    is_equivalent = parts["equivalent_group"].notna() & parts["equivalent_group"].duplicated()
    sizes = parts[~size_groups.duplicated() & ~is_equivalent]
    has_several_sizes = mark_varying_groups(sizes, sizes["series"])
    parts = parts[parts["series"].isin(has_several_sizes.index[has_several_sizes])]

    parts = parts.assign(name=_name_series(parts), series=number_groups(parts["series"]))
    parts = parts.drop(columns="shape")
    rounded_sizes = parts[_SIZE_ORDER].round(1).assign(series=parts["series"], path=parts["path"])
    return parts.loc[rounded_sizes.sort_values(["series", *_SIZE_ORDER, "path"]).index]


def number_groups(groups: pd.Series) -> pd.Series:
    """Return `groups` numbered from 1, the largest first, and otherwise in order of appearance."""
    counts = groups.groupby(groups, sort=False).size()
    return groups.map(counts.rank(method="first", ascending=False)).astype(int)


def _sort_by_reliability(parts: pd.DataFrame) -> pd.DataFrame:
    """Return `parts` with the best recognised first, then the B-reps, then in order of content."""
    sort_keys = pd.DataFrame(
        {
            "is_doubtful": ~parts.index.isin(select_confident(parts).index),
            "has_no_standard": parts["standard"].isna(),
            "is_mesh": ~parts["key"].map(is_brep_key).astype(bool),
            "key": parts["key"],
            "length_mm": parts["length_mm"],
        }
    )
    return parts.loc[sort_keys.sort_values(list(sort_keys)).index]


def _mark_coarse_exports(parts: pd.DataFrame, matches: pd.DataFrame) -> pd.Series:
    """Return a mask of the near matches between a B-rep and a mesh with the same dimensions."""
    is_brep = parts["key"].map(is_brep_key)
    sizes = parts[list(_EXPORT_TOLERANCES)].astype(float)
    first_sizes, second_sizes = sizes.reindex(matches["a"]), sizes.reindex(matches["b"])
    is_close = np.isclose(first_sizes, second_sizes, rtol=list(_EXPORT_TOLERANCES.values()))
    is_mixed_pair = matches["a"].map(is_brep) != matches["b"].map(is_brep)
    return (matches["kind"] == MatchKind.NEAR) & is_mixed_pair & is_close.all(axis=1)


def _get_size_ranges(parts: pd.DataFrame) -> pd.Series:
    """Return each part's standard. For a bar, tube or beam, it is its section's prefix, or "".

    One range of bars spans several standards, whereas IPE and HEB beams are different ranges. A
    gear has none, since its standard covers only the teeth.
    """
    prefixes = parts["section"].str.extract(r"^([A-Za-z]*)", expand=False)
    return prefixes.fillna(parts["standard"]).where(parts["teeth"].isna())


def _assign_designs(shapes: pd.DataFrame, records: Sequence[Record]) -> pd.Series:
    """Return a number for each row of `shapes`, which the sizes of one design share."""
    signatures = np.zeros(len(shapes), np.int64)
    descriptor_rows = []
    for row, record in enumerate(records):
        signatures[row] = record["design_signature"]
        descriptor_rows.append(_build_descriptor(record))
    descriptors = np.array(descriptor_rows, np.float32)
    is_recognised = shapes.index.isin(select_confident(shapes).index)
    shapes = shapes.reset_index(drop=True).assign(signature=signatures)
    shapes["standard"] = _get_size_ranges(shapes)

    # A recognised part of no standard size belongs to the standard of the most similar one.
    types = shapes.groupby(_DESIGN_COLUMNS, dropna=False).ngroup().to_numpy()
    has_standard = is_recognised & shapes["standard"].notna().to_numpy()
    shapes.loc[has_standard, "signature"] = 0
    designs = shapes.groupby([*_DESIGN_COLUMNS, "standard", "signature"], dropna=False).ngroup()
    designs = designs.to_numpy().copy()
    _copy_nearest(designs, descriptors, types, has_standard, is_recognised & ~has_standard)

    # Any other part belongs to its cluster, or to the design of a recognised part in that cluster.
    # Gears attract no parts, since a timing pulley has the same topology.
    is_source = is_recognised & shapes["teeth"].isna().to_numpy()
    clusters = _cluster_by_signature(signatures, descriptors)
    designs[~is_recognised] = len(shapes) + clusters[~is_recognised]
    _copy_nearest(designs, descriptors, clusters, is_source, ~is_recognised)
    return pd.Series(designs, shapes["shape"])


def _build_descriptor(record: Record) -> FloatArray:
    """Return a descriptor that changes little if the part is stretched along its axes."""
    log_aspect_ratios = record["proportions"][:3]
    return np.append(record["stretched_point_pairs"], _ASPECT_RATIO_WEIGHT * log_aspect_ratios)


def _copy_nearest(
    designs: IntArray,
    descriptors: FloatArray,
    groups: IntArray,
    is_source: BoolArray,
    is_target: BoolArray,
) -> None:
    """Give each target, in place, the design of the nearest source in its group, if it has one."""
    is_in_mixed_group = np.isin(groups, np.intersect1d(groups[is_source], groups[is_target]))
    for rows in _split_rows(np.flatnonzero(is_in_mixed_group), groups):
        sources, targets = rows[is_source[rows]], rows[is_target[rows]]
        _, nearest = KDTree(descriptors[sources]).query(descriptors[targets])
        designs[targets] = designs[sources[nearest]]


def _cluster_by_signature(signatures: IntArray, descriptors: FloatArray) -> IntArray:
    """Return (n_parts,) cluster numbers below n_parts. A signature of 0 matches no other."""
    clusters = np.arange(len(signatures))
    for rows in _split_rows(np.flatnonzero(signatures), signatures):
        clusters[rows] = rows[_cluster_descriptors(descriptors[rows])]
    return clusters


def _cluster_descriptors(descriptors: FloatArray) -> IntArray:
    """Return (n_rows,) cluster numbers from 0, by average linkage, which does not form chains.

    Many rows are clustered in blocks, and then the clusters' centroids are.
    """
    clusters = np.zeros(len(descriptors), int)
    blocks = _split_into_blocks(np.arange(len(descriptors)), descriptors)
    cluster_count = 0
    for rows in blocks:
        if len(rows) > 1:
            tree = linkage(pdist(descriptors[rows]), "average")
            clusters[rows] = cluster_count + fcluster(tree, MAX_DISTANCE, "distance") - 1
        cluster_count = clusters[rows].max() + 1
    if len(blocks) == 1 or cluster_count > _MIN_REDUCTION * len(descriptors):
        return clusters
    centroids = pd.DataFrame(descriptors).groupby(clusters).mean().to_numpy()
    return _cluster_descriptors(centroids)[clusters]


def _split_into_blocks(rows: IntArray, descriptors: FloatArray) -> list[IntArray]:
    """Return blocks of at most `_MAX_BLOCK_SIZE` nearby `rows`, by recursive median splits."""
    if len(rows) <= _MAX_BLOCK_SIZE:
        return [rows]
    values = descriptors[rows, descriptors[rows].var(axis=0).argmax()]
    halves = np.array_split(rows[values.argsort(kind="stable")], 2)
    return [block for half in halves for block in _split_into_blocks(half, descriptors)]


def _split_rows(rows: IntArray, groups: IntArray) -> list[IntArray]:
    """Return `rows` divided by their values in `groups`."""
    return [rows[indices] for indices in pd.Series(rows).groupby(groups[rows]).indices.values()]


def _name_series(parts: pd.DataFrame) -> pd.Series:
    """Return each row's series name, such as `nut, ISO 4032`; NA if few members are recognised."""
    type_names = format_type_names(parts).reindex(parts.index)
    standards = parts["standard"].where(type_names.notna())
    standards = standards.where(standards.groupby(parts["series"]).transform("nunique") == 1)
    standards = standards.groupby(parts["series"]).transform("first")
    names = (type_names + ", " + standards).fillna(type_names).groupby(parts["series"])
    is_mostly_recognised = names.transform("count") > names.transform("size") / 2
    return names.transform("first").where(is_mostly_recognised)
