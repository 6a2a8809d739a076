"""The patterns of a search text's clauses. They match lower-case text with single spaces."""

import re
from collections.abc import Iterable

from partsight.search.query.quantities import (
    DECIMAL,
    FRACTION,
    QUANTITY,
    RANGE,
    SIZE,
    TIMES,
)
from partsight.search.query.tokens import normalize_text
from partsight.search.query.vocabulary import CATEGORIES, COMPARATIVES, DIMENSIONS, Category

_ASCII_BY_SYMBOL = str.maketrans(
    dict.fromkeys("\u201c\u201d\u201e\N{DOUBLE PRIME}", '"')
    | dict.fromkeys("\N{EN DASH}\N{MINUS SIGN}", "-")
    | {"\N{DIAMETER SIGN}": "ø", "\\": "/"}
)
_NAME_SEPARATOR = "[ _,-]*"

_END = r"(?=[ ,;?!()]|[.:]?(?: |$))"
_END_OR_HYPHEN = rf"(?:{_END}|(?=-[a-z]))"
_ASSIGNMENT = "(?: ?(?:==?|:)| of| is)? ?"
_TEXT_VALUE = r'(?:"[^"]*"|[^ ;?!()"<>=]*[^ ,;?!()"<>=])'
_THREAD_LENGTH = rf"(?P<length>{QUANTITY})(?: long| lg)?"


def normalize_query(text: str) -> str:
    return " ".join(normalize_text(text.translate(_ASCII_BY_SYMBOL)).lower().split())


def compact_name(name: str) -> str:
    """Return `name` without separators, so that `Outer_diameter` equals `outer diameter`."""
    return re.sub(_NAME_SEPARATOR, "", normalize_query(name))


def _build_name_pattern(names: Iterable[str]) -> str:
    """Return a pattern that matches the longest of `names`, with any separators between words."""
    word_lists = [re.split("[ _,-]+", normalize_query(name)) for name in names]
    word_lists.sort(key=lambda words: -len("".join(words)))
    return "|".join(_NAME_SEPARATOR.join(map(re.escape, words)) for words in word_lists)


def build_field_pattern(names: Iterable[str], separator: str) -> re.Pattern[str]:
    """Return the pattern of a named field with a text value, such as `material=steel`."""
    return re.compile(rf"(?P<name>{_build_name_pattern(names)}){separator}(?P<value>{_TEXT_VALUE})")


def build_field_range_pattern(names: Iterable[str]) -> re.Pattern[str]:
    """Return the pattern of a named field with a range, such as `weight < 5`."""
    return re.compile(
        rf"(?P<name>{_build_name_pattern(names)})(?![a-z]){_ASSIGNMENT}(?P<range>{RANGE}){_END}"
    )


_CATEGORY_BY_PHRASE = {phrase: category for category in CATEGORIES for phrase in category.phrases}
_CATEGORY_BY_NAME = {compact_name(phrase): value for phrase, value in _CATEGORY_BY_PHRASE.items()}
_DIMENSION_BY_PHRASE = {
    phrase: dimension
    for dimension in DIMENSIONS.values()
    for phrase in (dimension.name, *dimension.synonyms, *dimension.adjectives)
}
DIMENSION_BY_NAME = {compact_name(phrase): value for phrase, value in _DIMENSION_BY_PHRASE.items()}

# A single letter needs an equals sign, since L20 or T10 may be part of a name.
_LETTERS = [phrase for phrase in _DIMENSION_BY_PHRASE if re.fullmatch("[a-z]", phrase)]
_NOUN = _build_name_pattern(
    phrase
    for dimension in DIMENSIONS.values()
    for phrase in (dimension.name, *dimension.synonyms)
    if phrase not in _LETTERS
)
_ADJECTIVE = _build_name_pattern(
    phrase for dimension in DIMENSIONS.values() for phrase in dimension.adjectives
)

