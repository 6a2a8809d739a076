from collections import Counter

import numpy as np
import pytest

import partsight
from partsight.datasets.labels import load_labels
from partsight.datasets.samples.catalogue import ensure_catalogue, write_catalogue, write_design
from partsight.datasets.samples.contents import PART_CLASSES, list_sample_files
from partsight.datasets.samples.designs import standard
from partsight.datasets.samples.stl_export import build_manifold
from partsight.execution.workers import LocalPool
from partsight.geometry.matching import match_meshes
from partsight.readers.assemblies import read_assembly

ASSEMBLY_PATH = "assemblies/flange-coupling.step"


@pytest.fixture(scope="module")
def files_by_path():
    files = list_sample_files()
    assert len({file.path for file in files}) == len(files)
    return {file.path: file for file in files}


def test_catalogue_is_reproducible_and_labels_only_its_classes(files_by_path, tmp_path):
    labels = {
        "nut/iso-4032-m8.step": "nut",
        "v-belt-pulley/v-belt-pulley-05-spoked.stl": "V-belt pulley",
    }
    paths = [*labels, "incoming/part-1001.stl", ASSEMBLY_PATH]
    first_directory, second_directory = tmp_path / "first", tmp_path / "second"
    with LocalPool(worker_count=1, timeout_seconds=120) as pool:
        write_catalogue(first_directory, pool, [files_by_path[path] for path in paths])
        files = [file for file in list_sample_files() if file.path in paths]
        write_catalogue(second_directory, pool, files)

    for path in [*paths, "labels.csv"]:
        assert (first_directory / path).read_bytes() == (second_directory / path).read_bytes()
    assert load_labels(first_directory, paths, None).table["label"].to_dict() == labels
    assert "| `incoming/part-1001.stl` |" in (first_directory / "README.md").read_text()


def test_existing_catalogue_is_not_changed(home):
    path = home.sample_catalogue / "gear" / "users-gear.stl"
    path.parent.mkdir(parents=True)
    path.write_text("content")
    assert ensure_catalogue(home, pool=None) == home.sample_catalogue
    assert sorted(home.sample_catalogue.rglob("*")) == [path.parent, path]
    assert path.read_text() == "content"


def test_every_part_is_one_solid(files_by_path):
    for path, file in files_by_path.items():
        if path != ASSEMBLY_PATH:
            assert len(build_manifold(file.design).decompose()) == 1, path


def test_catalogue_has_enough_parts_of_each_class_in_both_formats(files_by_path):
    files = [file for file in files_by_path.values() if file.label and not file.note]
    assert len(files) >= 290
    formats = {(file.label, file.path.rpartition(".")[2]) for file in files}
    assert len(formats) == 2 * len(PART_CLASSES)


@pytest.mark.parametrize(
    ("first_path", "second_path", "expected_kind"),
    [
        ("flange/coupling-flange.step", "flange/coupling-flange-export.stl", "identical"),
        ("flange/coupling-flange.step", "flange/coupling-flange-inches.stl", "scaled"),
        (
            "angle-bracket/sensor-bracket-left.step",
            "angle-bracket/sensor-bracket-right.step",
            "mirrored",
        ),
        ("bushing/guide-bushing-rev-a.step", "bushing/guide-bushing-rev-b.step", "near"),
    ],
)
def test_planted_pair_matches(files_by_path, tmp_path, first_path, second_path, expected_kind):
    parts = []
    for path in (first_path, second_path):
        output_path = tmp_path / path.replace("/", "-")
        write_design(files_by_path[path].design, output_path)
        parts.append(partsight.read(output_path))
    assert match_meshes(parts[0].scaled_mesh, parts[1].scaled_mesh).kind == expected_kind


def test_assembly_has_repeated_components_that_do_not_overlap(files_by_path, tmp_path):
    path = tmp_path / "coupling.step"
    write_design(files_by_path[ASSEMBLY_PATH].design, path)
    components, quantities = read_assembly(path)
    assert Counter({components[index].name: count for index, count in quantities.items()}) == {
        "coupling flange": 2,
        "screw ISO 4762 M8x35": 4,
        "washer ISO 7089 M8": 8,
        "nut ISO 4032 M8": 4,
    }
    volume = sum(count * components[index].part.volume for index, count in quantities.items())
    assert partsight.read(path).volume == pytest.approx(volume)


@pytest.mark.parametrize(
    ("shape", "expected_extents"),
    [
        (standard.build_iso_screw(5, 20), (8.5, 8.5, 25)),
        (standard.build_iso_nut(8), (13 * 2 / np.sqrt(3), 13, 6.8)),
        (standard.build_iso_washer(10), (20, 20, 2)),
    ],
)
def test_standard_part_has_its_nominal_dimensions(shape, expected_extents):
    lower_corner, upper_corner = np.reshape(build_manifold(shape).bounding_box(), (2, 3))
    assert upper_corner - lower_corner == pytest.approx(expected_extents)
