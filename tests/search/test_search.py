"""Search from end to end: similar parts, duplicates, labelling, suspects and parts lists."""

import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image
from trimesh.creation import annulus, box, cylinder

import partsight
from partsight import PartsightError
from partsight.config.settings import Settings
from partsight.pipeline.manifest import read_manifest, read_report
from partsight.pipeline.pruning import prune_home
from partsight.storage.home import Home
from partsight_assets.launching import launch_run
from tests.shapes import transform_randomly, translate_mesh, write_assembly

INPUTS = Path(__file__).parents[1] / "inputs"


def run_pipeline(home, parts_directory, **settings):
    """Run with `lfd` alone, and return the path of the workbook to fill in next."""
    launch_run(home, Settings(parts=str(parts_directory), methods=["lfd"], to_label=6, **settings))
    return home.labelling / (read_manifest(home).workbook or "")


def fill_in_workbook(workbook_path):
    """Label each part with the name of its directory, and return the rows."""
    rows = pd.read_excel(workbook_path, header=1, engine="calamine", dtype=str)
    rows["label"] = rows["path"].str.partition("/")[0]
    rows.to_excel(workbook_path, index=False, engine="xlsxwriter")
    return rows


@pytest.fixture(scope="module")
def unlabelled_home(shared_parts_directory, tmp_path_factory):
    """A run without labels on the shared parts, several duplicates and an assembly."""
    root = tmp_path_factory.mktemp("search")
    parts_directory = shutil.copytree(shared_parts_directory, root / "parts")
    bracket = box([20, 10, 1]) + translate_mesh(box([1, 4, 8]), 9, 3, 4.6)
    bracket.export(parts_directory / "left.stl")
    transform_randomly(bracket, 1, scale=1).export(parts_directory / "left again.ply")
    bracket.copy().apply_scale([1, -1, 1]).export(parts_directory / "right.stl")
    transform_randomly(cylinder(1, 7), 2, scale=25.4).export(parts_directory / "rod in inches.stl")
    shutil.copy(INPUTS / "step_mm.step", parts_directory / "block.step")
    write_assembly(parts_directory / "assembly.step")
    home = Home(root / "home")
    run_pipeline(home, parts_directory, labels="none")
    return home


@pytest.fixture(scope="module")
def open_home(unlabelled_home):
    with partsight.open(unlabelled_home.root) as open_home:
        yield open_home


def test_similar_parts_are_ranked_by_descending_score(open_home):
    transform_randomly(cylinder(1, 12.9), 5).export("rod.stl")
    table = open_home.similar(["rod.stl", INPUTS / "stl_truncated.stl"], top=5, sheet="sheet.png")
    matches = table[table["query"] == "rod.stl"]
    assert matches["rank"].tolist() == [1, 2, 3, 4, 5]
    assert matches["match"].iloc[0] == "rod/4.stl"
    assert matches["match"].str.startswith("rod").all()
    assert matches["score"].is_monotonic_decreasing
    assert table["reason"].iloc[-1].startswith("refused: truncated")
    assert Image.open("sheet.png").size == (1200, 508)


def test_size_filters_use_the_true_size_in_any_pose(open_home):
    transform_randomly(cylinder(1, 13), 5, scale=1).export("rod.stl")
    assert open_home.similar("rod.stl", min_size=150)["match"].tolist() == ["rod in inches.stl"]
    assert open_home.similar("rod.stl", size_within=0.01)["match"].tolist() == ["rod/4.stl"]
    assert open_home.similar("rod.stl", size_within=0.01, unit="cm")["match"].isna().all()
    with pytest.raises(PartsightError, match="no class 'rod'"):
        open_home.similar("rod.stl", label="rod")


def test_identical_and_mirrored_matches_are_marked(open_home):
    bracket = box([20, 10, 1]) + translate_mesh(box([1, 4, 8]), 9, 3, 4.6)
    transform_randomly(bracket, 7, scale=1).export("bracket.stl")
    transform_randomly(bracket, 7, scale=1.01).export("larger.stl")
    table = open_home.similar(["bracket.stl", "larger.stl", INPUTS / "step_inch.stp"], top=5)
    marked = table.dropna(subset="match_kind")
    assert sorted(zip(marked["match"], marked["match_kind"], strict=True)) == [
        ("block.step", "identical"),
        ("left again.ply", "identical"),
        ("left.stl", "identical"),
        ("right.stl", "mirrored"),
    ]


def test_ranking_by_shape_and_size_puts_the_same_shape_in_another_size_after_close_sizes(open_home):
    cylinder(1, 7).export("rod.stl")
    assert set(open_home.similar("rod.stl", top=2)["match"]) == {"rod/0.stl", "rod in inches.stl"}
    matches = open_home.similar("rod.stl", top=3, ranking="shape-and-size")
    assert matches["match"].tolist() == ["rod/0.stl", "rod/1.stl", "rod/2.stl"]
    assert matches["score"].iloc[0] == pytest.approx(1, abs=0.01)
    with pytest.raises(PartsightError, match="ranking must be one of"):
        open_home.similar("rod.stl", ranking="size")


def test_find_and_similar_take_the_same_text(open_home):
    expected = ["rod/3.stl", "rod/4.stl"]
    parts = open_home.find("rods, overall length 11..13.5")
    assert sorted(parts["path"]) == expected
    assert parts.attrs["interpretation"]["conditions"][-1]["remaining_count"] == 2
    cylinder(1, 7).export("rod.stl")
    matches = open_home.similar("rod.stl", where="rods, overall length 11..13.5")
    assert matches["match"].tolist() == expected
    assert len(open_home.similar("rod.stl")) == 10
    with pytest.raises(PartsightError, match="Not understood: 'titanium'"):
        open_home.similar("rod.stl", where="titanium rod")


