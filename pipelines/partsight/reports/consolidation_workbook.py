"""The Excel workbook in which people decide which parts to keep, and which to replace."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import xlsxwriter
from xlsxwriter.utility import xl_range_abs

from partsight.core.formatting import format_count, format_list
from partsight.reports.consolidation_groups import Group, Sheet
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

_COLUMN_WIDTHS = {  # pixels
    "picture": IMAGE_CELL_SIZE,
    "group": 50,
    "path": 340,
    "keep or replace": 115,
    "replace with": 220,
}
_GROUP_COLUMN, _PATH_COLUMN, _DECISION_COLUMN, _REPLACEMENT_COLUMN = range(1, 5)
_FIRST_DETAIL_COLUMN = len(_COLUMN_WIDTHS)
_DETAIL_COLUMN_WIDTH = 135
_MAX_DETAIL_COLUMNS = 16
_FIRST_DATA_ROW = 3  # below the hint, the note on omissions and the header
_DECISIONS = ["keep", "replace"]
_HINT = "Choose keep or replace for each file. Partsight never changes this workbook or your files."
_FORMATS: dict[str, dict[str, Any]] = {
    "hint": {"italic": True},
    "header": {"bold": True, "bottom": 1},
    "title": {"bold": True, "bg_color": "#e3e9f2"},
    "text": TEXT_FORMAT,
    "input": {**INPUT_FORMAT, "border": 1, "border_color": "#d9d9d9"},
    "number": {"valign": "vcenter", "align": "left"},
}


def ensure_consolidation_workbook(home: Home, store: ResultStore, sheets: Sequence[Sheet]) -> Path:
    """Return the home's workbook of `sheets`, writing it unless it exists."""
    content = [
        sheet._replace(
            groups=[group._replace(rows=group.rows.to_csv(index=False)) for group in sheet.groups]
        )
        for sheet in sheets
    ]
    return ensure_numbered_workbook(
        home,
        store,
        home.consolidation / "consolidation",
        compute_key(content),
        lambda: encode_consolidation_workbook(sheets, store),
    )


def encode_consolidation_workbook(sheets: Sequence[Sheet], store: ResultStore) -> bytes:
    """Return an .xlsx file of `sheets`, with images of the parts in `store`."""
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as workbook:
        formats = {name: workbook.add_format(options) for name, options in _FORMATS.items()}
        for sheet in sheets:
            worksheet = workbook.add_worksheet(sheet.name)
            _write_header(worksheet, formats, sheet)
            row = _FIRST_DATA_ROW
            for group in sheet.groups:
                _write_title(worksheet, formats, group, row)
                _write_members(worksheet, formats, group, row + 1)
                for position, key in group.image_keys.items():
                    insert_thumbnail(worksheet, row + 1 + position, render_thumbnail(store, key))
                row += 1 + len(group.rows)
    return buffer.getvalue()


def _write_header(worksheet: Any, formats: dict[str, Any], sheet: Sheet) -> None:
    worksheet.write_string(0, 0, _HINT, formats["hint"])
    worksheet.write_string(1, 0, _describe_omissions(sheet), formats["hint"])
    for column, (name, width) in enumerate(_COLUMN_WIDTHS.items()):
        worksheet.set_column_pixels(column, column, width, formats["text"])
        worksheet.write_string(_FIRST_DATA_ROW - 1, column, name, formats["header"])
    last_column = _FIRST_DETAIL_COLUMN + _MAX_DETAIL_COLUMNS
    worksheet.set_column_pixels(_FIRST_DETAIL_COLUMN, last_column, _DETAIL_COLUMN_WIDTH)
    worksheet.freeze_panes(_FIRST_DATA_ROW, 0)
    worksheet.set_landscape()
    worksheet.fit_to_pages(1, 0)


def _describe_omissions(sheet: Sheet) -> str:
    omissions = []
    if sheet.omitted_group_count:
        omissions.append(format_count(sheet.omitted_group_count, "more group"))
    if sheet.omitted_row_count:
        omissions.append(f"{format_count(sheet.omitted_row_count, 'file')} of the groups below")
    if not omissions:
        return "Every group is shown."
    return f"Left out: {format_list(omissions)}. `partsight consolidate FILE.xlsx` writes them all."


def _write_title(worksheet: Any, formats: dict[str, Any], group: Group, row: int) -> None:
    """Write the row that names a group and its own columns."""
    title = f"Group {group.number}: {group.title}"
    worksheet.merge_range(row, 0, row, _FIRST_DETAIL_COLUMN - 1, "", formats["title"])
    worksheet.write_string(row, 0, title, formats["title"])
    for column, name in enumerate(group.rows.columns[1:], _FIRST_DETAIL_COLUMN):
        worksheet.write_string(row, column, name, formats["title"])


def _write_members(worksheet: Any, formats: dict[str, Any], group: Group, first_row: int) -> None:
    for row, (path, *details) in enumerate(group.rows.itertuples(index=False), first_row):
        worksheet.write_number(row, _GROUP_COLUMN, group.number, formats["number"])
        worksheet.write_string(row, _PATH_COLUMN, path, formats["text"])
        worksheet.write_blank(row, _DECISION_COLUMN, None, formats["input"])
        worksheet.write_blank(row, _REPLACEMENT_COLUMN, None, formats["input"])
        for column, value in enumerate(details, _FIRST_DETAIL_COLUMN):
            if isinstance(value, str):
                worksheet.write_string(row, column, value, formats["text"])
            elif pd.notna(value):
                worksheet.write_number(row, column, round(float(value), 2), formats["number"])

    last_row = first_row + len(group.rows) - 1
    paths = xl_range_abs(first_row, _PATH_COLUMN, last_row, _PATH_COLUMN)
    dropdowns: dict[int, dict[str, Any]] = {
        _DECISION_COLUMN: {"source": _DECISIONS},
        _REPLACEMENT_COLUMN: {"source": f"={paths}", "show_error": False},  # any text is allowed
    }
    for column, options in dropdowns.items():
        worksheet.data_validation(
            first_row, column, last_row, column, {"validate": "list", **options}
        )
