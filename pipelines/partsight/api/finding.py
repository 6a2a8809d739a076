"""`find` and `similar`: the parts of a finished run that match a search text or a file."""

import threading
from contextlib import closing
from functools import partial
from pathlib import Path
from weakref import WeakKeyDictionary

import pandas as pd

from partsight.api.finished_run import FinishedRun
from partsight.config.settings import Settings
from partsight.core.errors import PartsightError
from partsight.execution.workers import LocalPool
from partsight.inference.predictions import select_default_predictions
from partsight.reports.export import export_image
from partsight.search.catalogue import Catalogue, SearchFilter
from partsight.search.query.conditions import MissingDimensionsError
from partsight.search.query.finder import Selection, select_parts
from partsight.search.query.part_table import PartTable
from partsight.search.similar import SimilaritySearch

_INTERPRETATION = "interpretation"  # its key in a result's `attrs`


class PartFinder:
    """Searches any run. Each run's table is indexed at its first search. It is thread-safe."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._tables: WeakKeyDictionary[FinishedRun, PartTable] = WeakKeyDictionary()

    def find_parts(self, run: FinishedRun, text: str) -> pd.DataFrame:
        """Return the matching parts, best first, with the text's interpretation in `attrs`."""
        selection = self.select_parts(run, text)
        rows = selection.get_rows()
        rows.attrs[_INTERPRETATION] = selection.interpretation
        return rows

    def select_parts(self, run: FinishedRun, text: str) -> Selection:
        with self._lock:
            if run not in self._tables:
                self._tables[run] = _load_part_table(run)
            table = self._tables[run]
        try:
            return select_parts(table, text)
        except MissingDimensionsError:
            raise PartsightError(
                "The search text has a dimension, but the last run was made by an earlier version, "
                "which measured no dimensions. Run `partsight run` again; it reuses the features "
                "and models."
            ) from None


def find_similar(
    files: list[Path],
    search_filter: SearchFilter,
    where: str | None,
    sheet: str | Path | None,
    finder: PartFinder,
    run: FinishedRun,
    settings: Settings,
    pool: LocalPool,
) -> pd.DataFrame:
    """Return the table of `OpenHome.similar`, and write its contact sheet if `sheet` is a path."""
    if sheet:
        # Imported only if needed, as Matplotlib is slow to import.
        from partsight.visualization.contact_sheets import validate_contact_sheet
        from partsight.visualization.similar_sheet import render_similar_sheet

        validate_contact_sheet(Path(sheet), len(files), min(search_filter.top, len(run.parts)))
    selection = None if where is None else finder.select_parts(run, where)
    if selection and selection.interpretation["not_understood"]:
        raise PartsightError(" ".join(selection.interpretation["messages"]))

    def restrict_catalogue(catalogue: Catalogue) -> Catalogue:
        return catalogue.select_paths(selection.get_paths()) if selection else catalogue

    with closing(run.open_store()) as store:
        search = SimilaritySearch(
            catalogue=restrict_catalogue(run.catalogue),
            load_scan_catalogue=lambda: restrict_catalogue(run.load_scan_catalogue(settings)),
            build_index_inputs=partial(run.build_index_inputs, settings),
            store=store,
            parts_directory=run.parts_directory,
            pool=pool,
            files=files,
            query_units=run.find_units(files, settings),
            search_filter=search_filter,
        )
        matches = search.search_files()
        if sheet and files:
            keys_by_path = run.parts.set_index("path")["key"]
            image = render_similar_sheet(matches, files, keys_by_path, store, pool)
            export_image(image, Path(sheet))
    matches = matches.drop(columns="wear")
    if selection:
        matches.attrs[_INTERPRETATION] = selection.interpretation
    return matches


def _load_part_table(run: FinishedRun) -> PartTable:
    predictions = select_default_predictions(run.read_report("predictions"), run.parts)
    predicted_labels = run.parts["path"].map(predictions.set_index("path")["predicted"])
    return PartTable(
        run.parts.assign(predicted=predicted_labels.astype("str")),
        run.read_report("attributes"),
        run.read_optional_report("dimensions"),
        run.read_optional_report("holes"),
    )
