"""Write a pose model's tables, pose sheet and HTML page into the model's directory."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from PIL import Image

from partsight.pipeline.manifest import PAGE_FILE
from partsight.pipeline.metrics import compute_class_scores, compute_overall_scores
from partsight.pose.cropping import extract_crops
from partsight.pose.dataset import PoseDataset
from partsight.pose.review import ReviewRule
from partsight.pose.stable_poses import orient_mesh
from partsight.rendering.technical_views import render_preview
from partsight.rendering.viewpoints import build_cameras
from partsight.reports.confusion import build_confusion_matrix
from partsight.reports.templating import load_template
from partsight.schemas.pose import POSE_TABLES
from partsight.visualization import charts
from partsight.visualization.contact_sheets import Tile, build_contact_sheet

if TYPE_CHECKING:
    from partsight.pose.training import TrainingResult

SHEET_FILE = "poses.png"

_SHEET_CAMERAS = build_cameras(latitude=np.radians([78, 25]), longitude=np.radians([-80, -60]))
_SHEET_CAPTIONS = ("From the camera", "From the side")
_SHEET_PHOTOS_PER_POSE = 2


def render_pose_sheet(dataset: PoseDataset) -> Image.Image:
    """Return a contact sheet with a column per pose: two CAD renders, or two photos."""
    build_column = _build_render_tiles if dataset.has_cad_model else _build_photo_tiles
    tiles = {}
    for pose_index in range(len(dataset.poses)):
        for row, tile in enumerate(build_column(dataset, pose_index)):
            tiles[pose_index, row] = tile
    return build_contact_sheet(tiles)


def _build_render_tiles(dataset: PoseDataset, pose_index: int) -> list[Tile]:
    mesh, stable_poses = dataset.cad_model
    oriented_mesh = orient_mesh(mesh, stable_poses[pose_index].up_vectors[0])
    pose = dataset.poses.iloc[pose_index]
    title = f"{pose['pose']} ({pose['chance']:.0%})"
    return [
        Tile(Image.fromarray(render_preview(oriented_mesh, camera)), title, caption)
        for camera, caption in zip(_SHEET_CAMERAS, _SHEET_CAPTIONS, strict=True)
    ]


def _build_photo_tiles(dataset: PoseDataset, pose_index: int) -> list[Tile]:
    pose_name = dataset.pose_names[pose_index]
    photos = dataset.real_photos[dataset.real_photos["label"] == pose_name]
    return [
        Tile(Image.fromarray(extract_crops(row.photo)[0]), pose_name, row.path)
        for row in photos.head(_SHEET_PHOTOS_PER_POSE).itertuples()
    ]


def publish_pose_report(
    dataset: PoseDataset, result: TrainingResult, baselines: Sequence[TrainingResult] = ()
) -> dict[str, pd.DataFrame]:
    """Write the report of a model's `result` and any `baselines`; return its tables by name."""
    tables = _build_tables(dataset, result, baselines)
    sheet = render_pose_sheet(dataset)
    page = _render_page(dataset, tables, sheet, result.recogniser.name)
    home = dataset.home
    directory = dataset.model_directory
    with home.lock_for_writing(wait=True):
        directory.mkdir(parents=True, exist_ok=True)
        for name, table in tables.items():
            with home.create_atomically(directory / f"{name}.parquet") as temporary_path:
                table.to_parquet(temporary_path, index=False)
        with home.create_atomically(directory / SHEET_FILE) as temporary_path:
            sheet.save(temporary_path)
        with home.create_atomically(directory / PAGE_FILE) as temporary_path:
            temporary_path.write_text(page, encoding="utf-8")
    return tables


def build_training_curves(result: TrainingResult) -> pd.DataFrame:
    """Return a network's rows of the `training_curves` table, one per training step."""
    weights = result.recogniser.weights_
    curves = pd.DataFrame({"loss": weights["losses"], "accuracy": weights["accuracies"]})
    steps = pd.Series(curves.index + 1)
    test_accuracy_by_step = dict(weights["checks"].tolist())
    return curves.assign(
        method=result.recogniser.name, step=steps, test_accuracy=steps.map(test_accuracy_by_step)
    )


