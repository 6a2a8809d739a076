"""`partsight inspect`"""

from partsight.cli.options import (
    HomeOption,
    OutOption,
    PathsArgument,
    SetOption,
    UnitOption,
    parse_overrides,
    validate_output,
)


def inspect_parts(
    paths: PathsArgument,
    unit: UnitOption = None,
    assignments: SetOption = None,
    home: HomeOption = None,
    out: OutOption = None,
) -> None:
    """Show what is read from each file, or why it is refused."""
    from partsight.api.inspection import inspect_files
    from partsight.cli.listings import print_inspection
    from partsight.config.settings import load_settings
    from partsight.pipeline.run_settings import load_saved_settings
    from partsight.reports.export import export_table
    from partsight.storage.home import Home

    validate_output(out, home, *paths)
    overrides = parse_overrides(assignments, unit=unit)
    settings = load_settings(Home(home).root, overrides, load_saved_settings(Home(home)))
    table = inspect_files(paths, settings, Home(home))
    print_inspection(table)
    if out:
        export_table(table, out)
