"""Numbered workbooks in a home. None is ever overwritten, since someone may have edited it."""

import io
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

from PIL import Image

from partsight.storage.home import Home
from partsight.storage.results import ResultStore
from partsight.visualization.images import THUMBNAIL_SIZE, encode_png

WORKBOOKS_KEY = "workbooks"  # the store key under which content keys map to file names

_IMAGE_MARGIN = 4
IMAGE_CELL_SIZE = THUMBNAIL_SIZE + 2 * _IMAGE_MARGIN  # pixels
# Formatted as text, an entry such as 007 or 1-2 stays what was typed.
TEXT_FORMAT = {"num_format": "@", "valign": "vcenter", "text_wrap": True}
INPUT_FORMAT = {**TEXT_FORMAT, "bg_color": "#fff6e0"}


def ensure_numbered_workbook(
    home: Home,
    store: ResultStore,
    path_prefix: Path,
    content_key: str,
    encode_workbook: Callable[[], bytes],
) -> Path:
    """Return the workbook `<path_prefix>-N.xlsx` for `content_key`, writing it unless it exists."""
    directory = path_prefix.parent
    file_names = {key: name.decode() for key, name in store.load_blobs(WORKBOOKS_KEY).items()}
    if content_key in file_names and (directory / file_names[content_key]).exists():
        return directory / file_names[content_key]

    directory.mkdir(exist_ok=True)
    used_names = {*file_names.values(), *(file.name.lower() for file in directory.iterdir())}
    names = (f"{path_prefix.name}-{number}.xlsx" for number in count(1))
    file = directory / next(name for name in names if name not in used_names)
    with home.create_atomically(file) as temporary_path:
        temporary_path.write_bytes(encode_workbook())
    store.put(WORKBOOKS_KEY, content_key, file.name.encode())
    store.commit()
    return file


def insert_thumbnail(sheet: Any, row: int, thumbnail: Image.Image) -> None:
    """Put `thumbnail` into the first cell of `row`, which is made high enough for it."""
    placement = {"x_offset": _IMAGE_MARGIN, "y_offset": _IMAGE_MARGIN, "object_position": 1}
    sheet.set_row_pixels(row, IMAGE_CELL_SIZE)
    image_data = io.BytesIO(encode_png(thumbnail))
    sheet.insert_image(row, 0, "part.png", {"image_data": image_data, **placement})
