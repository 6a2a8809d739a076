"""Compare measured dimensions with a STEP file's exact geometry, its name, and its STL twin.

The twin is rotated and translated at random, and written as binary STL or with six digits of text.
Without --development, only parts that were not used to develop the measurements are sampled.

python benchmarks/dimensions.py FREECAD_DIRECTORY ULTIMAKER_DIRECTORY [--development]
"""

import re
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import trimesh
from OCP.Bnd import Bnd_Box
from OCP.BRepBndLib import BRepBndLib
from scipy.spatial.transform import Rotation

import partsight
from measuring import sample_files
from partsight.core.errors import UnreadableError
from partsight.features.records import build_shape_record, load_scaled_mesh
from partsight.geometry.dimensions import Dimensions, measure_dimensions
from partsight.readers.brep import sample_faces
from partsight.readers.cad import read_shape

MAX_STEP_ERROR_MM = 0.01
MAX_TWIN_ERROR = 0.005
PARTS_PER_GROUP = 18
HELD_OUT_PATTERNS = [
    *["ISO4762", "ISO7380", "ASME", "Nyloc", "ISO7090", "ISO7092", "DIN ?125", "DIN7349"],
    *["DIN463", "DIN471", "DIN1025-3", "DIN1025-4", "EN10059", "EN10060", "Square hollow"],
    *["Rectangular hollow", "linear_bearing/"],
]
DEVELOPMENT_PATTERNS = [
    *["ISO10642", "ISO4017", "DIN913", "ISO4032", "ISO7091", "ISO7093", "DIN440", "DIN93"],
    *["DIN127", "DIN1025-2", "DIN1025-5", "EN10056", "EN10058", "ball_bearing/", "pulley/"],
    *["coupling/", "motor/", "^[^/]*$"],
]
# Each group is a field of `Dimensions`, or `extent_<n>` for any one of the three extents.
NAME_PATTERNS = [
    r"Round Bar (?P<outer_diameter>#)",
    r"Square Bar (?P<across_flats>#)",
    r"Flat Bar (?P<extent_1>#)x(?P<extent_2>#)",
    r"(hollow section |Angle Bar L?)(?P<extent_1>#)x(?P<extent_2>#)x(?P<thickness>#)",
    r"LMK?(?P<bore_diameter>#)",
]
FEATURE_FIELDS = Dimensions._fields[3:-1]

type Check = tuple[str, bool, str]  # its name, whether it passed, and the values


def select_step_files(freecad: Path, ultimaker: Path, is_development: bool) -> list[Path]:
    """Return a sample of each FreeCAD standard, and half of the Ultimaker parts."""
    freecad_files = list_step_files(freecad)
    paths = []
    for pattern in DEVELOPMENT_PATTERNS if is_development else HELD_OUT_PATTERNS:
        group = [
            path
            for path in freecad_files
            if re.search(pattern, path.relative_to(freecad).as_posix())
        ]
        paths += sample_files(group, PARTS_PER_GROUP)
    is_odd = not is_development
    return paths + [path for path in list_step_files(ultimaker) if ord(path.stem[-1]) % 2 == is_odd]


def list_step_files(directory: Path) -> list[Path]:
    return sorted(path for path in directory.rglob("*") if path.suffix.lower() in (".step", ".stp"))


def measure_part(part: partsight.Part, cpu_seconds: list[float]) -> Dimensions:
    """Return the dimensions in mm of the part's stored mesh, and append their cost."""
    mesh, scale = load_scaled_mesh(build_shape_record(part), "mm")
    start_time = time.process_time()
    *lengths, holes = measure_dimensions(mesh)
    cpu_seconds.append(time.process_time() - start_time)
    holes = [
        hole._replace(diameter=scale * hole.diameter, depth=scale * hole.depth) for hole in holes
    ]
    return Dimensions(*(scale * length for length in lengths), holes)


def read_rotated_twin(path: Path, rng: np.random.Generator) -> partsight.Part:
    mesh = partsight.read(path).mesh
    vertices = Rotation.random(rng=rng).apply(mesh.centred_vertices)
    vertices += rng.uniform(-0.5, 0.5, 3) * np.ptp(vertices)
    if rng.random() < 0.5:
        vertices = np.char.mod("%.6g", vertices).astype(float)
    with TemporaryDirectory() as directory:
        trimesh.Trimesh(vertices, mesh.faces, process=False).export(Path(directory, "twin.stl"))
        return partsight.read(Path(directory, "twin.stl"))


