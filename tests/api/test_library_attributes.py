import shutil
from pathlib import Path

import pandas as pd
import pytest
from trimesh.creation import box

from partsight.api.library_attributes import select_library_attributes
from partsight.storage.keys import compute_content_key

MATERIALS = {"a/007.stl": "steel", "b/a/007.stl": "rubber", "007.stl": "brass", "link.stl": "nylon"}
LIBRARY_PATHS = [*MATERIALS, "no-row.stl"]


@pytest.fixture
def select_materials():
    """Write a library of identical files, and return a function that looks up their materials."""
    library = Path("library").absolute()
    for path in ("a/007.stl", "b/a/007.stl", "007.stl", "no-row.stl"):
        (library / path).parent.mkdir(parents=True, exist_ok=True)
        box([1, 2, 3]).export(library / path)
    (library / "link.stl").symlink_to("007.stl")
    key = f"{compute_content_key(library / '007.stl')}.stl"
    parts = pd.DataFrame({"path": LIBRARY_PATHS, "key": key})
    attributes = pd.DataFrame(MATERIALS.items(), columns=["path", "material"])

    def select_materials(*files):
        table = select_library_attributes(list(map(Path, files)), library, parts, attributes)
        return table["material"].fillna("").tolist()

    return select_materials


def test_identical_files_each_get_their_own_row_or_none(select_materials):
    files = [f"library/{path}" for path in LIBRARY_PATHS]
    assert select_materials(*files, files[0]) == [*MATERIALS.values(), "", "steel"]
    assert select_materials() == []


def test_a_copy_outside_the_library_gets_no_row(select_materials):
    shutil.copytree("library", "incoming")
    files = ["incoming/007.stl", "incoming/a/007.stl", "missing/007.stl"]
    assert select_materials(*files) == ["", "", ""]


def test_any_spelling_of_a_library_path_gets_its_row(select_materials):
    Path("alias").symlink_to("library")
    Path("shortcut.stl").symlink_to("library/b/a/007.stl")
    files = ["alias/link.stl", "library/b/../a/007.stl", "shortcut.stl"]
    assert select_materials(*files) == ["nylon", "steel", "rubber"]


def test_a_moved_library_is_matched_by_relative_path_and_content(select_materials):
    Path("library").rename("moved")
    box([1, 2, 4]).export("moved/a/007.stl")
    files = ["moved/b/a/007.stl", "moved/007.stl", "moved/a/007.stl", "missing.stl"]
    assert select_materials(*files) == ["rubber", "brass", "", ""]
