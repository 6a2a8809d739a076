"""`partsight series` and `partsight consolidate`"""

from pathlib import Path
from typing import Annotated

import typer

from partsight.cli.options import HomeOption, OutOption, validate_output


def list_series(home: HomeOption = None, out: OutOption = None) -> None:
    """List the parts that are one design in several sizes, with the dimensions that vary."""
    import partsight
    from partsight.cli.group_listings import print_series
    from partsight.reports.export import export_table

    validate_output(out, home)
    table = partsight.open(home).series()
    if out:
        export_table(table, out)
    print_series(table)


def write_workbook(
    file: Annotated[Path, typer.Argument(help="A new .xlsx file.")],
    pictures: Annotated[
        int, typer.Option(metavar="N", min=0, help="How many parts of each group to draw.")
    ] = 3,
    home: HomeOption = None,
) -> None:
    """Write a keep-or-replace workbook with every group of duplicates, equivalents and sizes."""
    import partsight
    from partsight.cli.listings import print_entry

    partsight.open(home).consolidate(file, pictures)
    print_entry(f"Workbook: {file}")
