"""Estimating a mean over all rows and all networks, at the cost of one network on a few rows."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from hpsearch.core.problem import Array
from hpsearch.data.dataset import Dataset
from hpsearch.model.model import Member, Model

_OVERHEAD, _SINE = 4000, 12  # of a row and of a sine, as multiplications that take as long
_CELLS_AT_ONCE = 2**22


def spans(dataset: Dataset) -> list[slice]:
    """Each feature's place among the inputs."""
    widths = (len(feature.labels) for feature in dataset.encoding.features)
    return [slice(*at) for at in pairwise(accumulate(widths, initial=0))]


def outputs_after(model: Model, x: Array, changes: Sequence[tuple[slice, Array]]) -> Array:
    """(changes, rows, outputs). Each change is a span of the inputs, and what to put there."""
    outputs, step = [], max(1, _CELLS_AT_ONCE // x.size)
    for some in (changes[at : at + step] for at in range(0, len(changes), step)):
        copies = np.tile(x, (len(some), 1, 1))
        for copy, (span, inputs) in zip(copies, some, strict=True):
            copy[:, span] = inputs
        outputs.append(model.outputs(copies.reshape(-1, x.shape[1])))
    return np.concatenate(outputs).reshape(len(changes), len(x), -1)


def affordable_rows(members: Sequence[Member], inputs: int, multiplications: float) -> int:
    """How many rows can each go through one of these networks. A clock would not be repeatable."""

    def cost(name: str, array: Array) -> int:
        if name.startswith("sines."):
            return array.size * (_SINE if name == "sines.phase" else 1)
        is_kernel = array.ndim > 2  # which slides along the inputs
        return 0 if name == "levels" else array.size * (inputs if is_kernel else 1)

    costs = [sum(cost(*each) for each in member.weights.items()) for member in members]
    return int(
        multiplications / (_OVERHEAD + np.average(costs, weights=[m.share for m in members]))
    )


def in_proportion(weights: Array, count: int) -> Array:
    """`count` indices in order, each as often as its weight deserves."""
    ends = np.cumsum(weights, dtype=np.float64)
    return np.searchsorted(ends, (np.arange(count) + 0.5) / count * ends[-1])


def typical_rows(dataset: Dataset, rows: Array, count: int) -> Array:
    """`count` of the `rows`, by their weights, and spread evenly over the target's values."""
    truth = dataset.truth[rows]
    rows = rows[
        np.argsort(truth @ np.arange(1, truth.shape[1] + 1, dtype=truth.dtype), stable=True)
    ]
    weights = dataset.problem.weights_of(rows)
    return rows[in_proportion(np.ones(len(rows)) if weights is None else weights, count)]


def dealt(shares: Sequence[float], count: int, rng: np.random.Generator) -> list[Array]:
    """The numbers below `count`, dealt at random into one hand for each share."""
    owners = rng.permutation(in_proportion(np.array(shares), count))
    return [np.flatnonzero(owners == index) for index in range(len(shares))]
