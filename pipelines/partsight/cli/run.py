"""`partsight run`"""

from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from partsight.cli.options import (
    HomeOption,
    OutOption,
    PrecisionOption,
    SetOption,
    UnitOption,
    WeightsOption,
    parse_overrides,
    validate_output,
)


def run_pipeline(
    parts: Annotated[
        Path | None,
        typer.Argument(
            help="The directory of parts.", show_default="the home's library, else the sample"
        ),
    ] = None,
    sample: Annotated[
        bool, typer.Option("--sample", help="Run the synthetic sample in place of a library.")
    ] = False,
    reset: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Forget a saved setting, or 'all'; may be repeated."),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Continue even if a class or many parts are missing.")
    ] = False,
    labels: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="A table of path and label, or 'none'.",
            show_default="PARTS/labels.csv, else the directory names",
        ),
    ] = None,
    attributes: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table of path and columns of your own.")
    ] = None,
    methods: Annotated[
        str | None, typer.Option(metavar="A,B", help="The methods to compare.")
    ] = None,
    profile: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="'laptop', or 'paper' for the published networks."),
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Seeds the split and the training.")] = None,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="A Dask scheduler, for the per-part stages."),
    ] = None,
    precision: PrecisionOption = None,
    weights: WeightsOption = None,
    unit: UnitOption = None,
    assignments: SetOption = None,
    home: HomeOption = None,
    out: OutOption = None,
) -> None:
    """Train the methods on a directory of parts, write the reports and print the accuracy table.

    The home saves the library and the settings, and later commands use them.
    """
    from partsight.cli.listings import print_entry
    from partsight.cli.summary import print_summary
    from partsight.pipeline.manifest import read_report
    from partsight.pipeline.precompile import precompile_stages
    from partsight.pipeline.run_settings import RunOptions, describe_settings, resolve_run_settings
    from partsight.reports.export import export_table
    from partsight.reports.output_paths import list_library_tables
    from partsight.storage.home import Home

    run_home = Home(home)
    overrides = parse_overrides(
        assignments,
        parts=parts,
        labels=labels,
        methods=methods,
        profile=profile,
        seed=seed,
        scheduler=scheduler,
        attributes=attributes,
        precision=precision,
        weights=weights,
        unit=unit,
    )
    reset_names = ",".join(reset or []).replace("-", "_").replace(",", " ").split()
    options = RunOptions(overrides, reset_names, sample, force, Path.cwd())
    # Imported by name, because partsight_assets is a layer above this package.
    import_module("partsight_assets.history").restore_saved_settings(run_home)
    settings = resolve_run_settings(run_home, options).settings
    validate_output(out, home, *list_library_tables(settings.model_dump()))
    library_line, *setting_lines = describe_settings(settings)
    print_entry(library_line, setting_lines)
    with precompile_stages(settings):
        import_module("partsight_assets.launching").launch_run(run_home, options)
    print_summary(run_home)
    if out:
        export_table(read_report(run_home, "accuracy"), out)
