"""`partsight export`"""

from pathlib import Path
from typing import Annotated

import typer

from partsight.cli.options import HomeOption, validate_output, validate_output_file
from partsight.core.file_types import TABLE_SUFFIXES


def export_parts(
    out: Annotated[
        Path,
        typer.Option(
            metavar="FILE",
            dir_okay=False,
            callback=validate_output_file,
            help=f"The table to write: {', '.join(TABLE_SUFFIXES)}.",
        ),
    ],
    home: HomeOption = None,
) -> None:
    """Write a row for every file of the last run: class, designation, dimensions and groups."""
    import partsight
    from partsight.cli.listings import print_entry
    from partsight.reports.export import export_table

    validate_output(out, home)
    table = partsight.open(home).export()
    export_table(table, out)
    is_read = table["status"] == "ok"
    print_entry(
        f"Wrote {len(table)} files to {out}: {table['label'].count()} with a class, "
        f"{table['designation'].count()} with a designation, {(~is_read).sum()} refused."
    )
    if table["unit"].isna().all():
        print_entry("The last run measured no dimensions. `partsight run` fills those columns.")
