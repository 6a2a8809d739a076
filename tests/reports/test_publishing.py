import pandas as pd
import pytest

from partsight.config.saved_settings import SavedSettings
from partsight.pipeline.manifest import PAGE_FILE, RunManifest
from partsight.reports.publishing import write_reports
from partsight.storage.filesystem import get_file_version

MANIFEST = RunManifest(
    overrides={},
    saved_settings=SavedSettings(),
    fingerprint="a",
    retry=False,
    labels_source="directories",
    stages=[],
    models={},
    letter_models={},
    letter_names={},
    all_models=[],
    index="index",
    index_has_embeddings=False,
    unit="mm",
    workbook=None,
    skipped={},
    trained_with={},
)


def publish_page(home, page, value=1, **manifest_changes):
    """Publish one table and `page`; return the page that the home then has."""
    tables = {"table": pd.DataFrame({"value": [value]})}
    with home.lock_for_writing():
        write_reports(home, tables, lambda: page, MANIFEST.model_copy(update=manifest_changes))
    return (home.reports / PAGE_FILE).read_text()


def test_unchanged_reports_are_not_written_again(home):
    publish_page(home, "first")
    versions = {path: get_file_version(path) for path in home.reports.iterdir()}
    assert publish_page(home, "second") == "first"
    assert {path: get_file_version(path) for path in home.reports.iterdir()} == versions


@pytest.mark.parametrize(
    ("changes", "expected"),
    [({"fingerprint": "b"}, "first"), ({"value": 2}, "second"), ({"unit": "cm"}, "second")],
)
def test_the_page_is_rendered_again_only_if_its_inputs_change(home, changes, expected):
    publish_page(home, "first")
    assert publish_page(home, "second", **changes) == expected


def test_damaged_reports_are_written_again(home):
    publish_page(home, "first")
    (home.reports / PAGE_FILE).write_text("fir")
    (home.reports / "table.parquet").unlink()
    assert publish_page(home, "second") == "second"
    assert pd.read_parquet(home.reports / "table.parquet")["value"].tolist() == [1]
