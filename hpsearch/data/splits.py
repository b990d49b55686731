"""Splitting rows into test and tuning rows, and those into folds.

Rows are split in *units*: those that share a group, or are identical, always go together.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hpsearch.core.errors import InputError
from hpsearch.core.problem import Array, Split
from hpsearch.data.column import Column

_SINGLE_SPLIT_PARTS = 5  # so a single split is 80/20
# In time, a fold validates on as long a stretch as a test usually has, so that it meets a like
# drift. The first fold trains on this share of the rows, and the last on all but that stretch.
_EARLIEST_ORIGIN, _HORIZON = 0.6, 0.2
_LEAST_KEPT = 0.5  # of the rows that come before a cut by their group's start


@dataclass(frozen=True, eq=False)
class Rows:
    """How some rows may be split. Each array has one entry for each row."""

    units: Array
    strata: Array  # rows are dealt out in this order, so every part gets its share of each value
    times: Array | None = None
    weights: Array | None = None

    def take(self, rows: Array) -> "Rows":
        times, weights = (None if v is None else v[rows] for v in (self.times, self.weights))
        return Rows(self.units[rows], self.strata[rows], times, weights)

    def before(self, later: Array) -> Array:
        """A mask of the rows that a network may learn from, if it is to score the `later` ones."""
        if self.times is None or not later.any():
            return ~later
        progress = _progress(self)
        begun = progress < progress[later].min()
        earlier = begun & (self.times < self.times[later].min())
        if earlier.sum() < _LEAST_KEPT * begun.sum():
            raise _conflict()
        return earlier


def count_units(units: Array) -> int:
    return int(np.count_nonzero(np.bincount(units)))


def hold_back(rows: Rows, share: float, seed: int) -> Array:
    """A mask of the test rows: the latest, or a stratified sample."""
    if rows.times is not None:
        progress = _progress(rows)
        return progress >= (_cut(rows, progress, 1 - share) if share else np.inf)
    rng = np.random.default_rng((seed, 0, 2))
    place = _dealing_order(rows, rng) + rng.random()
    held = np.floor(place * share) > np.floor((place - 1) * share)
    untrained = np.setdiff1d(rows.strata, rows.strata[~held])  # a class needs a row to learn from
    return held & ~np.isin(rows.units, rows.units[np.isin(rows.strata, untrained)])


def make_splits(rows: Rows, folds: int, seed: int) -> tuple[Split, ...]:
    """The search's `folds` splits, and then any that only the model needs.

    A single split is followed by the other four 80/20 splits. Splits in time are followed by five
    that ignore it, between which the model learns from every row up to the latest.
    """
    count = folds if folds > 1 and rows.times is None else _SINGLE_SPLIT_PARTS
    distinct = count_units(rows.units)
    if distinct < (max(2, folds) if rows.times is None else 2):
        raise InputError(
            f"too few tuning rows or groups ({distinct}) for --folds {folds}; "
            "give more data, or fewer folds"
        )
    count = min(count, distinct)
    part = _dealing_order(rows, np.random.default_rng((seed, 0, 3))) % count
    masks = [] if rows.times is None else list(_forward_splits(rows, folds))
    masks += [(part != index, part == index) for index in range(count)]
    return tuple(
        Split(_numbers(train), _numbers(valid), (seed, index, 4))
        for index, (train, valid) in enumerate(masks)
    )


def _forward_splits(rows: Rows, folds: int) -> Iterator[tuple[Array, Array]]:
    progress = _progress(rows)
    for share in np.linspace(1 - _HORIZON, _EARLIEST_ORIGIN, folds):
        origin = _cut(rows, progress, share)
        valid = (origin <= progress) & (progress < origin + _HORIZON)
        yield rows.before(valid), valid


def _cut(rows: Rows, progress: Array, share: float) -> float:
    """The progress nearest to `share` at which rows can be parted. Equal times stay together."""
    places = np.unique(progress)[1:]
    if not len(places):
        if count_units(rows.units) < len(progress):
            raise _conflict()
        raise InputError(
            "has too few distinct times for --order-by, which needs three: one each to train, "
            "validate and test on"
        )
    return float(places[np.abs(places - share).argmin()])


def _conflict() -> InputError:
    return InputError(
        "--group and --order-by cannot both hold, because the groups span the same times. To "
        "forecast later rows of known groups, leave out --group; to predict for new groups, "
        "leave out --order-by"
    )


def _numbers(mask: Array) -> Array:
    return np.flatnonzero(mask).astype(np.int32)


def row_hashes(columns: Sequence[Array]) -> Array:
    """64 bits for each row, equal where the rows are."""
    hashes = np.zeros(len(columns[0]), np.uint64)
    for values in columns:
        bits = np.where(np.isnan(values), np.inf, values + 0.0).astype(np.float64).view(np.uint64)
        hashes = (hashes ^ bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    return hashes


def twin_units(columns: Sequence[Column]) -> Array:
    """One unit for each set of identical rows, unless few values make twins a matter of chance.

    Then they are separate observations, and parting them would hide whole cases from training.
    """
    count = len(columns[0].values)
    chance = np.prod(
        [((c.tally[1] / count) ** 2).sum() + (1 - len(c.present) / count) ** 2 for c in columns]
    )
    if chance * count > 1:
        return np.arange(count)
    _, first, units = np.unique(row_hashes([c.values for c in columns]), True, True)
    return first[units]  # numbered by position, so that a change of units changes no split


def joined(units: Array, groups: Array) -> Array:
    """Units that keep together all rows that share a unit or a group."""
    from scipy.sparse import coo_array, csgraph

    count = len(units)
    # Rows with no group each stand alone.
    nodes = np.where(np.isnan(groups), units, count + np.nan_to_num(groups)).astype(np.int64)
    size = max(count, nodes.max() + 1)
    links = coo_array((np.ones(count), (units, nodes)), shape=(size, size))
    return csgraph.connected_components(links, directed=False)[1][units]


def _dealing_order(rows: Rows, rng: np.random.Generator) -> Array:
    """Each row's unit's place in a shuffled deck, sorted by stratum and then by size."""
    _, first, units, sizes = np.unique(rows.units, True, True, True)
    deck = np.lexsort((rng.random(len(first)), -sizes, rows.strata[first]))
    return np.argsort(deck)[units]


def _progress(rows: Rows) -> Array:
    """For each row, the share of all rows that are earlier than its unit's first."""
    assert rows.times is not None
    units = np.unique(rows.units, return_inverse=True)[1]
    starts = np.full(units.max() + 1, np.inf)
    np.minimum.at(starts, units, rows.times)
    return np.searchsorted(np.sort(starts[units]), starts[units]) / len(units)