def test_a_part_missing_from_the_index_is_never_a_match(unlabelled_home, tmp_path):
    home = Home(shutil.copytree(unlabelled_home.root, tmp_path / "home"))
    parts = read_report(home, "parts")
    unindexed_part = parts.head(1).assign(path="unindexed.stl", key="unindexed")
    pd.concat([parts, unindexed_part]).to_parquet(home.last_reports / "parts.parquet", index=False)
    with partsight.open(home.root) as open_home:
        matches = open_home.similar(INPUTS / "stl_binary.stl", top=len(parts) + 1)
    assert sorted(matches["match"]) == sorted(parts["path"])


def test_duplicate_pairs_report_their_kind_scale_and_group(open_home):
    pairs = open_home.duplicates()
    assert pairs[["part_a", "part_b", "kind"]].to_numpy().tolist() == [
        ["left again.ply", "left.stl", "identical"],
        ["left again.ply", "right.stl", "mirrored"],
        ["left.stl", "right.stl", "mirrored"],
        ["rod in inches.stl", "rod/0.stl", "scaled"],
    ]
    assert pairs["scale"].iloc[-1] == pytest.approx(1 / 25.4, rel=1e-3)
    assert pairs["group"].nunique() == 2


def test_a_run_without_labels_clusters_and_selects_parts_of_every_class(open_home, unlabelled_home):
    clusters = open_home.clusters()
    clusters = clusters[clusters["path"].str.contains("/")]
    true_classes = clusters["path"].str.partition("/")[0]
    assert true_classes.groupby(clusters["cluster"]).nunique().max() == 1

    selected_classes = {path.split("/")[0] for path in open_home.to_label()["path"]}
    assert {"plate", "ring", "rod"} <= selected_classes
    with zipfile.ZipFile(unlabelled_home.labelling / "to-label-1.xlsx") as workbook:
        assert sum(name.endswith(".png") for name in workbook.namelist()) == 6
    with pytest.raises(PartsightError, match="no labels"):
        open_home.classify(INPUTS / "step_mm.step")

    page = (unlabelled_home.reports / "report.html").read_text()
    for heading in ("Worth labelling", "Duplicates", "Similar parts", "Clusters", "Parts lists"):
        assert f">{heading}</h2>" in page


def test_a_parts_list_is_indented_merged_and_matched(open_home, unlabelled_home):
    write_assembly(Path("machine.step"))
    table = open_home.classify(["machine.step", INPUTS / "stl_binary.stl"], bom=True)
    rows = table[table["path"] == "machine.step"].fillna({"match": ""})
    columns = ["item", "level", "name", "quantity", "total_quantity", "match"]
    assert rows[columns].to_numpy().tolist() == [
        ["1", 1, "axle", 2, 2, ""],
        ["1.1", 2, "pin", 3, 6, "rod/0.stl"],
        ["1.2", 2, "pin", 1, 2, "rod/2.stl"],
        ["2", 1, "=shim", 1, 1, "plate/0.stl"],
    ]
    assert "STEP" in table["reason"].iloc[-1]
    report_rows = read_report(unlabelled_home, "parts_lists").fillna({"match": ""})
    assert report_rows[columns].equals(rows[columns])


def test_pruning_retains_the_results_that_search_reads(open_home, unlabelled_home):
    result = prune_home(unlabelled_home)
    assert (result.result_count, result.model_count) == (0, 0)
    assert open_home.similar(INPUTS / "step_inch.stp")["match"].iloc[0] == "block.step"


def test_labelling_rounds_preserve_every_label_and_edited_workbook(home, parts_directory):
    first_workbook = run_pipeline(home, parts_directory, labels="none")
    with partsight.open(home.root) as open_home:
        unlabelled_matches = open_home.similar(parts_directory / "ring/3.stl", top=24)
    first_rows = fill_in_workbook(first_workbook)
    edited_bytes = first_workbook.read_bytes()
    assert run_pipeline(home, parts_directory, labels="none") == first_workbook

    second_workbook = run_pipeline(home, parts_directory, labels=str(first_workbook))
    assert first_workbook.read_bytes() == edited_bytes
    second_rows = fill_in_workbook(second_workbook)
    assert second_rows["path"].nunique() == 12
    assert set(second_rows["path"][6:]) == set(first_rows["path"])

    predictions = read_report(home, "predictions")
    assert (predictions["predicted"] == predictions["path"].str.partition("/")[0]).all()
    annulus(4, 8, 2.05).export("ring.stl")
    with partsight.open(home.root) as open_home:
        plates = open_home.similar("ring.stl", top=20, label="PLATE")
        shape_matches = open_home.similar(parts_directory / "ring/3.stl", top=24, ranking="shape")
    expected_scores = unlabelled_matches.set_index("match")["score"].to_dict()
    scores = shape_matches.set_index("match")["score"].to_dict()
    assert scores == pytest.approx(expected_scores, abs=1e-4)
    assert sorted(plates["match"]) == [f"plate/{index}.stl" for index in range(8)]


def test_a_wrong_label_ranks_first_even_if_a_copy_has_it_too(home, parts_directory):
    (parts_directory / "rod/3.stl").rename(parts_directory / "plate/mislabelled.stl")
    copy = transform_randomly(cylinder(1, 11.5), 9, scale=1)
    copy.export(parts_directory / "plate/mislabelled.ply")
    run_pipeline(home, parts_directory)
    suspects = partsight.open(home.root).suspects().query("probably_wrong")
    assert set(suspects["path"]) == {"plate/mislabelled.stl", "plate/mislabelled.ply"}
    assert set(suspects["proposed"]) == {"rod"}
    assert set(suspects.iloc[0][["neighbour_1", "neighbour_2"]]) == {"rod/2.stl", "rod/4.stl"}
