"""Access to the reports, models and search index of a home's last finished run."""

import copy
import threading
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from partsight.api.library_attributes import select_library_attributes
from partsight.api.query_units import UnitTable, find_query_units
from partsight.classifiers.base import Classifier
from partsight.classifiers.boosted import BoostedTrees
from partsight.classifiers.registry import (
    CLASSIFIERS,
    select_default_method,
    validate_method_names,
)
from partsight.classifiers.scan import ScanMeasures
from partsight.config.settings import Settings, load_settings
from partsight.core.errors import PartsightError
from partsight.core.units import Unit, UnitSource
from partsight.datasets.attributes import load_query_attributes
from partsight.datasets.file_units import compute_unit_scales
from partsight.execution.stages import Stage
from partsight.inference.classification import PartClassifier
from partsight.inference.codes import CodeClassifier
from partsight.inference.predictions import select_default_predictions
from partsight.pipeline.manifest import MANIFEST_FILE, parse_manifest, parse_report
from partsight.pipeline.scan_cache import ScanCache
from partsight.search.catalogue import Catalogue
from partsight.search.index import SearchIndex, build_index_inputs
from partsight.search.scan_index import build_scan_query_inputs
from partsight.storage.home import Home
from partsight.storage.results import ResultStore


class _Snapshot(NamedTuple):
    manifest_data: bytes  # identifies the run
    table: pd.DataFrame


def read_latest_report(home: Home, table_name: str) -> pd.DataFrame:
    """Return a report table of the last finished run."""
    return _read_snapshot(home, table_name).table


