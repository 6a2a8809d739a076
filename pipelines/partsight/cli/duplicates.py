"""`partsight duplicates`"""

from pathlib import Path
from typing import Annotated

import typer

from partsight.cli.options import HomeOption, OutOption, validate_output, validate_output_file


def list_duplicates(
    home: HomeOption = None,
    out: OutOption = None,
    equivalents_out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            dir_okay=False,
            callback=validate_output_file,
            help="Also write the table of equivalents here.",
        ),
    ] = None,
) -> None:
    """List the identical, mirrored, scaled, near and equivalent parts that the last run found."""
    from partsight.api.consolidation import read_group_table
    from partsight.api.finished_run import FinishedRun
    from partsight.cli.group_listings import print_equivalents
    from partsight.cli.listings import print_duplicates
    from partsight.reports.export import export_table
    from partsight.storage.home import Home

    validate_output(out, home)
    validate_output(equivalents_out, home, out)
    run = FinishedRun(Home(home))
    pairs = run.read_report("duplicates")
    if equivalents_out:
        export_table(read_group_table(run, "equivalents"), equivalents_out)
    if out:
        export_table(pairs, out)
    print_duplicates(pairs)
    if (equivalents := run.read_optional_report("equivalents")) is not None:
        print_equivalents(equivalents)
