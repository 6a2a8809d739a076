"""Accuracy of standard part recognition, against the sizes in the FreeCAD library's file names.

    python benchmarks/standard_parts.py DATA_DIRECTORY [--split held-out] [--out FILE]

DATA_DIRECTORY holds `freecad/`, `cadnet/` and `ultimaker2/`. The recognisers were developed on the
`development` split; the other standards and files are `held-out`. Each FreeCAD part is scored as:

- `STEP`: its STEP file;
- `STL`: its STL twin, in a random pose;
- `inch STL`: the same, rescaled to inches, with the unit given;
- `inch STL, no unit`: the same, read as millimetres. A metric part then has no right size, so the
  figure of interest is the number of wrong answers without review.

CADNET's and the Ultimaker 2's custom parts should get no type without review.
"""

import argparse
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

from partsight.core.errors import UnreadableError
from partsight.geometry.mesh import TriangleMesh
from partsight.geometry.part import Part
from partsight.readers.files import read
from partsight.standard_parts.base import Measurements
from partsight.standard_parts.recognition import identify_part, measure_families
from partsight.standard_parts.size_tables import MILLIMETRES_PER_INCH, parse_length

STEP_SUFFIXES = (".step", ".stp")
LENGTH_TOLERANCE_MM = 0.05
CADNET_FASTENER_CLASSES = ("Screw", "Nuts", "Bolt_Like_Parts")


class Standard(NamedTuple):
    pattern: str  # of the path below `freecad/`
    standard_type: str | None  # None for custom parts
    is_held_out: bool


# The first pattern that matches counts.
STANDARDS = {
    "ISO 10642": Standard("ISO10642", "countersunk_screw", False),
    "ISO 4017": Standard("ISO4017", "hex_head_screw", False),
    "DIN 913": Standard("DIN913", "set_screw", False),
    "ISO 4032": Standard("ISO4032", "nut", False),
    "ISO 7091": Standard("ISO7091", "washer", False),
    "ISO 7093": Standard("ISO7093", "washer", False),
    "DIN 440": Standard("DIN440", "washer", False),
    "DIN 93": Standard("DIN93_", "washer", False),
    "DIN 127": Standard("DIN127", "washer", False),
    "DIN 1025-2": Standard("DIN1025-2", "i_beam", False),
    "DIN 1025-5": Standard("DIN1025-5", "i_beam", False),
    "EN 10056 equal": Standard("^equal_angle/", "equal_angle", False),
    "EN 10056 unequal": Standard("^unequal_angle/", "unequal_angle", False),
    "EN 10058": Standard("EN10058", "flat_bar", False),
    "ball bearings": Standard("^ball_bearing/", "bearing", False),
    "custom": Standard("^(pulley|coupling|motor)/|^[^/]*$", None, False),
    "ISO 4762": Standard("ISO4762", "socket_head_screw", True),
    "ISO 7380": Standard("ISO7380", "button_head_screw", True),
    "ASME B18.2.1": Standard(r"B18\.2\.1", "hex_head_screw", True),
    "ASME B18.2.2": Standard(r"B18\.2\.2", "nut", True),
    "ASME B18.22.1": Standard(r"B18\.22\.1", "washer", True),
    "Nyloc": Standard("Nyloc", "nut", True),
    "ISO 7090": Standard("ISO7090", "washer", True),
    "ISO 7092": Standard("ISO7092", "washer", True),
    "DIN 125": Standard("DIN 125", "washer", True),
    "DIN 7349": Standard("DIN7349", "washer", True),
    "DIN 463": Standard("DIN463", "washer", True),
    "DIN 471": Standard("DIN471", "retaining_ring", True),
    "DIN 1025-3": Standard("DIN1025-3", "i_beam", True),
    "DIN 1025-4": Standard("DIN1025-4", "i_beam", True),
    "EN 10059": Standard("EN10059", "square_bar", True),
    "EN 10060": Standard("EN10060", "round_bar", True),
    "EN 10219 square": Standard("^square_tube/", "square_tube", True),
    "EN 10219 rectangular": Standard("^rectangular_tube/", "rectangular_tube", True),
    "linear bearings": Standard("^linear_bearing/", "bearing", True),
}
# The Ultimaker 2's standard parts, by name. Its plain shafts and spacers are cut from stock.
ULTIMAKER_TYPES = {
    "ISO_7380": "button_head_screw",
    "ISO_10642": "countersunk_screw",
    "ISO_4762": "socket_head_screw",
    "Set_Screw": "set_screw",
    "Nut_M|nut_M": "nut",
    "Washer": "washer",
    "Bearing": "bearing",
    "linear_[Ss]haft": "round_bar",
    r"Spacer_8\.2|Bowden": "round_tube",
}


