"""Compare `fusion` with the DINOv2 baseline (`peer`) on CADNET's test parts.

DATA contains `cadnet/`, `cadnet-groups.csv` and `cadnet-five-shot.csv`. Both models' features are
cached in CACHE. The baseline's take at least 30 CPU minutes, so either model can be run alone.

python benchmarks/fusion_accuracy.py CACHE DATA [fusion] [peer]
"""

import sys
from collections.abc import Callable
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from dino_peer import DinoFeatureExtractor, build_classifier
from measuring import write_randomly_rotated_copy
from partsight.classifiers.calibration import compute_precision_curve
from partsight.classifiers.fusion import Fusion
from partsight.config.settings import Settings
from partsight.pipeline.metrics import compute_calibration_error
from partsight.pipeline.run import open_run
from partsight.pipeline.steps.ingest import PART_FILES, SPLIT
from partsight.storage.home import Home

# Maps (training parts, query parts) to each query's (predicted labels, confidences).
type FitPredict = Callable[[pd.DataFrame, pd.DataFrame], tuple[np.ndarray, np.ndarray]]

CLASS_FOLD_COUNT = 5  # novelty detection holds out every fifth class in turn


def write_rotated_copies(parts: pd.DataFrame, output_directory: Path) -> pd.DataFrame:
    """Return `parts`, with `file` pointing to a randomly rotated copy of each."""
    output_directory.mkdir(parents=True, exist_ok=True)
    output_paths = [output_directory / f"{index}.ply" for index in range(len(parts))]
    for seed, (source, output_path) in enumerate(zip(parts["file"], output_paths, strict=True)):
        write_randomly_rotated_copy(source, output_path, seed)
    return parts.assign(file=output_paths)


def build_baseline_predictor(paths: list[Path], cache_directory: Path) -> FitPredict:
    """Extract the baseline's features for `paths`, and return its fit-and-predict function."""
    extract_features = DinoFeatureExtractor()
    cache = joblib.Memory(cache_directory / "peer", verbose=0).cache
    load_features = cache(lambda path: extract_features(path))
    features = {path: load_features(path) for path in paths}

    def fit_predict(train_parts, query_parts):
        train_features = [features[path] for path in train_parts["file"]]
        model = build_classifier().fit(train_features, train_parts["label"])
        probabilities = model.predict_proba([features[path] for path in query_parts["file"]])
        return model.classes_[probabilities.argmax(axis=1)], probabilities.max(axis=1)

    return fit_predict


def build_fusion_predictor(
    parts_directory: Path, rotated_directory: Path, cache_directory: Path
) -> FitPredict:
    """Compute `fusion`'s inputs for both directories, and return its fit-and-predict function."""
    records_by_path = {}
    for directory in (rotated_directory, parts_directory):
        with open_run(Home(cache_directory / "home"), Settings(parts=str(directory))) as run:
            files = run.get(PART_FILES)
            inputs = Fusion(run.settings).inputs
            run.runner.run(*inputs)
            records = run.runner.load_records(inputs, files["key"].tolist())
            records_by_path |= dict(zip(files["file"], records, strict=True))
            if directory == parts_directory:
                groups = run.get(SPLIT).set_index("path")["group"]

    def fit_predict(train_parts, query_parts):
        model = Fusion(Settings()).fit(
            [records_by_path[path] for path in train_parts["file"]],
            train_parts["label"].tolist(),
            groups[train_parts["path"]].to_numpy(int),
        )
        predictions = model.predict([records_by_path[path] for path in query_parts["file"]])
        confidences = np.array([prediction.confidences for prediction in predictions])
        return np.array(model.classes_)[confidences.argmax(axis=1)], confidences.max(axis=1)

    return fit_predict


