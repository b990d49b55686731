"""The shape that a pack's members share, and where each weight lies in a slot's vector."""

import math
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from hpsearch.core.config import Config
from hpsearch.core.problem import Array, Problem, Weights
from hpsearch.core.roles import LEVEL_WIDTH, SINE_OUTPUTS
from hpsearch.engine.network import FoldSetup
from hpsearch.engine.rules import X

VALIDATION_ROWS = 512  # at a time


class Shape(NamedTuple):
    """What the members of a pack have in common. All else is a value in each one's slot."""

    depth: int
    width: int  # units, rounded up
    sines: int  # rounded up
    activation: str
    batch_size: int
    steps: int  # in an epoch

    @classmethod
    def of(cls, start: FoldSetup) -> "Shape":
        config = start.config
        width = _rounded_up(config.units) if config.depth else 0
        sines = (
            _rounded_up(config.sines) if config.sines and len(start.problem.roles.numbers) else 0
        )
        activation = config.activation if config.depth else "linear"
        return cls(config.depth, width, sines, activation, start.batch_size, start.epoch_steps)


class Layout:
    """A vector holds the matrices, the biases, the scales, the sines and the levels, in order.

    A smaller network is padded with zeros, which get no gradient. One without scales has ones.
    """

    def __init__(self, shape: Shape, problem: Problem) -> None:
        self._shape, self._problem = shape, problem
        sizes = Config(1, 1, units=shape.width, depth=shape.depth, sines=shape.sines, scale_lr=1)
        self._shapes = _weight_shapes(sizes, problem)
        ends = list(accumulate(map(math.prod, self._shapes.values()), initial=0))
        self._spans = dict(zip(self._shapes, pairwise(ends), strict=True))
        self.size = ends[-1]
        self.matrices = slice(0, self._spans["layers.0.bias"][0])
        self.scales = slice(*self._spans["scales"])
        self.levels = slice(self.size - problem.roles.levels * LEVEL_WIDTH, self.size)
        self.layers = slice(0, self.scales.start)
        self.sines = slice(self.scales.stop, self.levels.start)

    def views(self, vectors: X) -> dict[str, X]:
        """(slots, size) as the weights that `definition` takes."""
        return {
            name: vectors[:, slice(*self._spans[name])].reshape(len(vectors), *shape)
            for name, shape in self._shapes.items()
        }

    def packed(self, weights: Weights) -> Array:
        vector = np.zeros(self.size, np.float32)
        vector[self.scales] = 1
        views = self.views(vector[None])
        for name, array in weights.items():
            views[name][0, *map(slice, array.shape)] = array
        return vector

    def unpacked(self, vector: Array, config: Config) -> Weights:
        views, shapes = self.views(vector[None]), _weight_shapes(config, self._problem)
        return {name: views[name][0, *map(slice, shape)].copy() for name, shape in shapes.items()}

    @property
    def slot_bytes(self) -> int:
        """At most. A step and a validation add up, since each one's graph keeps its own memory."""
        shape, problem, roles = self._shape, self._problem, self._problem.roles
        first = problem.inputs + 4 * self._shapes["scales"][0] + 8 * problem.outputs
        # Dropout's hashes are 64-bit, and an activation may be several operations.
        row = first + 4 * len(roles.numbers) * shape.sines + 8 * shape.width
        trained_row = row + 6 * shape.width * shape.depth
        cells = trained_row * shape.batch_size + row * VALIDATION_ROWS
        # Four vectors of state; the gradients, the rates and an update's temporaries.
        return 4 * (14 * self.size + 2 * roles.levels + cells)


def _rounded_up(count: int) -> int:
    return max(16, 1 << (count - 1).bit_length())


def _weight_shapes(config: Config, problem: Problem) -> dict[str, tuple[int, ...]]:
    roles = problem.roles
    layers = config.shapes(roles, problem.outputs)
    shapes = {f"layers.{layer}.weight": shape for layer, shape in enumerate(layers)}
    shapes |= {f"layers.{layer}.bias": shape[:1] for layer, shape in enumerate(layers)}
    if config.scale_lr:
        shapes["scales"] = layers[0][1:]
    if all(sines := (len(roles.numbers), config.sines)):
        shapes |= {"sines.frequency": sines, "sines.phase": sines}
        shapes["sines.mix"] = (*sines, SINE_OUTPUTS)
    if roles.levels:
        shapes["levels"] = (roles.levels, LEVEL_WIDTH)
    return shapes
