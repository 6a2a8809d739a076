"""Contact sheets: grids of captioned images."""

from collections.abc import Mapping
from pathlib import Path
from textwrap import wrap
from typing import NamedTuple

from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont

from partsight.core.errors import PartsightError
from partsight.core.text import replace_control_characters

TILE_SIZE = 190  # pixels
TEXT_COLOUR = "#1c2430"

_TITLE_COLOUR = "#0b5cad"
_SEPARATOR_COLOUR = "#d9dee5"
_MARGIN = 5
_TITLE_HEIGHT = 15
_CELL_WIDTH = TILE_SIZE + 2 * _MARGIN
_CELL_HEIGHT = TILE_SIZE + 64  # with a title and three lines of caption
_MAX_LINE_LENGTH = 27  # characters
_MAX_TILES = 1100
_FILE_SUFFIXES = (".png", ".jpg", ".jpeg", ".pdf")


class Tile(NamedTuple):
    image: Image.Image | None
    title: str
    caption: str


def validate_contact_sheet(path: Path, query_count: int = 0, match_count: int = 0) -> None:
    """Raise `PartsightError` if `path` is no valid output file, or the sheet would be too large.

    `match_count` is the number of matches for each query.
    """
    if path.suffix.lower() not in _FILE_SUFFIXES:
        raise PartsightError(f"A sheet's file name must end in .png, .jpg or .pdf: {path}")
    if not path.parent.is_dir():
        raise PartsightError(f"Output directory does not exist: {path.parent}")
    tile_count = query_count * (match_count + 1)
    if tile_count > _MAX_TILES:
        raise PartsightError(
            f"A sheet holds at most {_MAX_TILES} images, not {tile_count}. "
            "Pass fewer files or a lower top."
        )


def build_contact_sheet(tiles: Mapping[tuple[int, int], Tile]) -> Image.Image:
    """Return an image of `tiles`, which are keyed by (column, row).

    A tile in column 0 starts a new section, and gets a separator line above its row.
    """
    column_count = 1 + max(column for column, _ in tiles)
    row_count = 1 + max(row for _, row in tiles)
    sheet = Image.new("RGB", (column_count * _CELL_WIDTH, row_count * _CELL_HEIGHT), "white")
    draw = ImageDraw.Draw(sheet)
    font = load_font()
    for (column, row), (image, title, caption) in tiles.items():
        x = _MARGIN + column * _CELL_WIDTH
        y = row * _CELL_HEIGHT
        if image:
            sheet.paste(image.resize((TILE_SIZE, TILE_SIZE), Image.Resampling.LANCZOS), (x, y))
        if column == 0 and row > 0:
            draw.line((0, y - 3, sheet.width, y - 3), _SEPARATOR_COLOUR)
        title_line = replace_control_characters(title)[:_MAX_LINE_LENGTH]
        draw.text((x, y + TILE_SIZE), title_line, _TITLE_COLOUR, font)
        caption_lines = wrap(
            replace_control_characters(caption), _MAX_LINE_LENGTH, max_lines=3, placeholder="…"
        )
        caption_y = y + TILE_SIZE + _TITLE_HEIGHT
        draw.text((x, caption_y), "\n".join(caption_lines), TEXT_COLOUR, font, spacing=2)
    return sheet


def load_font(size: int = 12) -> ImageFont.FreeTypeFont:
    """Return DejaVu Sans, which Matplotlib bundles and so is present on every system."""
    return ImageFont.truetype(findfont("DejaVu Sans"), size)
