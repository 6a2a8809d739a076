"""`partsight.open`: queries on a home. They never wait for a run that is in progress."""

import threading
import weakref
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import pandas as pd

from partsight.api.consolidation import read_group_table, write_consolidation_workbook
from partsight.api.export import export_library
from partsight.api.finding import PartFinder, find_similar
from partsight.api.finished_run import FinishedRun, read_latest_report
from partsight.config.settings import Settings
from partsight.core.errors import PartsightError
from partsight.core.text import format_path
from partsight.core.units import UnitSource
from partsight.execution.worker_group import WorkerGroup
from partsight.execution.workers import LocalPool
from partsight.features.attributes import lookup_attributes
from partsight.features.query_files import open_temporary_runner
from partsight.inference.classification import classify_files
from partsight.pose.models import find_model_file, predict_poses
from partsight.pose.photos import PHOTOS
from partsight.readers.discovery import PART_FILE_FILTER, FileFilter, expand_directories
from partsight.reports.output_paths import validate_output_path
from partsight.schemas.codes import CODE
from partsight.search.catalogue import SearchFilter
from partsight.search.parts_lists import ReferenceLibrary, build_parts_lists
from partsight.storage.home import Home
from partsight.storage.keys import get_stat_signature

if TYPE_CHECKING:
    from partsight.pose.recogniser import PoseRecogniser

type Paths = str | Path | Iterable[str | Path]
type _Query = Callable[[FinishedRun, Settings, LocalPool], pd.DataFrame]


class _CachedRecogniser(NamedTuple):
    stat_signature: str  # of the model file when it was loaded
    recogniser: PoseRecogniser


def open(home: str | Path | None = None) -> OpenHome:
    """Open the home in the directory `home`; by default `PARTSIGHT_HOME` or `./partsight-home`."""
    return OpenHome(Home(home))


