import numpy as np

from partsight.classifiers import kernel_classifier, ridge
from partsight.classifiers.fusion import Fusion
from partsight.config.settings import Settings


def test_nearest_parts_are_not_limited_to_landmarks(monkeypatch):
    for module in (ridge, kernel_classifier):
        monkeypatch.setattr(module, "MAX_LANDMARKS", 40)
    rng = np.random.default_rng(0)
    latent_vectors = rng.normal(size=(500, 4))
    parts = [{"facing": features} for features in latent_vectors @ rng.normal(size=(4, 60))]
    labels = np.where(latent_vectors[:, 0] > 0, "right", "left").tolist()
    classifier = Fusion(Settings()).fit(parts, labels)
    assert len(classifier.weights_["landmarks"]) == 40

    predictions = classifier.predict(parts[400:])
    assert [prediction.nearest_indices[0] for prediction in predictions] == list(range(400, 500))
    assert max(prediction.novelty for prediction in predictions) < 0.01