class FinishedRun:
    """One finished run of a home: the latest when the object is created. It is thread-safe.

    Each model and the index are loaded on first use, and cached. Whatever is not yet loaded when a
    newer run replaces or prunes it raises an error, so that no result mixes two runs.

    Attributes:
        manifest: The run's settings, and the keys of its stages, models and index.
        unit: The unit of the library's files that have none of their own.
        parts: The `parts` report table.
    """

    def __init__(self, home: Home) -> None:
        self._home = home
        self._manifest_data, self.parts = _read_snapshot(home, "parts")
        self._load_lock = threading.Lock()
        self._classifiers_by_path: dict[Path, Classifier] = {}
        self._catalogue: Catalogue | None = None
        self.manifest = parse_manifest(self._manifest_data, home)
        self.unit = self.manifest.unit
        if "unit" not in self.parts:  # the first release had one unit for all files
            self.parts = self.parts.assign(unit=self.unit, unit_source=UnitSource.DEFAULT.value)
        self._scan_cache: ScanCache | None = None
        if deferred := self.manifest.deferred_scans:
            self._scan_cache = ScanCache(home, self.manifest, deferred, self.parts)
        self._scan_catalogue: Catalogue | None = None

    @property
    def methods(self) -> list[str]:
        """The methods that can classify, including `scan` if its training is deferred."""
        deferred = self.manifest.deferred_scans
        deferred_methods = [ScanMeasures.name] if deferred and deferred.has_model else []
        return [*self.manifest.models, *deferred_methods]

    @cached_property
    def parts_directory(self) -> Path:
        """The library's directory at the time of the run. It may no longer exist."""
        saved_parts = self.manifest.get_saved_settings(self._home).values.get("parts")
        return Path(saved_parts or self.load_settings({}).parts or self._home.sample_catalogue)

    @cached_property
    def dimensions(self) -> pd.DataFrame:
        """The `dimensions` report table. Raises `PartsightError` if the run predates it."""
        dimensions = self.read_optional_report("dimensions")
        if dimensions is None:
            raise PartsightError(
                f"The last run in {self._home.root} was made by an earlier version, which measured "
                "no dimensions. Run `partsight run` again."
            )
        return dimensions

    def is_latest(self) -> bool:
        """Return whether the home's reports are still those of this run."""
        return self._home.read_reports([MANIFEST_FILE]).get(MANIFEST_FILE) == self._manifest_data

    def read_report(self, table_name: str) -> pd.DataFrame:
        """Return a report table of this run. Raise `PartsightError` if it has been replaced."""
        snapshot = _read_snapshot(self._home, table_name)
        if snapshot.manifest_data != self._manifest_data:
            raise PartsightError(f"A newer run has replaced the reports in {self._home.root}.")
        return snapshot.table

    def read_optional_report(self, table_name: str) -> pd.DataFrame | None:
        """Like `read_report`, but None for a table that was added with `dimensions`, before it."""
        return self.read_report(table_name) if self.manifest.has_dimensions else None

    def open_store(self) -> ResultStore:
        """Return a read-only connection to the result store, which the caller must close."""
        return ResultStore(self._home.results, read_only=True)

    def load_settings(self, overrides: dict[str, Any]) -> Settings:
        """Return the run's settings with `overrides`, except those on which the models depend."""
        settings = load_settings(
            self._home.root,
            overrides | self.manifest.trained_with,
            self.manifest.get_saved_settings(self._home),
        )
        validate_method_names(settings.methods)
        return settings

    def load_attributes(
        self, files: Sequence[Path], attributes_file: str | Path | None
    ) -> pd.DataFrame:
        """Return a row of attributes for each file, or an empty table if there are none.

        Without `attributes_file`, only the library's own files have attributes.
        """
        if attributes_file:
            return load_query_attributes(attributes_file, files)
        if self._attributes.empty:
            return pd.DataFrame()
        return select_library_attributes(files, self.parts_directory, self.parts, self._attributes)

    def find_unit_table(
        self, files: Sequence[Path], settings: Settings, tables: Iterable[UnitTable] = ()
    ) -> pd.DataFrame:
        """Return the result of `find_query_units`, in which a library file has its own unit."""
        library_rows = None
        if files and (settings.unit_patterns or self._has_given_units):
            units = self.parts[["path", "unit", "unit_source"]]
            library_rows = select_library_attributes(
                files, self.parts_directory, self.parts, units.assign(library_path=units["path"])
            )
        return find_query_units(files, settings, tables, library_rows)

    def find_units(
        self, files: Sequence[Path], settings: Settings, tables: Iterable[UnitTable] = ()
    ) -> list[Unit]:
        """Return the `unit` column of `find_unit_table`."""
        return list(self.find_unit_table(files, settings, tables)["unit"])

    def load_part_classifier(
        self, method: str | None, settings: Settings, for_scan: bool = False
    ) -> PartClassifier:
        """Return the result of `load_classifier` combined with the run's code classifiers."""
        letter_classifiers = {
            target: self._load_cached_classifier(
                BoostedTrees.name, self._home.get_model_path(model_key), settings
            )
            for target, model_key in self.manifest.letter_models.items()
        }
        code_classifier = CodeClassifier(letter_classifiers, self.manifest.letter_names)
        classifier = self.load_classifier(method, settings, for_scan)
        return PartClassifier(classifier, code_classifier, self.parts)

    def load_classifier(
        self, method: str | None, settings: Settings, for_scan: bool = False
    ) -> Classifier:
        """Return the trained classifier of `method`; if None, the default for meshes or scans."""
        if not self.methods:
            raise PartsightError(
                f"The last run had no labels, so it trained no model. Fill in the workbook in "
                f"{self._home.labelling}, and pass it to `partsight run` with --labels."
            )
        if method is None:
            method_name = select_default_method(self.methods, for_scan)
        else:
            method_name = method.strip().lower()
        if method_name not in self.methods:
            raise PartsightError(
                f"The last run trained no method '{method}'; choose from {', '.join(self.methods)}."
            )
        if self._scan_cache and method_name == ScanMeasures.name:
            self._validate_stages(method_name, ScanMeasures(settings).inputs)
            model_path = self._scan_cache.ensure_model(settings)
        else:
            model_path = self._home.get_model_path(self.manifest.models[method_name])
        return self._load_cached_classifier(method_name, model_path, settings)

    @property
    def catalogue(self) -> Catalogue:
        """The search index, joined to the parts that it contains."""
        with self._load_lock:
            if self._catalogue is None:
                index_path = self._home.get_model_path(self.manifest.index)
                self._catalogue = self._load_catalogue(index_path)
            return self._catalogue

    def load_scan_catalogue(self, settings: Settings) -> Catalogue:
        """Return a catalogue for scan queries, after building its index if the run deferred it."""
        if self._scan_cache is None:
            return self.catalogue
        index_path = self._scan_cache.ensure_index(self.catalogue.index.keys, settings)
        with self._load_lock:
            if self._scan_catalogue is None:
                self._scan_catalogue = self._load_catalogue(index_path)
            return self._scan_catalogue

    def build_index_inputs(self, settings: Settings, for_scan: bool = False) -> tuple[Stage, ...]:
        """Return the stages that a query must pass through to be compared with the index."""
        if for_scan:
            stages = build_scan_query_inputs()
        else:
            stages = build_index_inputs(settings, self.manifest.index_has_embeddings)
        self._validate_stages("The search index", stages)
        return stages

    @cached_property
    def _has_given_units(self) -> bool:
        return not self.parts["unit_source"].isin([UnitSource.FILE, UnitSource.DEFAULT]).all()

    @cached_property
    def _attributes(self) -> pd.DataFrame:
        return self.read_report("attributes")

    def _load_catalogue(self, index_path: Path) -> Catalogue:
        index = SearchIndex.load(index_path)
        indexed_parts = self.parts[self.parts["key"].isin(index.keys)]
        indexed_parts["unit_scale"] = compute_unit_scales(indexed_parts, self.unit)
        predictions = select_default_predictions(self.read_report("predictions"), self.parts)
        return Catalogue(index, indexed_parts, predictions.set_index("path")["predicted"])

    def _load_cached_classifier(
        self, method: str, model_path: Path, settings: Settings
    ) -> Classifier:
        with self._load_lock:
            classifier = self._classifiers_by_path.get(model_path)
            if classifier is None:
                classifier = CLASSIFIERS[method](settings).load(model_path)
            elif classifier.settings != settings:
                # Another query may be using it. The copy shares its arrays.
                classifier = copy.copy(classifier)
                classifier.settings = settings
            self._classifiers_by_path[model_path] = classifier
        self._validate_stages(method, classifier.prediction_inputs)
        return classifier

    def _validate_stages(self, consumer_name: str, stages: Sequence[Stage]) -> None:
        """Raise `PartsightError` if a stage cannot run here, or has another key than in the run."""
        for stage in stages:
            stage.check_requirements()
            if stage.key not in self.manifest.stages:
                raise PartsightError(
                    f"{consumer_name} was built with another version of the stage '{stage.name}': "
                    "its code or pretrained weights have changed. Run `partsight run` again."
                )


def _read_snapshot(home: Home, table_name: str) -> _Snapshot:
    """Return the manifest and a table of the same run. Raise `PartsightError` without a run."""
    home.check_format()
    table_file = f"{table_name}.parquet"
    files = home.read_reports([MANIFEST_FILE, table_file])
    if MANIFEST_FILE not in files:
        raise PartsightError(
            f"The home {home.root} has no finished run. Make one with `partsight run`."
        )
    return _Snapshot(files[MANIFEST_FILE], parse_report(files.get(table_file), table_name, home))
