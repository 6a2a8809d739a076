"""Images of parts, for the report, the workbook and Dagster's metadata."""

import base64
import io
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

from partsight.core.arrays import IntArray, Record, UInt8Array
from partsight.features.records import load_aligned_mesh, load_views
from partsight.features.stages import build_shape_stage
from partsight.rendering.technical_views import render_preview, render_technical_views
from partsight.rendering.viewpoints import VIEW_ANGLES
from partsight.storage.records import decode_records
from partsight.storage.results import ResultStore
from partsight.visualization.contact_sheets import TEXT_COLOUR, load_font

THUMBNAIL_SIZE = 140  # pixels

_MAX_CACHED_THUMBNAILS = 512  # 20 KB each

# A view sheet has a row for each latitude and a column for each longitude, in degrees. The two
# poles, which have no longitude, are in an extra column on the left.
_LATITUDES = range(60, -90, -30)
_LONGITUDES = range(0, 360, 30)
_VIEW_SIZE = 80  # pixels, as are the margins
_TOP_MARGIN = 42
_RIGHT_MARGIN = 70
_BOTTOM_MARGIN = 28
_GRID_RIGHT = (1 + len(_LONGITUDES)) * _VIEW_SIZE
_GRID_BOTTOM = _TOP_MARGIN + len(_LATITUDES) * _VIEW_SIZE
_LABEL_FONT_SIZE = 14
_HIGHLIGHT_COLOUR = (255, 150, 30)


def render_view_sheet(record: Record) -> Image.Image:
    """Return a part's 62 views in a grid that is labelled by latitude and longitude.

    `record` is a result of the views stage. If it also has the characteristic views (`chosen`),
    each of those gets a numbered frame, and a legend explains the frames.
    """
    has_selection = "chosen" in record
    height = _GRID_BOTTOM + (_BOTTOM_MARGIN if has_selection else 0)
    sheet = Image.new("RGB", (_GRID_RIGHT + _RIGHT_MARGIN, height), "white")
    for view, angles in zip(load_views(record), VIEW_ANGLES, strict=True):
        sheet.paste(_resize_view(view), _get_view_position(*angles))
    draw = ImageDraw.Draw(sheet)
    _draw_angle_labels(draw)
    if has_selection:
        _draw_characteristic_frames(draw, record["chosen"])
    return sheet


@lru_cache(maxsize=_MAX_CACHED_THUMBNAILS)
def render_thumbnail(store: ResultStore, key: str) -> Image.Image:
    """Return a `THUMBNAIL_SIZE` square preview of the stored part with this content key.

    The page, the workbook and Dagster's metadata share the cached image, so do not modify it.
    """
    image = render_shape(load_shape(store, key))
    return image.resize((THUMBNAIL_SIZE, THUMBNAIL_SIZE), Image.Resampling.LANCZOS)


def render_shape(shape: Record) -> Image.Image:
    """Return a grayscale corner view of a shape record, in its true proportions."""
    return Image.fromarray(render_preview(load_aligned_mesh(shape)))


def load_shape(store: ResultStore, key: str) -> Record:
    """Return the shape stage's record for a content key."""
    return decode_records([store.get(build_shape_stage().key, key)])


def render_drawing_strip(store: ResultStore, key: str) -> Image.Image:
    """Return a row of a stored part's technical views, which are the image encoder's input."""
    views_by_kind = render_technical_views(load_aligned_mesh(load_shape(store, key)))
    return render_view_strip(np.concatenate(list(views_by_kind.values())))


def render_view_strip(views: UInt8Array) -> Image.Image:
    """Return (n_views, height, width) or (n_views, height, width, 3) views, resized, in a row."""
    return concatenate_images([_resize_view(view) for view in views])


def concatenate_images(images: Sequence[Image.Image]) -> Image.Image:
    """Return images of one height and mode, joined from left to right."""
    return Image.fromarray(np.hstack([np.asarray(image) for image in images]))


def select_example_part(shapes: pd.DataFrame) -> tuple[str, str]:
    """Return the `path` and `key` of a detailed part: the 75th percentile of `triangles`."""
    example = shapes.sort_values(["triangles", "key"]).iloc[len(shapes) * 3 // 4]
    return example["path"], example["key"]


def encode_data_uri(image: Image.Image) -> str:
    return f"data:image/png;base64,{base64.b64encode(encode_png(image)).decode()}"


def encode_png(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "png")
    return buffer.getvalue()


def _resize_view(view: UInt8Array) -> Image.Image:
    return Image.fromarray(view).resize((_VIEW_SIZE, _VIEW_SIZE), Image.Resampling.BILINEAR)


def _get_view_position(latitude: int, longitude: int) -> tuple[int, int]:
    """Return the (x, y) of the top left corner of a view on the view sheet."""
    if abs(latitude) == 90:
        column = 0
        row = 0 if latitude > 0 else len(_LATITUDES) - 1
    else:
        column = 1 + _LONGITUDES.index(longitude)
        row = _LATITUDES.index(latitude)
    return column * _VIEW_SIZE, _TOP_MARGIN + row * _VIEW_SIZE


def _draw_angle_labels(draw: ImageDraw.ImageDraw) -> None:
    """Label the columns, rows and poles of a view sheet."""
    font = load_font(_LABEL_FONT_SIZE)

    def draw_label(x: float, y: float, text: str) -> None:
        draw.text((x, y), text, TEXT_COLOUR, font, anchor="mm", align="center")

    half_view = _VIEW_SIZE / 2
    header_y = _TOP_MARGIN - 11
    draw_label((_VIEW_SIZE + _GRID_RIGHT) / 2, 11, "Longitude of the camera")
    for longitude in _LONGITUDES:
        x, _ = _get_view_position(0, longitude)
        draw_label(x + half_view, header_y, f"{longitude}°")

    latitude_x = _GRID_RIGHT + _RIGHT_MARGIN / 2
    draw_label(latitude_x, header_y, "Latitude")
    for latitude in _LATITUDES:
        _, y = _get_view_position(latitude, 0)
        draw_label(latitude_x, y + half_view, f"{latitude}°")

    draw_label(half_view, _TOP_MARGIN + _VIEW_SIZE + 30, "↑\nTop pole\n90°")
    draw_label(half_view, _GRID_BOTTOM - _VIEW_SIZE - 39, "Bottom\npole\n-90°\n↓")


def _draw_characteristic_frames(draw: ImageDraw.ImageDraw, view_indices: IntArray) -> None:
    """Frame and number the characteristic views on a view sheet, and add the legend."""
    for rank, view_index in enumerate(view_indices, start=1):
        x, y = _get_view_position(*VIEW_ANGLES[view_index])
        frame = (x + 1, y + 1, x + _VIEW_SIZE - 2, y + _VIEW_SIZE - 2)
        draw.rectangle(frame, outline=_HIGHLIGHT_COLOUR, width=2)
        draw.text(
            (x + 5, y + 3),
            str(rank),
            fill=_HIGHLIGHT_COLOUR,
            font_size=13,
            stroke_width=1,
            stroke_fill="black",
        )

    y = _GRID_BOTTOM + _BOTTOM_MARGIN // 2
    draw.rectangle((4, y - 7, 18, y + 7), outline=_HIGHLIGHT_COLOUR, width=2)
    legend = (
        f"Numbered frames: the {len(view_indices)} characteristic views that Apriori selected "
        f"from the {len(VIEW_ANGLES)}, in order of selection."
    )
    draw.text((26, y), legend, TEXT_COLOUR, load_font(_LABEL_FONT_SIZE), anchor="lm")
