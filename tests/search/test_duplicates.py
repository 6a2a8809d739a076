"""The matcher reads exact geometry from the files of a library and from an assembly."""

import shutil
from collections import Counter

import pytest
from OCP.STEPCAFControl import STEPCAFControl_Writer
from OCP.TCollection import TCollection_ExtendedString
from OCP.TDataStd import TDataStd_Name
from OCP.TDocStd import TDocStd_Document
from OCP.XCAFDoc import XCAFDoc_DocumentTool

import partsight
from partsight.config.settings import Settings
from partsight.datasets.samples.modelling import write_solid
from partsight.features.exact_stage import build_exact_geometry_stage
from partsight.pipeline.run import open_run
from partsight.pipeline.steps.ingest import SHAPES
from partsight.pipeline.steps.search import DUPLICATES
from partsight.readers.assemblies import read_assembly
from partsight.search.duplicates import Matcher
from partsight_assets.launching import launch_run
from tests.geometry.test_verification import build_prism, build_rod


@pytest.fixture
def library(tmp_path):
    directory = tmp_path / "library"
    directory.mkdir()
    write_solid(build_rod(), directory / "rod.step")
    return directory


def write_pins(path, solids):
    """Write a STEP file in which each solid is a product named `pin`."""
    document = TDocStd_Document(TCollection_ExtendedString("XmlXCAF"))
    shape_tool = XCAFDoc_DocumentTool.ShapeTool_s(document.Main())
    for solid in solids:
        TDataStd_Name.Set_s(shape_tool.AddShape(solid), TCollection_ExtendedString("pin"))
    writer = STEPCAFControl_Writer()
    writer.Transfer(document)
    writer.Write(str(path))


def test_a_mesh_does_not_link_two_different_breps(home, library):
    write_solid(build_prism(48), library / "prism.step")
    write_solid(build_prism(48), library / "prism.stl")
    write_solid(build_prism(6), library / "hexagon.step")
    write_solid(build_prism(6), library / "hexagon.stl")
    write_solid(build_rod(length=5), library / "disc.step")
    with open_run(home, Settings(parts=str(library), workers=1)) as run:
        pairs = run.get(DUPLICATES)
        exact_keys = run.store.list_subjects(build_exact_geometry_stage().key)
    assert pairs[["part_a", "part_b", "kind"]].to_numpy().tolist() == [
        ["hexagon.step", "hexagon.stl", "identical"],
        ["prism.step", "prism.stl", "near"],
        ["prism.step", "rod.step", "near"],
        ["prism.stl", "rod.step", "near"],
    ]
    assert len(exact_keys) == 3  # the disc is in no candidate pair


def test_a_comparison_outlasts_the_timeout_for_files(home, library):
    write_solid(build_rod(), library / "rod.stl")
    with open_run(home, Settings(parts=str(library), workers=1)) as run:
        run.get(SHAPES)
    with open_run(home, Settings(parts=str(library), workers=1, seconds_per_file=0.001)) as run:
        matcher = Matcher(run.store, run.pool, "mm")
        assert matcher.find_matches(run.get(SHAPES))["kind"].tolist() == ["identical"]
        assert not run.store.list_subjects(matcher.key)  # it lacked the exact geometry


def test_only_components_with_equal_exact_geometry_are_merged(tmp_path):
    write_pins(tmp_path / "pins.step", [build_rod(), build_prism(48), build_rod()])
    _, quantities = read_assembly(tmp_path / "pins.step")
    assert quantities == Counter({0: 2, 1: 1})


def test_a_parts_list_matches_components_on_exact_geometry(home, library, tmp_path):
    write_solid(build_prism(6, length=5), library / "nut.step")
    launch_run(home, Settings(parts=str(library), methods=["lfd"], labels="none", workers=1))
    write_pins(tmp_path / "pins.step", [build_rod(), build_rod(radius=4.001)])
    with partsight.open(home.root) as open_home:
        rows = open_home.classify("pins.step", bom=True)
        assert rows["match_kind"].tolist() == ["identical", "near"]
        shutil.rmtree(library)
        assert open_home.classify("pins.step", bom=True)["match"].tolist() == ["rod.step"] * 2
