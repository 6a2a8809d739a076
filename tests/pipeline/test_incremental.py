"""A run redoes exactly what depends on a change."""

import os
import shutil
import sqlite3
from contextlib import closing
from functools import partial

import pytest
from trimesh.creation import annulus, cylinder

import partsight
from partsight.config.settings import Settings
from partsight.features import stages
from partsight.pipeline.manifest import read_manifest, read_report
from partsight.pipeline.problems import TWO_LABELS
from partsight.pipeline.pruning import prune_home
from partsight.pipeline.run import open_run
from partsight.reports.steps import REPORT
from partsight.search.index import SearchIndex
from partsight.storage.home import Home
from partsight.storage.records import encode_record
from partsight.storage.results import ResultStore
from tests.storage.helpers import zero_bytes

STAGES = [
    "shapes",
    "summaries",
    "views",
    "characteristic_views",
    "light_fields",
    "measures",
    "fitted_dimensions",
]


def run_pipeline(home, parts_directory, **overrides):
    """Run, and return the sorted name of each result, model and index that was stored."""
    stored_names = []
    put_result = ResultStore.put
    save_index = SearchIndex.save

    def record_result(store, stage_key, subject, blob):
        if not stage_key.startswith(("index", "workbooks", "timings")):
            stored_names.append("model" if subject == "training" else stage_key.rpartition("-")[0])
        put_result(store, stage_key, subject, blob)

    def record_index(index, path):
        stored_names.append("index")
        save_index(index, path)

    settings = Settings(parts=str(parts_directory), methods=["lfd"], **overrides)
    with pytest.MonkeyPatch.context() as monkeypatch, open_run(home, settings) as run:
        monkeypatch.setattr(ResultStore, "put", record_result)
        monkeypatch.setattr(SearchIndex, "save", record_index)
        monkeypatch.setattr("partsight.reports.steps.render_page", lambda *_: "")
        run.get(REPORT)
    return sorted(stored_names)


@pytest.fixture(scope="module")
def finished_home(shared_parts_directory, tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("finished"))
    assert {"index", "matches", "model", *STAGES} <= set(run_pipeline(home, shared_parts_directory))
    return home


@pytest.fixture
def rerun(finished_home, home, parts_directory):
    """`run_pipeline`, on copies of a finished home and of its parts."""
    shutil.copytree(finished_home.root, home.root)
    return partial(run_pipeline, home, parts_directory)


def test_touching_moving_or_copying_files_redoes_nothing(rerun, home, parts_directory):
    assert rerun() == []
    (parts_directory / "rod/0.stl").touch()
    (parts_directory / "rod/deep").mkdir()
    (parts_directory / "rod/1.stl").rename(parts_directory / "rod/deep/0.stl")
    assert rerun() == []
    assert {"rod/0.stl", "rod/deep/0.stl"} < set(read_report(home, "parts")["path"])
    shutil.copy(parts_directory / "rod/2.stl", parts_directory / "rod/copy.stl")
    assert not set(rerun()) & set(STAGES)


def test_an_unlabelled_part_is_computed_and_predicted_alone(rerun, home, parts_directory):
    cylinder(1, 12.3).export(parts_directory / "new.stl")
    assert rerun() == sorted([*STAGES, "lfd", "index"])
    assert read_report(home, "predictions").set_index("path").loc["new.stl", "predicted"] == "rod"


def test_a_changed_file_is_noticed_even_with_the_same_size_and_time(rerun, home, parts_directory):
    file = parts_directory / "new.stl"
    for mesh, label in [(annulus(0.01, 1, 12), "rod"), (annulus(4, 8, 2), "ring")]:
        mesh.export(file)
        os.utime(file, (0, 0))
        rerun()
        assert (
            read_report(home, "predictions").set_index("path").loc["new.stl", "predicted"] == label
        )


def test_a_changed_label_retrains_and_reads_nothing(rerun, home, parts_directory):
    path = read_report(home, "parts").query("split == 'train' and label == 'rod'")["path"].iloc[0]
    (parts_directory / path).rename(parts_directory / "plate/mislabelled.stl")
    assert set(rerun()) == {"model", "lfd", "index"}


