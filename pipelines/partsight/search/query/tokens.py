"""Tokenization, and a positional inverted index for phrase queries on one column of text."""

import re
import unicodedata
from collections.abc import Iterator, KeysView, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from partsight.core.arrays import BoolArray, IntArray

# The suffix `3mf`; a number; a run of capitals; a word with at most one leading capital.
_TOKEN_PATTERN = re.compile(
    r"3(?:mf|MF)\b|(?<=[mM])(?:1_6|2_5)(?!\d)|\d+(?:[.,]\d+)?"
    r"|[A-Z]+(?![^\W\d_A-Z])|[A-Z]?[^\W\d_A-Z]+"
)
_DECIMAL_PATTERN = re.compile(r"(\d+)[.,_](\d*?)0*")
_PLURAL_PATTERN = re.compile(r"(?<=ss|sh|ch)es$|(?<=x)es$|(?<=[a-z]{2}[a-rt-z])s$")
_SIZE_SEPARATOR = "x"
_END_OF_TEXT = -1


class Phrase(NamedTuple):
    """Tokens that must be adjacent, and in this order."""

    tokens: Sequence[str]
    starts_size: bool = False  # it may not follow an `x`, as 50x5 does in 75x50x5
    ends_number: bool = False  # no number may follow it, as one does 1 in the fraction 1_2


def normalize_text(text: str) -> str:
    """Return `text` in Unicode NFKC, with ASCII multiplication signs and fractions."""
    text = re.sub("(?<=\\d)(?=[\u00bc-\u00be\u215b-\u215e])", " ", text)  # as in 1½
    text = unicodedata.normalize("NFKC", text)
    return text.replace("\N{MULTIPLICATION SIGN}", "x").replace("\N{FRACTION SLASH}", "/")


def split_tokens(text: str) -> list[str]:
    """Return the words and numbers of `text`: `M2,5x10FlatHead` is m, 2.5, x, 10, flat, head."""
    return [_normalize_token(token) for token in _TOKEN_PATTERN.findall(normalize_text(text))]


def _normalize_token(token: str) -> str:
    if decimal := _DECIMAL_PATTERN.fullmatch(token):
        return f"{decimal[1]}.{decimal[2]}".removesuffix(".")
    return token.casefold()


@lru_cache(maxsize=4096)
def _stem_word(word: str) -> str:
    """Return a key that an English noun shares with its regular plural."""
    return _PLURAL_PATTERN.sub("", re.sub("(?<=[a-z]{2})ies$", "y", word))


def _is_number(token: str) -> bool:
    return token[0].isdigit()


def _join_adjacent_words(tokens: Sequence[str]) -> list[list[str]]:
    """Return `tokens` in groups: each number alone, and adjacent words together."""
    groups: list[list[str]] = []
    for token in tokens:
        if groups and not _is_number(token) and not _is_number(groups[-1][-1]):
            groups[-1].append(token)
        else:
            groups.append([token])
    return groups


class TextIndex:
    """Finds the rows whose text contains a phrase. Each distinct text is tokenized once.

    A match starts and ends at token boundaries, so 20 is not in 120. Case, plurals and the spacing
    between words are ignored, so `setscrew`, `SetScrew` and `set_screws` are the same phrase.
    """

    def __init__(self, texts: pd.Series) -> None:
        self._text_indices, distinct_texts = pd.factorize(texts.fillna(""))
        token_lists = [
            [*_TOKEN_PATTERN.findall(text if text.isascii() else normalize_text(text)), None]
            for text in distinct_texts.tolist()
        ]
        self._text_count = len(token_lists)
        raw_ids, raw_tokens = pd.factorize(np.array([*chain.from_iterable(token_lists)], object))
        self._id_by_stem: dict[str, int] = {}
        stem_ids = [
            self._id_by_stem.setdefault(stem, len(self._id_by_stem))
            for stem in (
                token if token.isdigit() else _stem_word(_normalize_token(token))
                for token in raw_tokens
            )
        ]
        # All texts end to end. `factorize` gives each terminating None the index -1.
        self._token_ids = np.array([*stem_ids, _END_OF_TEXT], np.int32)[raw_ids]
        self._is_number = np.array([*map(_is_number, self._id_by_stem), False])
        self._end_positions = np.flatnonzero(self._token_ids == _END_OF_TEXT)
        self._sorted_positions = np.argsort(self._token_ids, kind="stable")
        self._posting_offsets = np.searchsorted(
            self._token_ids[self._sorted_positions], np.arange(len(self._id_by_stem) + 1)
        )

    @property
    def vocabulary(self) -> KeysView[str]:
        """The distinct tokens, in the singular."""
        return self._id_by_stem.keys()

    def find_rows(self, phrases: Sequence[Phrase]) -> BoolArray:
        """Return an (n_rows,) mask of the rows that contain any of `phrases`."""
        is_match = np.zeros(self._text_count, bool)
        for phrase in phrases:
            is_match[np.searchsorted(self._end_positions, self._find_phrase_ends(phrase))] = True
        return np.asarray(is_match[self._text_indices])

    def _find_phrase_ends(self, phrase: Phrase) -> IntArray:
        """Return the position after each occurrence of `phrase`, which must have a token."""
        ends = None
        for index, group in enumerate(_join_adjacent_words(phrase.tokens)):
            spellings = {"".join(group), "".join(map(_stem_word, group))}
            matches = [end for text in spellings for end in self._match_segmentations(text, ends)]
            if not matches:
                return np.empty(0, int)
            ends = np.concatenate(matches)
            if index == 0 and phrase.starts_size and _SIZE_SEPARATOR in self._id_by_stem:
                ends = ends[self._token_ids[ends - 2] != self._id_by_stem[_SIZE_SEPARATOR]]
        assert ends is not None
        return ends[~self._is_number[self._token_ids[ends]]] if phrase.ends_number else ends

    def _match_segmentations(self, text: str, starts: IntArray | None) -> Iterator[IntArray]:
        """Yield the positions after the tokens that spell `text` from `starts`, or anywhere."""
        min_length = len(text) if _is_number(text) else 1
        for length in range(min_length, len(text) + 1):
            token_id = self._id_by_stem.get(_stem_word(text[:length]))
            if token_id is None:
                continue
            if starts is None:
                offsets = self._posting_offsets[token_id : token_id + 2]
                ends = self._sorted_positions[offsets[0] : offsets[1]] + 1
            else:
                ends = starts[self._token_ids[starts] == token_id] + 1
            if length == len(text):
                yield ends
            elif len(ends):
                yield from self._match_segmentations(text[length:], ends)
