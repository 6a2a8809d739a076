"""The `partsight pose` commands. Each imports its dependencies lazily, so that `--help` is fast."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from partsight.cli.options import (
    HomeOption,
    OutOption,
    PathsArgument,
    SetOption,
    parse_overrides,
    validate_output,
)

if TYPE_CHECKING:
    from partsight.pose.settings import PoseSettings

app = typer.Typer(help="Tell from a photo which side of a part is up.", no_args_is_help=True)

PoseNamesOption = Annotated[
    str | None,
    typer.Option(metavar="A,B", help="Names for a CAD model's poses, in the order of its sheet."),
]


@app.command("train")
def train_model(
    source: Annotated[
        Path,
        typer.Argument(
            exists=True,
            help="A CAD model, or a directory with a subdirectory of photos for each pose.",
        ),
    ],
    name: Annotated[
        str | None, typer.Option(help="The model's name.", show_default="the source's")
    ] = None,
    photos: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Real photos to add, in a subdirectory for each pose."),
    ] = None,
    pose_names: PoseNamesOption = None,
    compare: Annotated[
        bool, typer.Option("--compare", help="Also train AlexNet, VGG16, and HOG with an SVM.")
    ] = False,
    profile: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="'laptop', or 'paper' for the published network."),
    ] = None,
    seed: Annotated[
        int | None, typer.Option(help="Seeds the split, the rendering and the training.")
    ] = None,
    assignments: SetOption = None,
    home: HomeOption = None,
    out: OutOption = None,
) -> None:
    """Train a model of a part's poses from its CAD model, from photos, or from both."""
    import pandas as pd

    from partsight.cli.summary import print_pose_summary
    from partsight.reports.export import export_table
    from partsight.storage.home import Home

    validate_output(out, home, source)
    settings = _build_settings(
        assignments,
        pose_names,
        source=source.absolute(),
        name=name,
        photos=photos.absolute() if photos else None,
        compare=compare or None,  # None leaves it to `--set` or the default
        profile=profile,
        seed=seed,
    )
    # Imported by name, because partsight_assets is a layer above this package.
    launching = import_module("partsight_assets.launching")
    model_directory = launching.launch_pose_run(Home(home), settings)
    print_pose_summary(model_directory)
    if out:
        export_table(pd.read_parquet(model_directory / "accuracy.parquet"), out)


@app.command("sheet")
def write_sheet(
    part: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A CAD model.")],
    picture: Annotated[Path, typer.Argument(help="The image to write: .png, .jpg or .pdf.")],
    pose_names: PoseNamesOption = None,
    home: HomeOption = None,
    out: OutOption = None,
) -> None:
    """Draw a part's stable poses, so that you can name them. It trains nothing."""
    from partsight.pose.dataset import open_pose_dataset
    from partsight.reports.export import export_image, export_table
    from partsight.reports.pose import render_pose_sheet
    from partsight.schemas.pose import POSE_TABLES
    from partsight.storage.home import Home
    from partsight.visualization.contact_sheets import validate_contact_sheet

    validate_contact_sheet(picture)
    validate_output(picture, home, part)
    validate_output(out, home, part)
    # No model is stored, so a fixed name avoids rejecting a file whose stem is not a valid one.
    settings = _build_settings(None, pose_names, source=part, name="sheet")
    with open_pose_dataset(Home(home), settings) as dataset:
        export_image(render_pose_sheet(dataset), picture)
        typer.echo(f"Poses: {len(dataset.poses)}, drawn in {picture}")
        if out:
            export_table(POSE_TABLES["poses"].conform(dataset.poses), out)


@app.command("predict")
def predict_poses(
    photos: PathsArgument,
    name: Annotated[str | None, typer.Option(help="The model, if the home has several.")] = None,
    home: HomeOption = None,
    out: OutOption = None,
) -> None:
    """Predict the pose in each photo, and flag an empty station or another part."""
    import partsight
    from partsight.cli.listings import print_poses
    from partsight.pose.models import find_model_file
    from partsight.reports.export import export_table
    from partsight.storage.home import Home

    validate_output(out, home, *photos)
    # Fail with "no pose model" before `partsight.open` fails with a less specific error.
    find_model_file(Home(home), name)
    predictions = partsight.open(home).poses(photos, name)
    if out:
        export_table(predictions, out)
    print_poses(predictions)


def _build_settings(
    assignments: list[str] | None, pose_names: str | None, **options: Any
) -> PoseSettings:
    """Return validated settings from `--set` assignments and the options that are not None."""
    from partsight.config.settings import validate_settings
    from partsight.pose.settings import PoseSettings

    overrides = parse_overrides(assignments, pose_names=pose_names, **options)
    if "pose_names" in overrides:
        overrides["pose_names"] = [name.strip() for name in overrides["pose_names"].split(",")]
    return validate_settings(PoseSettings, overrides)
