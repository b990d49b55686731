"""What every engine provides, and the start that all of them share."""

import ctypes
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from hpsearch.core.config import Config
from hpsearch.core.problem import Array, Problem, Split, Weights
from hpsearch.core.trial import Trial

Build = Callable[..., Any]  # the user's build(params, inputs, outputs) -> nn.Module

PROBE = "hpsearch probe"  # among such a network's weights: its outputs on some fixed rows


class NetworkError(Exception):
    """The user's own network cannot be built or run. Its trial fails; the search goes on."""


class Stop(ctypes.c_int64):
    """Set `value` to 1 and training returns within a batch. Compiled code can read it."""


class Stretch(NamedTuple):
    """Some consecutive epochs of one network."""

    losses: Array  # validation loss after each, in the target's own units
    weights: Callable[[int], Weights]  # for a finalist: the weights after the i-th of them


class Network(Protocol):
    """One fold of one trial. It only advances; the layer above decides when it ends."""

    parameters: int

    def advance(self, epochs: int) -> Stretch: ...


@dataclass(frozen=True, eq=False)
class Start:
    """One fold's starting point, drawn from the trial's seed alone."""

    problem: Problem
    config: Config
    split: Split
    finalist: bool
    key: int  # seeds the weights, picks the first shuffle and keys the dropout masks

    @classmethod
    def of(cls, problem: Problem, trial: Trial, fold: int) -> "Start":
        key = int(np.random.SeedSequence((*trial.seed, fold)).generate_state(1)[0])
        return cls(problem, trial.config, problem.splits[fold], trial.finalist, key)

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        return self.config.shapes(self.problem.inputs, self.problem.outputs)

    @property
    def batch_size(self) -> int:
        return min(self.config.batch_size, len(self.split.train))

    @property
    def dropout_cut(self) -> int:
        return int(self.config.dropout * 2**32)

    def weights(self) -> list[Array]:
        """Each layer's initial weights. Biases start at zero."""
        rng = np.random.default_rng(self.key)
        return [
            rng.standard_normal(shape, np.float32) * np.float32(self._deviation(shape))
            for shape in self.shapes
        ]

    def _deviation(self, shape: tuple[int, ...]) -> float:
        fan_in, fan_out = math.prod(shape[1:]), shape[0] * math.prod(shape[2:])
        variances = {
            "lecun_normal": 1 / fan_in,
            "glorot_normal": 2 / (fan_in + fan_out),
            "he_normal": 2 / fan_in,
        }
        return math.sqrt(variances[self.config.init])


def named(layers: list[tuple[Array, Array]]) -> Weights:
    """Copies of each layer's (weight, bias), under the names of the PyTorch module's."""
    return {
        f"layers.{index}.{part}": array.copy()
        for index, layer in enumerate(layers)
        for part, array in zip(("weight", "bias"), layer, strict=True)
    }
