import numpy as np
import pandas as pd
import pytest
from scipy import stats

from partsight.pipeline.paired_test import (
    compare_methods,
    compute_difference_interval,
    compute_sign_flip_p_value,
)


def compare_errors(error_indices, part_count=60, group_size=1):
    """Return the table for methods that are wrong on exactly the parts at `error_indices`."""
    part_indices = pd.Series(range(part_count))
    is_correct = {method: ~part_indices.isin(indices) for method, indices in error_indices.items()}
    return compare_methods(pd.DataFrame(is_correct), part_indices // group_size)


@pytest.mark.parametrize(("win_count", "loss_count"), [(6, 0), (3, 9), (4, 4), (1100, 1000)])
def test_the_p_value_is_mcnemars_for_distinct_parts(win_count, loss_count):
    differences = np.repeat([1, -1, 0], [win_count, loss_count, 20])
    expected = stats.binomtest(win_count, win_count + loss_count).pvalue
    assert compute_sign_flip_p_value(differences) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(8))
def test_the_p_value_equals_that_of_all_permutations(seed):
    differences = np.random.default_rng(seed).integers(-3, 7, 10)
    expected = stats.permutation_test([differences], np.sum, permutation_type="samples").pvalue
    assert compute_sign_flip_p_value(differences) == pytest.approx(expected)


def test_the_interval_is_bonett_price_for_distinct_parts():
    differences = np.repeat([1, -1, 0], [12, 4, 82])
    # With the pseudo-counts, 13 and 5 of 100 parts.
    half_width = 1.959964 * np.sqrt((0.13 + 0.05 - 0.08**2) / 100)
    interval = compute_difference_interval(differences, np.ones(98, int), 0.05)
    assert interval == pytest.approx((0.08 - half_width, 0.08 + half_width))


def test_the_interval_covers_the_true_difference_for_groups_of_unequal_size():
    generator = np.random.default_rng(0)
    is_covered = []
    for _ in range(1000):
        sizes = generator.geometric(0.5, 50)
        differences = sizes * generator.choice([1, -1, 0], 50, p=[0.1, 0.03, 0.87])
        lower_bound, upper_bound = compute_difference_interval(differences, sizes, 0.05)
        is_covered.append(lower_bound <= 0.07 <= upper_bound)
    assert 0.94 <= np.mean(is_covered) <= 0.995


def test_near_duplicates_count_as_one_sample():
    error_indices = {"worse": range(12), "better": []}
    distinct = compare_errors(error_indices).iloc[0]
    grouped = compare_errors(error_indices, group_size=4).iloc[0]
    assert (distinct["method"], distinct["other_method"]) == ("better", "worse")
    assert distinct["difference"] == grouped["difference"] == 0.2
    assert (distinct["p_value"], grouped["p_value"]) == pytest.approx((2 / 2**12, 2 / 2**3))
    assert (grouped["groups_won"], grouped["groups_lost"], grouped["test_groups"]) == (3, 0, 15)
    assert distinct["difference_low"] > 0 > grouped["difference_low"]


def test_the_correction_counts_every_pair_of_methods():
    error_indices = {"a": [], "b": range(6)}
    assert compare_errors(error_indices)["significant"].item()
    table = compare_errors(error_indices | {"c": range(20)})
    assert table["adjusted_p_value"][0] == pytest.approx(3 * 2 / 2**6)
    assert table["significant"].tolist() == [False, True, True]
    assert (table["difference_low"] > 0).tolist() == [False, True, True]


def test_methods_that_agree_everywhere_have_an_interval_around_zero():
    row = compare_errors({"a": [], "b": []}).iloc[0]
    assert (row["method"], row["difference"], row["p_value"]) == ("a", 0, 1)
    assert row["difference_high"] == -row["difference_low"] == pytest.approx(0.0447, abs=1e-4)


def test_one_method_or_no_test_part_gives_no_row():
    assert compare_errors({"a": [1]}).empty
    assert compare_errors({"a": [], "b": []}, part_count=0).empty
