"""A column whose cells have been read, and when two cells are the same value."""

import math
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from hpsearch.core.problem import Array
from hpsearch.data.schema import DATE as DATE
from hpsearch.data.schema import NUMBER as NUMBER
from hpsearch.data.schema import TEXT as TEXT
from hpsearch.data.schema import Schema


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    kind: str
    values: Array  # float64, NaN where missing: a number, seconds since 1970, or a level's index
    levels: tuple[str, ...] = ()  # of text: the commonest spelling of each, sorted by `level_key`
    unreadable: tuple[str, ...] = ()  # the cells that were not blank, yet are missing
    read_by: Schema | None = None
    assumed: tuple[str, ...] = ()  # what the cells left open, as sentences
    merged: tuple[tuple[str, ...], ...] = ()  # spellings that were taken as one value
    is_serial: bool = False  # whether its numbers are written as ids are, and seldom repeat
    is_amount: bool = False  # of a target: declared to be numbers, so never class codes
    spellings: Mapping[float, str] = field(default_factory=dict)  # of a target's numbers
    label_type: str = "str"  # of a target's classes in Python

    @property
    def schema(self) -> Schema:
        return self.read_by or Schema(self.kind)

    def take(self, rows: Array) -> "Column":
        """`rows` is a mask."""
        return self if rows.all() else replace(self, values=self.values[rows])

    @cached_property
    def present(self) -> Array:
        missing = np.isnan(self.values)
        return self.values[~missing] if missing.any() else self.values

    @cached_property
    def tally(self) -> tuple[Array, Array]:
        """The distinct values in order, and how often each occurs."""
        return np.unique(self.present, return_counts=True)

    @property
    def is_whole(self) -> bool:
        return self.kind == NUMBER and bool((self.tally[0] % 1 == 0).all())

    def label(self, value: float) -> str:
        return self.levels[int(value)] if self.kind == TEXT else number_text(value)

    def written(self, value: float) -> str:
        """The label as the table had it: 01 or 50%, where `label` gives 1 or 50."""
        return self.spellings.get(value) or self.label(value)

    def positions_in(self, labels: tuple[str, ...]) -> Array:
        """Each cell's index in `labels`: -1 if it is not there, -2 if it is missing."""
        key = str if self.schema.exact else level_key
        index = {key(label): position for position, label in enumerate(labels)}
        distinct = self.tally[0]
        found = [index.get(key(self.label(value)), -1) for value in distinct]
        return np.array([*found, -2])[np.searchsorted(distinct, self.values)]  # NaN sorts last


def level_key(text: str) -> str:
    """Equal for spellings that differ in case, in spaces, or as 1 and 1.0 do."""
    folded = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    whole, point, zeros = folded.partition(".")
    return whole if point and whole.lstrip("-").isdigit() and not zeros.strip("0") else folded


def number_text(value: float) -> str:
    return str(int(value)) if math.isfinite(value) and value % 1 == 0 else repr(float(value))
