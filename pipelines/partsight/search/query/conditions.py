"""The conditions of a search. Each is evaluated on all parts at once, as a cost for each."""

from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import permutations
from typing import NamedTuple

import numpy as np

from partsight.core.arrays import BoolArray, FloatArray
from partsight.search.query.part_table import PartTable
from partsight.search.query.quantities import Range, format_number
from partsight.search.query.tokens import Phrase, TextIndex, split_tokens
from partsight.search.query.vocabulary import EQUIVALENT_STANDARDS, Category, Dimension

# Results are ordered by their total cost. A match by geometry costs 0, or up to 0.5 off centre.
_OWN_TEXT_COST = 1
_GROUP_TEXT_COST = 2

_UNIT_SUFFIXES = {0: "", 1: " mm", 3: " mm3"}
_HOLE_COLUMNS = {"hole diameter": "diameter_mm", "hole depth": "depth_mm"}
_MAX_PITCH_ERROR = 0.04  # relative; the closest pitches of one thread are 8% apart

# The dimensions that a size such as 8x22x7 can list, for a part without a section.
_SIZE_ORDERS = [
    ("nominal diameter", "nominal length"),
    ("outer diameter", "axial length"),
    ("bore", "outer diameter", "axial length"),
    ("outer diameter", "bore", "axial length"),
    ("overall length", "middle extent"),
    ("middle extent", "overall length"),
    *permutations(("overall length", "middle extent", "height")),
]


class MissingDimensionsError(Exception):
    """A condition needs the `dimensions` table, which the run lacks."""


class Condition(NamedTuple):
    meaning: str  # as it is shown to the user
    costs: FloatArray  # (n_parts,); infinite for a part that does not match

    @property
    def mask(self) -> BoolArray:
        return np.isfinite(self.costs)


def match_any(conditions: Sequence[Condition]) -> Condition:
    meaning = " or ".join(condition.meaning for condition in conditions)
    return Condition(meaning, reduce(np.minimum, [condition.costs for condition in conditions]))


def match_all(conditions: Sequence[Condition]) -> Condition:
    meaning = " and ".join(condition.meaning for condition in conditions)
    return Condition(meaning, reduce(np.add, [condition.costs for condition in conditions]))


def negate_condition(condition: Condition) -> Condition:
    return Condition(f"not ({condition.meaning})", _convert_to_costs(~condition.mask))


def match_words(table: PartTable, text: str) -> Condition:
    """Match a phrase in any text of a part. With slashes, each segment may match on its own."""
    phrases = [Phrase(tokens) for part in text.split("/") if (tokens := split_tokens(part))]
    if text.replace("/", "").isdigit():  # a fraction
        phrases = [Phrase(split_tokens(text))]
    costs = [
        _compute_costs(table, _find_phrases(table.geometry_texts.values(), [phrase]), [phrase])
        for phrase in phrases
    ]
    return Condition(f'text "{text}"', reduce(np.add, costs))


def match_field(name: str, indices: Sequence[TextIndex], text: str) -> Condition:
    """Match a phrase in only one field, such as an attribute."""
    mask = _find_phrases(indices, [Phrase(split_tokens(text))])
    return Condition(f'{name} contains "{text}"', _convert_to_costs(mask))


def match_category(table: PartTable, category: Category) -> Condition:
    """Match a kind of part by its recognised type, or by any of its names."""
    phrases = [Phrase(split_tokens(name)) for name in category.phrases]
    is_recognised = table.find_types(category.type_patterns)
    is_recognised |= table.geometry_texts["designation"].find_rows(phrases)
    is_overruled = table.has_conclusive_type & bool(category.type_patterns)
    costs = _compute_costs(table, is_recognised, phrases, is_overruled)
    return Condition(f"type {category.name}", costs)


def match_standard(table: PartTable, name: str) -> Condition:
    """Match a standard such as `DIN 125`, or one that is equivalent to it."""
    names = [name]
    for replaced_name, *successors in EQUIVALENT_STANDARDS:
        if name == replaced_name:
            names += successors
        elif name in successors:
            names.append(replaced_name)
    phrases = [Phrase(split_tokens(name)) for name in names]
    costs = _compute_costs(table, table.geometry_texts["standard"].find_rows(phrases), phrases)
    return Condition(f"standard {' or '.join(names)}", costs)


def match_size_code(
    table: PartTable, meaning: str, codes: Sequence[str], names: Sequence[str]
) -> Condition:
    """Match a recognised size in `codes`, such as `608` or `IPE 100`, or a text in `names`."""
    indices = [table.geometry_texts["size_code"], table.geometry_texts["section"]]
    is_recognised = _find_phrases(indices, [Phrase(split_tokens(code)) for code in codes])
    phrases = [Phrase(split_tokens(name)) for name in names]
    return Condition(meaning, _compute_costs(table, is_recognised, phrases))


def match_thread(table: PartTable, name: str, phrases: Sequence[Phrase]) -> Condition:
    is_recognised = np.asarray(table.thread_names == name)
    costs = _compute_costs(table, is_recognised, phrases, table.has_conclusive_type)
    return Condition(f"thread {name}", costs)


