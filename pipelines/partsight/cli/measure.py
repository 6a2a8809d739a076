"""`partsight measure`"""

from pathlib import Path
from typing import Annotated

import typer

from partsight.cli.options import (
    HomeOption,
    OutOption,
    PathsArgument,
    SetOption,
    UnitOption,
    parse_overrides,
    validate_output,
    validate_output_file,
)
from partsight.core.errors import PartsightError


def measure_parts(
    paths: PathsArgument,
    holes: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            dir_okay=False,
            callback=validate_output_file,
            help="Also write a table with a row for each size of hole in each file.",
        ),
    ] = None,
    attributes: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table of path and unit for these files.")
    ] = None,
    unit: UnitOption = None,
    assignments: SetOption = None,
    home: HomeOption = None,
    out: OutOption = None,
) -> None:
    """Give the dimensions and holes of each file, and its designation if it is a standard part."""
    from partsight.api.measurement import measure_paths
    from partsight.cli.dimension_listings import print_measurements
    from partsight.reports.export import export_table
    from partsight.storage.home import Home

    if out and holes and out.resolve() == holes.resolve():
        raise PartsightError(f"--out and --holes both name {out}. Choose two files.")
    for output_file in (out, holes):
        validate_output(output_file, home, *paths, attributes)
    tables = measure_paths(paths, attributes, Home(home), parse_overrides(assignments, unit=unit))
    if out:
        export_table(tables.dimensions, out)
    if holes:
        export_table(tables.holes, holes)
    print_measurements(tables.dimensions, tables.holes)
