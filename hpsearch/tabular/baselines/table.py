"""The raw columns as the baselines see them, whatever encoding the network was given."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hpsearch.core.problem import Array, Split
from hpsearch.data.column import DATE, TEXT, Column
from hpsearch.data.dataset import Dataset
from hpsearch.data.features import Date


class Numbers(NamedTuple):
    name: str
    tuning: Array  # NaN where missing
    test: Array


class Levels(NamedTuple):
    labels: list[str]  # one for each level that the tuning rows have, counting missing as one
    tuning: Array  # indices of `labels`
    test: Array  # len(labels) for any other level


@dataclass(frozen=True, eq=False)
class Table:
    numbers: Sequence[Numbers]
    categories: Sequence[Levels]
    truth: Array  # (tuning rows, outputs)
    loss: str
    folds: Sequence[Split]  # each row is validated on by one of them; they ignore time
    forward: Split | None  # if the rows are ordered: validates on the latest
    test_rows: int

    @classmethod
    def of(cls, dataset: Dataset) -> "Table":
        assert dataset.test
        pairs = list(zip(dataset.columns, dataset.test.columns, strict=True))
        numbers = [each for pair in pairs if pair[0].kind != TEXT for each in _numbers(*pair)]
        categories = [_levels(*pair) for pair in pairs if pair[0].kind == TEXT]
        splits = dataset.problem.splits
        # Only the first split in time, since how many follow it depends on the space.
        forward = splits[0] if dataset.is_ordered else None
        folds = splits[dataset.folds :] if dataset.is_ordered else splits
        rows = len(dataset.test.truth)
        return cls(numbers, categories, dataset.truth, dataset.problem.loss, folds, forward, rows)

    @property
    def is_numeric(self) -> bool:
        return self.loss in ("mse", "mae")

    @property
    def constant(self) -> Array:
        """(outputs,): the best guess that ignores the inputs."""
        if self.loss == "mae":
            return np.median(self.truth, axis=0)
        return self.truth.mean(axis=0, dtype=np.float64)


def thinned(rows: Array, most: int) -> Array:
    """At most `most` of the row numbers, drawn at random since a stride could meet a cycle."""
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def _numbers(tuning: Column, test: Column) -> Iterator[Numbers]:
    yield Numbers(tuning.name, tuning.values, test.values)
    if tuning.kind == DATE:
        date = Date.learn(tuning)
        yield from map(Numbers, date.wave_labels, date.waves(tuning), date.waves(test))


def _levels(tuning: Column, test: Column) -> Levels:
    seen = tuple(map(tuning.label, tuning.tally[0]))
    labels = [f"{tuning.name} = {level}" for level in seen]
    labels += [f"{tuning.name} is missing"] * (len(tuning.present) < len(tuning.values))
    found = test.positions_in(seen)
    found = np.select([found == -2, found == -1], [len(seen), len(labels)], found)
    return Levels(labels, np.searchsorted(tuning.tally[0], tuning.values), found)  # NaN sorts last
