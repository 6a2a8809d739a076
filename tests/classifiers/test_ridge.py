import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge

from partsight.classifiers import ridge


@pytest.fixture
def blobs():
    """(vectors, targets, groups): three imbalanced Gaussian classes, in 30 groups of three."""
    rng = np.random.default_rng(0)
    targets = np.repeat([0, 1, 2], [60, 28, 2])
    vectors = 2 * np.eye(6)[targets] + rng.normal(0, 0.4, (90, 6))
    groups = rng.permutation(90) // 3
    return vectors.astype(np.float32), targets, groups


def predict_scores(ridge_fit, training_vectors, queries):
    landmarks = training_vectors[ridge_fit.landmark_indices]
    squared_distances = ridge.compute_squared_distances(queries, landmarks)
    return ridge.compute_rbf_kernel(squared_distances) @ ridge_fit.coefficients


def test_scores_match_refitted_scikit_learn_kernel_ridge(blobs, monkeypatch):
    monkeypatch.setattr(ridge, "_BATCH_SIZE", 16)
    vectors, targets, groups = blobs
    one_hot_targets = np.eye(3)[targets]
    ridge_fit = ridge.fit_ridge(vectors, targets, groups)
    reference = KernelRidge(alpha=0.03, kernel="rbf", gamma=1)

    queries = vectors + 0.1
    expected = reference.fit(vectors, one_hot_targets).predict(queries)
    assert predict_scores(ridge_fit, vectors, queries) == pytest.approx(expected, abs=0.01)

    for group in range(30):
        is_held_out = groups == group
        reference.fit(vectors[~is_held_out], one_hot_targets[~is_held_out])
        expected = reference.predict(vectors[is_held_out])
        assert ridge_fit.held_out_scores[is_held_out] == pytest.approx(expected, abs=0.01)


def test_landmarks_include_all_samples_of_a_rare_class(blobs, monkeypatch):
    monkeypatch.setattr(ridge, "MAX_LANDMARKS", 24)
    vectors, targets, _ = blobs
    ridge_fit = ridge.fit_ridge(vectors, targets, groups=np.arange(90))
    assert np.bincount(targets[ridge_fit.landmark_indices]).tolist() == [11, 11, 2]
    class_centres = 2 * np.eye(6)[:3]
    assert predict_scores(ridge_fit, vectors, class_centres).argmax(axis=1).tolist() == [0, 1, 2]


def test_group_larger_than_a_batch_is_held_out_in_chunks(monkeypatch):
    monkeypatch.setattr(ridge, "_BATCH_SIZE", 10)
    vectors = np.random.default_rng(0).normal(size=(40, 3)).astype(np.float32)
    targets = np.arange(40) % 2
    large_group_fit = ridge.fit_ridge(vectors, targets, groups=np.arange(40) // 30)
    chunked_fit = ridge.fit_ridge(vectors, targets, groups=np.arange(40) // 10)
    assert large_group_fit.held_out_scores == pytest.approx(chunked_fit.held_out_scores, abs=1e-4)


def test_leave_class_out_scores_match_a_refit_without_the_class(blobs):
    vectors, targets, _ = blobs
    vectors = vectors / 2  # so that the classes influence each other
    scores = ridge.compute_leave_class_out_scores(vectors, targets)
    reference = KernelRidge(alpha=0.03, kernel="rbf", gamma=1)
    for target in range(3):
        is_held_out = targets == target
        reference.fit(vectors[~is_held_out], np.eye(3)[targets[~is_held_out]])
        expected = reference.predict(vectors[is_held_out])
        assert scores[is_held_out] == pytest.approx(expected, abs=0.01)