def read_exact_values(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return the B-rep's descending extents in the file's axes, and its round faces' diameters."""
    shape, box = read_shape(path), Bnd_Box()
    BRepBndLib.AddOptimal_s(shape, box, False, False)
    extents = np.sort(np.subtract(box.CornerMax().Coord(), box.CornerMin().Coord()))[::-1]
    diameters = []
    for face in sample_faces(shape)[0]:
        if face.surface_type == "cylinder":
            diameters.append(2 * face.surface.Cylinder().Radius())
        elif face.surface_type == "cone":
            axis = face.surface.Cone().Axis()
            offsets = face.boundary_points - axis.Location().Coord()
            radii = np.linalg.norm(np.cross(offsets, axis.Direction().Coord()), axis=1)
            diameters += [2 * radii.min(), 2 * radii.max()]
    return extents, np.array(diameters)


def compare_with_brep(
    measured: Dimensions, extents: np.ndarray, diameters: np.ndarray
) -> Iterator[Check]:
    is_equal = np.allclose(measured[:3], extents, 0, MAX_STEP_ERROR_MM)
    yield "STEP size", is_equal, f"{np.round(measured[:3], 3)} for {extents.round(3)}"
    named_diameters = [("STEP outer diameter", measured.outer_diameter)]
    named_diameters += [("STEP hole diameter", hole.diameter) for hole in measured.holes]
    for name, diameter in named_diameters:
        if not np.isnan(diameter):
            error = abs(diameters - diameter).min(initial=np.inf)
            yield name, error <= MAX_STEP_ERROR_MM, f"{diameter:.3f} is {error:.3f} from any face"


def compare_with_name(measured: Dimensions, name: str) -> Iterator[Check]:
    for pattern in NAME_PATTERNS:
        match = re.search(pattern.replace("#", r"\d+(?:[.,]\d+)?"), name)
        for field, text in (match.groupdict() if match else {}).items():
            values = measured[:3] if field.startswith("extent") else [getattr(measured, field)]
            errors = abs(np.subtract(values, float(text.replace(",", "."))))
            yield "STEP name", (errors <= MAX_STEP_ERROR_MM).any(), f"{field} {np.round(values, 3)}"


def compare_with_twin(measured: Dimensions, twin: Dimensions) -> Iterator[Check]:
    def check(name: str, actual: object, expected: object) -> Check:
        is_equal = np.allclose(actual, expected, MAX_TWIN_ERROR, 0, equal_nan=True)
        return f"STL {name}", is_equal, f"{np.round(actual, 3)} for {np.round(expected, 3)}"

    yield check("size", twin[:3], measured[:3])
    for field in FEATURE_FIELDS:
        if not np.isnan([getattr(twin, field), getattr(measured, field)]).all():
            yield check(field.replace("_", " "), getattr(twin, field), getattr(measured, field))
    if twin.holes or measured.holes:
        twin_kinds, kinds = (sorted(hole.kind for hole in part.holes) for part in (twin, measured))
        yield "STL hole count and kinds", twin_kinds == kinds, f"{twin_kinds} for {kinds}"
        if twin_kinds == kinds:
            sizes = [
                np.sort([hole[:2] for hole in part.holes], axis=0) for part in (twin, measured)
            ]
            yield check("hole diameters and depths", *sizes)


def check_file(path: Path, rng: np.random.Generator, cpu_seconds: list[float]) -> Iterator[Check]:
    part = partsight.read(path)
    measured = measure_part(part, cpu_seconds)
    yield from compare_with_brep(measured, *read_exact_values(path))
    yield from compare_with_name(measured, path.stem)
    if measured.holes or part.counts.get("holes"):
        count, brep_count = len(measured.holes), part.counts.get("holes")
        yield "STEP hole count", count == brep_count, f"{count} for {brep_count}"
    for twin_path in (path.with_suffix(".stl"), path.with_suffix(".STL")):
        if twin_path.exists():
            twin = measure_part(read_rotated_twin(twin_path, rng), cpu_seconds)
            yield from compare_with_twin(measured, twin)
            break


def main(freecad_directory: str, ultimaker_directory: str, option: str = "") -> None:
    ultimaker = Path(ultimaker_directory)
    paths = select_step_files(Path(freecad_directory), ultimaker, option == "--development")
    rng = np.random.default_rng(0)
    cpu_seconds: list[float] = []
    results = defaultdict(list)
    for path in paths:
        source = "Ultimaker" if path.is_relative_to(ultimaker) else "FreeCAD"
        try:
            for name, has_passed, values in check_file(path, rng, cpu_seconds):
                results[source, name].append(has_passed)
                if not has_passed:
                    print(f"  {path.name}: {name}: {' '.join(values.split())}")
        except UnreadableError as error:
            print(f"  {path.name}: {error}")
    for (source, name), outcomes in sorted(results.items()):
        print(f"{source}, {name}: {sum(outcomes)} of {len(outcomes)}")
    median, high = 1000 * np.percentile(cpu_seconds, [50, 95])
    print(f"{len(paths)} parts; CPU time: median {median:.1f} ms, 95th percentile {high:.0f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