def test_a_setting_redoes_only_what_depends_on_it(rerun, home):
    volumes = read_report(home, "parts")["volume_mm3"]
    assert set(rerun(unit="cm", workers=1)) == {"matches", "index"}
    assert read_report(home, "parts")["volume_mm3"].tolist() == pytest.approx(1000 * volumes)
    assert set(rerun(profile="paper")) == {"views", "characteristic_views"}
    assert set(rerun(seed=1)) == {"model", "lfd"}


def test_a_timeout_is_retried_and_a_damaged_file_is_not(rerun, home, parts_directory):
    (parts_directory / "bad.stl").write_text("solid cut short")
    rerun()
    cylinder(1, 12.3, sections=50_000).export(parts_directory / "slow.stl")
    rerun(seconds_per_file=0.001)
    reasons = read_report(home, "refused").set_index("path")["reason"]
    assert reasons["slow.stl"].startswith("took longer")
    assert reasons["bad.stl"].startswith("truncated")
    rerun()
    assert read_report(home, "refused")["path"].tolist() == ["bad.stl"]


def test_pruning_deletes_only_what_is_no_longer_used(rerun, home, parts_directory):
    (parts_directory / "rod/3.stl").unlink()
    rerun()
    (user_file := home.models / "mine.safetensors").touch()
    result_count, model_count, freed_bytes = prune_home(home)
    # The part's records, and the old models' logs, predictions and search tables.
    assert result_count == len(STAGES) + 2 + 6 + 3
    assert model_count == 3  # scored, final and the index
    assert freed_bytes > 0
    assert user_file.exists()
    assert rerun() == []


def test_one_shape_with_two_labels_is_reported(rerun, home, parts_directory):
    shutil.copy(parts_directory / "rod/0.stl", parts_directory / "plate/also.stl")
    rerun()
    problems = read_report(home, "problems")
    assert problems[["problem", "subject"]].to_numpy().tolist() == [
        [TWO_LABELS, "plate/also.stl"],
        [TWO_LABELS, "rod/0.stl"],
    ]


def test_a_new_reader_revision_redoes_only_what_rests_on_a_changed_shape(rerun, home, monkeypatch):
    monkeypatch.setattr(stages, "READER_REVISION", stages.READER_REVISION + 1)
    initial_manifest = read_manifest(home)
    part_key = read_report(home, "parts").query("split == 'train'")["key"].iloc[0]
    shape_stage_key = stages.build_shape_stage().key
    with closing(ResultStore(home.results)) as store:
        shape = store.load_records([shape_stage_key], [part_key])[0]
        store.put(shape_stage_key, part_key, encode_record(shape | {"radius": shape["radius"] * 2}))
        store.commit()

    stored_names = rerun()
    assert [name for name in stored_names if name in STAGES] == sorted(STAGES)
    manifest = read_manifest(home)
    assert manifest.index != initial_manifest.index
    assert set(manifest.all_models).isdisjoint(initial_manifest.all_models)
    assert rerun() == []


def test_damaged_files_fail_queries_and_are_rebuilt_alone(rerun, home, parts_directory):
    manifest = read_manifest(home)
    expected_predictions = read_report(home, "predictions")
    zero_bytes(home.get_model_path(manifest.models["lfd"]), 20_000, 20_000)
    os.truncate(home.get_model_path(manifest.index), 20_000)
    with closing(sqlite3.connect(home.results, autocommit=True)) as database:
        database.execute(
            "UPDATE results SET record = zeroblob(length(record)) "
            "WHERE rowid = (SELECT min(rowid) FROM results WHERE stage LIKE 'shapes-%')"
        )
    with partsight.open(home.root) as open_home:
        for query in (open_home.classify, open_home.similar):
            with pytest.raises(partsight.PartsightError, match="safetensors is missing or damaged"):
                query(parts_directory / "rod/0.stl")
    (home.root / "partsight-format").write_text("")
    with pytest.raises(partsight.PartsightError, match="partsight-format is missing or damaged"):
        partsight.open(home.root)

    assert rerun() == ["index", "model", "shapes"]
    assert read_report(home, "predictions").equals(expected_predictions)
    with partsight.open(home.root) as open_home:
        assert open_home.classify(parts_directory / "rod/0.stl")["label"].item() == "rod"
        assert open_home.similar(parts_directory / "rod/0.stl")["match"].iloc[0] == "rod/0.stl"
