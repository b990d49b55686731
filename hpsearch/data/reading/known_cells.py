"""How cells would be read, listed ahead of time for a runtime that can only look them up."""

import unicodedata
from collections.abc import Iterator, Sequence

import polars as pl

from hpsearch.core.problem import Array
from hpsearch.core.settings import Settings
from hpsearch.data.column import Column, level_key
from hpsearch.data.reading import categories, cells
from hpsearch.data.reading.numbers import NumberReader
from hpsearch.data.schema import Schema

_CASES = (str, str.lower, str.upper, str.title, str.capitalize)
_MARGINS = ("{}", " {}", "{} ", " {} ")


def spellings(
    levels: Sequence[str], schema: Schema, missing: Sequence[str]
) -> tuple[list[str], Column]:
    """The likely ways to write a category's cells, and how each is read. The last is no level."""
    words = {*levels, *missing, *cells.NO_TEXT, *"01" * schema.boolean}
    cased = {case(form) for word in words for form in _forms(word) for case in _CASES}
    texts = sorted({margin.format(text) for text in cased for margin in _MARGINS})
    texts.append("?" * (max(map(len, texts)) + 1))
    return texts, categories.read(cells.trimmed(pl.Series(texts), missing), schema)


def missing_numbers(missing: tuple[str, ...]) -> Array:
    """The numbers that the user's words for missing stand for."""
    return NumberReader(pl.DataFrame(), Settings(missing=missing), None).missing_codes


def _forms(word: str) -> Iterator[str]:
    key = level_key(word)
    yield from (word, key, *(unicodedata.normalize(form, word) for form in ("NFC", "NFD")))
    if key.lstrip("-").isdigit():
        for digits in (key, key.lstrip("0") or "0"):
            yield from (digits, f"{digits}.0")
