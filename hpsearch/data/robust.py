"""The features of the strong space: numbers to embed, centred categories, and codes to look up."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from hpsearch.core.problem import Array
from hpsearch.core.roles import NUMBER as EMBEDDED
from hpsearch.core.roles import PLAIN, RAW, SQUASHED, Role
from hpsearch.data.column import DATE, NUMBER, TEXT, Column
from hpsearch.data.features import FILLED, Category, Date, Feature, Number, Oddity

_SOFT_BOUND = 5.0  # deviations
MOST_ONE_HOT = int(os.environ.get("X_HOT", 64))
_LEAST_ROWS = 2  # of a level that gets a vector


@dataclass(frozen=True)
class RobustNumber(Feature):
    """Centred on the median, with tails drawn in. The linear path gets it as it stands, too."""

    kind: ClassVar[str] = NUMBER
    squashed: Number
    raw: Number | None  # where there is a linear path

    @classmethod
    def learn(cls, column: Column, with_raw: bool) -> "RobustNumber":
        raw = Number.learn(column, may_squash=False)
        low, high = np.quantile(column.present, [0.25, 0.75])
        squashed = raw.squashed(column.present, 2 * float(high - low or column.present.std()))
        return cls(column.name, squashed, replace(raw, flagged=False) if with_raw else None)

    @property
    def labels(self) -> list[str]:
        return self.squashed.labels + [f"{self.name}, unsquashed"] * bool(self.raw)

    @property
    def roles(self) -> list[Role]:
        return [SQUASHED, *[PLAIN] * self.squashed.flagged, *[RAW] * bool(self.raw)]

    @property
    def treatments(self) -> list[str]:
        return [FILLED] * self.squashed.flagged

    def encode(self, column: Column, out: Array) -> None:
        count = len(self.squashed.labels)
        self.squashed.encode(column, out[:, :count])
        out[:, 0] /= np.sqrt(1 + (out[:, 0] / _SOFT_BOUND) ** 2)
        if self.raw:
            self.raw.encode(column, out[:, count:])

    def oddities(self, column: Column) -> Iterator[Oddity]:
        return (self.raw or self.squashed).oddities(column)


@dataclass(frozen=True)
class CentredCategory(Category):
    shares: tuple[float, ...] = ()  # of the tuning rows, for each input

    @classmethod
    def learn(cls, column: Column) -> "CentredCategory":
        plain = Category.learn(column)
        hot = np.empty((len(column.values), len(plain.labels)), bool)
        plain.encode(column, hot)
        return cls(**vars(plain), shares=tuple(hot.mean(axis=0).tolist()))

    def encode(self, column: Column, out: Array) -> None:
        super().encode(column, out)
        out -= self.shares


@dataclass(frozen=True)
class Lookup(Feature):
    """A category of many levels, as the code of a learned vector. Any other level is -1."""

    kind: ClassVar[str] = TEXT
    levels: tuple[str, ...]

    @classmethod
    def learn(cls, column: Column) -> "Lookup":
        codes, counts = column.tally
        return cls(column.name, tuple(map(column.label, codes[counts >= _LEAST_ROWS])))

    @property
    def labels(self) -> list[str]:
        return [f"{self.name}: its level"]

    @property
    def roles(self) -> list[Role]:
        return [len(self.levels)]

    @property
    def treatments(self) -> list[str]:
        return ["Learned a vector for each repeated level of"]

    def encode(self, column: Column, out: Array) -> None:
        out[:, 0] = np.maximum(column.positions_in(self.levels), -1)

    def oddities(self, column: Column) -> Iterator[Oddity]:
        return Category(self.name, self.levels, True, False).oddities(column)


@dataclass(frozen=True)
class EmbeddedDate(Date):
    @property
    def roles(self) -> list[Role]:
        return [*[EMBEDDED] * (2 * len(self.periods) + 1), *[PLAIN] * self.trend.flagged]


def learn_robust(column: Column, with_raw: bool) -> Feature:
    distinct, counts = column.tally
    if column.kind == DATE:
        return EmbeddedDate(**vars(Date.learn(column)))
    if column.kind == TEXT:
        is_large = (counts >= _LEAST_ROWS).sum() > MOST_ONE_HOT
        return Lookup.learn(column) if is_large else CentredCategory.learn(column)
    if len(distinct) > 2:
        return RobustNumber.learn(column, with_raw)
    plain = Number.learn(column, may_squash=False)  # standardised, a rare 1 would be huge
    return replace(plain, deviation=(plain.high - plain.low) / 2 or 1.0)
