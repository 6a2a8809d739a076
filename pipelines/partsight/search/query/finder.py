"""Evaluates a search text on a table of parts, and explains the result."""

import difflib
from functools import reduce
from typing import NamedTuple, TypedDict

import numpy as np
import pandas as pd

from partsight.core.arrays import BoolArray, FloatArray
from partsight.core.errors import PartsightError
from partsight.search.query.conditions import match_all, match_any, negate_condition
from partsight.search.query.parser import (
    ALTERNATIVE,
    IGNORED,
    INVALID,
    NEGATION,
    WORDS,
    Clause,
    parse_clauses,
)
from partsight.search.query.part_table import PartTable
from partsight.search.query.vocabulary import CATEGORIES, DIMENSIONS

MAX_TEXT_LENGTH = 300

_REVIEW_COST = 0.6  # after the other matches by geometry, and before those by text
_MAX_SUGGESTION_COUNT = 3
_MIN_SUGGESTION_SIMILARITY = 0.8
_KEYWORDS = {
    word
    for name in [*DIMENSIONS, *(category.name for category in CATEGORIES)]
    for word in name.split()
}


class ConditionSummary(TypedDict):
    text: str  # the part of the search text that it comes from
    meaning: str
    remaining_count: int  # of the parts that meet it and every earlier condition


class Interpretation(TypedDict):
    """How a search text was understood. It is JSON-serializable."""

    conditions: list[ConditionSummary]
    ignored: list[str]  # stop words
    not_understood: list[str]  # if there is any, no part matches
    messages: list[str]  # why the result is empty, or may be incomplete


class Selection(NamedTuple):
    """The parts that match a search text."""

    table: PartTable
    costs: FloatArray  # (n_parts,); lower is better, and infinite is no match
    interpretation: Interpretation

    @property
    def mask(self) -> BoolArray:
        return np.isfinite(self.costs)

    def get_paths(self) -> pd.Series:
        return self.table.rows["path"][self.mask]

    def get_rows(self) -> pd.DataFrame:
        """Return the matching rows of `table`, best first."""
        indices = np.flatnonzero(self.mask)
        order = np.argsort(self.costs[indices], kind="stable")
        return self.table.rows.take(indices[order]).reset_index(drop=True)


def select_parts(table: PartTable, text: str) -> Selection:
    """Return the parts that meet every condition in `text`; none if any text is not understood.

    Raises `MissingDimensionsError` if `text` needs dimensions and `table` has none.
    """
    if len(text) > MAX_TEXT_LENGTH:
        raise PartsightError(
            f"The search text has {len(text)} characters; the limit is {MAX_TEXT_LENGTH}."
        )
    all_clauses = parse_clauses(text, table)
    clauses = [clause for clause in all_clauses if clause.subject != IGNORED]
    if not clauses:
        raise PartsightError(
            f"The search text {text!r} has no condition. Give words or values, as in "
            "'M5 screw length 18..22'; put a word in double quotes to search for it literally."
        )
    clauses = _apply_negations(list(map(_reject_unknown_words, _join_alternatives(clauses))))

    costs = _REVIEW_COST * table.needs_review
    summaries = []
    for clause in clauses:
        for condition in clause.conditions:
            costs = costs + condition.costs
            remaining_count = int(np.isfinite(costs).sum())
            summaries.append(
                ConditionSummary(
                    text=clause.text, meaning=condition.meaning, remaining_count=remaining_count
                )
            )
    not_understood = [clause.text for clause in clauses if clause.subject == INVALID]
    interpretation = Interpretation(
        conditions=summaries,
        ignored=[clause.text for clause in all_clauses if clause.subject == IGNORED],
        not_understood=not_understood,
        messages=_build_messages(table, summaries, not_understood),
    )
    return Selection(table, costs + np.inf if not_understood else costs, interpretation)


def _join_alternatives(clauses: list[Clause]) -> list[Clause]:
    """Replace each `A or B` by one clause, which is invalid unless both have the same subject."""
    joined: list[Clause] = []
    remaining = iter(clauses)
    for clause in remaining:
        if clause.subject != ALTERNATIVE:
            joined.append(clause)
            continue
        operands = [*joined[-1:], *filter(None, [next(remaining, None)])]
        del joined[-1:]
        text = " or ".join(operand.text for operand in operands) if len(operands) == 2 else "or"
        if len(operands) == 2 and _are_comparable(*operands):
            condition = match_any([match_all(operand.conditions) for operand in operands])
            joined.append(Clause(text, operands[0].subject, [condition]))
        else:
            joined.append(Clause(text, INVALID, []))
    return joined


def _are_comparable(first: Clause, second: Clause) -> bool:
    """Return whether `or` is unambiguous between the clauses, unlike in `M5 screw or M6 nut`."""
    return bool(first.conditions and second.conditions) and first.subject == second.subject


def _reject_unknown_words(clause: Clause) -> Clause:
    """Make a word that no part has invalid, since it may be misspelt."""
    if clause.subject == WORDS and not clause.conditions[0].mask.any():
        return Clause(clause.text, INVALID, [])
    return clause


def _apply_negations(clauses: list[Clause]) -> list[Clause]:
    """Replace each negation and the clause after it by one clause."""

    def prepend_clause(following: list[Clause], clause: Clause) -> list[Clause]:
        if clause.subject != NEGATION:
            return [clause, *following]
        if not following:
            return [Clause(clause.text, INVALID, [])]
        operand, *others = following
        conditions = [negate_condition(match_all(operand.conditions))] if operand.conditions else []
        text = f"{clause.text} {operand.text}" if conditions else operand.text
        return [Clause(text, operand.subject, conditions), *others]

    return reduce(prepend_clause, reversed(clauses), [])


def _build_messages(
    table: PartTable, summaries: list[ConditionSummary], not_understood: list[str]
) -> list[str]:
    messages = []
    for index, text in enumerate(not_understood):
        message = f"Not understood: '{text}' is no valid condition, and no part has it as text."
        if index < _MAX_SUGGESTION_COUNT and (suggestion := _suggest_word(table, text)):
            message += f" Did you mean '{suggestion}'?"
        messages.append(message)

    previous_count = len(table)
    for summary in summaries:
        if summary["remaining_count"] == 0:
            messages.append(
                f"No part matches: the condition {summary['meaning']} removed the last "
                f"{previous_count:,}."
            )
            break
        previous_count = summary["remaining_count"]
    else:
        if not_understood and summaries:
            messages.append(f"No part is listed; {previous_count:,} meet the other conditions.")

    if not table.has_dimensions:
        messages.append(
            "The last run measured no dimensions, so only paths, classes and attributes were "
            "searched. Run `partsight run` again to search by geometry."
        )
    return messages


def _suggest_word(table: PartTable, text: str) -> str | None:
    """Return the known word that is most like `text`, among those with its first letter."""
    if not text.isalpha():
        return None
    candidates = [
        word for word in (*_KEYWORDS, *table.words) if word[0] == text[0] and word != text
    ]
    return next(
        iter(difflib.get_close_matches(text, candidates, 1, _MIN_SUGGESTION_SIMILARITY)), None
    )
