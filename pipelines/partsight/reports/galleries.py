"""Rows of captioned thumbnails that illustrate a table, for the page and for Dagster's metadata."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import pandas as pd

from partsight.core.formatting import format_count, format_similarity
from partsight.pipeline.search_artifacts import IndexedLibrary
from partsight.search.catalogue import SearchFilter
from partsight.storage.results import ResultStore
from partsight.visualization.contact_sheets import Tile
from partsight.visualization.images import render_thumbnail

_MAX_ROWS = 12
_MAX_GROUPS = 6
_TILES_PER_ROW = 6
_PAIRS_PER_KIND = 3
_MAX_QUERIES = 3
_MAX_ASSEMBLIES = 3
_MAX_COMPONENTS = 30


class GalleryRow(NamedTuple):
    heading: str
    tiles: list[Tile]


class GalleryBuilder:
    def __init__(self, store: ResultStore, shapes: pd.DataFrame) -> None:
        self._store = store
        self._key_by_path = shapes.set_index("path")["key"]

    def build_tile(self, path: str, title: object = None) -> Tile:
        """Return the thumbnail of a library part, captioned with its path. `title` may be NA."""
        thumbnail = render_thumbnail(self._store, self._key_by_path[path])
        return Tile(thumbnail, "" if pd.isna(title) else str(title), path)

    def build_rows(
        self, table_name: str, table: pd.DataFrame, max_rows: int = _MAX_ROWS
    ) -> list[GalleryRow]:
        """Return the rows for one of `GALLERY_TABLES`, the most informative first."""
        return list(islice(GALLERY_TABLES[table_name](self, table), max_rows))

    def build_similar_rows(
        self, library: IndexedLibrary, clusters: pd.DataFrame
    ) -> list[GalleryRow]:
        """Return a row of search results for the least typical part of each large cluster.

        A typical part would only find its own size series.
        """
        catalogue = library.build_catalogue(pd.Series(dtype="str"))
        stage_keys = [stage.key for stage in library.stages]
        rows = []
        for path in clusters.groupby("cluster")["path"].last().head(_MAX_QUERIES):
            record = self._store.load_records(stage_keys, [self._key_by_path[path]])[0]
            # No size filter is set, so the query's size does not matter.
            matches = catalogue.find_nearest(record, 1, SearchFilter(top=_TILES_PER_ROW))
            matches = matches[matches["path"] != path].head(_TILES_PER_ROW - 1)
            tiles = [
                self.build_tile(row.path, format_similarity(row.score))
                for row in matches.itertuples()
            ]
            rows.append(GalleryRow("", [self.build_tile(path, "Query"), *tiles]))
        return rows

    def _illustrate_duplicates(self, pairs: pd.DataFrame) -> Iterator[GalleryRow]:
        for kind, rows in pairs.groupby("kind", sort=False):
            for row in _sample_evenly(rows.drop_duplicates("group"), _PAIRS_PER_KIND).itertuples():
                scale = f" by {row.scale:.4g}" if kind == "scaled" else ""
                heading = f"{kind.capitalize()}{scale}, within {row.deviation_mm:.3f} mm"
                tiles = [self.build_tile(row.part_a), self.build_tile(row.part_b)]
                yield GalleryRow(heading, tiles)

    def _illustrate_clusters(self, parts: pd.DataFrame) -> Iterator[GalleryRow]:
        return self._illustrate_groups(parts, "cluster")

    def _illustrate_families(self, parts: pd.DataFrame) -> Iterator[GalleryRow]:
        return self._illustrate_groups(parts, "family")

    def _illustrate_groups(self, parts: pd.DataFrame, column: str) -> Iterator[GalleryRow]:
        for number, members in islice(parts.groupby(column), _MAX_GROUPS):
            examples = _sample_evenly(members, _TILES_PER_ROW)
            tiles = [self.build_tile(row.path, row.label) for row in examples.itertuples()]
            heading = f"{column.capitalize()} {number}: {format_count(len(members), 'part')}"
            if "name" in members and members["name"].notna().any():
                heading += f", mostly {members['name'].iloc[0]}"
            yield GalleryRow(heading, tiles)

    def _illustrate_to_label(self, parts: pd.DataFrame) -> Iterator[GalleryRow]:
        examples = parts.head(_TILES_PER_ROW)
        titles = "Maybe " + examples["suggestion"]
        if tiles := list(map(self.build_tile, examples["path"], titles, strict=True)):
            yield GalleryRow("", tiles)

    def _illustrate_label_issues(self, parts: pd.DataFrame) -> Iterator[GalleryRow]:
        for _, row in parts[parts["probably_wrong"]].iterrows():
            neighbour_paths = row.filter(like="neighbour_").dropna().head(2)
            tiles = [self.build_tile(path, row["proposed"]) for path in neighbour_paths]
            heading = f"Labelled {row['label']}, but probably {row['proposed']}"
            yield GalleryRow(heading, [self.build_tile(row["path"], row["label"]), *tiles])

    def _illustrate_parts_lists(self, components: pd.DataFrame) -> Iterator[GalleryRow]:
        assemblies = components.dropna(subset="most_similar").groupby("path", sort=False)
        for path, rows in islice(assemblies, _MAX_ASSEMBLIES):
            tiles = []
            for row in rows.head(_MAX_COMPONENTS).itertuples():
                code = f" ({row.code})" if pd.notna(row.code) else ""
                title = f"Item {row.item}: {row.quantity} x {row.name}{code}"
                caption = f"{row.match_kind}: {row.match}" if pd.notna(row.match) else "no match"
                tiles.append(Tile(render_thumbnail(self._store, row.key), title, caption))
            yield GalleryRow(f"{path}: {format_count(len(rows), 'item')}", tiles)


GALLERY_TABLES: dict[str, Callable[[GalleryBuilder, pd.DataFrame], Iterator[GalleryRow]]] = {
    "to_label": GalleryBuilder._illustrate_to_label,
    "suspects": GalleryBuilder._illustrate_label_issues,
    "duplicates": GalleryBuilder._illustrate_duplicates,
    "clusters": GalleryBuilder._illustrate_clusters,
    "families": GalleryBuilder._illustrate_families,
    "parts_lists": GalleryBuilder._illustrate_parts_lists,
}


def _sample_evenly(rows: pd.DataFrame, count: int) -> pd.DataFrame:
    return rows.iloc[:: max(len(rows) // count, 1)].head(count)
