"""Splits a search text into clauses, and turns each into conditions on a table of parts."""

import re
from collections.abc import Callable
from typing import NamedTuple

from partsight.search.query import conditions, grammar
from partsight.search.query.conditions import Condition
from partsight.search.query.part_table import PartTable
from partsight.search.query.quantities import (
    QUANTITY,
    Range,
    has_unit,
    parse_quantities,
    parse_range,
)
from partsight.search.query.thread_specs import ThreadSpec, parse_inch_thread, parse_metric_thread
from partsight.search.query.tokens import split_tokens
from partsight.search.query.vocabulary import (
    ANY_DIMENSION,
    COMPARATIVES,
    DIMENSIONS,
    STOP_WORDS,
    Dimension,
)

# Values of `Clause.subject` for a clause without conditions.
IGNORED = "ignored"
INVALID = "invalid"
ALTERNATIVE = "or"
NEGATION = "not"
_LONE_RANGE = "lone range"  # its meaning depends on the other clauses

WORDS = "words"
_HOLE_SUBJECTS = ("holes", "hole kind")

type _Match = re.Match[str]
type _Result = tuple[str, list[Condition]]  # the subject and the conditions of a clause
type _Rule = tuple[re.Pattern[str], Callable[[_Match], _Result | None]]


class Clause(NamedTuple):
    text: str
    subject: str  # what it restricts, such as "thread" or "length"; `or` joins only equal subjects
    conditions: list[Condition]  # all must hold


def parse_clauses(text: str, table: PartTable) -> list[Clause]:
    """Return the clauses of `text` in order. Every character but separators is in one of them."""
    return _Parser(grammar.normalize_query(text), table).parse_text()


