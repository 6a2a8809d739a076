"""The number formats that the commands, the pages and the contact sheets share."""

import math
from collections.abc import Sequence

MISSING_VALUE = "\N{EN DASH}"


def format_percent(fraction: float) -> str:
    """Return a confidence or a score from 0 to 1 as `97.3%`, or `MISSING_VALUE` for NaN."""
    return MISSING_VALUE if math.isnan(fraction) else f"{fraction:.1%}"


def format_similarity(score: float) -> str:
    """Return a search score as `0.973`. It is no probability, so it is not a percentage."""
    return f"{score:.3f}"


def format_seconds(seconds: float) -> str:
    """Return a duration as `4.2 s`, or from 10 s in whole seconds."""
    return f"{seconds:.1f} s" if round(seconds, 1) < 10 else f"{seconds:,.0f} s"


def format_count(count: int, noun: str, plural: str = "") -> str:
    """Return `1 part` or `1,200 parts`. `plural` defaults to `noun` with an `s`."""
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


def format_list(items: Sequence[str], conjunction: str = "and") -> str:
    """Return `a`, `a and b` or `a, b and c`."""
    if len(items) < 2:
        return "".join(items)
    return f"{', '.join(items[:-1])} {conjunction} {items[-1]}"
