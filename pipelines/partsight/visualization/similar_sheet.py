"""The contact sheet of `partsight similar`: each query beside its matches."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd
from PIL import Image, ImageDraw

from partsight.core.arrays import Record
from partsight.core.formatting import format_similarity
from partsight.core.text import format_path
from partsight.execution.workers import LocalPool
from partsight.features.query_files import QueryHandler, process_query_files
from partsight.features.records import load_aligned_mesh
from partsight.features.stages import build_shape_stage
from partsight.scans.wear import WearMap
from partsight.storage.results import ResultStore
from partsight.visualization.contact_sheets import (
    TEXT_COLOUR,
    TILE_SIZE,
    Tile,
    build_contact_sheet,
    load_font,
)
from partsight.visualization.images import load_shape, render_shape
from partsight.visualization.wear import (
    compute_colour_limit_mm,
    render_colour_bar,
    render_wear_views,
)

_MATCHES_PER_ROW = 5


def render_similar_sheet(
    matches: pd.DataFrame,
    query_files: Sequence[Path],
    keys_by_path: Mapping[str, str],
    store: ResultStore,
    pool: LocalPool,
) -> Image.Image:
    """Return a sheet with each query in the first column, and its matches to the right.

    A scan gets an extra row, which shows the wear on its best match.

    Args:
        matches: The result of `SimilaritySearch.search_files` for `query_files`.
        query_files: Read again here, to render them.
        keys_by_path: The content key of each library part.
        store: Holds the library's shapes.
        pool: Reads the query files.
    """
    query_images = _render_query_files(query_files, pool)
    tiles: dict[tuple[int, int], Tile] = {}
    row = 0
    unique_matches = matches.drop_duplicates(["query", "rank"])  # a file may be passed twice
    for query, query_matches in unique_matches.groupby("query", sort=False):
        query_title = query_matches["reason"].fillna("Query").iloc[0]
        tiles[0, row] = Tile(query_images.get(query), query_title, query)
        for index, match in enumerate(query_matches.dropna(subset="match").itertuples()):
            label = ", ".join(filter(pd.notna, [match.match_kind, match.label]))
            title = f"{match.rank}. {format_similarity(match.score)}  {label}"
            image = render_shape(load_shape(store, keys_by_path[match.match]))
            row_offset, column_offset = divmod(index, _MATCHES_PER_ROW)
            tiles[1 + column_offset, row + row_offset] = Tile(image, title, match.match)
        row += 1 + (len(query_matches) - 1) // _MATCHES_PER_ROW

        best_match = query_matches.iloc[0]
        if isinstance(best_match["wear"], WearMap):
            model = load_shape(store, keys_by_path[best_match["match"]])
            for column, tile in enumerate(_build_wear_tiles(model, best_match["wear"]), start=1):
                tiles[column, row] = tile
            row += 1
    return build_contact_sheet(tiles)


def _render_query_files(files: Sequence[Path], pool: LocalPool) -> dict[str, Image.Image]:
    """Return an image of each readable file, keyed by its value in the `query` column."""

    def render_shapes(shapes: Sequence[Record], _file_indices: Sequence[int]) -> list[Image.Image]:
        return [render_shape(shape) for shape in shapes]

    handler = QueryHandler([build_shape_stage()], render_shapes)
    images, _ = process_query_files(files, pool, lambda _is_scan: handler)
    return {format_path(files[index]): image for index, image in images.items()}


def _build_wear_tiles(model: Record, wear: WearMap) -> list[Tile]:
    """Return the views of a wear map on the shape record `model`, followed by their legend."""
    images = render_wear_views(load_aligned_mesh(model), wear)
    tiles = [
        Tile(image, f"Wear on match 1, view {number}", "")
        for number, image in enumerate(images, start=1)
    ]
    noise_caption = f"Noise alone may reach {wear.uncertainty_mm:.2g} mm"
    return [*tiles, Tile(_render_wear_legend(wear), "Grey was not scanned", noise_caption)]


def _render_wear_legend(wear: WearMap) -> Image.Image:
    margin = 20
    legend = Image.new("RGB", (TILE_SIZE, TILE_SIZE), "white")
    legend.paste(render_colour_bar(22, TILE_SIZE - 2 * margin), (10, margin))
    limit_mm = compute_colour_limit_mm(wear)
    labels_by_y = {
        margin: f"{limit_mm:.2g} mm added",
        TILE_SIZE // 2: "as modelled",
        TILE_SIZE - margin: f"{limit_mm:.2g} mm missing",
    }
    draw = ImageDraw.Draw(legend)
    font = load_font()
    for y, label in labels_by_y.items():
        draw.text((40, y), label, TEXT_COLOUR, font, anchor="lm")
    return legend
