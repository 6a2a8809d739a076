"""The declaration of a class of the sample catalogue."""

from collections.abc import Callable
from typing import NamedTuple

from numpy.random import Generator

from partsight.datasets.samples.csg import Shape


class PartClass(NamedTuple):
    label: str
    build_shape: Callable[[Generator, str], Shape]  # takes one of `styles`
    styles: tuple[str, ...]
