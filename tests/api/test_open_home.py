"""An open home as a server uses it: from many threads, during runs, and with workers that die."""

import os
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pandas as pd
import pytest
from trimesh.creation import cylinder

import partsight
from partsight import PartsightError
from partsight.api.finished_run import FinishedRun
from partsight.config.settings import Settings
from partsight.pipeline.manifest import read_manifest
from partsight.pipeline.pruning import prune_home
from partsight.pipeline.run import open_run
from partsight.reports.steps import REPORT
from partsight.search.index import SearchIndex
from partsight.storage.home import Home
from partsight.storage.results import ResultStore
from tests.shapes import write_library

THREAD_COUNT = 16
TABLE_NAMES = ["duplicates", "clusters", "to_label", "suspects"]


def run_pipeline(home, parts_directory, label_suffix):
    """Train `lfd` on labels such as `rod<label_suffix>`, which tell the runs apart."""
    paths = sorted(parts_directory.glob("*/[0-9].stl"))
    rows = [(f"{path.parent.name}/{path.name}", path.parent.name + label_suffix) for path in paths]
    labels_file = parts_directory.parent / "labels.csv"
    pd.DataFrame(rows, columns=["path", "label"]).to_csv(labels_file, index=False)
    settings = Settings(
        parts=str(parts_directory), labels=str(labels_file), methods=["lfd"], workers=1
    )
    with open_run(home, settings) as run:
        run.get(REPORT)


def query_labels(open_home, query_name, **settings):
    """Return the labels in a query's result, which come from both a model and a report table."""
    if query_name == "similar":
        return set(open_home.similar("rod.stl", top=2, **settings)["label"])
    return set(open_home.classify("rod.stl", **settings).iloc[0][["label", "nearest_1_label"]])


def kill_random_worker(open_home, rng):
    """Kill one of the open home's own workers; return whether one was running."""
    workers = [worker for worker in open_home._workers._workers if worker.is_running]
    with suppress(IndexError, AttributeError):
        rng.choice(workers)._process.kill()
        return True
    return False


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return write_library(tmp_path_factory.mktemp("server") / "parts", parts_per_class=4)


@pytest.fixture(scope="module")
def homes(library):
    """Two states of one home: after run 1, and after run 2 on more files and a `prune`."""
    first = Home(library.parent / "first")
    run_pipeline(first, library, "1")
    second = Home(shutil.copytree(first.root, library.parent / "second"))
    shutil.copy(library / "rod/0.stl", library / "rod/9.stl")
    cylinder(1, 30).export(library / "unlabelled.stl")
    run_pipeline(second, library, "2")
    prune_home(second)
    return first, second


@pytest.fixture
def home(homes, tmp_path):
    cylinder(1, 9.2).export("rod.stl")
    return Home(shutil.copytree(homes[0].root, tmp_path / "home"))


@pytest.fixture
def open_home(home):
    with partsight.open(home.root) as open_home:
        yield open_home


@pytest.fixture
def publish_second_run(home, homes):
    """Return a function that has the effect of run 2 and a `prune` on `home`, at little cost."""

    def publish_second_run():
        with home.lock_for_writing():
            shutil.copytree(homes[1].models, home.models, dirs_exist_ok=True)
            with home.replace_reports() as directory:
                shutil.copytree(homes[1].reports, directory, dirs_exist_ok=True)
        assert prune_home(home).model_count

    return publish_second_run


