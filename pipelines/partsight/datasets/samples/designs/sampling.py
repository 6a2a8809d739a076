"""Random selection among a design's discrete options."""

from collections.abc import Sequence

from numpy.random import Generator


def sample_option[Option](
    rng: Generator, options: Sequence[Option], probabilities: Sequence[float] | None = None
) -> Option:
    """Return one of `options`. Unlike `rng.choice`, this keeps its Python type."""
    return options[rng.choice(len(options), p=probabilities)]
