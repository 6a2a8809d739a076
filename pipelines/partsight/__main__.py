"""Entry point of `python -m partsight`."""

from partsight.cli.main import main

main()
