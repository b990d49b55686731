"""Points as arrays of positions from 0 to 1, and as the columns that a regression sees."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hpsearch.core.dimensions import Choice, Dimension, Params, Range, Value
from hpsearch.core.problem import Array
from hpsearch.core.space import Space


class Condition(NamedTuple):
    """A dimension is skipped when its parent is, or is at one of these positions."""

    child: int
    parent: int
    positions: Array


class Coordinates:
    """An array of positions has a row for each point, and a column for each varied dimension."""

    def __init__(self, space: Space) -> None:
        self.space, self._dimensions = space, list(space.varied.values())
        self.is_category = np.array([_is_category(each) for each in self._dimensions])

    def positions(self, point: Params) -> list[float]:
        """NaN for a dimension that it lacks."""
        return [
            _position(dimension, point[name])
            if name in point and point[name] in dimension
            else math.nan
            for name, dimension in self.space.varied.items()
        ]

    def point(self, positions: Array) -> Params:
        varied = dict(zip(self.space.varied, positions.tolist(), strict=True))
        return self.space.at([varied.get(name, 0.5) for name in self.space.dimensions])

    def snapped(self, positions: Array) -> Array:
        """Each at the nearest value that its dimension has."""
        inside = np.clip(positions, 0, 1 - 1e-12).T
        return np.transpose(list(map(_snapped, self._dimensions, inside)))

    def columns(self, positions: Array, conditions: Sequence[Condition] = ()) -> Array:
        """A skipped dimension is always at one place, so that it tells no two points apart."""
        positions = positions.copy()
        for child, parent, skipping in conditions:
            is_skipped = np.isclose(positions[:, [parent]], skipping).any(axis=1)
            positions[is_skipped | np.isnan(positions[:, parent]), child] = math.nan
        return np.column_stack(list(map(_columns, self._dimensions, positions.T)))

    def conditions(self, positions: Array) -> list[Condition]:
        """What explains the dimensions that these points skipped, parents first."""
        skips = np.isnan(positions).sum(axis=0)
        order = np.argsort(skips, kind="stable").tolist()  # a parent is skipped no more often
        found = []
        for place, child in enumerate(order):
            earlier = order[:place] if skips[child] else []
            if options := [c for each in earlier if (c := self._condition(positions, child, each))]:
                # Many values can explain anything by chance, so the parent with the fewest wins.
                found.append(min(options, key=lambda c: len(np.unique(positions[:, c.parent]))))
        return found

    def _condition(self, positions: Array, child: int, parent: int) -> Condition | None:
        dimension, is_skipped = self._dimensions[parent], np.isnan(positions[:, child])
        asking, skipping = positions[~is_skipped, parent], positions[is_skipped, parent]
        is_continuous = isinstance(dimension, Range) and not dimension.margin
        if is_continuous or np.isnan(asking).any() or np.isin(asking, skipping).any():
            return None
        return Condition(child, parent, np.unique(skipping[~np.isnan(skipping)]))


def width(space: Space) -> int:
    """The number of columns."""
    return sum(map(_width, space.varied.values()))


def _width(dimension: Dimension) -> int:
    count = len(dimension.values) if isinstance(dimension, Choice) else 1
    return count if count > 2 and _is_category(dimension) else 1


def _is_category(dimension: Dimension) -> bool:
    return isinstance(dimension, Choice) and not dimension.ordered


def _columns(dimension: Dimension, positions: Array) -> Array:
    if (count := _width(dimension)) > 1:
        return (np.floor(positions * count)[:, None] == np.arange(count)) * 0.5
    return np.where(np.isnan(positions), 0.5, positions)


def _position(dimension: Dimension, value: Value) -> float:
    if isinstance(dimension, Choice):
        return (dimension.values.index(value) + 0.5) / len(dimension.values)
    low, high = _ends(dimension)
    return ((math.log(float(value)) if dimension.log else float(value)) - low) / (high - low or 1)


def _snapped(dimension: Dimension, positions: Array) -> Array:
    if isinstance(dimension, Choice):
        return (np.floor(positions * len(dimension.values)) + 0.5) / len(dimension.values)
    if not dimension.margin:
        return positions
    (low, high), step = _ends(dimension), 2 * dimension.margin
    scaled = low + positions * (high - low)
    steps = np.round(((np.exp(scaled) if dimension.log else scaled) - dimension.low) / step)
    values = np.clip(dimension.low + steps * step, dimension.low, dimension.high)
    return ((np.log(values) if dimension.log else values) - low) / (high - low)


def _ends(dimension: Range) -> tuple[float, float]:
    low, high = dimension.low - dimension.margin, dimension.high + dimension.margin
    return (math.log(low), math.log(high)) if dimension.log else (low, high)