def test_queries_from_short_lived_threads_succeed_during_a_run_while_workers_are_killed(
    open_home, home, library
):
    rng = random.Random(0)
    results = []
    kill_count = 0

    def run_query(query_name):
        results.append(query_labels(open_home, query_name, workers=1))

    def run_queries():
        """Kill a worker once the first query has finished, while the others are using it."""
        names = ["classify", "similar"] * (THREAD_COUNT // 2)
        with ThreadPoolExecutor(THREAD_COUNT) as executor:
            futures = [executor.submit(run_query, name) for name in names]
            futures[0].result()
            is_killed = kill_random_worker(open_home, rng)
            for future in futures:
                future.result()
        return is_killed

    def run_and_prune():
        run_pipeline(home, library, "2")
        prune_home(home)

    kill_count += run_queries()
    with ThreadPoolExecutor(1) as executor:
        writer = executor.submit(run_and_prune)
        kill_count += run_queries()
        writer.result()
    kill_count += run_queries()

    assert kill_count == 3
    assert results[:THREAD_COUNT] == [{"rod1"}] * THREAD_COUNT
    assert all(labels in ({"rod1"}, {"rod2"}) for labels in results)
    assert results[2 * THREAD_COUNT :] == [{"rod2"}] * THREAD_COUNT


def test_every_table_follows_a_newer_run(open_home, homes, publish_second_run):
    previous_tables = {name: getattr(open_home, name)() for name in TABLE_NAMES}
    publish_second_run()
    for name, previous_table in previous_tables.items():
        expected = pd.read_parquet(homes[1].reports / f"{name}.parquet")
        assert not previous_table.equals(expected)
        assert getattr(open_home, name)().equals(expected)


@pytest.mark.parametrize("query_name", ["classify", "similar"])
def test_a_query_survives_a_run_and_a_prune_that_delete_its_models(
    open_home, publish_second_run, monkeypatch, query_name
):
    load_settings = FinishedRun.load_settings

    def publish_before_loading_models(run, overrides):
        monkeypatch.setattr(FinishedRun, "load_settings", load_settings)
        publish_second_run()
        return load_settings(run, overrides)

    monkeypatch.setattr(FinishedRun, "load_settings", publish_before_loading_models)
    assert query_labels(open_home, query_name) == {"rod2"}


def test_a_run_never_returns_a_table_of_a_newer_run(home, publish_second_run):
    run = FinishedRun(home)
    publish_second_run()
    with pytest.raises(PartsightError, match="newer run"):
        run.read_report("predictions")


def test_a_query_does_not_wait_for_a_writer(open_home, home):
    with home.lock_for_writing(), closing(ResultStore(home.results)) as writer:
        for index in range(20):  # more than SQLite's page cache holds, and not committed
            writer.put("stage", str(index), os.urandom(1_000_000))
        matches = open_home.similar("rod.stl", top=1, sheet="sheet.png")
    assert matches["label"].item() == "rod1"


def test_concurrent_queries_do_not_share_their_settings(home):
    run = FinishedRun(home)
    strict, lenient = (
        run.load_classifier("lfd", run.load_settings({"precision": precision}))
        for precision in (0.999, 0.5)
    )
    assert (strict.settings.precision, lenient.settings.precision) == (0.999, 0.5)
    assert strict.weights_ is lenient.weights_


@pytest.mark.parametrize("damage", [os.remove, lambda path: os.truncate(path, 100)])
def test_a_damaged_file_is_named_and_is_used_again_once_repaired(open_home, home, homes, damage):
    manifest = read_manifest(home)
    queries_by_path = {
        home.get_model_path(manifest.models["lfd"]): lambda: open_home.classify([]),
        home.get_model_path(manifest.index): lambda: open_home.similar([]),
        home.reports / "clusters.parquet": open_home.clusters,
    }
    for path, run_query in queries_by_path.items():
        damage(path)
        with pytest.raises(PartsightError, match=f"{path.name}.*(?i:run)"):
            run_query()
        shutil.copy(homes[0].root / path.relative_to(home.root), path)
        run_query()


def test_an_unknown_key_is_an_error_and_not_the_last_row():
    index = SearchIndex(["a", "b"], {})
    assert index.get_row_indices(pd.Series(["b", "a"])).tolist() == [1, 0]
    with pytest.raises(KeyError, match="key c"):
        index.get_row_indices(pd.Series(["a", "c"]))
