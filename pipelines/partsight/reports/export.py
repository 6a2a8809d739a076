"""Write a table or an image to a path that `output_paths.validate_output_path` has accepted."""

import io
import re
from pathlib import Path
from typing import Any

import pandas as pd
from PIL import Image
from PIL.PngImagePlugin import PngInfo

_IMAGE_MARKER = "Partsight contact sheet"
# A plain negative number is no formula, and an import would take an apostrophe literally.
_FORMULA_PREFIX_PATTERN = re.compile(r"^(?!-\d+(?:[.,]\d+)?\Z)([=+\-@\t\r])")


def export_table(table: pd.DataFrame, path: Path) -> None:
    """Write `table` in the format that the suffix of `path` names; CSV for any other suffix.

    A name such as `=1+1` stays text in a spreadsheet.
    """
    buffer = io.BytesIO()
    match path.suffix.lower():
        case ".parquet":
            table.to_parquet(buffer, index=False)
        case ".json":
            table.to_json(buffer, orient="records", indent=2, force_ascii=False)
        case ".xlsx":
            with pd.ExcelWriter(buffer, engine="xlsxwriter") as workbook:
                workbook.book.add_worksheet("Partsight").add_write_handler(str, _write_text_cell)
                table.to_excel(workbook, sheet_name="Partsight", index=False)
        case _:
            # CSV has no types, so an apostrophe escapes a formula. Excel needs the BOM.
            escaped = table.replace(_FORMULA_PREFIX_PATTERN, r"'\1", regex=True)
            escaped.columns = [_FORMULA_PREFIX_PATTERN.sub(r"'\1", name) for name in table.columns]
            escaped.to_csv(buffer, index=False, encoding="utf-8-sig")
    path.write_bytes(buffer.getvalue())


def export_image(image: Image.Image, path: Path) -> None:
    """Write `image` as PNG, JPEG or PDF, with metadata that tells it from the user's own files."""
    png_info = PngInfo()
    png_info.add_text("Software", _IMAGE_MARKER)
    # Each encoder ignores the options of the others.
    image.save(path, pnginfo=png_info, comment=_IMAGE_MARKER, creator=_IMAGE_MARKER)


def is_exported_image(path: Path) -> bool:
    """Return whether `export_image` wrote the file. A PDF holds its metadata as UTF-16."""
    content = path.read_bytes()
    return any(_IMAGE_MARKER.encode(encoding) in content for encoding in ("ascii", "utf-16-be"))


def _write_text_cell(sheet: Any, row: int, column: int, text: str, style: Any = None) -> Any:
    return (sheet.write_string if text else sheet.write_blank)(row, column, text, style)
