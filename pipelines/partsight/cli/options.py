"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from partsight.core.errors import PartsightError
from partsight.core.file_types import TABLE_SUFFIXES
from partsight.core.units import MILLIMETRES_PER_UNIT

PathsArgument = Annotated[list[Path], typer.Argument(help="Files, or directories to search.")]
HomeOption = Annotated[
    Path | None,
    typer.Option(
        "--home",
        envvar="PARTSIGHT_HOME",
        metavar="DIR",
        help="The directory that holds all state.",
        show_default="./partsight-home",
    ),
]


def validate_output_file(file: Path | None) -> Path | None:
    if file and file.suffix.lower() not in TABLE_SUFFIXES:
        raise typer.BadParameter(f"it must end in one of {', '.join(TABLE_SUFFIXES)}")
    if file and not file.parent.is_dir():
        raise typer.BadParameter(f"directory does not exist: {file.parent}")
    return file


OutOption = Annotated[
    Path | None,
    typer.Option(
        "--out",
        metavar="FILE",
        dir_okay=False,
        callback=validate_output_file,
        help=f"Also write the table here: {', '.join(TABLE_SUFFIXES)}.",
    ),
]
UnitOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help=f"For formats that state none: {', '.join(MILLIMETRES_PER_UNIT)}.",
        show_default="the home's, else mm",
    ),
]
PrecisionOption = Annotated[
    float | None,
    typer.Option(
        metavar="FRACTION",
        help="The fraction of the answers not marked for review that should be correct.",
        show_default="the home's, else 0.99",
    ),
]
WeightsOption = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", help="A directory with the pretrained weights.", show_default="download"
    ),
]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Any other setting; may be repeated."),
]


def validate_output(path: Path | None, home: Path | None, *inputs: str | Path | None) -> None:
    """Raise `PartsightError` if writing `path`, where one is given, would destroy a file."""
    if path:
        from partsight.reports.output_paths import validate_output_path
        from partsight.storage.home import Home

        validate_output_path(path, Home(home), inputs)


def parse_overrides(assignments: list[str] | None, **options: Any) -> dict[str, Any]:
    """Return the settings that the command line gives, by `--set` or by an option of their own."""
    overrides: dict[str, Any] = {}
    for assignment in assignments or []:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise PartsightError(f"--set takes NAME=VALUE, not '{assignment}'.")
        overrides[name.strip().replace("-", "_")] = value.strip()
    overrides |= {name: str(value) for name, value in options.items() if value is not None}
    if "methods" in overrides:
        overrides["methods"] = overrides["methods"].replace(",", " ").split()
    return overrides
