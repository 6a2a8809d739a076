"""The assets of one part's pose model. They have their own job, and the resource `station`."""

from collections.abc import Iterator

import dagster as dg
from PIL import Image

from partsight.pipeline.manifest import PAGE_FILE
from partsight.pose.cropping import extract_crops
from partsight.pose.dataset import PoseDataset
from partsight.pose.models import MODEL_FILE
from partsight.reports.pose import build_training_curves, publish_pose_report, render_pose_sheet
from partsight.visualization import charts, images
from partsight_assets.metadata import (
    build_image_metadata,
    build_table_metadata,
    compute_data_version,
)

GROUP = "pose"

_MAX_EXAMPLE_PHOTOS = 8


def _check_source(context: dg.AssetExecutionContext, dataset: PoseDataset) -> bool:
    """Return whether a `source` is configured. If not, log why the asset is not materialized."""
    if not dataset.settings.source:
        context.log.warning(
            "Not materialized: the `station` resource has no `source`. "
            "Set it to a CAD model or a directory of photos."
        )
    return bool(dataset.settings.source)


@dg.asset(group_name=GROUP, kinds={"trimesh"}, output_required=False)
def poses(
    context: dg.AssetExecutionContext, station: dg.ResourceParam[PoseDataset]
) -> Iterator[dg.MaterializeResult[None]]:
    """One row for each pose of a part: a stable pose of its CAD model, or a photo subdirectory."""
    if not _check_source(context, station):
        return
    sheet_uri = images.encode_data_uri(render_pose_sheet(station))
    yield dg.MaterializeResult(
        data_version=compute_data_version(station.poses),
        metadata={
            "dagster/row_count": len(station.poses),
            "poses": build_table_metadata(station.poses),
            "sheet": build_image_metadata(sheet_uri, station.name),
        },
    )


@dg.asset(deps=[poses], group_name=GROUP, kinds={"pillow"}, output_required=False)
def pose_photos(
    context: dg.AssetExecutionContext, station: dg.ResourceParam[PoseDataset]
) -> Iterator[dg.MaterializeResult[None]]:
    """A part's real photos, labelled by pose and split into train, calibration and test.

    It may be empty for a CAD model, whose synthetic photos are rendered during training.
    """
    if not _check_source(context, station):
        return
    photos = station.real_photos
    photo_counts = photos.groupby(["label", "split"]).size().reset_index(name="photos")
    metadata: dict[str, dg.TableMetadataValue | dg.MarkdownMetadataValue] = {
        "by pose": build_table_metadata(photo_counts),
        "refused": build_table_metadata(station.photo_directory.rejected),
    }
    if len(photos):
        examples = photos["photo"].head(_MAX_EXAMPLE_PHOTOS)
        crops = [Image.fromarray(extract_crops(photo)[0]) for photo in examples]
        example_uri = images.encode_data_uri(images.concatenate_images(crops))
        metadata["example"] = build_image_metadata(example_uri, station.name)
    yield dg.MaterializeResult(data_version=dg.DataVersion(station.key), metadata=metadata)


@dg.asset(deps=[poses, pose_photos], group_name=GROUP, kinds={"pytorch"}, output_required=False)
def pose_model(
    context: dg.AssetExecutionContext, station: dg.ResourceParam[PoseDataset]
) -> Iterator[dg.MaterializeResult[None]]:
    """A small CNN that classifies a part's pose in a photo, trained on real and rendered photos."""
    if not _check_source(context, station):
        return
    from partsight.pose.training import load_or_train_model  # imports torch

    result = load_or_train_model(station)
    figure = charts.plot_learning_curves(build_training_curves(result))
    curves_uri = charts.encode_figure_data_uri(figure, "png")
    yield dg.MaterializeResult(
        data_version=dg.DataVersion(station.key),
        metadata={
            "path": dg.MetadataValue.path(station.model_directory / MODEL_FILE),
            "review": result.recogniser.review_rule.format_description(),
            "curves": build_image_metadata(curves_uri, station.name),
        },
    )


@dg.asset(
    deps=[poses, pose_photos, pose_model],
    group_name=GROUP,
    kinds={"parquet", "html"},
    output_required=False,
)
def pose_report(
    context: dg.AssetExecutionContext, station: dg.ResourceParam[PoseDataset]
) -> Iterator[dg.MaterializeResult[None]]:
    """The pose model's test accuracy, confusion matrices and learning curves, as tables and HTML.

    With `compare`, it also trains and scores AlexNet, VGG16, and HOG with an SVM.
    """
    if not _check_source(context, station):
        return
    from partsight.pose.training import load_or_train_model, train_baselines  # imports torch

    result = load_or_train_model(station)
    tables = publish_pose_report(station, result)  # published first, in case a baseline fails
    if station.settings.compare:
        tables = publish_pose_report(station, result, train_baselines(station))
    yield dg.MaterializeResult(
        data_version=compute_data_version(tables["accuracy"]),
        metadata={
            "path": dg.MetadataValue.path(station.model_directory / PAGE_FILE),
            "accuracy": build_table_metadata(tables["accuracy"]),
            "by pose": build_table_metadata(tables["per_class"]),
        },
    )
