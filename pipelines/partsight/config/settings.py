"""The typed settings behind the CLI's options, `partsight.toml` and Dagster's launchpad."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from partsight.config.saved_settings import SavedSettings, filter_for_library, read_saved_settings
from partsight.config.settings_files import NO_LABELS as NO_LABELS
from partsight.config.settings_files import merge_layers, read_settings_file
from partsight.config.unit_patterns import list_pattern_entries, parse_unit_pattern
from partsight.core.errors import PartsightError
from partsight.core.units import Unit


class Settings(BaseModel):
    """The validated settings of a run. Constructing them reads no file."""

    model_config = ConfigDict(frozen=True)

    parts: str | None = Field(
        default=None, description="The directory of part files. A new home runs the sample."
    )
    labels: str | None = Field(
        default=None,
        description="A table with the columns `path` and `label`, or 'none'. "
        "Default: `labels.csv` in the parts directory, else the subdirectory names.",
    )
    attributes: str | None = Field(
        default=None, description="A table with a `path` column and user-defined columns."
    )
    unit: Unit = Field(
        default="mm", description="The length unit of files whose format does not declare one."
    )
    unit_patterns: list[str] = Field(
        default=[],
        description="Entries GLOB=UNIT, such as 'imports/us=inch'. The first that matches a file's "
        "path gives its unit, unless the file or a table's `unit` column does.",
    )
    methods: list[str] = Field(
        default=["alexnet-modified", "alexnet-classic", "alexnet-lfd", "lfd", "fusion", "scan"],
        min_length=1,
        description="The classification methods to train and compare.",
    )
    weights: str | None = Field(
        default=None,
        description="A directory with the pretrained weights. Default: download them.",
    )
    precision: float = Field(
        default=0.99,
        gt=0,
        lt=1,
        description="The target precision of the predictions that are not marked for review.",
    )
    to_label: int = Field(
        default=100, ge=0, le=2000, description="How many parts a workbook proposes for labelling."
    )
    profile: Literal["laptop", "paper"] = Field(
        default="laptop", description="'paper' builds the published networks; it needs a GPU."
    )
    renderer: Literal["numba", "pyrender"] = Field(
        default="numba", description="The backend that renders the 62 views."
    )
    test_share: float = Field(
        default=0.2,
        ge=0,
        lt=1,
        description="The fraction of each class held out for testing, if the labels have no split.",
    )
    seed: int = Field(
        default=0, ge=0, lt=2**32, description="The random seed of the split and the training."
    )
    training_steps: int | None = Field(
        default=None,
        ge=1,
        description="Training steps for each network. Default: set by the profile.",
    )
    tuning_trials: int = Field(
        default=30,
        ge=1,
        description="Hyperparameter trials for each XGBoost model. The first five explore.",
    )
    xgboost_pictures: bool = Field(
        default=True,
        description="Whether XGBoost also uses the image features of the `fusion` method.",
    )
    workers: int = Field(
        default=0, ge=0, description="The number of worker processes; 0 means one for each core."
    )
    scheduler: str | None = Field(
        default=None,
        description="The address of a Dask scheduler, such as tcp://host:8786, whose workers "
        "compute the per-part stages. Default: compute them on this machine.",
    )
    seconds_per_file: float = Field(
        default=120.0,
        gt=0,
        description="The timeout for one file in one stage. A file that exceeds it is rejected.",
    )
    memory_per_file_gb: float = Field(
        default=8.0,
        gt=0,
        description="The memory limit for one file. A file that exceeds it is rejected.",
    )

    @field_validator("unit_patterns", mode="before")
    @classmethod
    def _list_unit_patterns(cls, value: object) -> object:
        return list_pattern_entries(value)

    @field_validator("unit_patterns")
    @classmethod
    def _validate_unit_patterns(cls, entries: list[str]) -> list[str]:
        for entry in entries:
            parse_unit_pattern(entry)
        return entries

    @field_validator("methods")
    @classmethod
    def _normalize_methods(cls, names: list[str]) -> list[str]:
        """Lowercase and deduplicate. `classifiers.validate_method_names` checks that they exist."""
        return list(dict.fromkeys(name.strip().lower() for name in names))


def load_settings(
    home: Path, overrides: Mapping[str, Any], saved: SavedSettings | None = None
) -> Settings:
    """Return the settings of a command that saves none: the home's, with `overrides` applied.

    `saved` defaults to the home's own file. The current directory's `partsight.toml` supplies only
    the settings that the home has not been given. Environment variables are not read.

    A `unit` among `overrides` is meant for the command's own files, so it replaces saved patterns.
    """
    if "unit" in overrides:
        overrides = {"unit_patterns": [], **overrides}
    saved = saved or read_saved_settings(home) or SavedSettings()
    values = saved.update(home, overrides).values
    file_values = filter_for_library(read_settings_file(Path.cwd()) or {}, values.get("parts"))
    return validate_settings(Settings, merge_layers(values, file_values))


def validate_settings[Model: BaseModel](model: type[Model], values: dict[str, Any]) -> Model:
    """Return `values` as a `model`, or raise a `PartsightError` naming the first invalid one."""
    try:
        return model.model_validate(values, extra="forbid")
    except ValidationError as error:
        first_error = error.errors()[0]
        cause = first_error["msg"].removeprefix("Value error, ")
        if first_error["type"] == "extra_forbidden":
            cause = f"there is no such setting; choose from {', '.join(model.model_fields)}"
        raise PartsightError(f"Setting '{first_error['loc'][0]}': {cause}.") from None
