"""The numbers that engines train on. Threads share one copy, and nothing writes to it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hpsearch.core.linear import LinearFit
from hpsearch.core.losses import Loss
from hpsearch.core.roles import Roles

Array = NDArray[Any]
Weights = dict[str, Array]  # one network's, named as in its PyTorch state dict

_MOST_ORDERS, _ORDER_CELLS = 64, 2**22
_HEADROOM = 2  # the most that a network may predict, as a multiple of the largest target


@dataclass(frozen=True, eq=False)
class Split:
    """One fold: row numbers as int32."""

    train: Array
    valid: Array
    seed: tuple[int, ...]
    linear: LinearFit | None = None  # where networks may have a linear path

    @cached_property
    def orders(self) -> Array:
        """(orders, training rows): shuffles that a network goes through, one an epoch.

        Drawing them once keeps shuffling out of training, and gives all engines the same batches.
        """
        count = min(_MOST_ORDERS, max(4, _ORDER_CELLS // len(self.train)))
        orders = np.tile(self.train, (count, 1))
        return np.random.default_rng(self.seed).permuted(orders, axis=1, out=orders)


@dataclass(frozen=True, eq=False)
class Problem:
    x: Array  # (rows, inputs) float32
    y: Array  # (rows, outputs) float32: scaled numbers, 0 or 1, or one-hot classes
    loss: str  # a name for `Loss.of`
    scale: Array  # (outputs,): what one unit of `y` is in the target's own units
    splits: tuple[Split, ...]
    roles: Roles
    row_weights: Array | None = None  # (rows,) float32, positive and 1 on average

    @cached_property
    def dense(self) -> Array:
        """(rows, dense inputs): what a first layer reads directly."""
        return self.x if self.roles.are_plain else self.x.take(self.roles.dense, axis=1)

    @cached_property
    def codes(self) -> Array:
        """(rows, lookups), int32: each level's row in the table of all levels, or -1."""
        codes = self.x.take(self.roles.lookups, axis=1)
        return np.where(codes < 0, -1, codes + self.roles.first_levels).astype(np.int32, "C")

    @property
    def inputs(self) -> int:
        return self.x.shape[1]

    @property
    def outputs(self) -> int:
        return self.y.shape[1]

    @cached_property
    def criterion(self) -> Loss:
        return Loss.of(self.loss)

    @cached_property
    def loss_weights(self) -> Array:
        """(outputs,): what each output's loss counts in a row's, in the target's own units."""
        if self.loss == "cross_entropy":
            return np.ones(self.outputs)
        return self.scale.astype(np.float64) ** self.criterion.degree / self.outputs

    def weights_of(self, rows: Array) -> Array | None:
        return None if self.row_weights is None else self.row_weights[rows]

    def total_weight(self, rows: Array) -> float:
        weights = self.weights_of(rows)
        return len(rows) if weights is None else float(weights.sum(dtype=np.float64))

    @cached_property
    def ceiling(self) -> Array | None:
        """(outputs,), float32: where networks' outputs stop, if they are logarithms.

        An outlying row would otherwise get an astronomical prediction.
        """
        if self.criterion.link == "identity":
            return None
        top, more = self.y.max(axis=0), np.log(_HEADROOM)
        ceiling = np.log(top) + more if self.criterion.link == "log" else top + more / self.scale
        return ceiling.astype(np.float32)

    @property
    def training_ceiling(self) -> Array | None:
        """The `ceiling`, for losses that grow exponentially above it. Gradients pass through it."""
        return self.ceiling if self.criterion.link == "log" else None

    @cached_property
    def untrained_loss(self) -> float:
        """About the loss of a network whose outputs are all near 1 in size, and arbitrary."""
        if not self.criterion.is_numeric:
            return float(np.log(self.outputs + 1))
        y, degree = np.abs(self.y, dtype=np.float64), self.criterion.degree
        size = 2 / degree + 2 * y * np.log1p(y) if self.criterion.link == "log" else 1 + y**degree
        return float(np.average(size, axis=0, weights=self.row_weights) @ self.loss_weights)