SEPARATOR = re.compile(r"[ ,;?!()]+|[.:](?= |$)|(?<=\w)-(?=[a-z])")
FILLER = re.compile(rf"a(?= .)|(?:i|i'm|can i|can you){_END}")
OPERATOR = re.compile(rf"(?:or|not|no|non|without|except|excluding){_END_OR_HYPHEN}|-(?=[a-z\"])")
QUOTED = re.compile(r'"(?P<text>[^"]*)"')
CATEGORY = re.compile(
    rf"(?<!\w)(?P<name>{_build_name_pattern(_CATEGORY_BY_PHRASE)})(?:e?s)?{_END_OR_HYPHEN}"
)
STANDARD = re.compile(
    r"(?:din[ -]?(?=en|iso))?(?:en[ -]?(?=iso))?(?P<body>din|iso|en|asme|ansi|bs|jis)[ -]?"
    rf"(?P<number>(?:b ?)?\d+(?:[.-]\d+)*){_END_OR_HYPHEN}"
)
BEAM_SIZE = re.compile(
    r"(?P<series>ipe|ipn|upe|upn|he[ -]?[abm]|he(?=[ -]?\d+ ?[abm]\b))(?:[ -]?profile)?[ -]?"
    rf"(?P<height>\d+)(?: ?(?P<suffix>[abm]))?{_END}"
)
SEALED_BEARING = re.compile(rf"(?P<code>f?6\d{{2,4}})[ -]?(?:zz?|2z|2?rs){_END}")
METRIC_THREAD = re.compile(
    rf"m ?(?P<diameter>{DECIMAL})(?:(?:{TIMES}|-)(?P<pitch>{DECIMAL})(?={TIMES}\d))?"
    rf"(?:(?:{TIMES}|-){_THREAD_LENGTH})?{_END_OR_HYPHEN}"
)
INCH_THREAD = re.compile(
    rf'(?P<size># ?\d+|{FRACTION}|\d+(?="?-\d))(?:"| ?inch| ?in\b)?(?:[ ]?-[ ]?(?P<count>\d+))?'
    rf"(?P<series>[ -]?un[cf]?)?(?:{TIMES}{_THREAD_LENGTH})?{_END}"
)
HOLE_KIND = re.compile(
    rf"(?P<kind>through|blind|counterbored|countersunk)[ -]holes?{_END}(?! ?[<>=])"
)
ANY_HOLE = re.compile(rf"holes?{_END}")
COMPARATIVE = re.compile(rf"(?P<name>{'|'.join(COMPARATIVES)}) than (?P<value>{QUANTITY}){_END}")
NAME_THEN_RANGE = re.compile(
    rf"(?P<name>{_NOUN}|[{''.join(_LETTERS)}](?= ?[=<>])){_ASSIGNMENT}(?P<range>{RANGE}){_END}"
)
RANGE_THEN_ADJECTIVE = re.compile(
    rf"(?P<range>{RANGE})[ -]?(?P<name>{_ADJECTIVE}){_END}(?! ?[<>=≥≤]|(?<=hole) (?:dia|depth))"
)
# In `608 bore 8` the noun belongs to the next value; in `8 bore 22 od`, that has its own.
_FINAL_NOUN = rf"(?>{_NOUN}){_END}(?!{_ASSIGNMENT}{RANGE})"
RANGE_THEN_NOUN = re.compile(
    rf"(?P<range>{RANGE})(?: in)? ?"
    rf"(?P<name>{_FINAL_NOUN}|(?>{_NOUN})(?= {RANGE} ?(?:{_FINAL_NOUN}|(?:{_ADJECTIVE}){_END})))"
)
MULTIPLE_VALUES = re.compile(rf"(?:[lø] ?)?(?P<size>{QUANTITY}{TIMES}{SIZE}){_END}")
LONE_RANGE = re.compile(rf"{RANGE}{_END}")
NAME_WITH_INVALID_VALUE = re.compile(rf"(?:{_NOUN})(?: ?[=:<>][^ ]*(?: [^ ]+)?| [-.]?\d[^ ]*)")
WORD = re.compile(r"(?:[^ ,;?!()]|(?<=\d),(?=\d))+")
# No word has these: the text was meant as a comparison, a range or a wildcard.
OPERATOR_SYMBOL = re.compile(r"[=<>~≥≤≈±*%|]|\.\.")


def get_category(match: re.Match[str]) -> Category:
    """Return the category of a match of `CATEGORY`."""
    return _CATEGORY_BY_NAME[compact_name(match["name"])]
