import numpy as np
import pandas as pd
import pytest

from partsight.datasets.split import assign_split
from partsight.pipeline import problems


def build_parts_table(labels, groups, user_split=None):
    """Return the input of `assign_split`, for parts named p0, p1 and so on."""
    names = [f"p{index}" for index in range(len(labels))]
    parts = pd.DataFrame({"path": names, "key": names, "label": list(labels), "group": groups})
    return parts.assign(split=pd.Series(user_split, parts.index, dtype="str"))


@pytest.mark.parametrize("seed", range(10))
def test_split_is_grouped_and_stratified_and_trains_every_class(seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(120, size=300)
    group_labels = np.array(list("aaabbc"))[groups % 6]
    labels = np.where(rng.random(300) < 0.03, "rare", group_labels)

    split = assign_split(build_parts_table(labels, groups), test_fraction=0.2, seed=seed)

    assert split.groupby(groups).nunique().max() == 1
    test_fractions = (split == "test").groupby(labels).mean()
    assert test_fractions[["a", "b", "c"]].to_numpy() == pytest.approx(0.2, abs=0.06)
    assert test_fractions["rare"] < 1


def test_split_depends_on_seed_but_not_on_row_order():
    parts = build_parts_table("ab" * 20, range(40))
    split = assign_split(parts, test_fraction=0.2, seed=0)
    assert assign_split(parts[::-1], test_fraction=0.2, seed=0).sort_index().equals(split)
    assert not assign_split(parts, test_fraction=0.2, seed=1).equals(split)


def test_zero_test_fraction_holds_out_nothing():
    parts = build_parts_table("ab" * 20, range(40))
    assert set(assign_split(parts, test_fraction=0, seed=0)) == {"train"}


def test_class_with_too_few_groups_is_training_only_and_reported():
    parts = build_parts_table("aaabbbb", [0, 1, 2, 3, 3, 4, 4])
    parts["split"] = assign_split(parts, test_fraction=0.2, seed=0)
    assert parts.query("split == 'test'")["label"].tolist() == ["a"]
    [(problem, label, _)] = problems.find_unscored_classes(parts)
    assert (problem, label) == (problems.TOO_SMALL, "b")


def test_user_split_takes_precedence_and_its_leak_is_reported():
    parts = build_parts_table("aaaaa", [0, 0, 1, 1, 2], ["train", "test", "test", None, None])
    parts["split"] = assign_split(parts, test_fraction=0.2, seed=0)
    assert parts["split"].tolist() == ["train", "test", "test", "test", "train"]
    [(_, path, detail)] = problems.find_leaks(parts)
    assert (path, detail) == ("p1", "This test part is a twin of the training part p0.")


@pytest.mark.parametrize("copied_index", range(0, 30, 4))
def test_copying_a_file_does_not_change_the_test_set(copied_index):
    parts = pd.DataFrame(
        {"key": map(str, range(30)), "label": list("abc") * 10, "group": range(30)}
    )
    parts = parts.assign(split=None)
    with_copies = pd.concat([parts, parts.iloc[[copied_index] * 5]], ignore_index=True)
    expected = assign_split(parts, 0.2, seed=0).tolist()
    assert assign_split(with_copies, 0.2, seed=0).tolist()[:30] == expected
