"""Choose among standard sizes that lie close together, by a cost summed over all dimensions.

A CAD model has most of its dimensions exactly at their nominal values, and perhaps one far off. The
cost of a dimension is therefore the negative log-likelihood of a narrow Cauchy distribution.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

from partsight.standard_parts.base import Identification, SizeSystem
from partsight.standard_parts.size_tables import (
    MILLIMETRES_PER_INCH,
    Tolerance,
    format_inches,
    format_millimetres,
)

MAX_COST = 6.0  # of one dimension, so that a single odd one does not decide
_RELATIVE_ERROR_SCALE = 0.005
_MAX_SOCKET_OVERSIZE = 1.05
_TIE_MARGIN = 1.0  # in units of cost
_LENGTH_TOLERANCE = Tolerance(relative=0.003, absolute_mm=0.06)
_LENGTH_ERROR_SCALE_MM = 0.03
_UNUSUAL_LENGTH_COST = 2.5


class Candidate(NamedTuple):
    cost: float
    size: str  # candidates of different sizes that cost about the same are a tie
    identification: Identification


def compute_cost(measured: float, nominal: float) -> float:
    """Return 0 for an exact fit, 1.6 at an error of 1%, and 6 at 10%."""
    return math.log1p(((measured / nominal - 1) / _RELATIVE_ERROR_SCALE) ** 2)


def compute_socket_cost(measured: float, nominal: float) -> float:
    """Like `compute_cost`, for a socket, which may be modelled with its clearance for the key."""
    has_clearance = 1 < measured / nominal < _MAX_SOCKET_OVERSIZE
    return min(compute_cost(measured, nominal), 1.5 if has_clearance else MAX_COST)


def is_close(measured: float, nominal: float, relative_tolerance: float) -> bool:
    return abs(measured - nominal) <= relative_tolerance * nominal


def choose_candidate(candidates: Iterable[Candidate]) -> Identification | None:
    """Return the first of the lowest cost, marked for review if another size ties with it."""
    ranking = sorted(candidates, key=lambda candidate: round(candidate.cost, 1))
    if not ranking:
        return None
    best = ranking[0]
    runner_up = next((candidate for candidate in ranking if candidate.size != best.size), None)
    if runner_up is None or runner_up.cost > best.cost + _TIE_MARGIN:
        return best.identification
    reason = f"the dimensions also fit {runner_up.identification.designation}"
    return best.identification.mark_for_review(reason)


def find_preferred_length(length_mm: float, system: SizeSystem) -> float | None:
    """Return the whole millimetres or sixteenths of an inch that `length_mm` fits, or None.

    Short parts also come in half steps.
    """
    step_mm = 1.0 if system == "metric" else MILLIMETRES_PER_INCH / 16
    if length_mm < 4 * step_mm:
        step_mm /= 2
    preferred_mm = round(round(length_mm / step_mm) * step_mm, 5)
    return preferred_mm if _LENGTH_TOLERANCE.accepts(length_mm, preferred_mm) else None


def round_length(length_mm: float, system: SizeSystem) -> float:
    """Return the preferred length that `length_mm` fits, or else itself to 0.01 mm."""
    return find_preferred_length(length_mm, system) or round(length_mm, 2)


def compute_length_cost(length_mm: float, system: SizeSystem) -> float:
    """Return how unusual `length_mm` is for a part of `system`."""
    preferred_mm = find_preferred_length(length_mm, system)
    if preferred_mm is None:
        return _UNUSUAL_LENGTH_COST
    return min(((length_mm - preferred_mm) / _LENGTH_ERROR_SCALE_MM) ** 2, 1.5)


def format_length(length_mm: float, system: SizeSystem | None) -> str:
    return format_inches(length_mm) if system == "inch" else format_millimetres(length_mm)


def format_size(diameter: str, length_mm: float, system: SizeSystem | None) -> str:
    """Return a size such as `M5x20` or `1/4 x 1-1/2`."""
    separator = " x " if system == "inch" else "x"
    return f"{diameter}{separator}{format_length(length_mm, system)}"
