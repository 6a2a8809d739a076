from partsight.config.settings import Settings
from partsight.pipeline.plan import build_plan, names_scan_method

ALWAYS_PLANNED = {
    "shapes",
    "summaries",
    "views",
    "characteristic_views",
    "measures",
    "fitted_dimensions",
    "cloud_measures",
    "simulated_scans",
}


def get_optional_stages(plan):
    names = {stage.name for stage in plan.stages}
    assert names >= ALWAYS_PLANNED
    return names - ALWAYS_PLANNED


def test_only_the_stages_that_a_method_reads_are_planned():
    plan = build_plan(Settings(methods=["lfd", "cloud-inception-v3"]), ["label"])
    assert get_optional_stages(plan) == {"light_fields", "cloud_views", "cloud_embeddings"}


def test_without_labels_nothing_is_trained_but_the_index_keeps_its_embeddings():
    plan = build_plan(Settings(), targets=[])
    assert (plan.methods, plan.code_letters) == ((), ())
    assert get_optional_stages(plan) == {"embeddings"}


def test_an_unavailable_method_takes_its_stages_with_it():
    reasons = {"fusion": "no weights", "xgboost": "no weights"}
    plan = build_plan(Settings(methods=["fusion", "lfd"]), ["label", "function"], reasons)
    assert (plan.methods, plan.code_letters) == (("lfd",), ())
    assert get_optional_stages(plan) == {"light_fields"}


def test_deferring_scans_removes_their_model_and_stages():
    plan = build_plan(Settings(), ["label"], defer_scans=True)
    assert "scan" not in plan.methods
    assert {stage.name for stage in plan.stages}.isdisjoint({"cloud_measures", "simulated_scans"})


def test_only_the_users_own_setting_names_a_scan_method():
    assert not names_scan_method(Settings())
    assert not names_scan_method(Settings(methods=["lfd"]))
    assert names_scan_method(Settings(methods=Settings().methods))
    assert names_scan_method(Settings(methods=["kmeans"]))
