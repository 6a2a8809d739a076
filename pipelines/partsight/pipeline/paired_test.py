"""Test whether two methods differ in accuracy on the same test parts.

Near duplicates are correct or wrong together, so the sampling unit is the group, not the part.
"""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import signal, stats

from partsight.core.arrays import IntArray
from partsight.schemas import TABLES

SIGNIFICANCE_LEVEL = 0.05  # the family-wise error rate, over all pairs of methods


def compare_methods(is_correct: pd.DataFrame, groups: pd.Series) -> pd.DataFrame:
    """Return the `method_differences` table: a row for each pair, the more accurate method first.

    The best method is selected after scoring, so any pair could have been the one reported. The
    Bonferroni correction therefore counts all pairs, in the p-values and in the intervals.

    Args:
        is_correct: A boolean column for each method, and a row for each test part.
        groups: The near-duplicate group of each test part, with the same index.
    """
    correct_counts = is_correct.groupby(groups).sum().astype(int)
    group_sizes = is_correct.groupby(groups).size().to_numpy()
    ranked_methods = correct_counts.sum().sort_values(ascending=False, kind="stable").index
    pairs = list(combinations(ranked_methods, 2)) if len(is_correct) else []
    rows = []
    for method, other_method in pairs:
        differences = (correct_counts[method] - correct_counts[other_method]).to_numpy()
        p_value = compute_sign_flip_p_value(differences)
        adjusted_p_value = min(p_value * len(pairs), 1)
        is_significant = adjusted_p_value <= SIGNIFICANCE_LEVEL
        lower_bound, upper_bound = compute_difference_interval(
            differences, group_sizes, SIGNIFICANCE_LEVEL / len(pairs)
        )
        rows.append(
            {
                "method": method,
                "other_method": other_method,
                "difference": differences.sum() / group_sizes.sum(),
                # The interval is approximate, and must not exclude 0 if the exact test does not.
                "difference_low": lower_bound if is_significant else min(lower_bound, 0),
                "difference_high": upper_bound,
                "groups_won": (differences > 0).sum(),
                "groups_lost": (differences < 0).sum(),
                "test_groups": len(differences),
                "p_value": p_value,
                "adjusted_p_value": adjusted_p_value,
                "significant": is_significant,
            }
        )
    return TABLES["method_differences"].concatenate([pd.DataFrame(rows)])


def compute_sign_flip_p_value(differences: IntArray) -> float:
    """Return the exact two-sided p-value of a sign-flip permutation test on the sum.

    `differences` is (n_groups,): one method's correct parts minus the other's. With one part in
    each group, this is McNemar's exact test.
    """
    magnitudes = np.abs(differences[differences != 0])
    # The null distribution of the sum of the positive differences, indexed by that sum. The groups
    # of one magnitude contribute a scaled binomial, so no permutation is enumerated.
    probabilities = np.ones(1)
    for magnitude, group_count in zip(*np.unique_counts(magnitudes), strict=True):
        term = np.zeros(magnitude * group_count + 1)
        term[::magnitude] = stats.binom.pmf(np.arange(group_count + 1), group_count, 0.5)
        probabilities = signal.convolve(probabilities, term, method="direct")
    smaller_sum = (magnitudes.sum() - abs(differences.sum())) // 2
    return float(min(2 * probabilities[: smaller_sum + 1].sum(), 1))


def compute_difference_interval(
    differences: IntArray, group_sizes: IntArray, error_probability: float
) -> tuple[float, float]:
    """Return a two-sided interval, within -1 to 1, for the difference of two accuracies.

    It is a Wald interval with a cluster-robust variance. Each method wins one pseudo-group of the
    mean size, which gives the interval a width when the methods agree on every part. With one part
    in each group, this is the Bonett-Price interval. Both arrays are (n_groups,).
    """
    mean_size = group_sizes.mean()
    padded_differences = np.append(differences, [mean_size, -mean_size])
    padded_sizes = np.append(group_sizes, [mean_size, mean_size])
    centre = padded_differences.sum() / padded_sizes.sum()
    residuals = padded_differences - centre * padded_sizes
    standard_error = np.linalg.norm(residuals) / padded_sizes.sum()
    half_width = stats.norm.isf(error_probability / 2) * standard_error
    return float(max(centre - half_width, -1)), float(min(centre + half_width, 1))
