"""What every engine provides, and the start that all of them share."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from hpsearch.core.config import QUIET_INIT, Config
from hpsearch.core.linear import LinearFit
from hpsearch.core.network_spec import NetworkTrial
from hpsearch.core.problem import Array, Problem, Split, Weights
from hpsearch.core.roles import LEVEL_WIDTH, SINE_OUTPUTS
from hpsearch.engine.definition import CEILING

Build = Callable[..., Any]  # the user's build(params, inputs, outputs) -> nn.Module

PROBE = "hpsearch probe"  # among such a network's weights: its outputs on some fixed rows


class NetworkError(Exception):
    """The user's own network cannot be built or run. Its trial fails; the search goes on."""


class Epochs(NamedTuple):
    """Some consecutive epochs of one network."""

    losses: Array  # validation loss after each, in the target's own units
    weights: Callable[[int], Weights]  # for a finalist: the weights after the i-th of them


class Network(Protocol):
    """One fold of one trial. It only advances; the layer above decides when it ends."""

    parameters: int

    def advance(self, epochs: int) -> Epochs: ...


@dataclass(frozen=True, eq=False)
class FoldSetup:
    """One fold's starting point, drawn from the trial's seed alone."""

    problem: Problem
    config: Config
    split: Split
    finalist: bool
    key: int  # seeds the weights, picks the first shuffle and keys the dropout masks

    @classmethod
    def of(cls, problem: Problem, trial: NetworkTrial, fold: int) -> "FoldSetup":
        key = int(np.random.SeedSequence((*trial.seed, fold)).generate_state(1)[0])
        return cls(problem, trial.config, problem.splits[fold], trial.finalist, key)

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        return self.config.shapes(self.problem.roles, self.problem.outputs)

    @property
    def batch_size(self) -> int:
        return min(self.config.batch_size, len(self.split.train))

    @property
    def dropout_cut(self) -> int:
        return int(self.config.dropout * 2**32)

    @property
    def epoch_steps(self) -> int:
        return math.ceil(len(self.split.train) / self.batch_size)

    @property
    def linear(self) -> LinearFit | None:
        return self.split.linear if self.config.linear_path else None

    @property
    def y(self) -> Array:
        """What the network learns: the targets, or the linear path's errors."""
        return self.linear.errors if self.linear else self.problem.y

    @cached_property
    def loss_weights(self) -> Array:
        """As the problem's, for `y`."""
        spread = self.linear.spread.astype(np.float64) if self.linear else 1
        return self.problem.loss_weights * spread**self.problem.criterion.degree

    @cached_property
    def level_cuts(self) -> Array:
        """As `dropout_cut`, for each level. The rarer a level, the more often it is hidden."""
        codes, hidden = self.problem.codes[self.split.train], self.config.level_dropout
        counts = np.bincount(codes[codes >= 0], minlength=self.problem.roles.levels)
        return (hidden / (hidden + np.maximum(counts, 1)) * 2**32).astype(np.int64)

    def weights(self) -> Weights:
        """The initial ones, under the names of `definition`."""
        rng, config, roles = np.random.default_rng(self.key), self.config, self.problem.roles

        def normal(shape: tuple[int, ...], deviation: float) -> Array:
            return rng.standard_normal(shape, np.float32) * np.float32(deviation)

        weights = {}
        for layer, shape in enumerate(self.shapes):
            weights[f"layers.{layer}.weight"] = normal(shape, self._deviation(shape))
            weights[f"layers.{layer}.bias"] = np.zeros(shape[0], np.float32)
        if config.init == QUIET_INIT:
            weights[f"layers.{config.depth}.weight"] *= np.float32(0.1)
            weights[f"layers.{config.depth}.bias"][:] = self._usual_logits()
        if config.scale_lr:
            weights["scales"] = np.ones(self.shapes[0][1], np.float32)
        if all(shape := (len(roles.numbers), config.sines)):
            weights["sines.frequency"] = normal(shape, config.frequency)
            weights["sines.phase"] = rng.random(shape, np.float32)
            mixing = config.sine_gain / math.sqrt(config.sines)
            weights["sines.mix"] = normal((*shape, SINE_OUTPUTS), mixing)
        if roles.levels:
            weights["levels"] = np.zeros((roles.levels, LEVEL_WIDTH), np.float32)
        return weights

    def whole(self, trained: Weights) -> Weights:
        """An engine's weights as those of a network that predicts the target itself."""
        if self.problem.ceiling is not None:
            trained = trained | {CEILING: self.problem.ceiling}
        if not (fit := self.linear):
            return trained
        last = f"layers.{self.config.depth}"
        return trained | {
            f"{last}.weight": trained[f"{last}.weight"] * fit.spread[:, None],
            f"{last}.bias": trained[f"{last}.bias"] * fit.spread,
            "linear.weight": fit.weight,
            "linear.bias": fit.bias,
        }

    def _usual_logits(self) -> Array:
        """The best constant output, or near it."""
        loss, y = self.problem.criterion, self.y[self.split.train]
        weights = self.problem.weights_of(self.split.train)
        if loss.family == "quantile":
            return np.quantile(y, loss.parameter, axis=0, weights=weights, method="inverted_cdf")
        mean = np.average(y, axis=0, weights=weights)
        if loss.is_numeric:
            return np.log(mean.clip(1e-4)) if loss.link == "log" else mean
        share = mean.clip(1e-4, 1 - 1e-4)
        return np.log(share if self.problem.loss == "cross_entropy" else share / (1 - share))

    def _deviation(self, shape: tuple[int, ...]) -> float:
        fan_in, fan_out = math.prod(shape[1:]), shape[0] * math.prod(shape[2:])
        variances = {
            "lecun_normal": 1 / fan_in,
            QUIET_INIT: 1 / fan_in,
            "glorot_normal": 2 / (fan_in + fan_out),
            "he_normal": 2 / fan_in,
        }
        return math.sqrt(variances[self.config.init])
