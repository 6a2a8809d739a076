"""A new revision reads each file once more, and redoes only what rests on a changed record."""

from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from partsight.execution.pools import Pool, TaskError
from partsight.execution.revisions import Revision
from partsight.execution.sources import identify_files
from partsight.execution.stages import Stage, StageRunner
from partsight.storage.keys import extract_assembly_keys
from partsight.storage.results import ResultStore

STORE_PATH = Path("results.sqlite")


class InlinePool(Pool):
    def run(self, tasks, *_, **__):
        for name, task in tasks:
            try:
                yield name, task()
            except (ValueError, TimeoutError) as error:
                yield name, TaskError(str(error), is_permanent=isinstance(error, ValueError))

    def stop(self):
        pass


class Library:
    """Two files, `a` and `b`, whose reader returns or raises their entry in `values`."""

    def __init__(self):
        self.values = {"a": 1.0, "b": 2.0}
        self.calls = []
        self.paths = [Path(f"{name}.stl") for name in self.values]
        for path in self.paths:
            path.write_text(path.stem)

    def read_value(self, path):
        self.calls.append(f"read {path.stem}")
        if isinstance(value := self.values[path.stem], Exception):
            raise value
        return {"value": np.array(value)}

    def double_value(self, record):
        self.calls.append(f"double {record['value']:g}")
        return {"double": record["value"] * 2}

    def run(self, revision_number, **revision_options):
        """Return the doubled value of each readable file. None runs as a release without them."""
        self.calls.clear()
        revision = Revision(revision_number, are_close, **revision_options)
        reader = Stage("reader", 1, self.read_value, revision=revision_number and revision)
        doubler = Stage("doubler", 1, self.double_value, (reader,))
        self.reader_key = reader.key
        with closing(ResultStore(STORE_PATH)) as store:
            runner = StageRunner(store, InlinePool(), identify_files(self.paths, store))
            self.keys = runner.files["key"].tolist()
            records = runner.load_records([doubler], list(runner.run(doubler)))
            self.revisions = runner.list_record_revisions([doubler], self.keys)
            return sorted(float(record["double"]) for record in records)


def are_close(first, second):
    return bool(np.isclose(first["value"], second["value"]))


@pytest.fixture
def library():
    library = Library()
    assert library.run(None) == [2, 4]
    return library


def put_results(subjects):
    with closing(ResultStore(STORE_PATH)) as store:
        for subject in subjects:
            store.put("other", subject, b"value")
        store.commit()


def list_subjects(stage_key):
    with closing(ResultStore(STORE_PATH, read_only=True)) as store:
        return store.list_subjects(stage_key)


def test_equivalent_record_is_kept_and_read_only_once(library):
    library.values["a"] += 1e-9
    assert library.run(1) == [2, 4]
    assert sorted(library.calls) == ["read a", "read b"]
    assert library.revisions == []
    library.run(1)
    assert library.calls == []


def test_changed_record_invalidates_only_its_dependents(library):
    a, b = library.keys
    kept_subjects = {b, f"{a}/0", f"{a}/0 {b}", "training"}
    put_results([a, f"{a} {b}", f"{b} {a}", f"{a} attributes", f"{b}/0 {a}", *kept_subjects])
    library.values["a"] = 5.0
    assert library.run(1) == [4, 10]
    assert sorted(library.calls) == ["double 5", "read a", "read b"]
    assert list_subjects("other") == kept_subjects
    assert library.revisions == [("reader", a, 1)]


def test_changed_assembly_invalidates_only_its_components(library):
    a, b = library.keys
    kept_subjects = {a, f"{b}/0", f"{b}/0 {a}"}
    put_results([f"{a}/0", f"{a}/12 {b}", *kept_subjects])
    library.values["a"] = 5.0
    library.run(1, extract_sources=extract_assembly_keys)
    assert list_subjects("other") == kept_subjects


def test_interruption_before_the_dependents_are_deleted_is_completed(library, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    library.values["a"] = 5.0
    with monkeypatch.context() as patch:
        patch.setattr(ResultStore, "delete_matching", interrupt)
        with pytest.raises(KeyboardInterrupt):
            library.run(1)
    assert library.run(1) == [4, 10]
    assert library.calls == ["double 5"]


def test_rejection_is_dropped_once_per_revision(library):
    library.values["a"] = ValueError("unreadable")
    assert library.run(1) == [4]
    assert library.keys[0] in list_subjects(library.reader_key)  # for queries on the last run
    library.values["a"] = 5.0
    assert library.run(1) == [4]
    assert library.calls == []
    assert library.run(2) == library.run(2) == [4, 10]


def test_rejection_by_a_release_without_revisions_is_dropped():
    library = Library()
    library.values["a"] = ValueError("unreadable")
    assert library.run(None) == [4]
    library.values["a"] = 1.0
    assert library.run(1) == [2, 4]


def test_pruning_does_not_revive_a_rejected_record(library):
    library.values["a"] = ValueError("unreadable")
    library.run(1)
    with closing(ResultStore(STORE_PATH)) as store:
        store.prune_results({library.reader_key}, set(library.keys))
    assert library.run(1) == [4]


def test_timeout_while_reading_again_loses_nothing(library):
    library.values["a"] = TimeoutError()
    assert library.run(1) == [4]
    library.values["a"] = 1.0
    assert library.run(1) == [2, 4]
    assert library.calls == ["read a"]
