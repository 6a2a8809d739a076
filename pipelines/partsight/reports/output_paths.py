"""Refuse an output path whose use would destroy an input, the user's own work or a home's state."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from partsight.config.saved_settings import SAVED_SETTINGS_FILE
from partsight.config.settings_files import NO_LABELS, SETTINGS_FILE
from partsight.core.errors import PartsightError
from partsight.core.file_types import TABLE_SUFFIXES
from partsight.datasets.labels import DEFAULT_LABEL_FILE_NAME
from partsight.pipeline.manifest import MANIFEST_FILE, PAGE_FILE, read_report
from partsight.pipeline.run_settings import load_saved_settings
from partsight.readers.formats import is_part_file_name
from partsight.readers.tables import read_headers
from partsight.reports.export import is_exported_image
from partsight.schemas import TABLES
from partsight.schemas.dimensions import MEASUREMENTS
from partsight.schemas.inventory import INVENTORY, name_attribute_columns
from partsight.storage.errors import DamagedStateError
from partsight.storage.home import FORMAT_FILE, Home

_REPORT_FILES = {MANIFEST_FILE, PAGE_FILE, "attributes.parquet", *(f"{n}.parquet" for n in TABLES)}
# The tables of `measure`, `export` and `find` have exactly these columns, and maybe attributes.
_FIXED_HEADERS = (
    set(MEASUREMENTS.columns),
    set(TABLES["holes"].columns),
    set(INVENTORY.columns),
    {"label", "predicted", *TABLES["dimensions"].columns},
)
# Every other exported table with a `path` column has one of these sets of columns.
_EXPORT_SIGNATURES = (
    {"confidence", "needs_review", "reason"},
    {"status", "reason", "triangles"},
    {"series", "name", "length_mm"},
    {"equivalent_group", "geometry"},
)
# The columns that are in exported tables, but in no report table.
_QUERY_COLUMNS = {
    "code_review_advice",
    "pose",
    "review_advice",
    "status",
    "vertices",
    "warning",
}


def validate_output_path(path: Path, home: Home, inputs: Iterable[str | Path | None] = ()) -> None:
    """Raise `PartsightError` unless `path` is a new file or an earlier export, and no input.

    `inputs` are the files that the command reads; the tables of the home's library are added.
    """
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise PartsightError(f"Output directory does not exist: {target.parent}")
    if _is_home_file(target, home):
        conflict = "it is one of a Partsight home's own files"
    elif any(_is_same_file(target, Path(file)) for file in inputs if file):
        conflict = "it is an input of this command"
    elif any(_is_same_file(target, file) for file in _list_saved_tables(home)):
        conflict = "it is a library's label or attribute table"
    else:
        conflict = _describe_content(target, path.suffix.lower(), home) if target.exists() else ""
    if conflict:
        raise PartsightError(f"Refusing to write {path}: {conflict}. Choose another file name.")


def list_library_tables(values: dict[str, object]) -> Iterator[Path]:
    """Yield the paths at which a run with these settings looks for its tables."""
    for name in ("labels", "attributes"):
        if values.get(name) not in (None, NO_LABELS):
            yield Path(str(values[name]))
    if values.get("parts"):
        yield Path(str(values["parts"])) / DEFAULT_LABEL_FILE_NAME


def _list_saved_tables(home: Home) -> Iterator[Path]:
    saved = load_saved_settings(home)
    yield from list_library_tables(saved.values)
    for parts_directory, values in saved.other_libraries.items():
        yield from list_library_tables({**values, "parts": parts_directory})


def _is_home_file(target: Path, home: Home) -> bool:
    """Return whether the resolved `target` belongs to `home`, or to a home that contains it."""
    other_homes = [Home(parent) for parent in target.parents if (parent / FORMAT_FILE).exists()]
    owned_paths = [path for owner in (home, *other_homes) for path in _list_owned_paths(owner)]
    return any(
        _is_same_file(ancestor, path)
        for ancestor in (target, *target.parents)
        for path in owned_paths
    )


def _list_owned_paths(home: Home) -> list[Path]:
    """Return the home's files and directories. The user may keep other files in `reports/`."""
    return [
        *(home.results, home.models, home.labelling, home.poses, home.dagster),
        home.consolidation,
        home.sample_catalogue,
        *(home.root / name for name in (SETTINGS_FILE, SAVED_SETTINGS_FILE, FORMAT_FILE)),
        *(path for path in home.root.glob("partsight-*") if path.is_dir()),
        *(
            directory / name
            for directory in {home.reports, home.last_reports}
            for name in _REPORT_FILES
        ),
    ]


def _is_same_file(resolved_path: Path, other_path: Path) -> bool:
    """Compare by identity if both exist. Otherwise compare the paths, ignoring the names' case."""
    try:
        return resolved_path.samefile(other_path)
    except OSError:
        other_path = Path(os.path.realpath(other_path))
        is_same_name = resolved_path.name.casefold() == other_path.name.casefold()
        return is_same_name and resolved_path.parent == other_path.parent


def _describe_content(target: Path, suffix: str, home: Home) -> str:
    """Return why the existing `target` must not be replaced by a `suffix` file; '' if it may be."""
    if not target.is_file():
        return "it is not a regular file"
    if is_part_file_name(target.name):
        return f"it is a link to the part file {target}"
    if target.stat().st_nlink > 1:
        return "it is a hard link, so writing it would also change another file"
    if target.stat().st_size == 0:
        return ""
    if suffix not in TABLE_SUFFIXES:
        return "" if is_exported_image(target) else "it is a photo or another file of your own"
    if target.suffix.lower() != suffix:
        return f"it is a link to {target}"
    try:
        headers = read_headers(target, ["path"])
    except PartsightError:
        return "it exists and cannot be read, so it may be a label or attribute table"
    if all(_is_export_header(columns) or _is_fixed_header(columns, home) for columns in headers):
        return ""
    return "it is a label table, an attribute table or a labelling workbook"


def _is_export_header(columns: set[str]) -> bool:
    """Return whether these are the columns of an exported table, with none of the user's added."""
    known_columns = _QUERY_COLUMNS.union(*(table.columns for table in TABLES.values()))
    is_export = any(signature <= columns for signature in _EXPORT_SIGNATURES)
    return is_export and columns <= known_columns


def _is_fixed_header(columns: set[str], home: Home) -> bool:
    """Return whether `columns` are one of `_FIXED_HEADERS`, and else only the home's attributes."""
    attribute_columns: set[str] = set()
    with suppress(DamagedStateError):
        names = read_report(home, "attributes").columns.drop("path")
        attribute_columns.update(name_attribute_columns(names).values())
    # A CSV file has an apostrophe before a name that looks like a formula.
    attribute_columns |= {f"'{name}" for name in attribute_columns}
    return any(header <= columns <= header | attribute_columns for header in _FIXED_HEADERS)
