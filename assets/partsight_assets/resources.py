"""The parts library and the measuring station, whose configuration is Partsight's settings."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, get_args, get_origin

import dagster as dg
from pydantic import Field, create_model
from pydantic.fields import FieldInfo

from partsight.config.settings import Settings
from partsight.pipeline.run import Run, open_run
from partsight.pipeline.run_settings import RunOptions, describe_settings
from partsight.pose.dataset import PoseDataset, open_pose_dataset
from partsight.pose.settings import PoseSettings
from partsight.storage.home import Home
from partsight_assets.history import restore_saved_settings


def _make_optional(field: FieldInfo) -> tuple[Any, Any]:
    """Return the type and the field of a setting that defaults to None."""
    annotation: Any = field.annotation
    description = field.description
    if get_origin(annotation) is Literal:  # Dagster has no optional literal; `Settings` validates
        description = f"{description} One of: {', '.join(get_args(annotation))}."
        annotation = str
    return annotation | None, Field(default=None, description=description)


# No setting has a default in the launchpad: one that dated from when the definitions were loaded
# would undo every run since.
_OPTIONAL_FIELDS: dict[str, Any] = {
    name: _make_optional(field) for name, field in Settings.model_fields.items()
}
_OptionalSettings: Any = create_model("OptionalSettings", **_OPTIONAL_FIELDS)


class PartsLibrary(_OptionalSettings, dg.ConfigurableResource[Run]):  # type: ignore[misc]
    """A directory of parts, and the home that stores its results. Runs on one home queue.

    A setting that is left out, or null, keeps the value that the home has when the run starts.
    """

    home: str = Field(description="The directory that holds all state.")
    sample: bool = Field(
        default=False, description="Run the synthetic sample in place of the home's library."
    )
    reset: list[str] = Field(default=[], description="Saved settings to forget, or `all`.")
    force: bool = Field(
        default=False, description="Continue even if a class or many parts are missing."
    )

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Run]:
        home = Home(self.home)
        restore_saved_settings(home)
        overrides = self.model_dump(include=set(Settings.model_fields), exclude_none=True)
        options = RunOptions(overrides, self.reset, self.sample, self.force)
        with open_run(home, options, wait=True) as run:
            if context.log:
                context.log.info("\n".join(describe_settings(run.settings)))
            yield run


class MeasuringStation(PoseSettings, dg.ConfigurableResource[PoseDataset]):
    """One part whose poses are to be learnt, and the home that stores its model."""

    home: str = Field(description="The directory that holds all state.")

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[PoseDataset]:
        settings = PoseSettings(**self.model_dump(include=set(PoseSettings.model_fields)))
        with open_pose_dataset(Home(self.home), settings) as dataset:
            yield dataset


def build_run_config(home: Home, settings: Settings | PoseSettings | None = None) -> dict[str, Any]:
    """Return a run configuration with `settings`. Without them, it repeats the home's last run."""
    resource = "station" if isinstance(settings, PoseSettings) else "library"
    values = settings.model_dump() if settings else {}
    if isinstance(settings, Settings) and settings.parts is None:
        values["sample"] = True
    if isinstance(settings, Settings) and "methods" not in settings.model_fields_set:
        # Listing the default methods would make a re-execution train `scan`.
        del values["methods"]
        values["reset"] = ["methods"]
    return {"resources": {resource: {"config": {**values, "home": str(home.root)}}}}