class OpenHome:
    """Queries on a home's last finished run. Models and worker processes persist between calls.

    Any number of threads may query it at once. Each query uses the files of one run: the latest
    when the query starts.

    A directory among the `paths` of a query is expanded to the part files below it. Keyword
    `settings` override the home's for that call, as in `precision=0.95`.
    """

    def __init__(self, home: Home) -> None:
        self._home = home
        self._run_lock = threading.Lock()
        # Raise now if there is no finished run. A home with pose models is usable without one.
        self._run = None if home.poses.exists() else FinishedRun(home)
        self._pose_lock = threading.Lock()
        self._recognisers: dict[Path, _CachedRecogniser] = {}
        self._finder = PartFinder()
        self._workers = WorkerGroup()
        weakref.finalize(self, self._workers.stop)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._workers.stop()

    def classify(
        self,
        paths: Paths,
        method: str | None = None,
        bom: bool = False,
        attributes: str | Path | None = None,
        **settings: Any,
    ) -> pd.DataFrame:
        """Return a row for each file; with `bom`, for each component of each STEP assembly.

        `attributes` is a table of your own columns for these files. Without it, a file in the
        library's directory has the attributes that it had in the run.
        """
        files = _expand_paths(paths, PART_FILE_FILTER)
        if bom and attributes:
            raise PartsightError(
                "attributes cannot be combined with bom: attributes belong to files, "
                "not to the components in a parts list."
            )
        if bom:
            return self._run_query(partial(_list_components, files, method), settings, len(files))
        return self._run_query(
            partial(_classify_files, files, method, attributes), settings, len(files)
        )

    def similar(
        self,
        paths: Paths,
        top: int = 10,
        *,
        label: str | None = None,
        min_size: float | None = None,
        max_size: float | None = None,
        size_within: float | None = None,
        where: str | None = None,
        ranking: str = "default",
        sheet: str | Path | None = None,
        **settings: Any,
    ) -> pd.DataFrame:
        """Return the `top` library parts for each file. Sizes are the longest extent, in mm.

        `where` admits only the parts that `find` returns for that text. `ranking` is `default`,
        `shape` (which no label influences) or `shape-and-size`.

        A scan is registered on its likeliest models. `sheet` is a file to which to write images of
        the queries and their matches, with a wear map for each scan.
        """
        search_filter = SearchFilter(top, label, min_size, max_size, size_within, ranking)
        files = _expand_paths(paths, PART_FILE_FILTER)
        if sheet:
            validate_output_path(Path(sheet), self._home, files)
        query = partial(find_similar, files, search_filter, where, sheet, self._finder)
        return self._run_query(query, settings, len(files))

    def find(self, text: str) -> pd.DataFrame:
        """Return the library parts that match `text`, such as "M5 screw length 18..22", best first.

        The table's `attrs["interpretation"]` says how the text was understood. If any of it was
        not, the table is empty.
        """
        return self._run_query(lambda run, *_: self._finder.find_parts(run, text), {}, 0)

    def poses(self, photos: Paths, name: str | None = None) -> pd.DataFrame:
        """Return a row for each photo. `name` selects a pose model if the home has several."""
        model_path = find_model_file(self._home, name)
        with self._pose_lock:
            return predict_poses(self._load_recogniser(model_path), _expand_paths(photos, PHOTOS))

    def duplicates(self) -> pd.DataFrame:
        """Return a row for each pair of library parts: identical, mirrored, scaled or near."""
        return read_latest_report(self._home, "duplicates")

    def equivalents(self) -> pd.DataFrame:
        """Return a row for each standard part that the library also has in different detail."""
        return self._run_query(lambda run, *_: read_group_table(run, "equivalents"), {}, 0)

    def series(self) -> pd.DataFrame:
        """Return a row for each library part that is one of several sizes of a design."""
        return self._run_query(lambda run, *_: read_group_table(run, "series"), {}, 0)

    def consolidate(self, file: str | Path, pictures: int = 3) -> None:
        """Write a new keep-or-replace workbook of every group, with `pictures` images for each."""
        validate_output_path(Path(file), self._home)
        write_consolidation_workbook(self._load_latest_run(), Path(file), pictures)

    def clusters(self) -> pd.DataFrame:
        """Return a row for each library part, with its cluster."""
        return read_latest_report(self._home, "clusters")

    def to_label(self) -> pd.DataFrame:
        """Return the most informative unlabelled parts, as listed in the latest workbook."""
        return read_latest_report(self._home, "to_label")

    def suspects(self) -> pd.DataFrame:
        """Return the labelled parts, ordered by how likely their label is to be wrong."""
        return read_latest_report(self._home, "suspects")

    def export(self) -> pd.DataFrame:
        """Return a row for each file of the last run: its class, dimensions, groups and attributes.

        Refused files are included, with the cause as their `reason`.
        """
        return self._run_query(lambda run, *_: export_library(run), {}, file_count=0)

    def _run_query(self, query: _Query, overrides: dict[str, Any], file_count: int) -> pd.DataFrame:
        """Return the result of `query` on the latest run.

        A query that fails is repeated if a newer run has finished meanwhile, since `prune` may then
        have deleted the models and results that it needed.
        """
        while True:
            run = self._load_latest_run()
            try:
                settings = run.load_settings(overrides)
                with LocalPool.for_query(settings, file_count, self._workers) as pool:
                    return query(run, settings, pool)
            except Exception:
                if self._load_latest_run() is run:
                    raise

    def _load_latest_run(self) -> FinishedRun:
        with self._run_lock:
            if self._run is None or not self._run.is_latest():
                self._run = FinishedRun(self._home)
            return self._run

    def _load_recogniser(self, model_path: Path) -> PoseRecogniser:
        """Return the cached pose model, after loading it if its file is new or has changed."""
        from partsight.pose.recogniser import PoseRecogniser

        stat_signature = get_stat_signature(model_path)
        cached = self._recognisers.get(model_path)
        if cached is None or cached.stat_signature != stat_signature:
            cached = _CachedRecogniser(stat_signature, PoseRecogniser.load(model_path))
            self._recognisers[model_path] = cached
        return cached.recogniser


def _classify_files(
    files: list[Path],
    method: str | None,
    attributes_file: str | Path | None,
    run: FinishedRun,
    settings: Settings,
    pool: LocalPool,
) -> pd.DataFrame:
    attribute_table = run.load_attributes(files, attributes_file)
    file_attributes = lookup_attributes(range(len(files)), attribute_table)
    load_classifier = partial(run.load_part_classifier, method, settings)
    tables = [(UnitSource.ATTRIBUTE_TABLE, Path(attributes_file))] if attributes_file else []
    units = run.find_units(files, settings, tables)
    return classify_files(files, file_attributes, units, load_classifier, pool)


def _list_components(
    files: list[Path], method: str | None, run: FinishedRun, settings: Settings, pool: LocalPool
) -> pd.DataFrame:
    classifier = None
    if method or run.manifest.models:
        classifier = run.load_part_classifier(method, settings)
    index_inputs = run.build_index_inputs(settings)
    with (
        closing(run.open_store()) as store,
        open_temporary_runner(files, index_inputs, pool) as runner,
    ):
        reference = ReferenceLibrary(
            run.catalogue, index_inputs, classifier, store, run.unit, run.parts_directory
        )
        table = build_parts_lists(runner, list(map(format_path, files)), reference)
    if not run.manifest.letter_models:
        table = table.drop(columns=list(CODE))
    return table.drop(columns="key")


def _expand_paths(paths: Paths, file_filter: FileFilter) -> list[Path]:
    if isinstance(paths, str | Path):
        paths = [paths]
    return expand_directories(map(Path, paths), file_filter)
