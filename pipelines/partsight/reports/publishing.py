"""Replace a home's reports with those of one run."""

import hashlib
from collections.abc import Callable, Mapping
from pathlib import Path

import pandas as pd

from partsight.config.saved_settings import SAVED_SETTINGS_FILE, SavedSettings
from partsight.pipeline.manifest import MANIFEST_FILE, PAGE_FILE, RunManifest, read_intact_manifest
from partsight.storage.home import Home
from partsight.storage.keys import compute_content_key, compute_key

_PACKAGE_DIRECTORY = Path(__file__).parents[1]


def write_reports(
    home: Home,
    tables: Mapping[str, pd.DataFrame],
    render_page: Callable[[], str],
    manifest: RunManifest,
) -> None:
    """Write every table, the page and the manifest, or on any failure none of them.

    `render_page` is not called if the home's page is intact, and was rendered from the same tables,
    manifest and code. No report is written if all of them are unchanged.
    """
    files = {
        f"{name}.parquet": table.to_parquet(index=False, write_page_checksum=True)
        for name, table in tables.items()
    }
    page_key = _compute_page_key(files, manifest)
    last_manifest = read_intact_manifest(home)
    last_files = home.read_reports([*files, PAGE_FILE, MANIFEST_FILE])

    page = last_files.get(PAGE_FILE, b"")
    if not last_manifest or last_manifest.page_checksum != _compute_checksum(page, page_key):
        page = render_page().encode()
    manifest = manifest.model_copy(update={"page_checksum": _compute_checksum(page, page_key)})
    files |= {PAGE_FILE: page, MANIFEST_FILE: manifest.model_dump_json(indent=2).encode()}

    if files != last_files:
        with home.replace_reports() as directory:
            for file_name, content in files.items():
                (directory / file_name).write_bytes(content)
    write_saved_settings(home, manifest.get_saved_settings(home))


def write_saved_settings(home: Home, saved: SavedSettings) -> None:
    """Write the copy from which a home whose reports are damaged still knows its library."""
    with home.create_atomically(home.root / SAVED_SETTINGS_FILE) as temporary_path:
        temporary_path.write_text(saved.model_dump_json(indent=2), encoding="utf-8")


def _compute_page_key(table_files: Mapping[str, bytes], manifest: RunManifest) -> str:
    """Return a key of the tables, the manifest, and the package's code and templates."""
    table_keys = [_compute_checksum(content, name) for name, content in table_files.items()]
    source_keys = [
        compute_content_key(path)
        for path in sorted(_PACKAGE_DIRECTORY.rglob("*"))
        if path.is_file() and path.parent.name != "__pycache__"
    ]
    return compute_key(table_keys, manifest.model_dump_json(exclude={"fingerprint"}), source_keys)


def _compute_checksum(content: bytes, key: str) -> str:
    return compute_key(hashlib.sha256(content).hexdigest(), key)
