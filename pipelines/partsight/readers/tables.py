"""User-supplied tables: CSV, spreadsheet or Parquet, with optional rows above the header."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import charset_normalizer
import pandas as pd

from partsight.core.errors import PartsightError
from partsight.core.units import UNIT_COLUMN_NAMES
from partsight.readers.formats import is_part_file_name

type Sheet = list[list[str]]  # rows of cells, as text

_HEADER_SEARCH_ROWS = 50
_CSV_DELIMITERS = ",;\t|"
_WORKBOOK_SUFFIXES = {".xlsx", ".xlsm", ".xls", ".ods"}
# A formula's error value, such as #N/A, #REF! or #NAME?, in the common spreadsheet languages.
_FORMULA_ERROR_PATTERN = re.compile(r"#(N/[ABD]|NV|\u041d/\u0414|\S+[!?])|Err:\d{3}", re.IGNORECASE)
# Any bytes decode as Windows-1252, but Cyrillic and East Asian text then holds what Western text
# does not: Shift-JIS lead bytes, long runs of non-ASCII characters, or words made of them alone.
_MOJIBAKE_PATTERN = re.compile(
    r"[\u0192\u02c6\u02dc\u2030\u201a]|[^\0-\x7f\xa0]{4}|(?<![^\s,;|\"/])[^\0-\x7f\xa0]{2,}(?![^\s,;|\"/.])"
)


def read_table(
    path: Path,
    required_columns: Sequence[str] = ("path",),
    alternative_columns: Sequence[str] = (),
) -> pd.DataFrame:
    """Return the table with lower-case column names, text cells, and NA for empty cells.

    A formula error such as #N/A counts as empty. The index is the 1-based row number in the file.
    The header is the first row that contains all `required_columns` or, if there is none, all
    `alternative_columns`. Raises `PartsightError` unless exactly one sheet has such a header.
    """
    matches = _find_sheets_with_header(path, required_columns)
    if not matches and alternative_columns:
        matches = _find_sheets_with_header(path, alternative_columns)
        if matches:
            required_columns = alternative_columns

    quoted_columns = " and ".join(f"'{name}'" for name in required_columns)
    if not matches:
        raise PartsightError(
            f"{path} has no header row with {quoted_columns} "
            f"in its first {_HEADER_SEARCH_ROWS} rows."
        )
    if len(matches) > 1:
        raise PartsightError(
            f"{path} has {len(matches)} sheets with {quoted_columns}. Expected exactly one."
        )
    sheet, header_index = matches[0]
    return _build_table(path, sheet, header_index, required_columns)


def read_headers(path: Path, columns: Sequence[str]) -> list[set[str]]:
    """Return the lower-case column names of each sheet whose header has all `columns`."""
    header_rows = [sheet[index] for sheet, index in _find_sheets_with_header(path, columns)]
    return [{_normalize_cell(cell).lower() for cell in row} - {""} for row in header_rows]


def _find_sheets_with_header(path: Path, columns: Sequence[str]) -> list[tuple[Sheet, int]]:
    """Return each sheet that has a header with all `columns`, and the index of that header row."""
    matches = []
    try:
        for sheet in _read_sheets(path, columns):
            header_index = _find_header_index(sheet, columns)
            if header_index is not None:
                matches.append((sheet, header_index))
    except OSError as error:
        raise PartsightError(f"Cannot read the table {path}: {error.strerror or error}.") from None
    except PartsightError:
        raise
    except Exception as error:  # each parser raises its own exception types for a damaged file
        raise PartsightError(f"Cannot read the table {path}: {error}") from error
    return matches


def _read_sheets(path: Path, columns: Sequence[str]) -> Iterator[Sheet]:
    """Yield every sheet of a workbook, or the single sheet of a Parquet or CSV file.

    A CSV file is split with the first delimiter that gives a header with all `columns`. If no
    delimiter does, nothing is yielded.
    """
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        table = pd.read_parquet(path)
        if table.index.name:
            table = table.reset_index()
        header = [str(name) for name in table.columns]
        yield [header, *_format_cells(table)]
    elif suffix in _WORKBOOK_SUFFIXES:
        tables_by_sheet_name = pd.read_excel(
            path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
        yield from map(_format_cells, tables_by_sheet_name.values())
    else:
        text = _read_text(path)
        for delimiter in _CSV_DELIMITERS:
            first_rows = list(islice(_parse_csv(text, delimiter), _HEADER_SEARCH_ROWS))
            if (header_index := _find_header_index(first_rows, columns)) is not None:
                names = {_normalize_cell(cell).lower() for cell in first_rows[header_index]}
                if not names.isdisjoint(UNIT_COLUMN_NAMES):
                    text = _escape_inch_marks(text, delimiter)
                sheet = list(_parse_csv(text, delimiter))
                _check_quotes(path, sheet, delimiter, columns)
                yield sheet
                return


def _read_text(path: Path) -> str:
    """Return the file decoded as UTF-8, UTF-16 or Windows-1252. Other encodings are refused."""
    match = charset_normalizer.from_path(
        path, threshold=1, cp_isolation=["utf_8", "utf_16", "cp1252"]
    ).best()
    if match is None or (match.encoding == "cp1252" and _MOJIBAKE_PATTERN.search(str(match))):
        raise PartsightError(
            f"The encoding of {path} is not UTF-8, UTF-16 or Windows-1252. "
            "Save it as 'CSV UTF-8' or as an Excel workbook."
        )
    return str(match)


def _escape_inch_marks(text: str, delimiter: str) -> str:
    """Return `text` with CSV quoting for each cell that is one unpaired double quote."""
    separator = re.escape(delimiter)
    inch_mark = re.compile(rf'(^|{separator}) *"(?= *({separator}|\r?$))')
    lines = []
    is_within_cell = False  # of a quoted cell that spans lines
    for line in text.split("\n"):
        if line.count('"') % 2 and not is_within_cell:
            line = inch_mark.sub(r'\1""""', line, count=1)
        is_within_cell ^= bool(line.count('"') % 2)
        lines.append(line)
    return "\n".join(lines)


