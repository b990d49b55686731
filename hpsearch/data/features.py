"""Columns to the network's inputs. All of it is learned from tuning rows, and is plain data."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from hpsearch.core.errors import listing
from hpsearch.core.problem import Array
from hpsearch.core.roles import PLAIN, Role
from hpsearch.data.column import DATE, NUMBER, TEXT, Column

_FARTHEST = 3.0  # deviations beyond the training range, past which a value is held back
_SKEWED, _OUTLYING = 2.0, 10.0
_MOST_LEVELS, RARE_ROWS = 100, 3
DAY = 86_400
MOST_NAMED = 40  # columns in one note
_CYCLES = {365.2425 * DAY: "yearly", 7 * DAY: "weekly", DAY: "daily"}

Oddity = tuple[str, int, str]  # what is odd about new rows, in how many cells, and an example


class Treatment(NamedTuple):
    words: str  # beside one column
    note: str = ""  # if it is worth saying as a run starts: a phrase that columns' names complete


FILLED = Treatment(
    "missing values filled with the median, and flagged", "Filled in and flagged missing values in"
)


@dataclass(frozen=True)
class Feature(ABC):
    """Turns one column into some inputs."""

    kind: ClassVar[str]  # of its column
    name: str

    @property
    @abstractmethod
    def labels(self) -> list[str]:
        """One for each input."""

    @property
    def roles(self) -> list[Role]:
        return [PLAIN] * len(self.labels)

    @property
    @abstractmethod
    def treatments(self) -> list[Treatment]:
        """What is done to the column."""

    @abstractmethod
    def encode(self, column: Column, out: Array) -> None:
        """Fill `out`, which is (rows, inputs)."""

    @abstractmethod
    def oddities(self, column: Column) -> Iterator[Oddity]: ...


@dataclass(frozen=True)
class Number(Feature):
    """Standardised. A long tail is first drawn in with asinh, which is linear near the middle."""

    kind: ClassVar[str] = NUMBER
    median: float  # stands in for a missing value
    spread: float | None  # the scale of the asinh, if there is one
    mean: float
    deviation: float
    low: float
    high: float
    flagged: bool  # whether a second input marks missing values

    @classmethod
    def learn(cls, column: Column, may_squash: bool = True) -> "Number":
        values = column.present if len(column.present) else np.zeros(1)
        median, flagged = float(np.median(values)), len(column.present) < len(column.values)
        spread = _spread(values, median) if may_squash and _has_long_tail(column) else None
        raw = cls(
            column.name, median, spread, 0.0, 1.0, float(values.min()), float(values.max()), flagged
        )
        return raw.squashed(values, spread)

    def squashed(self, values: Array, spread: float | None) -> "Number":
        """Standardised on `values`, after an asinh of this `spread`."""
        raw = replace(self, spread=spread, mean=0.0, deviation=1.0)
        drawn_in = raw._scaled(values)
        return replace(raw, mean=float(drawn_in.mean()), deviation=float(drawn_in.std()) or 1.0)

    @property
    def treatments(self) -> list[Treatment]:
        drawn_in = [Treatment("extreme values compressed", "Compressed extreme values in")]
        scaled = Treatment("centred and scaled")
        return [*drawn_in * bool(self.spread), scaled, *[FILLED] * self.flagged]

    @property
    def labels(self) -> list[str]:
        return [self.name, f"{self.name} is missing"][: 1 + self.flagged]

    def encode(self, column: Column, out: Array) -> None:
        missing = np.isnan(column.values)
        out[:, 0] = np.clip(
            self._scaled(np.where(missing, self.median, column.values)), *self._bounds
        )
        out[:, 1:] = missing[:, None]

    def oddities(self, column: Column) -> Iterator[Oddity]:
        low, high = self._bounds
        scaled = self._scaled(column.present)
        if len(far := column.present[(scaled < low) | (scaled > high)]):
            yield "values far outside the training range", len(far), f"{far[0]:g}"

    @property
    def _bounds(self) -> Array:
        return self._scaled(np.array([self.low, self.high])) + np.array([-_FARTHEST, _FARTHEST])

    def _scaled(self, values: Array) -> Array:
        if self.spread:
            values = np.arcsinh((values - self.median) / self.spread)
        return (values - self.mean) / self.deviation


@dataclass(frozen=True)
class Category(Feature):
    """One input for each common level, one for the rare ones together, and one for missing."""

    kind: ClassVar[str] = TEXT
    levels: tuple[str, ...]
    rare: bool  # whether any levels were pooled; which ones is not kept
    flagged: bool

    @classmethod
    def learn(cls, column: Column) -> "Category":
        codes, counts = column.tally
        ranks = np.argsort(np.argsort(-counts, kind="stable"))
        common = (ranks < _MOST_LEVELS) & (counts >= max(RARE_ROWS, len(column.values) / 2000))
        common |= len(codes) <= 2
        levels, rare = tuple(map(column.label, codes[common])), not common.all()
        return cls(column.name, levels, rare, len(column.present) < len(column.values))

    @property
    def labels(self) -> list[str]:
        extra = [f"{self.name} is rare"] * self.rare + [f"{self.name} is missing"] * self.flagged
        return [f"{self.name} = {level}" for level in self.levels] + extra

    @property
    def treatments(self) -> list[Treatment]:
        return [
            Treatment(f"one input for each level ({len(self.levels)})"),
            *[Treatment("rare levels pooled", "Pooled rare levels in")] * self.rare,
            *[Treatment("missing is a level of its own")] * self.flagged,
        ]

    def encode(self, column: Column, out: Array) -> None:
        positions = column.positions_in(self.levels)
        others = [-1] * self.rare + [-2] * self.flagged
        out[:] = positions[:, None] == np.array([*range(len(self.levels)), *others])

    def oddities(self, column: Column) -> Iterator[Oddity]:
        if len(unseen := column.values[column.positions_in(self.levels) == -1]):
            yield "rare or " * self.rare + "unseen categories", len(unseen), column.label(unseen[0])


@dataclass(frozen=True)
class Date(Feature):
    """A trend, and those of the yearly, weekly and daily cycles that the rows go round."""

    kind: ClassVar[str] = DATE
    trend: Number
    periods: tuple[float, ...]  # seconds

    @classmethod
    def learn(cls, column: Column) -> "Date":
        times = column.tally[0] if len(column.present) else np.zeros(1)
        periods = tuple(p for p in _CYCLES if np.ptp(times) > 0.9 * p and np.ptp(times % p) > 0)
        return cls(column.name, Number.learn(column, False), periods)

    @property
    def labels(self) -> list[str]:
        return self.wave_labels + self.trend.labels

    @property
    def wave_labels(self) -> list[str]:
        cycles = (f"{self.name}: {period / DAY:.0f}-day" for period in self.periods)
        return [f"{cycle} {wave}" for cycle in cycles for wave in ("sine", "cosine")]

    @property
    def treatments(self) -> list[Treatment]:
        parts = ["a trend", *(f"a {_CYCLES[period]} cycle" for period in self.periods)]
        made = Treatment(f"made into {', '.join(parts)}", "Made a trend and cycles from")
        return [made, *[Treatment(FILLED.words)] * self.trend.flagged]

    def waves(self, column: Column) -> Iterator[Array]:
        """One for each of `wave_labels`, NaN where the date is missing."""
        for period in self.periods:
            angle = column.values % period * (2 * np.pi / period)
            yield from (np.sin(angle), np.cos(angle))

    def encode(self, column: Column, out: Array) -> None:
        for index, wave in enumerate(self.waves(column)):
            out[:, index] = np.nan_to_num(wave)
        self.trend.encode(column, out[:, 2 * len(self.periods) :])

    def oddities(self, column: Column) -> Iterator[Oddity]:
        for what, count, seconds in self.trend.oddities(column):
            yield what, count, str(np.datetime64(int(float(seconds)), "s"))[:7]


_CLASSES: dict[str, Any] = {feature.kind: feature for feature in (Number, Category, Date)}


def learn_feature(column: Column) -> Feature:
    return _CLASSES[column.kind].learn(column)


def learn_signal(columns: Sequence[Column]) -> list[Number]:
    """One scale for all the columns, so that the signal keeps its shape."""
    together = Column("", NUMBER, np.concatenate([column.present for column in columns]))
    scale = Number.learn(together, may_squash=False)
    medians = (float(np.median(c.present)) if len(c.present) else scale.median for c in columns)
    return [replace(scale, name=c.name, median=m) for c, m in zip(columns, medians, strict=True)]


def treatments(features: Sequence[Feature]) -> Iterator[str]:
    """A line for each thing that is done to some columns."""
    treated: dict[str, list[str]] = {}
    for feature in features:
        for done in (each.note for each in feature.treatments if each.note):
            treated.setdefault(done, []).append(feature.name)
    return (f"{done} {listing(names, MOST_NAMED)}." for done, names in treated.items())


def encode(features: Sequence[Feature], columns: Sequence[Column]) -> Array:
    """(rows, inputs), float32."""
    widths = [len(feature.labels) for feature in features]
    by_column = np.empty((len(columns[0].values), sum(widths)), np.float32, order="F")
    pieces = np.split(by_column, np.cumsum(widths)[:-1], axis=1)
    for feature, column, piece in zip(features, columns, pieces, strict=True):
        feature.encode(column, piece)
    return np.ascontiguousarray(by_column)


def _has_long_tail(column: Column) -> bool:
    values = column.present
    if len(set(values[:20])) <= 3 and len(column.tally[0]) <= 3:  # the first test spares a sort
        return False
    z = (values - values.mean()) / values.std()
    return bool(
        abs(np.mean(z * z * z)) > _SKEWED
        or np.abs(z).max() > min(_OUTLYING, 0.5 * len(z) ** 0.5 + 2)
    )


def _spread(values: Array, median: float) -> float:
    """A typical distance from the median, even where most values equal it."""
    distances = np.abs(values - median)
    return 1.5 * float(np.median(distances[distances > 0]))
