"""The raw columns as the baselines see them, whatever encoding the network was given."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hpsearch.core.losses import Loss
from hpsearch.core.problem import Array, Split
from hpsearch.data.column import DATE, TEXT, Column
from hpsearch.data.dataset import Dataset
from hpsearch.data.features import Date
from hpsearch.tabular.losses import row_losses


class Numbers(NamedTuple):
    name: str
    tuning: Array  # NaN where missing
    test: Array


class Levels(NamedTuple):
    labels: list[str]  # one for each level that the tuning rows have, counting missing as one
    tuning: Array  # indices of `labels`
    test: Array  # len(labels) for any other level


class Fit(NamedTuple):
    outputs: Array  # on the test rows
    held_out: tuple[Array, Array] | None  # of two classes: tuning rows that it did not learn from


@dataclass(frozen=True, eq=False)
class Table:
    numbers: Sequence[Numbers]
    categories: Sequence[Levels]
    truth: Array  # (tuning rows, outputs); for msle, its log1p
    row_weights: Array | None
    loss: Loss  # on `truth`, so mse for msle; and the quantile 0.5 for mae
    is_binary: bool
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
        loss, weights = Loss.of(dataset.problem.loss), dataset.problem.row_weights
        return cls(
            numbers,
            categories,
            truth=np.log1p(dataset.truth) if loss.link == "log1p" else dataset.truth,
            row_weights=None if weights is None else weights.astype(np.float64),
            loss={"msle": Loss("mse"), "mae": Loss("quantile", 0.5)}.get(loss.family, loss),
            is_binary=dataset.encoding.target.kind == "binary",
            folds=folds,
            forward=forward,
            test_rows=len(dataset.test.truth),
        )

    @cached_property
    def constant(self) -> Array:
        """(outputs,): the best guess that ignores the inputs."""
        return self.center(self.truth)

    def center(self, values: Array) -> Array:
        """Of each column of the tuning rows' `values`: the number that has the least loss."""
        weights = self.row_weights
        if self.loss.family != "quantile":
            return np.average(values.astype(np.float64, copy=False), axis=0, weights=weights)
        method: Any = "averaged_inverted_cdf" if weights is None else "inverted_cdf"
        return np.quantile(values, self.loss.parameter, axis=0, method=method, weights=weights)

    def weights_of(self, rows: Array) -> Array | None:
        return None if self.row_weights is None else self.row_weights[rows]


def deviances(loss: Loss, truth: Array, means: Array) -> Array:
    """(rows,): summed over the outputs."""
    return row_losses(f"{loss.family}={loss.parameter}", truth, means) * truth.shape[1]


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