def _check_quotes(path: Path, sheet: Sheet, delimiter: str, columns: Sequence[str]) -> None:
    """Raise `PartsightError` if an unclosed quote has made later rows part of one cell.

    A cell may span lines, but no line of its row may name another part file in the `path` column.
    """
    header = sheet[_find_header_index(sheet, columns) or 0]
    path_index = [_normalize_cell(name).lower() for name in header].index("path")
    for row_number, row in enumerate(sheet, start=1):
        lines = [line.split(delimiter) for line in delimiter.join(row).splitlines()]
        path_cells = [cells[path_index] for cells in lines if len(cells) > max(path_index, 1)]
        other_paths = [cell.strip(' "') for cell in path_cells if cell not in row]
        if len(lines) > 1 and any(map(is_part_file_name, other_paths)):
            raise PartsightError(
                f"Row {row_number} of {path} has an unclosed quote, which hides the rows below."
            )


def _parse_csv(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)


def _format_cells(table: pd.DataFrame) -> Sheet:
    rows = table.astype(object).fillna("").to_numpy()
    return [list(map(_format_cell, row)) for row in rows]


def _format_cell(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():  # spreadsheets store 7 as 7.0
        return f"{cell:.0f}"
    return str(cell)


def _normalize_cell(cell: str) -> str:
    """Return the text in NFC, without byte order marks, zero-width spaces or outer whitespace."""
    return unicodedata.normalize("NFC", re.sub("[\ufeff\u200b]", "", cell)).strip()


def _find_header_index(sheet: Sheet, columns: Sequence[str]) -> int | None:
    """Return the index of the first row that contains all `columns`, ignoring case, or None."""
    for row_index, row in enumerate(sheet[:_HEADER_SEARCH_ROWS]):
        cells = {_normalize_cell(cell).lower() for cell in row}
        if cells.issuperset(columns):
            return row_index
    return None


def _build_table(
    path: Path, sheet: Sheet, header_index: int, required_columns: Sequence[str]
) -> pd.DataFrame:
    """Return the rows below the header, without empty rows, repeated headers or unnamed columns."""
    header = [_normalize_cell(cell).lower() for cell in sheet[header_index]]
    columns = [name for name in header if name]
    for name in columns:
        if columns.count(name) > 1:
            raise PartsightError(f"{path} has two columns called '{name}'.")

    rows_by_number = {}
    for row_number, row in enumerate(sheet[header_index + 1 :], start=header_index + 2):
        cells = [_normalize_cell(cell) for cell in row]
        if any(cells[len(header) :]):
            raise PartsightError(
                f"Row {row_number} of {path} has more cells than the header. "
                "Quote any value that contains the delimiter."
            )
        values = {
            name: cell
            for name, cell in zip(header, cells, strict=False)
            if cell and not _FORMULA_ERROR_PATTERN.fullmatch(cell)
        }
        if any("\n" in values.get(name, "") for name in required_columns):
            raise PartsightError(
                f"Row {row_number} of {path} spans several lines. Check for an unclosed quote."
            )
        is_repeated_header = [cell.lower() for cell in cells] == header
        if values and not is_repeated_header:
            rows_by_number[row_number] = values
    if not rows_by_number:
        raise PartsightError(f"{path} has no rows below its header.")
    return pd.DataFrame(
        list(rows_by_number.values()), index=list(rows_by_number), columns=columns, dtype="str"
    )
