"""Check that a small edit is never `identical`, and that another export of a part always is.

Compares the `_a` and `_b` STEP files of each pair in PAIRS_DIRECTORY, then EDIT_COUNT generated
edits, in random poses and at several mesh deflections. Each edit is compared as two meshes, and
once more as two B-reps or mixed.

python benchmarks/edits.py PAIRS_DIRECTORY [EDIT_COUNT=1000 [FIRST_SEED=0]]
"""

import sys
from functools import partial
from itertools import cycle, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from partsight.datasets.samples.edits import EDITS, generate_edited_pair, tessellate_as_stl
from partsight.datasets.samples.modelling import apply_random_pose
from partsight.geometry.matching import match_meshes
from partsight.geometry.mesh import ScaledMesh
from partsight.geometry.prepared_parts import ExactGeometryLoader
from partsight.readers.cad import read_shape
from partsight.readers.exact_geometry import build_exact_record, load_exact_geometry
from partsight.readers.kernel import build_part_from_shape
from partsight.search.duplicates import SAME_SHAPE_KINDS

# Linear deflection in millimetres, and angular deflection in radians.
DEFLECTIONS = [(1, 0.5), (0.1, 0.5), (0.05, 0.3), (0.01, 0.2)]
COARSE_DEFLECTION = (1, 1)  # 13 facets per circle
BREP_FORMAT_PAIRS = [("step", "step"), ("step", "stl"), ("stl", "step")]
REPORT_INTERVAL = 100  # edits


class Export(NamedTuple):
    mesh: ScaledMesh
    load_exact: ExactGeometryLoader | None = None


def export_step(solid) -> Export:
    part = build_part_from_shape(solid)
    record = build_exact_record(solid, part.mesh)
    return Export(part.scaled_mesh, partial(load_exact_geometry, record))


def export_stl(solid, deflection: tuple[float, float]) -> Export:
    return Export(tessellate_as_stl(solid, *deflection).scaled_mesh)


def export_randomly(solid, file_format: str, rng: np.random.Generator) -> Export:
    posed_solid = apply_random_pose(solid, rng)
    if file_format == "step":
        return export_step(posed_solid)
    return export_stl(posed_solid, DEFLECTIONS[rng.integers(len(DEFLECTIONS))])


def match_exports(first: Export, second: Export) -> str:
    return match_meshes(first.mesh, second.mesh, first.load_exact, second.load_exact).kind.value


def compare_file_pairs(directory: Path) -> pd.DataFrame:
    """Return the kind of match for each pair of exports: STEP or any deflection, turned or not."""
    rng = np.random.default_rng(0)
    deflections = [COARSE_DEFLECTION, *DEFLECTIONS]

    def list_exports(solid) -> list[Export]:
        return [export_step(solid), *(export_stl(solid, value) for value in deflections)]

    rows = []
    for first_path in sorted(directory.glob("*_a.step")):
        name = first_path.name.removesuffix("_a.step")
        second_solid = read_shape(directory / f"{name}_b.step")
        turned_solid = apply_random_pose(second_solid, rng)
        second_exports = list_exports(second_solid) + list_exports(turned_solid)
        for exports in product(list_exports(read_shape(first_path)), second_exports):
            rows.append({"pair": name, "kind": match_exports(*exports)})
    return pd.DataFrame(rows)


def compare_edit(seed: int, edit_name: str) -> list[dict[str, object]]:
    """Return two rows for the original against the edited part, and one for two edited parts."""
    rng = np.random.default_rng(seed)
    original, edited = generate_edited_pair(edit_name, rng)
    comparisons = []
    for formats in (("stl", "stl"), BREP_FORMAT_PAIRS[seed % len(BREP_FORMAT_PAIRS)]):
        exports = map(partial(export_randomly, rng=rng), (original, edited), formats, strict=True)
        comparisons.append((edit_name, formats, *exports))
    _, (_, edited_format), _, edited_export = comparisons[rng.integers(2)]
    copy_format = str(rng.choice(["step", "stl"]))
    copy = export_randomly(edited, copy_format, rng)
    comparisons.append(("no edit", (edited_format, copy_format), edited_export, copy))
    return [
        {"seed": seed, "edit": name, "formats": "/".join(formats), "kind": match_exports(*exports)}
        for name, formats, *exports in comparisons
    ]


def report_edits(edits: pd.DataFrame) -> None:
    is_edited = edits["edit"] != "no edit"
    print(pd.crosstab([is_edited.rename("is_edited"), edits["formats"]], edits["kind"]))
    missed_edits = edits[is_edited & edits["kind"].isin(SAME_SHAPE_KINDS)]
    print(f"Missed edits: {missed_edits.to_numpy().tolist()}", flush=True)


def main(pairs_directory: str, edit_count: str = "1000", first_seed: str = "0") -> None:
    file_pairs = compare_file_pairs(Path(pairs_directory))
    if not file_pairs.empty:
        print(pd.crosstab(file_pairs["pair"], file_pairs["kind"]), flush=True)

    seeds = range(int(first_seed), int(first_seed) + int(edit_count))
    rows = []
    for count, (seed, edit_name) in enumerate(zip(seeds, cycle(EDITS)), start=1):
        rows += compare_edit(seed, edit_name)
        if count % REPORT_INTERVAL == 0 or count == len(seeds):
            print(f"After {count} edits:")
            report_edits(pd.DataFrame(rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
