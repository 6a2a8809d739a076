"""The Excel workbook in which people label parts. It is itself a label table."""

import io
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import xlsxwriter
from PIL import Image

from partsight.datasets.path_tables import PathTable
from partsight.reports.workbook_files import (
    IMAGE_CELL_SIZE,
    INPUT_FORMAT,
    TEXT_FORMAT,
    ensure_numbered_workbook,
    insert_thumbnail,
)
from partsight.storage.home import Home
from partsight.storage.keys import compute_key
from partsight.storage.results import ResultStore
from partsight.visualization.images import render_thumbnail

_DESIGNATION_COLUMN = "recognised as"  # `designation` may be a column of the user's own
_COLUMN_WIDTHS = {  # pixels
    "picture": IMAGE_CELL_SIZE,
    "path": 380,
    "label": 200,
    "split": 60,
    "suggestion": 200,
    _DESIGNATION_COLUMN: 200,
}
_DEFAULT_COLUMN_WIDTH = 100
_FIRST_DATA_ROW = 2  # below the hint and the header
_HINT = "Type a class beside each picture, save, and run Partsight with --labels and this file."


def ensure_workbook(
    home: Home,
    store: ResultStore,
    proposals: pd.DataFrame,
    labels: PathTable,
    shapes: pd.DataFrame,
) -> Path:
    """Return the workbook for these proposals, writing it unless it exists.

    No workbook is ever overwritten, since it may hold someone's labels.
    """
    rows = _build_rows(proposals, labels)
    part_keys = proposals["path"].map(shapes.set_index("path")["key"]).tolist()
    content_key = compute_key(rows.to_csv(index=False), part_keys)

    def encode_workbook() -> bytes:
        return _encode_workbook(rows, [render_thumbnail(store, key) for key in part_keys])

    path_prefix = home.labelling / "to-label"
    return ensure_numbered_workbook(home, store, path_prefix, content_key, encode_workbook)


def _build_rows(proposals: pd.DataFrame, labels: PathTable) -> pd.DataFrame:
    """Return the proposals and then all that the user has typed, so that no workbook loses any.

    That includes the user's own columns, and the rows of files that have moved or are missing.
    """
    typed = labels.source_rows
    if typed.empty:  # the labels are directory names
        typed = labels.table.rename_axis("path").reset_index()
    generated_columns = ["picture", "suggestion", _DESIGNATION_COLUMN]
    typed = typed.drop(columns=generated_columns, errors="ignore").drop_duplicates()
    typed = typed[typed.drop(columns="path").notna().any(axis=1)]
    columns = list(dict.fromkeys([*_COLUMN_WIDTHS, *typed.dropna(axis=1, how="all")]))

    # Each proposal stands beside its thumbnail, so it takes only its first typed row.
    is_proposed = typed["path"].isin(proposals["path"]) & ~typed["path"].duplicated()
    proposed = proposals.drop(columns="rank").rename(columns={"designation": _DESIGNATION_COLUMN})
    proposed = proposed.merge(typed[is_proposed], how="left")
    return pd.concat([proposed, typed[~is_proposed]]).reindex(columns=columns).astype("str")


def _encode_workbook(rows: pd.DataFrame, thumbnails: Sequence[Image.Image]) -> bytes:
    """Return an .xlsx file of `rows`, with a thumbnail beside each of the first rows."""
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as workbook:
        sheet = workbook.add_worksheet("Labels")
        text_format = workbook.add_format(TEXT_FORMAT)
        input_format = workbook.add_format(INPUT_FORMAT)
        cell_formats = [input_format if name == "label" else text_format for name in rows]
        for column, name in enumerate(rows):
            width = _COLUMN_WIDTHS.get(name, _DEFAULT_COLUMN_WIDTH)
            sheet.set_column_pixels(column, column, width, text_format)
        sheet.write_string(0, 0, _HINT, workbook.add_format({"italic": True}))
        header_format = workbook.add_format({"bold": True, "bottom": 1})
        for column, name in enumerate(rows):
            sheet.write_string(1, column, name, header_format)
        sheet.freeze_panes(_FIRST_DATA_ROW, 0)
        sheet.fit_to_pages(1, 0)

        for row, cells in enumerate(rows.to_numpy(), start=_FIRST_DATA_ROW):
            for column, (cell, cell_format) in enumerate(zip(cells, cell_formats, strict=True)):
                write_cell = sheet.write_blank if pd.isna(cell) else sheet.write_string
                write_cell(row, column, cell, cell_format)

        for row, thumbnail in enumerate(thumbnails, start=_FIRST_DATA_ROW):
            insert_thumbnail(sheet, row, thumbnail)
    return buffer.getvalue()