class Case(NamedTuple):
    group: str
    path: Path
    standard_type: str | None


def find_standard(relative_path: str) -> str | None:
    matches = (name for name, row in STANDARDS.items() if re.search(row.pattern, relative_path))
    return next(matches, None)


def list_freecad_cases(directory: Path, is_held_out: bool, max_count: int) -> Iterator[Case]:
    """Yield the STEP and STL files of a seeded sample of each standard's parts."""
    paths_by_standard: dict[str, dict[Path, list[Path]]] = {}
    for path in sorted(directory.rglob("*.*")):
        name = find_standard(path.relative_to(directory).as_posix())
        if name is not None and STANDARDS[name].is_held_out == is_held_out:
            twins = paths_by_standard.setdefault(name, {}).setdefault(path.with_suffix(""), [])
            twins.append(path)
    for name, paths_by_stem in paths_by_standard.items():
        parts = list(paths_by_stem.values())
        for index in sorted(np.random.default_rng(0).permutation(len(parts))[:max_count]):
            yield from (Case(name, path, STANDARDS[name].standard_type) for path in parts[index])


def list_ultimaker_cases(directory: Path, is_held_out: bool) -> Iterator[Case]:
    for path in sorted(directory.glob("[0-9]*.step")):
        if ord(path.stem[-1]) % 2 == is_held_out:
            types = (name for key, name in ULTIMAKER_TYPES.items() if re.search(key, path.name))
            standard_type = next(types, None)
            group = "Ultimaker 2 standard" if standard_type else "Ultimaker 2 custom"
            yield Case(group, path, standard_type)


def list_cadnet_cases(directory: Path, is_held_out: bool) -> Iterator[Case]:
    labels = pd.read_csv(directory / "labels.csv")
    for row in labels[labels["split"] == ("test" if is_held_out else "train")].itertuples():
        group = "CADNET fasteners" if row.label in CADNET_FASTENER_CLASSES else "CADNET custom"
        yield Case(group, directory / row.path, None)


def parse_size(case: Case) -> dict[str, Any]:
    """Return the values that the file's name states, by column of the `dimensions` table."""
    name = case.path.stem.replace(",", ".")
    is_screw = str(case.standard_type).endswith("screw")
    if case.standard_type == "retaining_ring":
        return {"nominal_diameter_mm": float(re.findall(r"_M(\d+)", name)[0])}
    if is_screw or case.standard_type in ("nut", "washer"):
        if match := re.search(r"(?<![A-Z])(M\d+(?:\.\d+)?)(?:x(\d+))?", name):
            thread, length = match[1], match[2]
        else:
            match = re.search(r"_(\d+)_(\d+)(?:-\d+x(\d+))?", name)
            thread, length = f"{match[1]}/{match[2]}", f"{match[3]}in"
        return {"thread": thread} | (
            {"nominal_length_mm": parse_length(length)} if is_screw else {}
        )
    if case.standard_type == "i_beam":
        series, height = re.findall(r"(\S+)-Profile (\d+)", name)[0]
        return {"section": f"{series.replace('-', '')} {height}"}
    if case.standard_type == "bearing":
        match = re.search(r"LMK?\d+|(?<!\d)6\d\d(?!\d)", name)
        return {"size_code": match[0]}
    match = re.search(r"(?:Bar|section) L?([\d.x]+)", name)
    return {"designation": [float(value) for value in match[1].split("x")]} if match else {}


def has_size(answer: dict[str, Any], size: dict[str, Any]) -> bool:
    for column, expected in size.items():
        value = answer.get(column)
        if value is None:
            return False
        if isinstance(expected, list):  # a short bar's section may be any two of its extents
            numbers = [float(number) for number in re.findall(r"\d+(?:\.\d+)?", value)]
            is_correct = all(number in numbers for number in expected)
        elif isinstance(expected, float):
            is_correct = abs(value - expected) < LENGTH_TOLERANCE_MM
        elif column == "size_code":  # without a suffix for the seals or the length
            is_correct = re.search(rf"{expected}(?!\d)", value) is not None
        else:
            is_correct = value == expected
        if not is_correct:
            return False
    return True


