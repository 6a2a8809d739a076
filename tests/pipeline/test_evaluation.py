"""Which model answers, and what it accepts, in runs of `lfd` on 20 labelled parts."""

import pandas as pd
import pytest
from trimesh.creation import annulus, box, cylinder

from partsight.cli.summary import format_review
from partsight.config.settings import Settings
from partsight.pipeline.run import open_run
from partsight.pipeline.steps.models import METHOD_STEPS
from partsight.reports.table_steps import ACCURACY, PREDICTIONS
from partsight.reports.templating import load_template
from partsight.storage.home import Home
from tests.shapes import translate_mesh, write_library


def build_angle(length):
    """Return an L-shaped profile with two legs of 10 by 1."""
    horizontal_leg = translate_mesh(box([10, length, 1]), 5.51, 0, 0)
    return horizontal_leg + translate_mesh(box([1, length, 10]), 0, 0, 4.5)


@pytest.fixture(scope="module")
def library_directory(tmp_path_factory):
    """Four classes of five parts, an unlabelled rod, and unlabelled parts of other classes."""
    directory = write_library(tmp_path_factory.mktemp("evaluation") / "parts", parts_per_class=5)
    (directory / "bracket").mkdir()
    meshes = {
        **{f"bracket/{index}": build_angle(5 + 2 * index) for index in range(5)},
        **{f"angle bar {length}": build_angle(length) for length in (30, 50, 100)},
        "square bar": box([1.8, 1.8, 10]),
        "tube": annulus(0.7, 1, 10),
        "cube": box([5, 5, 5]),
        "rod": cylinder(1, 10.2),
    }
    for name, mesh in meshes.items():
        mesh.export(directory / f"{name}.stl")
    return directory


def open_lfd_run(library_directory, **overrides):
    settings = Settings(parts=str(library_directory), methods=["lfd"], workers=1, **overrides)
    return open_run(Home(library_directory.with_name("home")), settings)


def report_review(library_directory, precision):
    """Return the `accuracy` row, the accepted paths, and the summary's and the page's text."""
    with open_lfd_run(library_directory, precision=precision) as run:
        accuracy, predictions = run.get(ACCURACY), run.get(PREDICTIONS)
        page = load_template("review.html").render(run=run, tables={"accuracy": accuracy})
    row = accuracy.iloc[0]
    return row, set(predictions["path"][~predictions["needs_review"]]), [format_review(row), page]


def test_a_small_library_accepts_nothing_and_says_what_would_help(library_directory):
    row, accepted_paths, texts = report_review(library_directory, precision=0.99)
    assert not accepted_paths
    assert pd.isna(row["review_threshold"])
    assert row["accepted_share"] == row["held_out_accepted_share"] == 0
    assert "more shapes, or lower --precision to 0.89." in row["review_advice"]
    assert all(row["review_advice"] in text for text in texts)


def test_reports_describe_the_final_model_if_only_it_has_a_threshold(library_directory):
    row, accepted_paths, texts = report_review(library_directory, precision=0.89)
    assert (row["training_parts"], row["final_training_parts"]) == (16, 20)
    assert accepted_paths - {"tube.stl"} == {"rod.stl"}  # most silhouettes of a tube are a rod's
    assert row["held_out_accepted_share"] > 0
    assert row[["accepted_share", "review_advice"]].isna().all()
    assert all(f"{row['review_threshold']:.1%}" in text for text in texts)
    assert not any("every answer" in text for text in texts)


@pytest.mark.parametrize(
    ("split_cells", "expected_part_count"),
    [({"cube.stl": "test"}, 20), ({"cube.stl": "train"}, 20), ({"rod/0.stl": "test"}, 19)],
)
def test_the_final_model_learns_every_label_that_the_user_did_not_reserve(
    library_directory, split_cells, expected_part_count
):
    labels = {
        f"{path.parent.name}/{path.name}": path.parent.name
        for path in library_directory.glob("*/*.stl")
    }
    pd.DataFrame({"label": labels, "split": split_cells}).to_csv("labels.csv", index_label="path")
    with open_lfd_run(library_directory, labels="labels.csv") as run:
        result = run.get(METHOD_STEPS["lfd"])
    assert result.scored.training_part_count < 20
    assert result.final.training_part_count == expected_part_count
