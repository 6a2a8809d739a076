"""The edge-case files in tests/inputs, and how reading reports a failure."""

import re
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import partsight
from partsight.api.inspection import inspect_files
from partsight.config.settings import Settings
from partsight.core.errors import TransientReadError
from partsight.storage.home import Home
from tests.readers.helpers import INPUTS_DIRECTORY, read_content

EXPECTED_RESULTS = pd.read_csv(INPUTS_DIRECTORY / "expected.csv").set_index("file")
ERROR_PATTERN_BY_FILE_NAME = {
    "stl_truncated.stl": "truncated: 144 triangles declared, 84 present",
    "stl_count_zero.stl": "count of 0",
    "stl_ascii_no_endsolid.stl": "endsolid",
    "lfs_pointer.stl": "Git LFS pointer",
    "empty.stl": "zero bytes",
    "off_truncated.off": "truncated: 144 faces declared, 100 present",
    "step_wireframe.step": "no surfaces",
    "step_truncated.step": "truncated",
    "step_missing_entity.step": "damaged.*missing",
    "3mf_required_extension_a.3mf": "beam lattice",
    "mirrored_a.step": "mirrored",
}
# The outcome "either" allows a file to be read or rejected.
READABLE_FILE_NAMES = [
    file_name
    for file_name, outcome in EXPECTED_RESULTS["outcome"].items()
    if outcome in ("ok", "either") and file_name not in ERROR_PATTERN_BY_FILE_NAME
]
ADVICE_BY_NATIVE_FILE_NAME = {
    **dict.fromkeys(["a.SLDPRT", "a.CATPart", "a.prt", "a.prt.12", "a.ipt", "a.jt"], "STEP"),
    "a.x_t": "STEP",
    "a.e57": "PLY",
}


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    """The table of `partsight inspect` for all inputs and some other files, by file name."""
    directory = tmp_path_factory.mktemp("scan") / "inputs"
    shutil.copytree(INPUTS_DIRECTORY, directory)
    for file_name in [*ADVICE_BY_NATIVE_FILE_NAME, "~$a.SLDPRT", "a.SLDDRW", "a.log.1", "prt"]:
        (directory / file_name).write_bytes(b"content")
    table = inspect_files([directory], Settings(workers=1), Home(directory.parent / "home"))
    return table.set_index(table["path"].map(lambda path: Path(path).name))


def test_scan_lists_every_part_file_and_nothing_else(scan):
    listed_names = EXPECTED_RESULTS.index[EXPECTED_RESULTS["outcome"] != "ignored"]
    assert set(scan.index) == {*listed_names, *ADVICE_BY_NATIVE_FILE_NAME}


@pytest.mark.parametrize("file_name", READABLE_FILE_NAMES)
def test_readable_file_has_expected_bodies_volume_and_extents(scan, file_name):
    row = scan.loc[file_name]
    expected = EXPECTED_RESULTS.loc[file_name]
    assert row["status"] == "ok", row["reason"]
    assert row["bodies"] == expected["bodies"]
    assert row["volume_mm3"] == pytest.approx(expected["volume_mm3"], rel=0.01, nan_ok=True)
    expected_extents = list(expected.filter(like="extent"))
    assert list(row.filter(like="extent")) == pytest.approx(expected_extents, rel=0.005)


@pytest.mark.parametrize("file_name", ERROR_PATTERN_BY_FILE_NAME)
def test_invalid_file_is_rejected_with_its_cause(scan, file_name):
    assert EXPECTED_RESULTS.loc[file_name, "outcome"] in ("refused", "either")
    assert re.search(ERROR_PATTERN_BY_FILE_NAME[file_name], scan.loc[file_name, "reason"])


@pytest.mark.parametrize("file_name", ADVICE_BY_NATIVE_FILE_NAME)
def test_native_file_is_rejected_with_export_advice(scan, file_name):
    assert f"export it as {ADVICE_BY_NATIVE_FILE_NAME[file_name]}" in scan.loc[file_name, "reason"]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize(
    "file_name",
    [
        "obj_two_materials.obj",
        "off_glued_header.off",
        "stl_ascii_two_solids.stl",
        "cloud_header.xyz",
        "pcd_version_a.pcd",
        "skipped_gltf_a.gltf",
        "step_mm.step",
    ],
)
def test_text_encoding_does_not_change_the_part(file_name, encoding):
    path = INPUTS_DIRECTORY / file_name
    part = read_content(file_name, path.read_text().encode(encoding))
    assert np.array_equal(part.mesh.vertices, partsight.read(path).mesh.vertices)


@pytest.mark.parametrize(
    ("function_name", "error_type", "expected_type"),
    [
        ("build_part_from_triangles", ValueError, ValueError),
        ("build_part_from_triangles", IndexError, IndexError),
        ("load_stl_binary", AttributeError, TransientReadError),
    ],
)
def test_programming_error_is_not_reported_as_damage(
    monkeypatch, function_name, error_type, expected_type
):
    def raise_error(*_):
        raise error_type("bug")

    monkeypatch.setattr(f"partsight.readers.stl.{function_name}", raise_error)
    with pytest.raises(expected_type, match="bug") as exc_info:
        partsight.read(INPUTS_DIRECTORY / "stl_binary.stl")
    assert "damaged" not in str(exc_info.value)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "file_name",
    [
        "3mf_prusa_b.3mf",
        "comment_backslash_a.obj",
        "hidden_glb_a.glb",
        "off_glued_header.off",
        "overlap_stl_a.stl",
        "pcd_version_a.pcd",
        "ply_map_quads_a.ply",
        "skipped_pts_a.pts",
    ],
)
def test_corrupted_file_raises_only_unreadable_error(file_name):
    rng = np.random.default_rng(0)
    for _ in range(40):
        content = bytearray((INPUTS_DIRECTORY / file_name).read_bytes())
        content[rng.integers(min(len(content), 1000))] = rng.choice(list(b"9- x\n\0\xff"))
        with suppress(partsight.UnreadableError):
            read_content(file_name, content)


def test_dangling_link_is_rejected_with_its_target():
    Path("a.stl").symlink_to("share/a.stl")
    with pytest.raises(TransientReadError, match="dangling link: its target share"):
        partsight.read("a.stl")


def test_unit_argument_applies_only_if_file_declares_no_unit():
    stl_path = INPUTS_DIRECTORY / "stl_binary.stl"
    step_path = INPUTS_DIRECTORY / "step_mm.step"
    assert partsight.read(stl_path, "inch").extents == pytest.approx([1016, 508, 254])
    assert partsight.read(stl_path, "cm").volume == pytest.approx(7719070)
    assert partsight.read(step_path, "inch").extents == pytest.approx([40, 20, 10])
