"""The settings of a pose model, shared by the CLI and Dagster's launchpad."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class PoseSettings(BaseModel):
    model_config = ConfigDict(frozen=True)

    source: str | None = Field(
        default=None,
        description="A CAD model, or a directory with a subdirectory of photos for each pose.",
    )
    name: str | None = Field(
        default=None, description="The model's name. Defaults to the name of `source`."
    )
    photos: str | None = Field(
        default=None,
        description="Real photos to add to a CAD model's renders, in a subdirectory for each pose.",
    )
    pose_names: list[str] = Field(
        default=[], description="Names for a CAD model's poses, in the order of its pose sheet."
    )
    compare: bool = Field(
        default=False, description="Also train AlexNet, VGG16, and HOG with an SVM."
    )
    precision: float | None = Field(
        default=None,
        gt=0,
        lt=1,
        description="The target precision of accepted predictions. Default: the home's setting.",
    )
    profile: Literal["laptop", "paper"] = Field(
        default="laptop", description="'paper' builds and trains the network as published."
    )
    seed: int = Field(
        default=0, ge=0, lt=2**32, description="Seeds the split, the rendering and the training."
    )
    training_steps: int | None = Field(
        default=None, ge=1, description="Batches to train on. The default depends on `profile`."
    )
    renders: int = Field(
        default=200, ge=10, le=5000, description="Training images to render for each pose."
    )
