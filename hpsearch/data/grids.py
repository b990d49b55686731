"""Values that stand for a column in a chart. None gives away a cell that the model lacks."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hpsearch.core.problem import Array
from hpsearch.data.column import DATE, NUMBER, TEXT, Column
from hpsearch.data.features import DAY, RARE_ROWS, Category, Date, Feature
from hpsearch.data.robust import Lookup, RobustNumber

_MOST_LEVELS, _FEW_NUMBERS, _DATES = 8, 12, 20
_QUANTILES, _EVEN = np.linspace(0.02, 0.98, 9), 6
_POINTS_IN_A_CYCLE = 4  # with fewer, a curve would show a cycle that is not there


@dataclass(frozen=True, eq=False)
class Grid:
    kind: str  # number, date or category
    cells: list[float]  # as a column holds them: the named values, and then the `others`
    values: list[Any]  # as the user knows them
    shares: list[float]  # for each cell, of the rows that are at it or nearest to it
    others: tuple[str, ...] = ()  # rare, missing or both
    cycle: float = 0  # seconds, of a cycle in which each row keeps its own place

    def cells_for(self, own: Array) -> Array:
        """(cells, rows), for rows that have these values now."""
        cells = np.tile(np.array(self.cells)[:, None], len(own))
        if self.cycle:
            half = self.cycle / 2
            cells += np.nan_to_num((own - cells + half) % self.cycle - half)
        return cells

    def adding(self, other: str, cell: float, share: float) -> "Grid":
        cells, shares = [*self.cells, cell], [*self.shares, share]
        return replace(self, cells=cells, shares=shares, others=(*self.others, other))


def grid_of(feature: Feature, column: Column, weights: Array | None) -> Grid:
    weights = np.ones(len(column.values)) if weights is None else weights.astype(np.float64)
    weights, is_missing = weights / weights.sum(), np.isnan(column.values)
    present = column.take(~is_missing), weights[~is_missing]
    values_of = {TEXT: _levels, DATE: _dates, NUMBER: _numbers}[column.kind]
    grid = Grid("category", [], [], []) if is_missing.all() else values_of(feature, *present)
    return grid.adding("missing", np.nan, weights[is_missing].sum()) if is_missing.any() else grid


def _levels(feature: Feature, column: Column, weights: Array) -> Grid:
    assert isinstance(feature, Category | Lookup)
    positions = column.positions_in(feature.levels)
    rare, *shares = np.bincount(positions + 1, weights, len(feature.levels) + 1)
    shown = [at for at in np.argsort(np.negative(shares), stable=True)[:_MOST_LEVELS] if shares[at]]
    *cells, a_rare_cell = (column.values[np.argmax(positions == at)] for at in (*shown, -1))
    names = [feature.levels[at] for at in shown]
    grid = Grid("category", cells, names, [shares[at] for at in shown])
    return grid.adding("rare", a_rare_cell, rare) if rare else grid


def _numbers(feature: Feature, column: Column, weights: Array) -> Grid:
    distinct, counts = column.tally
    common = distinct[(counts >= RARE_ROWS) | (len(distinct) <= 2)]
    if len(distinct) <= _FEW_NUMBERS and len(common) > len(distinct) / 2:
        points = common
    elif isinstance(feature, RobustNumber) and feature.codes:  # any other value would be unknown
        codes = np.array(feature.codes)
        points = np.unique(codes[_nearest(codes, _spread(column, weights))])
    else:
        points = _spread(column, weights)
        digits = -int(np.floor(np.log10(np.median(np.diff(points)) / 2)))
        points = np.unique(points.round(min(digits, 0) if column.is_whole else digits)) + 0.0
    values = [int(point) if column.is_whole else point for point in points.tolist()]
    return Grid("number", points.tolist(), values, _shares(points, column, weights))


def _dates(feature: Feature, column: Column, weights: Array) -> Grid:
    assert isinstance(feature, Date)
    spread = _spread(column, weights)
    points, step = np.linspace(spread[0], spread[-1], _DATES, retstep=True)
    is_daily = step >= DAY or not (column.values % DAY).any()
    unit, seconds = ("D", DAY) if is_daily else ("m", 60) if step >= 60 else ("s", 1)
    counts = np.unique((points / seconds).round())
    values, points = counts.astype(np.int64).astype(f"datetime64[{unit}]"), counts * seconds
    cycle = max((p for p in feature.periods if p < _POINTS_IN_A_CYCLE * step), default=0)
    shares = _shares(points, column, weights)
    return Grid("date", points.tolist(), values.astype(str).tolist(), shares, cycle=cycle)


def _spread(column: Column, weights: Array) -> Array:
    """Quantiles, for where the rows crowd, and even steps, for where they do not."""
    points = np.quantile(column.values, _QUANTILES, weights=weights, method="inverted_cdf")
    low, high = points[[0, -1]] if np.ptp(points) else column.tally[0][[0, -1]]
    even, step = np.linspace(low, high, _EVEN, retstep=True)
    return np.union1d(points, even[np.abs(even - points[:, None]).min(axis=0) >= step / 3])


def _nearest(points: Array, values: Array) -> Array:
    return np.searchsorted((points[1:] + points[:-1]) / 2, values)


def _shares(points: Array, column: Column, weights: Array) -> list[float]:
    return np.bincount(_nearest(points, column.values), weights, len(points)).tolist()