def _build_tables(
    dataset: PoseDataset, model_result: TrainingResult, baselines: Sequence[TrainingResult]
) -> dict[str, pd.DataFrame]:
    """Return every table of POSE_TABLES by name, conformed to its schema."""
    frames_by_table: defaultdict[str, list[pd.DataFrame]] = defaultdict(list)
    frames_by_table["poses"].append(dataset.poses)
    frames_by_table["refused"].append(dataset.photo_directory.rejected)
    frames_by_table["review"].append(_build_review_table(model_result.recogniser.review_rule))
    for result in [model_result, *baselines]:
        if "losses" in result.recogniser.weights_:  # the scikit-learn baselines have no curves
            frames_by_table["training_curves"].append(build_training_curves(result))
        for kind, predictions in result.predictions.groupby("kind"):
            for name, rows in _score_predictions(result, predictions).items():
                frames_by_table[name].append(rows.assign(method=result.recogniser.name, kind=kind))
    return {name: schema.concatenate(frames_by_table[name]) for name, schema in POSE_TABLES.items()}


def _build_review_table(rule: ReviewRule) -> pd.DataFrame:
    row = {
        "precision": rule.precision,
        "review_threshold": rule.threshold if rule.has_threshold else np.nan,
        "kind": rule.calibration_kind,
        "calibration_photos": rule.calibration_photo_count,
        "description": rule.format_description(),
    }
    return pd.DataFrame([row])


def _compute_review_scores(predictions: pd.DataFrame) -> dict[str, float]:
    """Return the effect of the review rule. An accepted photo of the "other" class is an error."""
    is_flagged = predictions["needs_review"]
    shows_part = predictions["label"].notna()
    is_correct = predictions["pose"] == predictions["label"]
    return {
        "accepted_share": 1 - is_flagged[shows_part].mean(),
        "accepted_photos": (~is_flagged).sum(),
        "accepted_precision": is_correct[~is_flagged].mean(),
        "others_flagged": is_flagged[~shows_part].mean(),
    }


def _score_predictions(
    result: TrainingResult, predictions: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """Return rows of `accuracy`, `per_class` and `confusion` for one kind of test photo."""
    labelled = predictions.dropna(subset="label").rename(columns={"pose": "predicted"})
    per_class = compute_class_scores(labelled).rename(
        columns={"accuracy": "recall", "test_parts": "test_photos"}
    )
    class_scores = per_class[["precision", "recall", "f1"]]
    weighted_scores = per_class["test_photos"] @ class_scores / len(labelled)
    review_scores = _compute_review_scores(predictions)
    if not result.recogniser.supports_review:
        review_scores = dict.fromkeys(review_scores, np.nan)
    overall = {
        **compute_overall_scores(labelled),
        **review_scores,
        **class_scores.mean().add_prefix("macro_"),
        **weighted_scores.add_prefix("weighted_"),
        "test_photos": len(labelled),
        "training_seconds": result.training_seconds,
        "seconds_per_photo": predictions["seconds"].median(),
    }
    confusion = labelled.groupby(["label", "predicted"]).size().reset_index(name="photos")
    return {"accuracy": pd.DataFrame([overall]), "per_class": per_class, "confusion": confusion}


def _render_page(
    dataset: PoseDataset, tables: dict[str, pd.DataFrame], sheet: Image.Image, method: str
) -> str:
    """Return the HTML page, with per-pose scores and confusion matrices for `method` only."""
    confusion = tables["confusion"]
    confusion_matrices = {
        kind: build_confusion_matrix(rows, sorted(set(rows["label"])), "photos")
        for kind, rows in confusion[confusion["method"] == method].groupby("kind")
    }
    learning_curves = charts.plot_learning_curves(tables["training_curves"])
    return load_template("pose.html").render(
        dataset=dataset,
        tables=tables,
        method=method,
        sheet=sheet,
        learning_curves_uri=charts.encode_figure_data_uri(learning_curves, "svg"),
        confusion_matrices=confusion_matrices,
    )
