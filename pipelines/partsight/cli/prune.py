"""`partsight prune`"""

import typer

from partsight.cli.options import HomeOption


def prune_results(home: HomeOption = None) -> None:
    """Delete the stored results and models that the last finished run does not refer to."""
    from partsight.pipeline.pruning import prune_home
    from partsight.storage.home import Home

    result_count, model_count, freed_bytes = prune_home(Home(home))
    typer.echo(
        f"Deleted {result_count} results and {model_count} models, "
        f"which frees {freed_bytes / 1e6:.1f} MB."
    )
