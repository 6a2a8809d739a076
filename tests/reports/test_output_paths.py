from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from partsight import PartsightError
from partsight.config.saved_settings import SavedSettings
from partsight.core.file_types import TABLE_SUFFIXES
from partsight.reports.export import export_image, export_table
from partsight.reports.output_paths import validate_output_path
from partsight.reports.publishing import write_saved_settings
from partsight.storage.home import Home

CLASSES = pd.DataFrame(
    [("a.stl", "rod", 0.9, False, None)],
    columns=["path", "label", "confidence", "needs_review", "reason"],
)


@pytest.fixture(autouse=True)
def _write_user_files(home, tmp_path):
    for directory in ("library", "share", "other-home/reports"):
        Path(directory).mkdir(parents=True)
    Path("other-home/partsight-format").write_text("1")
    values = {"parts": str(tmp_path / "library"), "labels": str(tmp_path / "corrected.csv")}
    with home.lock_for_writing():
        write_saved_settings(home, SavedSettings(values=values))
    home.reports.symlink_to(tmp_path / "share")
    home.labelling.mkdir()

    export_table(CLASSES, Path("corrected.csv"))
    export_table(CLASSES, Path("input.csv"))
    export_table(CLASSES.assign(checked_by="me"), Path("annotated.xlsx"))
    export_table(CLASSES[["path", "label", "reason"]], Path("labels.parquet"))
    Path("attributes.csv").write_text("Exported from the PLM\nPath;Material\na.stl;steel")
    Path("cyrillic.csv").write_text(
        "path,label\na.stl,\u0432\u0442\u0443\u043b\u043a\u0430", "cp1251"
    )
    Path("library/a.stl").write_text("solid")
    Image.new("RGB", (8, 8)).save("photo.jpg")
    Image.new("RGB", (8, 8)).save("drawing.pdf")
    for name, target in {
        "to-part.csv": "library/a.stl",
        "to-photo.json": "photo.jpg",
        "to-labels.png": "attributes.csv",
        "to-library": "library",
    }.items():
        Path(name).symlink_to(target)
    Path("library/b.stl").write_text("solid")
    Path("hard-link.csv").hardlink_to("library/b.stl")


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("home/reports/accuracy.parquet", "home's own"),
        ("share/run.json", "home's own"),
        ("other-home/reports/parts.parquet", "home's own"),
        ("home/labelling/to-label-1.xlsx", "home's own"),
        ("home/partsight-settings.json", "home's own"),
        ("library/../input.csv", "an input"),
        ("corrected.csv", "library's label"),
        ("to-library/Labels.CSV", "library's label"),
        ("labels.parquet", "a label table"),
        ("attributes.csv", "an attribute table"),
        ("annotated.xlsx", "a label table"),
        ("cyrillic.csv", "label or attribute table"),
        ("photo.jpg", "a photo"),
        ("drawing.pdf", "file of your own"),
        ("to-part.csv", "the part file"),
        ("to-photo.json", "a link to"),
        ("to-labels.png", "file of your own"),
        ("hard-link.csv", "a hard link"),
    ],
)
def test_a_protected_path_is_rejected(home, path, expected):
    with pytest.raises(PartsightError, match=f"Refusing to write .*{expected}"):
        validate_output_path(Path(path), home, ["input.csv", None])


@pytest.mark.parametrize("directory", [".", "library", "home", "home/reports"])
@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
def test_a_table_export_can_be_repeated(home, directory, suffix):
    path = Path(directory, f"classes{suffix}")
    for table in (CLASSES, pd.DataFrame({"part_a": [], "part_b": []}), CLASSES):
        validate_output_path(path, home, ["library"])
        export_table(table, path)


@pytest.mark.parametrize("name", ["sheet.png", "sheet.JPG", "sheet.pdf"])
def test_an_image_export_can_be_repeated(name):
    for _ in range(2):
        validate_output_path(Path(name), Home("no-home"))
        export_image(Image.new("RGB", (8, 8)), Path(name))
