"""`partsight similar`"""

from pathlib import Path
from typing import Annotated

import typer

from partsight.cli.options import (
    HomeOption,
    OutOption,
    PathsArgument,
    SetOption,
    UnitOption,
    WeightsOption,
    parse_overrides,
    validate_output,
)


def find_similar_parts(
    paths: PathsArgument,
    top: Annotated[int, typer.Option(metavar="K", help="How many matches for each file.")] = 10,
    label: Annotated[
        str | None, typer.Option(metavar="CLASS", help="Only parts of this class.")
    ] = None,
    min_size: Annotated[
        float | None, typer.Option(metavar="MM", help="Only parts at least this long.")
    ] = None,
    max_size: Annotated[
        float | None, typer.Option(metavar="MM", help="Only parts at most this long.")
    ] = None,
    size_within: Annotated[
        float | None,
        typer.Option(
            metavar="FRACTION", help="Only parts this close to the file's size, as in 0.1."
        ),
    ] = None,
    where: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="Only parts that `partsight find TEXT` lists."),
    ] = None,
    ranking: Annotated[
        str,
        typer.Option(
            metavar="NAME", help="default (shape and class), shape (no labels) or shape-and-size."
        ),
    ] = "default",
    sheet: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw them, and a scan's wear: .png, .jpg, .pdf."),
    ] = None,
    weights: WeightsOption = None,
    unit: UnitOption = None,
    assignments: SetOption = None,
    home: HomeOption = None,
    out: OutOption = None,
) -> None:
    """List the library parts that are most like each file, or a scan's own model."""
    import partsight
    from partsight.cli.listings import print_similar
    from partsight.reports.export import export_table

    validate_output(out, home, *paths)
    with partsight.open(home) as open_home:
        table = open_home.similar(
            paths,
            top,
            label=label,
            min_size=min_size,
            max_size=max_size,
            size_within=size_within,
            where=where,
            ranking=ranking,
            sheet=sheet,
            **parse_overrides(assignments, weights=weights, unit=unit),
        )
    if out:
        export_table(table, out)
    print_similar(table)
