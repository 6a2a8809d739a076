"""`partsight ui`"""

from importlib import import_module
from typing import Annotated

import typer

from partsight.cli.options import HomeOption


def serve_ui(
    home: HomeOption = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port on 127.0.0.1.")] = 3000,
) -> None:
    """Open Dagster's web UI on the home. Runs made with `partsight run` show there."""
    from partsight.storage.home import Home

    import_module("partsight_assets.launching").serve_ui(Home(home), port)
