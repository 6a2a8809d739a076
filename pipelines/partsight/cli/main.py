"""The entry point, and the names of the commands."""

import gc
import io
import sys

import typer

from partsight.cli import (
    classify,
    consolidation,
    duplicates,
    export,
    find,
    inspect,
    measure,
    pose,
    prune,
    run,
    similar,
    ui,
)
from partsight.cli.errors import explain_error

app = typer.Typer(
    help="Sort a directory of 3D CAD parts into classes, and see how well each method does it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command("run")(run.run_pipeline)
app.command("classify")(classify.classify_parts)
app.command("similar")(similar.find_similar_parts)
app.command("find")(find.find_parts)
app.command("duplicates")(duplicates.list_duplicates)
app.command("series")(consolidation.list_series)
app.command("consolidate")(consolidation.write_workbook)
app.command("measure")(measure.measure_parts)
app.command("export")(export.export_parts)
app.command("ui")(ui.serve_ui)
app.command("inspect")(inspect.inspect_parts)
app.command("prune")(prune.prune_results)
app.add_typer(pose.app, name="pose")


def main() -> None:
    # Importing torch creates a million objects; scanning them for garbage would take seconds.
    gc.set_threshold(100_000)
    # Freezing them at exit would save a second more, but makes triton print a leak report.
    if isinstance(sys.stdout, io.TextIOWrapper):
        # On Windows, redirected output is in a code page that lacks the characters of many names.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except Exception as error:
        if message := explain_error(error):
            sys.exit(f"Error: {message}")
        raise
