"""`partsight classify`"""

from pathlib import Path
from typing import Annotated

import typer

from partsight.cli.options import (
    HomeOption,
    OutOption,
    PathsArgument,
    PrecisionOption,
    SetOption,
    UnitOption,
    WeightsOption,
    parse_overrides,
    validate_output,
)


def classify_parts(
    paths: PathsArgument,
    method: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Any trained method.", show_default="fusion; scan for a scan"
        ),
    ] = None,
    bom: Annotated[
        bool, typer.Option("--bom", help="Take STEP assemblies apart, into an indented parts list.")
    ] = False,
    attributes: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own columns for these files, by path.")
    ] = None,
    precision: PrecisionOption = None,
    weights: WeightsOption = None,
    unit: UnitOption = None,
    assignments: SetOption = None,
    home: HomeOption = None,
    out: OutOption = None,
) -> None:
    """Give the class and code of each file, and say which answers need a look."""
    import partsight
    from partsight.cli.listings import print_classes, print_parts_lists
    from partsight.reports.export import export_table

    validate_output(out, home, *paths, attributes)
    overrides = parse_overrides(assignments, precision=precision, weights=weights, unit=unit)
    with partsight.open(home) as open_home:
        table = open_home.classify(paths, method, bom, attributes, **overrides)
    if out:
        export_table(table, out)
    if bom:
        print_parts_lists(table)
    else:
        print_classes(table)