def match_pitch(table: PartTable, pitch_mm: float) -> Condition:
    """Exclude the parts whose thread is modelled with another pitch."""
    is_different = abs(table.get_values("pitch")[0] / pitch_mm - 1) > _MAX_PITCH_ERROR
    meaning = f"pitch {pitch_mm:.3g} mm, unless the thread is not modelled"
    return Condition(meaning, _convert_to_costs(~is_different))


def match_screw_length(table: PartTable, length: Range, phrases: Sequence[Phrase]) -> Condition:
    """Match the 20 of M5x20: a nominal length, so never a washer's diameter."""
    is_recognised = length.contains(table.get_values("nominal length")[0])
    costs = _compute_costs(table, is_recognised, phrases, table.has_conclusive_type)
    return Condition(f"nominal length {length.format(' mm')}", costs)


def match_dimension(table: PartTable, dimension: Dimension, value_range: Range) -> Condition:
    """Match a measured value. Raise `MissingDimensionsError` if the run measured none."""
    if not table.has_dimensions:
        raise MissingDimensionsError
    meaning = f"{dimension.name} {value_range.format(_UNIT_SUFFIXES[dimension.exponent])}"
    if column := _HOLE_COLUMNS.get(dimension.name):
        return Condition(meaning, _convert_to_costs(table.find_holes(column, value_range.contains)))
    costs = [
        _convert_to_costs(
            value_range.contains(values, is_measured=dimension.exponent > 0),
            value_range.compute_offsets(values),
        )
        for values in table.get_values(dimension.name)
    ]
    return Condition(meaning, reduce(np.minimum, costs))


def match_hole_kind(table: PartTable, kind: str) -> Condition:
    """Match the parts with a hole of this kind. A counterbored hole may be a through hole too."""
    if not table.has_dimensions:
        raise MissingDimensionsError
    column, expected = ("through", True) if kind == "through" else ("kind", kind)
    mask = table.find_holes(column, lambda values: values == expected)
    return Condition(f"has a {kind} hole", _convert_to_costs(mask))


def match_attribute_range(table: PartTable, name: str, value_range: Range) -> Condition:
    mask = value_range.contains(table.get_attribute_values(name), is_measured=False)
    return Condition(f"{name} {value_range.format('')}", _convert_to_costs(mask))


def match_size(table: PartTable, values_mm: Sequence[float], text: str) -> Condition:
    """Match a size such as 80x16: the start of a section, or else a part's main dimensions.

    `text` is the size as a file name would have it.
    """
    section_forms = [list(values_mm)]
    phrases = [Phrase(split_tokens(text), starts_size=True)]
    if len(values_mm) > 1:
        first, second, *others = values_mm
        # Either side may come first, and L50x5 is short for L50x50x5.
        section_forms += [[second, first, *others], [first, first, second, *others]]
        phrases.append(Phrase([phrases[0].tokens[0], "x", *phrases[0].tokens], starts_size=True))

    has_no_section = np.isnan(table.sections[:, 0])  # or one with a name, such as IPE 100
    is_recognised = has_no_section & table.geometry_texts["section"].find_rows(phrases[:1])
    for values in section_forms:
        is_recognised |= _match_values(list(table.sections.T), values)
    if len(values_mm) > 1:
        bar_rows, readings = table.bar_readings
        is_recognised[bar_rows] = False
        is_recognised[bar_rows[_match_values(list(readings.T), values_mm)]] = True
    for names in _SIZE_ORDERS if len(values_mm) > 1 else []:
        if len(names) == len(values_mm) or "bore" in names:
            columns = [table.get_values(name)[0] for name in names]
            is_recognised |= has_no_section & _match_values(columns, values_mm)
    costs = _compute_costs(table, is_recognised, phrases, table.has_conclusive_type)
    return Condition(f"size {' x '.join(map(format_number, values_mm))} mm", costs)


def _match_values(columns: Sequence[FloatArray], values: Sequence[float]) -> BoolArray:
    """Return a mask of the rows in which the first columns have the `values`."""
    mask = np.full(len(columns[0]), len(values) <= len(columns))
    for column, value in zip(columns, values, strict=False):
        mask[mask] = Range(value, value).contains(column[mask])
    return mask


def _find_phrases(indices: Iterable[TextIndex], phrases: Sequence[Phrase]) -> BoolArray:
    return reduce(np.logical_or, [index.find_rows(phrases) for index in indices])


def _compute_costs(
    table: PartTable,
    is_recognised: BoolArray,
    phrases: Sequence[Phrase],
    is_overruled: BoolArray | np.bool_ = np.False_,
) -> FloatArray:
    """Return the cost of each part's best evidence: geometry, then its own text, then its group's.

    The directory and class of a part that `is_overruled` do not count.
    """
    is_group_match = _find_phrases(table.group_texts, phrases) & ~is_overruled
    costs = _convert_to_costs(is_group_match, _GROUP_TEXT_COST)
    costs[_find_phrases(table.own_texts, phrases)] = _OWN_TEXT_COST
    costs[is_recognised] = 0
    return costs


def _convert_to_costs(mask: BoolArray, cost: float | FloatArray = 0) -> FloatArray:
    return np.where(mask, cost, np.inf)