def compute_max_coverage(confidences: np.ndarray, is_correct: np.ndarray) -> float:
    """Return the largest fraction of predictions that any threshold accepts at 99% precision."""
    curve = compute_precision_curve(confidences, is_correct, np.ones(len(is_correct)))
    threshold = curve.thresholds[curve.precisions >= 0.99].min(initial=np.inf)
    return np.mean(confidences >= threshold)


def compute_novelty_aurocs(
    fit_predict: FitPredict, train_parts: pd.DataFrame, test_parts: pd.DataFrame
) -> list[float]:
    """Return, per fold of classes, the AUROC of confidence for known versus held-out classes."""
    classes = sorted(set(train_parts["label"]))
    aurocs = []
    for fold_index in range(CLASS_FOLD_COUNT):
        held_out_classes = classes[fold_index::CLASS_FOLD_COUNT]
        known_parts = train_parts[~train_parts["label"].isin(held_out_classes)]
        _, confidences = fit_predict(known_parts, test_parts)
        aurocs.append(roc_auc_score(~test_parts["label"].isin(held_out_classes), confidences))
    return aurocs


def compute_metrics(
    fit_predict: FitPredict,
    train_parts: pd.DataFrame,
    five_shot_parts: pd.DataFrame,
    test_parts: pd.DataFrame,
    rotated_parts: pd.DataFrame,
) -> dict[str, float]:
    """Return one model's column of the printed table, by row name."""
    y_true = test_parts["label"].to_numpy()
    y_predicted, confidences = fit_predict(train_parts, test_parts)
    y_predicted_rotated, _ = fit_predict(train_parts, rotated_parts)
    y_predicted_five_shot, _ = fit_predict(five_shot_parts, test_parts)
    is_correct = y_predicted == y_true
    calibration_error = compute_calibration_error(pd.Series(confidences), pd.Series(is_correct))
    metrics = {
        "accuracy": is_correct.mean(),
        "independent designs": is_correct[test_parts["design"] == "independent"].mean(),
        "randomly rotated": np.mean(y_predicted_rotated == y_true),
        "five labels per class": np.mean(y_predicted_five_shot == y_true),
        "accepted at 99% precision": compute_max_coverage(confidences, is_correct),
        "calibration error": calibration_error,
    }
    aurocs = compute_novelty_aurocs(fit_predict, train_parts, test_parts)
    for fold_number, auroc in enumerate(aurocs, start=1):
        metrics[f"AUROC, every fifth class from {fold_number}"] = auroc
    metrics["AUROC, mean"] = np.mean(aurocs)
    return metrics


def main(cache: str, data: str, *model_names: str) -> None:
    cache_directory = Path(cache).resolve()
    cadnet_directory = Path(data, "cadnet").resolve()
    rotated_directory = cache_directory / "rotated"

    parts = pd.read_csv(cadnet_directory / "labels.csv")
    parts = parts.merge(pd.read_csv(Path(data, "cadnet-groups.csv")))
    parts["file"] = [cadnet_directory / path for path in parts["path"]]
    train_parts = parts.query("split == 'train'")
    test_parts = parts.query("split == 'test'")
    five_shot_split = pd.read_csv(Path(data, "cadnet-five-shot.csv")).query("split == 'train'")
    five_shot_parts = train_parts[train_parts["path"].isin(five_shot_split["path"])]
    rotated_parts = write_rotated_copies(test_parts, rotated_directory)

    all_paths = [*parts["file"], *rotated_parts["file"]]
    predictor_builders = {
        "peer": lambda: build_baseline_predictor(all_paths, cache_directory),
        "fusion": lambda: build_fusion_predictor(
            cadnet_directory, rotated_directory, cache_directory
        ),
    }
    table = {}
    for name in model_names or predictor_builders:
        fit_predict = predictor_builders[name]()
        table[name] = compute_metrics(
            fit_predict, train_parts, five_shot_parts, test_parts, rotated_parts
        )
    print(pd.DataFrame(table).round(3))


if __name__ == "__main__":
    main(*sys.argv[1:])
