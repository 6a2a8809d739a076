"""The train/test split: stratified by label, with each group of near-duplicates in one subset."""

import pandas as pd

from partsight.storage.keys import compute_key

TRAIN = "train"
TEST = "test"
MIN_GROUPS_TO_TEST = 3  # a class with fewer groups is used for training only

_SPLIT_BY_IS_TEST = {True: TEST, False: TRAIN}


def assign_split(parts: pd.DataFrame, test_fraction: float, seed: int) -> pd.Series:
    """Return `TRAIN` or `TEST` for each row of `parts`, with the same index.

    `parts` has the columns `key`, `label`, `group` (shared by near-duplicates) and `split` (the
    user's value, or NA). If the user set any `split`, `test_fraction` and `seed` are ignored: a
    part without a value is a test part only if its group contains one.
    """
    user_split = parts["split"]
    if user_split.notna().any():
        is_in_test_group = parts["group"].isin(parts["group"][user_split == TEST])
        return user_split.fillna(is_in_test_group.map(_SPLIT_BY_IS_TEST))
    # Copies count once, so that copying a file cannot change the test set.
    distinct_parts = parts.drop_duplicates(["key", "label"])
    test_groups = _select_test_groups(distinct_parts, test_fraction, seed)
    return parts["group"].isin(test_groups).map(_SPLIT_BY_IS_TEST)


def _select_test_groups(parts: pd.DataFrame, test_fraction: float, seed: int) -> set[int]:
    """Return the groups to hold out, selected greedily in a shuffled order.

    A group is selected if it brings the test count of each of its classes closer to the target.
    """
    label_counts: dict[int, dict[str, int]] = {}  # group -> label -> part count
    for (group, label), part_count in parts.groupby(["group", "label"]).size().items():
        label_counts.setdefault(group, {})[label] = part_count

    groups_by_label = parts.groupby("label")["group"]
    target_counts = (groups_by_label.size() * test_fraction).to_dict()
    training_group_counts = groups_by_label.nunique().to_dict()
    testable_labels = {
        label for label, count in training_group_counts.items() if count >= MIN_GROUPS_TO_TEST
    }
    test_counts = dict.fromkeys(target_counts, 0)
    test_groups: set[int] = set()

    def can_hold_out(group: int) -> bool:
        return all(
            label in testable_labels and training_group_counts[label] > 1
            for label in label_counts[group]
        )

    def approaches_targets(group: int) -> bool:
        return all(
            test_counts[label] + part_count / 2 < target_counts[label]
            for label, part_count in label_counts[group].items()
        )

    def hold_out_group(group: int) -> None:
        test_groups.add(group)
        for label, part_count in label_counts[group].items():
            test_counts[label] += part_count
            training_group_counts[label] -= 1

    # Shuffling by a hash of the content makes the split independent of file names and file order.
    min_keys = parts.groupby("group")["key"].min()
    shuffled_groups = sorted(label_counts, key=lambda group: compute_key(seed, min_keys[group]))
    for group in shuffled_groups:
        if can_hold_out(group) and approaches_targets(group):
            hold_out_group(group)

    # A small class, or one with only large groups, may still have no test part. Hold out its
    # smallest group.
    groups_by_size = sorted(shuffled_groups, key=lambda group: sum(label_counts[group].values()))
    for group in groups_by_size:
        has_untested_label = any(test_counts[label] == 0 for label in label_counts[group])
        if test_fraction and has_untested_label and can_hold_out(group):
            hold_out_group(group)
    return test_groups
