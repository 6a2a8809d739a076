"""`partsight find`"""

from typing import Annotated

import typer

from partsight.cli.options import HomeOption, OutOption, validate_output


def find_parts(
    text: Annotated[
        list[str],
        typer.Argument(metavar="TEXT", help='Words and values, as in "M5 screw length 18..22".'),
    ],
    limit: Annotated[
        int, typer.Option(metavar="N", min=0, help="How many parts to print; --out gets all.")
    ] = 50,
    home: HomeOption = None,
    out: OutOption = None,
) -> None:
    """List the library parts with a type, size, dimension, class, name or attribute."""
    import partsight
    from partsight.cli.listings import print_found_parts
    from partsight.reports.export import export_table

    validate_output(out, home)
    table = partsight.open(home).find(" ".join(text))
    if out:
        export_table(table, out)
    print_found_parts(table, limit)
