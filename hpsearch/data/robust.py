"""The features of the strong space: numbers to embed, centred categories, and codes to look up."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from hpsearch.core.problem import Array
from hpsearch.core.roles import NUMBER as EMBEDDED
from hpsearch.core.roles import PLAIN, RAW, SQUASHED, Role
from hpsearch.data.column import DATE, NUMBER, TEXT, Column
from hpsearch.data.features import FILLED, Category, Date, Feature, Number, Oddity, Treatment

SOFT_BOUND = 5.0  # deviations
_KNOTS = 32  # of the curve from a number to its rank
_MOST_ONE_HOT = 32
_LEAST_ROWS = 2  # of a level that gets a vector
_SURE, _SURE_AMONG_MANY = 4, 6  # standard errors
_MANY_COLUMNS = 150
_TELLING = 0.3  # the variance of the values' own effects, over that of rows with one value
_MOST_OUTPUTS = 20


@dataclass(frozen=True)
class RobustNumber(Feature):
    """The mean of a number's rank and of the number with its tails drawn in, both standardised.

    The rank spreads out crowded values, and the number keeps its gaps and goes on past the range.
    """

    kind: ClassVar[str] = NUMBER
    squashed: Number
    knots: tuple[float, ...]
    ranks: tuple[float, ...]  # at the knots
    raw: Number | None  # as it stands, where there is a linear path
    codes: tuple[float, ...]  # if its values act as a category's levels, those that get a vector

    @classmethod
    def learn(cls, column: Column, is_coded: bool, with_raw: bool) -> "RobustNumber":
        plain, (values, counts) = Number.learn(column, may_squash=False), column.tally
        low, high = np.quantile(column.present, [0.25, 0.75])
        squashed = plain.squashed(column.present, 2 * float(high - low or column.present.std()))
        ranks = (np.cumsum(counts) - counts / 2) / counts.sum() - 0.5
        ranks /= np.sqrt(np.average(ranks**2, weights=counts))
        at = np.unique(np.linspace(0, len(values) - 1, _KNOTS).round().astype(int))
        raw = replace(plain, flagged=False) if with_raw else None
        codes = values[(counts >= _LEAST_ROWS) & is_coded]
        curve = tuple(values[at].tolist()), tuple(ranks[at].tolist())
        return cls(column.name, squashed, *curve, raw, tuple(codes.tolist()))

    @property
    def labels(self) -> list[str]:
        others = ["unsquashed"] * bool(self.raw) + ["as a level"] * bool(self.codes)
        return self.squashed.labels + [f"{self.name}, {other}" for other in others]

    @property
    def roles(self) -> list[Role]:
        others = [PLAIN] * self.squashed.flagged + [RAW] * bool(self.raw)
        return [SQUASHED, *others, *[len(self.codes)] * bool(self.codes)]

    @property
    def treatments(self) -> list[Treatment]:
        others = [FILLED] * self.squashed.flagged + [_looked_up(len(self.codes))] * bool(self.codes)
        return [Treatment("scaled by rank and size"), *others]

    def encode(self, column: Column, out: Array) -> None:
        count = len(self.squashed.labels)
        self.squashed.encode(column, out[:, :count])
        filled = np.where(np.isnan(column.values), self.squashed.median, column.values)
        bounded = out[:, 0] / np.sqrt(1 + (out[:, 0] / SOFT_BOUND) ** 2)
        out[:, 0] = (bounded + np.interp(filled, self.knots, self.ranks)) / 2
        if self.raw:
            self.raw.encode(column, out[:, count : count + 1])
        if self.codes:
            codes = np.array(self.codes)
            nearest = np.searchsorted(codes, column.values).clip(max=len(codes) - 1)
            out[:, -1] = np.where(codes[nearest] == column.values, nearest, -1)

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
    def treatments(self) -> list[Treatment]:
        return [_looked_up(len(self.levels)), Treatment("any other value counts as unknown")]

    def encode(self, column: Column, out: Array) -> None:
        out[:, 0] = np.maximum(column.positions_in(self.levels), -1)

    def oddities(self, column: Column) -> Iterator[Oddity]:
        return Category(self.name, self.levels, True, False).oddities(column)


@dataclass(frozen=True)
class EmbeddedDate(Date):
    @property
    def roles(self) -> list[Role]:
        return [*[EMBEDDED] * (2 * len(self.periods) + 1), *[PLAIN] * self.trend.flagged]


def _looked_up(count: int) -> Treatment:
    words = f"a vector learned for each repeated value ({count:,})"
    return Treatment(words, "Learned a vector for each repeated value of")


def learn_robust(column: Column, y: Array, with_raw: bool, columns: int = 1) -> Feature:
    """`y` is the targets as networks see them, (rows, outputs). The table has so many `columns`."""
    distinct, counts = column.tally
    if column.kind == DATE:
        return EmbeddedDate(**vars(Date.learn(column)))
    if column.kind == TEXT:
        is_large = (counts >= _LEAST_ROWS).sum() > _MOST_ONE_HOT
        return Lookup.learn(column) if is_large else CentredCategory.learn(column)
    if len(distinct) > 2:
        return RobustNumber.learn(column, acts_as_category(column, y, columns), with_raw)
    plain = Number.learn(column, may_squash=False)  # standardised, a rare 1 would be huge
    return replace(plain, deviation=(plain.high - plain.low) / 2 or 1.0)


def acts_as_category(column: Column, y: Array, columns: int) -> bool:
    """Whether rows that share a value are much more alike than rows with neighbouring values.

    That is so of a shop's number or a route's length, and no smooth function can learn it.
    """
    values, counts = column.tally
    count = len(column.present)
    if len(values) <= _MOST_ONE_HOT or counts[counts >= _LEAST_ROWS].sum() < count / 2:
        return False
    by_value = np.argsort(column.values)[:count]  # NaN sorts last
    y = y[:, :_MOST_OUTPUTS].take(by_value, axis=0).astype(np.float64)
    means = np.add.reduceat(y, counts.cumsum() - counts) / counts[:, None]
    within = np.square(y - means.repeat(counts, axis=0)).sum() / (count - len(values))
    # If only noise parts neighbours, each of these is `within` on average.
    noise = 1 / counts[1:] + 1 / counts[:-1]
    steps = np.square(np.diff(means, axis=0)).sum(axis=1) / noise
    excess = steps.mean() - within
    is_real = excess > _SURE * steps.std() / np.sqrt(len(steps))
    if columns > _MANY_COLUMNS:  # among which some have a lucky `within`, too
        luck = within * np.sqrt(3 / len(steps) + 2 / (count - len(values)))
        is_real &= excess > _SURE_AMONG_MANY * luck
    return bool(is_real and excess / np.mean(2 / noise) > _TELLING * within)