class _Parser:
    """At each position, the first rule whose pattern matches and that returns a result applies."""

    def __init__(self, text: str, table: PartTable) -> None:
        self._text = text
        self._table = table
        self._clauses: list[Clause] = []
        self._thread: ThreadSpec | None = None
        self._categories = list(map(grammar.get_category, grammar.CATEGORY.finditer(text)))

        dimension_names = set(map(grammar.compact_name, DIMENSIONS))
        self._attribute_names = {
            key: name
            for name in table.attribute_texts
            if (key := grammar.compact_name(name)) and key not in dimension_names
        }
        self._built_in_fields = {
            "class": [table.class_text],
            "label": [table.class_text],
            "path": [table.directory_text, table.file_name_text],
            **{grammar.compact_name(name): [index] for name, index in table.geometry_texts.items()},
        }

    def parse_text(self) -> list[Clause]:
        rules = self._list_rules()
        position = 0
        while position < len(self._text):
            if separator := grammar.SEPARATOR.match(self._text, position):
                position = separator.end()
                continue
            for pattern, parse_match in rules:
                if (match := pattern.match(self._text, position)) and (
                    result := parse_match(match)
                ):
                    self._clauses.append(Clause(match[0], *result))
                    position = match.end()
                    break
        for index, clause in enumerate(self._clauses):
            if clause.subject == _LONE_RANGE:
                self._clauses[index] = Clause(clause.text, *self._parse_lone_range(clause.text))
        return self._clauses

    def _list_rules(self) -> list[_Rule]:
        attribute_names = list(self._attribute_names.values())
        field_names = [*attribute_names, "class", "label", "path", *self._table.geometry_texts]
        return [
            (grammar.QUOTED, self._parse_quoted),
            (grammar.build_field_range_pattern(attribute_names), self._parse_attribute_range),
            (grammar.build_field_pattern(field_names, " ?(?:==?|:) ?"), self._parse_field),
            (grammar.HOLE_KIND, self._parse_hole_kind),
            (grammar.CATEGORY, self._parse_category),
            (grammar.STANDARD, self._parse_standard),
            (grammar.BEAM_SIZE, self._parse_beam_size),
            (grammar.SEALED_BEARING, self._parse_sealed_bearing),
            (grammar.METRIC_THREAD, lambda match: self._add_thread(parse_metric_thread(match))),
            (grammar.COMPARATIVE, self._parse_comparative),
            (grammar.NAME_THEN_RANGE, self._parse_dimension),
            (grammar.RANGE_THEN_ADJECTIVE, self._parse_dimension),
            (grammar.RANGE_THEN_NOUN, self._parse_dimension),
            (grammar.INCH_THREAD, self._parse_inch_thread),
            (grammar.MULTIPLE_VALUES, lambda match: self._match_size(match["size"])),
            (grammar.LONE_RANGE, self._defer_lone_range),
            (grammar.NAME_WITH_INVALID_VALUE, lambda _: (INVALID, [])),
            (grammar.ANY_HOLE, lambda _: self._match_dimension(DIMENSIONS["holes"], Range(low=1))),
            (grammar.OPERATOR, lambda match: (ALTERNATIVE if match[0] == "or" else NEGATION, [])),
            (grammar.FILLER, lambda _: (IGNORED, [])),
            (grammar.build_field_pattern(attribute_names, " (?:is )?"), self._parse_field),
            (grammar.WORD, self._parse_word),
        ]

    def _parse_quoted(self, match: _Match) -> _Result:
        return self._match_words(match["text"])

    def _parse_word(self, match: _Match) -> _Result:
        if match[0].rstrip(".") in STOP_WORDS:
            return IGNORED, []
        if grammar.OPERATOR_SYMBOL.search(match[0]):
            return INVALID, []
        return self._match_words(match[0])

    def _match_words(self, text: str) -> _Result:
        if not split_tokens(text):
            return INVALID, []
        return WORDS, [conditions.match_words(self._table, text)]

    def _parse_field(self, match: _Match) -> _Result | None:
        key, value = grammar.compact_name(match["name"]), match["value"].strip('"')
        name = self._attribute_names.get(key, key)
        if key in self._attribute_names:
            indices = [self._table.attribute_texts[name]]
        elif key in self._built_in_fields:
            indices = self._built_in_fields[key]
        else:
            return None
        if not split_tokens(value):
            return INVALID, []
        return f"field {name}", [conditions.match_field(name, indices, value)]

    def _parse_attribute_range(self, match: _Match) -> _Result | None:
        """Compare an attribute as a number. A single value is left to `_parse_field`, as text."""
        name = self._attribute_names.get(grammar.compact_name(match["name"]))
        value_range = parse_range(match["range"], exponent=0)
        if name is None or value_range.is_value or not self._table.has_numeric_attribute(name):
            return None
        if has_unit(match["range"]):  # the attribute's own unit is unknown
            return INVALID, []
        return f"field {name}", [conditions.match_attribute_range(self._table, name, value_range)]

    def _parse_category(self, match: _Match) -> _Result:
        return "type", [conditions.match_category(self._table, grammar.get_category(match))]

    def _parse_standard(self, match: _Match) -> _Result:
        name = f"{match['body']} {match['number']}".upper()
        return "standard", [conditions.match_standard(self._table, name)]

    def _parse_beam_size(self, match: _Match) -> _Result:
        series = grammar.compact_name(match["series"] + (match["suffix"] or "")).upper()
        height = match["height"]
        code = f"{series} {height}"
        names = [code, f"{series} profile {height}", f"{series[:2]} {height} {series[2:]}"]
        return "size", [conditions.match_size_code(self._table, f"section {code}", names, names)]

    def _parse_sealed_bearing(self, match: _Match) -> _Result:
        code = match["code"].upper()
        meaning = f"bearing size {code}, with any seal if it is recognised by its geometry"
        return "size", [conditions.match_size_code(self._table, meaning, [code], [match[0]])]

    def _parse_hole_kind(self, match: _Match) -> _Result:
        return "hole kind", [conditions.match_hole_kind(self._table, match["kind"])]

    def _parse_inch_thread(self, match: _Match) -> _Result | None:
        expects_thread = any(category.is_fastener for category in self._categories)
        if self._thread and self._clauses[-1].subject != ALTERNATIVE:
            expects_thread = False
        return self._add_thread(parse_inch_thread(match, expects_thread))

    def _add_thread(self, thread: ThreadSpec | None) -> _Result | None:
        if thread is None:
            return None
        self._thread = thread
        return "thread", thread.build_conditions(self._table)

    def _parse_comparative(self, match: _Match) -> _Result:
        name, is_more = COMPARATIVES[match["name"]]
        value_range = parse_range(f"{'>' if is_more else '<'} {match['value']}")
        return self._match_dimension(DIMENSIONS[name], value_range)

    def _parse_dimension(self, match: _Match) -> _Result:
        dimension = grammar.DIMENSION_BY_NAME[grammar.compact_name(match["name"])]
        subjects = [clause.subject for clause in self._clauses if clause.subject != IGNORED]
        follows_holes = bool(subjects) and subjects[-1] in _HOLE_SUBJECTS
        if (dimension.name == "diameter" and follows_holes) or (
            dimension.name == "holes" and has_unit(match["range"])
        ):
            dimension = DIMENSIONS["hole diameter"]
        value_range = parse_range(match["range"], dimension.exponent)
        subject, (condition,) = self._match_dimension(dimension, value_range)
        if self._thread and subject == "length" and value_range.is_value:
            # An unrecognised screw has no nominal length, but its name may state one.
            named = self._thread.match_length(self._table, f"{value_range.low:f} mm")
            condition = conditions.match_any([condition, named])._replace(meaning=condition.meaning)
        return subject, [condition]

    def _match_dimension(self, dimension: Dimension, value_range: Range) -> _Result:
        return dimension.name, [conditions.match_dimension(self._table, dimension, value_range)]

    def _match_size(self, text: str) -> _Result:
        tokens = [token for token in split_tokens(text.replace("*", "x")) if token != "mm"]
        text_in_names = " ".join(tokens).replace("mmx", "x")
        return "size", [conditions.match_size(self._table, parse_quantities(text), text_in_names)]

    def _defer_lone_range(self, match: _Match) -> _Result:
        if self._clauses and self._clauses[-1].subject in _HOLE_SUBJECTS and has_unit(match[0]):
            return self._match_dimension(DIMENSIONS["hole diameter"], parse_range(match[0]))
        return _LONE_RANGE, []

    def _parse_lone_range(self, text: str) -> _Result:
        """Interpret a value or range without a name, from what the other clauses leave open."""
        value_range = parse_range(text)
        is_value = re.fullmatch(QUANTITY, text)
        if self._thread and self._thread.length is None:
            if is_value:
                return "length", [self._thread.match_length(self._table, text)]
            return self._match_dimension(DIMENSIONS["length"], value_range)
        if any(clause.subject == "size" for clause in self._clauses) and has_unit(text):
            return self._match_dimension(DIMENSIONS["length"], value_range)
        if is_value and any(category.is_stock for category in self._categories):
            return self._match_size(text)
        if re.fullmatch(r"\d+(?:[.,-]\d+)?", text):  # such as a catalogue or part number
            return self._match_words(text)
        return self._match_dimension(ANY_DIMENSION, value_range)
