import sys

import pytest

from partsight.cli.main import main


@pytest.fixture
def run_command(monkeypatch):
    """Run the command line; return its exit status or its error message."""

    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["partsight", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            main()
        return exit_info.value.code

    return run_command
