"""The numbers that engines train on. Threads share one copy, and nothing writes to it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hpsearch.core.linear import LinearFit
from hpsearch.core.roles import Roles

Array = NDArray[Any]
Weights = dict[str, Array]  # one network's, named as in its PyTorch state dict

_MOST_ORDERS, _ORDER_CELLS = 64, 2**22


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
    def loss_weights(self) -> Array:
        """(outputs,): what each output's loss counts in a row's, in the target's own units."""
        if self.loss == "cross_entropy":
            return np.ones(self.outputs)
        return self.scale.astype(np.float64) ** self.power / self.outputs

    @property
    def power(self) -> int:
        """How a numeric loss grows with the size of an error."""
        return 2 if self.loss == "mse" else 1

    @cached_property
    def untrained_loss(self) -> float:
        """About the loss of a network whose outputs are all near 1 in size, and arbitrary."""
        if self.loss not in ("mse", "mae"):
            return float(np.log(self.outputs + 1))
        size = 1 + np.abs(self.y, dtype=np.float64) ** self.power
        return float(size.mean(axis=0) @ self.loss_weights)