def measure_part(mesh: TriangleMesh) -> tuple[dict[str, Measurements], float]:
    """Return the families' measurements, and the CPU time that they took in milliseconds."""
    aligned, radius = Part(mesh).scaled_mesh
    mesh = TriangleMesh(aligned.vertices * radius, aligned.faces)
    start_time = time.process_time()
    return measure_families(mesh), 1000 * (time.process_time() - start_time)


def score_case(case: Case, rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    """Yield one row for each form in which the file is scored; none if it has no surface."""
    try:
        mesh = read(case.path).mesh
    except UnreadableError:
        return
    suffix = case.path.suffix.lower()
    # Each form: the mesh, its unit in millimetres, and whether that unit is only assumed.
    forms = {"STEP" if suffix in STEP_SUFFIXES else "PLY": (mesh, 1.0, suffix not in STEP_SUFFIXES)}
    if suffix == ".stl":
        vertices = Rotation.random(rng=rng).apply(mesh.vertices)
        metric_mesh, inch_mesh = (
            TriangleMesh((vertices / unit).astype(np.float32).astype(np.float64), mesh.faces)
            for unit in (1, MILLIMETRES_PER_INCH)
        )
        forms = {
            "STL": (metric_mesh, 1.0, True),
            "inch STL": (inch_mesh, MILLIMETRES_PER_INCH, False),
            "inch STL, no unit": (inch_mesh, 1.0, True),
        }
    size = parse_size(case) if case.standard_type else {}
    for form, (form_mesh, unit, is_unit_assumed) in forms.items():
        measurements, milliseconds = measure_part(form_mesh)
        identification = identify_part(measurements, unit, is_unit_assumed).identification
        answer = {} if identification is None else vars(identification) | identification.parameters
        has_type = answer.get("standard_type") == case.standard_type
        yield {
            "group": case.group,
            "path": case.path,
            "form": form,
            "expected_type": case.standard_type,
            **{name: answer.get(name) for name in ("designation", "standard", "review_reason")},
            "has_type": has_type,
            "is_correct": has_type and has_size(answer, size),
            "is_confident": identification is not None and identification.review_reason is None,
            "milliseconds": milliseconds,
        }


def summarize(results: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Return counts of files for each value of `keys`."""
    results = results.assign(
        needs_review=results["review_reason"].notna(),
        is_confidently_wrong=results["is_confident"] & ~results["is_correct"],
    )
    return results.groupby(keys, sort=False).agg(
        files=("path", "size"),
        right_type=("has_type", "sum"),
        right_type_and_size=("is_correct", "sum"),
        review=("needs_review", "sum"),
        confident=("is_confident", "sum"),
        confident_wrong=("is_confidently_wrong", "sum"),
        mean_ms=("milliseconds", "mean"),
    )


def print_report(results: pd.DataFrame) -> None:
    is_standard = results["expected_type"].notna()
    is_threaded = results["expected_type"].str.contains("screw|nut", na=False)
    is_fastener_class = results["group"] == "CADNET fasteners"
    has_unit = results["form"] != "inch STL, no unit"
    tables = {
        "Standard parts": summarize(results[is_standard], ["form"]),
        "Screws and nuts": summarize(results[is_threaded], ["form"]),
        "By standard, in the right unit": summarize(results[is_standard & has_unit], ["group"]),
        "Custom parts": summarize(results[~is_standard & ~is_fastener_class], ["group", "form"]),
    }
    for title, table in tables.items():
        print(f"\n{title}\n{table.round(1).to_string()}")
    fasteners = results[is_fastener_class]
    print(
        f"\nCADNET's fastener classes, which have no true sizes: {len(fasteners)} files,"
        f" {fasteners['designation'].notna().sum()} with a type,"
        f" {fasteners['is_confident'].sum()} of them without review"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("--split", choices=["development", "held-out"], default="development")
    parser.add_argument("--max-count", type=int, default=40, help="parts for each standard")
    parser.add_argument("--out", type=Path, help="a CSV file for every answer")
    arguments = parser.parse_args()
    directory, is_held_out = arguments.data_directory, arguments.split == "held-out"
    cases = [
        *list_freecad_cases(directory / "freecad", is_held_out, arguments.max_count),
        *list_ultimaker_cases(directory / "ultimaker2", is_held_out),
        *list_cadnet_cases(directory / "cadnet", is_held_out),
    ]
    rng = np.random.default_rng(0)
    results = pd.DataFrame([row for case in cases for row in score_case(case, rng)])
    if arguments.out:
        results.to_csv(arguments.out, index=False)
    print_report(results)


if __name__ == "__main__":
    main()
