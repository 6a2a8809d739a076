from types import SimpleNamespace

import pytest

from partsight.reports.verdict import build_verdict
from tests.reports.generated_reports import MANIFEST, build_tables


def build_verdict_for(error_counts, manifest=MANIFEST, **options):
    tables = build_tables(error_counts, **options)
    return build_verdict(tables["accuracy"], tables["method_differences"], manifest)


def test_it_names_the_best_method_and_those_that_it_beats():
    verdict = build_verdict_for({"alexnet-lfd": 20, "lfd": 3, "fusion": 1})
    assert verdict.ranking == (
        "fusion, at 97.5%",
        "fusion scored best: it classified 39 of 40 test parts correctly.",
    )
    assert verdict.significance.text == (
        "fusion beats alexnet-lfd by more than chance. "
        "With 40 distinct shapes, the test cannot tell fusion from lfd."
    )
    assert verdict.default_choice.headline == "fusion"


def test_in_a_tie_the_default_method_is_the_reference():
    verdict = build_verdict_for({"alexnet-lfd": 0, "fusion": 0, "lfd": 2})
    assert verdict.ranking.text.startswith("fusion and alexnet-lfd tie for the best score")
    assert verdict.significance.headline == "No"
    assert verdict.differences[["method", "other_method", "difference"]].to_numpy().tolist() == [
        ["fusion", "alexnet-lfd", 0],
        ["fusion", "lfd", 0.05],
    ]


@pytest.mark.parametrize(
    ("error_count", "expected"),
    [(2, "The lead of alexnet-lfd over it may be chance."), (15, "pass --method alexnet-lfd")],
)
def test_it_says_whether_a_better_method_than_the_default_is_worth_using(error_count, expected):
    verdict = build_verdict_for({"alexnet-lfd": 0, "lfd": error_count})
    assert verdict.default_choice.text.startswith("classify uses lfd,")
    assert expected in verdict.default_choice.text


def test_one_method_is_not_called_best():
    verdict = build_verdict_for({"lfd": 4})
    assert verdict.ranking.text.startswith("lfd is the only method")
    assert verdict.significance is None


def test_without_test_parts_only_the_default_method_is_stated():
    verdict = build_verdict_for({"lfd": 0, "fusion": 0}, splits=["train", None])
    assert (verdict.best_methods, verdict.ranking, verdict.significance) == ([], None, None)
    assert verdict.default_choice.headline == "fusion"


def test_it_names_the_method_for_scans_if_that_is_another_one():
    assert not build_verdict_for({"lfd": 0}).scan_choice
    assert build_verdict_for({"lfd": 0, "scan": 0}).scan_choice.endswith("the method scan.")
    manifest = MANIFEST.model_copy(update={"deferred_scans": SimpleNamespace(has_model=True)})
    assert "trained at the first" in build_verdict_for({"lfd": 0}, manifest).scan_choice
