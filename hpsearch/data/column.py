"""A column whose cells have been read, and when two cells are the same value."""

import math
import unicodedata
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hpsearch.core.problem import Array

NUMBER, TEXT, DATE = "number", "text", "date"


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    kind: str
    values: Array  # float64, NaN where missing: a number, seconds since 1970, or a level's index
    levels: tuple[str, ...] = ()  # of text: the commonest spelling of each, sorted by `level_key`
    unreadable: tuple[str, ...] = ()  # the cells that were not blank, yet are missing
    date_order: str | None = None  # where the cells showed one

    def take(self, rows: Array) -> "Column":
        """`rows` is a mask."""
        return self if rows.all() else replace(self, values=self.values[rows])

    @cached_property
    def present(self) -> Array:
        return self.values[~np.isnan(self.values)]

    @cached_property
    def tally(self) -> tuple[Array, Array]:
        """The distinct values in order, and how often each occurs."""
        return np.unique(self.present, return_counts=True)

    @property
    def is_whole(self) -> bool:
        return self.kind == NUMBER and bool((self.tally[0] % 1 == 0).all())

    def label(self, value: float) -> str:
        return self.levels[int(value)] if self.kind == TEXT else number_text(value)

    def positions_in(self, labels: tuple[str, ...]) -> Array:
        """Each cell's index in `labels`: -1 if it is not there, -2 if it is missing."""
        index = {level_key(label): position for position, label in enumerate(labels)}
        distinct = self.tally[0]
        found = [index.get(level_key(self.label(value)), -1) for value in distinct]
        return np.array([*found, -2])[np.searchsorted(distinct, self.values)]  # NaN sorts last


def level_key(text: str) -> str:
    """Equal for spellings that differ in case, in spaces, or as 1 and 1.0 do."""
    folded = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    whole, point, zeros = folded.partition(".")
    return whole if point and whole.lstrip("-").isdigit() and not zeros.strip("0") else folded


def number_text(value: float) -> str:
    return str(int(value)) if math.isfinite(value) and value % 1 == 0 else repr(float(value))
