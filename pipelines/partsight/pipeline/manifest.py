"""The manifest and the report tables of the last finished run."""

import io
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow
from pydantic import BaseModel, ValidationError

from partsight.config.saved_settings import SavedSettings, read_saved_settings
from partsight.core.units import Unit
from partsight.datasets.labels import DEFAULT_LABEL_FILE_NAME
from partsight.storage.errors import DamagedStateError
from partsight.storage.home import Home

MANIFEST_FILE = "run.json"
PAGE_FILE = "report.html"


class DeferredScans(BaseModel):
    """What the first scan query needs in order to build what the run left out."""

    has_model: bool  # whether that includes the `scan` model, besides the scan index
    reserved_groups: list[int]  # the groups of test parts on which no model may train
    reader_revision: int  # of the stored shapes


class RunManifest(BaseModel):
    """Stored in `reports/`, so that both are replaced together. Field names are the file format."""

    overrides: dict[str, Any]  # the settings that differed from the defaults
    saved_settings: SavedSettings | None = None  # absent in the manifests of the first release
    fingerprint: str
    retry: bool  # a file or method failed for a reason that may be temporary
    labels_source: str
    stages: list[str]  # the store keys of all that it used, models aside
    models: dict[str, str]  # method to the key of the model that `classify` uses
    letter_models: dict[str, str]  # likewise for "function" and "structure"
    letter_names: dict[str, dict[str, str]]
    all_models: list[str]  # those keys, and the keys of the models that were only scored
    index: str  # the key of the search index
    index_has_embeddings: bool
    unit: Unit  # of the library's files that state none
    workbook: str | None  # the file name of the labelling workbook to fill in next
    skipped: dict[str, str]  # method to the reason why it could not be trained
    trained_with: dict[str, Any]  # the settings that a query must keep to use the models
    deferred_scans: DeferredScans | None = None  # None if the run computed the scan stages
    has_dimensions: bool = False  # False in the manifests of the first release
    unit_notes: list[str] = []  # how each table's unit column was interpreted
    consolidation_workbook: str | None = None  # its file name; None if there are no groups
    page_checksum: str = ""  # of the page, and of everything from which it was rendered

    def get_saved_settings(self, home: Home) -> SavedSettings:
        """Return `saved_settings`, or their nearest equivalent for a first-release manifest.

        There, `overrides` omits whatever was in a `partsight.toml`.
        """
        if saved := self.saved_settings or read_saved_settings(home.root):
            return saved
        values = {"unit": self.unit, **self.trained_with}
        label_file = Path(self.labels_source)
        if label_file.is_absolute() and label_file.name.lower() != DEFAULT_LABEL_FILE_NAME:
            values["labels"] = self.labels_source
        return SavedSettings(values=values).update(home.root, self.overrides)


def read_manifest(home: Home) -> RunManifest | None:
    """Return the last finished run's manifest, or None if no run has finished."""
    content = _read_report_file(home, MANIFEST_FILE)
    return None if content is None else parse_manifest(content, home)


def read_intact_manifest(home: Home) -> RunManifest | None:
    """Return the result of `read_manifest`, or None if the manifest is damaged."""
    with suppress(DamagedStateError):
        return read_manifest(home)
    return None


def read_report(home: Home, table_name: str) -> pd.DataFrame:
    return parse_report(_read_report_file(home, f"{table_name}.parquet"), table_name, home)


def parse_manifest(content: bytes | None, home: Home) -> RunManifest:
    """Return the manifest in `content`, which is None for a missing file."""
    try:
        return RunManifest.model_validate_json(content or b"")
    except ValidationError:
        raise _build_damage_error(home, MANIFEST_FILE, content) from None


def parse_report(content: bytes | None, table_name: str, home: Home) -> pd.DataFrame:
    """Return the table in the Parquet file `content`, which is None for a missing file."""
    try:
        return pd.read_parquet(io.BytesIO(content or b""), page_checksum_verification=True)
    except pyarrow.ArrowException, OSError, ValueError:
        raise _build_damage_error(home, f"{table_name}.parquet", content) from None


def _read_report_file(home: Home, file_name: str) -> bytes | None:
    return home.read_reports([file_name]).get(file_name)


def _build_damage_error(home: Home, file_name: str, content: bytes | None) -> DamagedStateError:
    cause = "no such file" if content is None else "invalid content" if content else "empty file"
    return DamagedStateError(str(home.reports / file_name), cause)
