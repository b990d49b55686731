"""Prediction intervals for one target, from a summary of the model's errors on held-out rows."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hpsearch.core import values
from hpsearch.core.errors import InputError
from hpsearch.core.problem import Array

_FAR = 3.0  # deviations of an input, past which it says no more about the size of the error


@dataclass(frozen=True, eq=False)
class Spread:
    """How large a row's error usually is: log-linear in some inputs and in a curve's height."""

    knots: Array  # predictions, in rising order
    heights: Array  # of the curve at those
    inputs: Array  # indices
    folded: Array  # for each input, whether its distance from the centre counts, not its value
    slopes: Array
    limits: Array  # of the logarithm: the least and the most that it was on held-out rows

    def __call__(self, x: Array, predicted: Array) -> Array:
        linear = terms(x, self.inputs, self.folded) @ self.slopes
        return np.exp(
            np.clip(np.interp(predicted, self.knots, self.heights) + linear, *self.limits)
        )


@dataclass(frozen=True, eq=False)
class Intervals:
    """Quantiles of the errors in units of their `Spread`, by the level of the prediction."""

    spread: Spread
    knots: Array  # predictions, in rising order
    shares: Array  # rising from 0 to 1
    errors: Array  # (knots, 2, shares): the bounds that held each share of the errors near a knot
    rows: int  # how many were held out, or how many of equal weight they are worth
    is_whole: bool  # whether the target is, and so the bounds are rounded

    def bounds(self, x: Array, predicted: Array, coverage: float) -> Array:
        """(2, rows), for encoded rows and their predictions."""
        share = self._share(coverage)
        errors = np.array([[np.interp(share, self.shares, e) for e in at] for at in self.errors])
        offsets = np.stack([np.interp(predicted, self.knots, side) for side in errors.T])
        bounds = predicted + self.spread(x, predicted) * offsets
        return bounds.round() + 0.0 if self.is_whole else bounds  # the sum turns -0 into 0

    def to_json(self) -> dict[str, Any]:
        return _listed(vars(self) | {"spread": _listed(vars(self.spread))})

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(**_arrays(stored | {"spread": Spread(**_arrays(stored["spread"]))}))

    def _share(self, coverage: float) -> float:
        """A new error falls within the span of m held-out ones, of n, in m - 1 of n + 1 cases."""
        needed = math.ceil(round((1 + coverage) / (1 - coverage), 6))
        if self.rows < needed:
            most = math.floor(1e4 * (self.rows - 1) / (self.rows + 1)) / 1e4
            raise InputError(
                f"an interval of {coverage:g} needs {needed:,} validation rows, and the model's "
                f"count for {self.rows:,}; ask for {most:g} or less, or train on more rows"
            )
        return (coverage * (self.rows + 1) + 1) / self.rows


def parse_coverage(value: Any) -> float:
    coverage = values.number(value)
    if not 0 < coverage < 1:
        raise InputError(f"{coverage:g} is not between 0 and 1; try 0.9, to cover 90% of rows")
    return coverage


def terms(x: Array, inputs: Array, folded: Array) -> Array:
    near = x[:, inputs.astype(int)].clip(-_FAR, _FAR)
    return np.where(folded, np.abs(near), near)


def _listed(fields: dict[str, Any]) -> dict[str, Any]:
    return {k: v.tolist() if isinstance(v, np.ndarray) else v for k, v in fields.items()}


def _arrays(stored: dict[str, Any]) -> dict[str, Any]:
    return {k: np.array(v) if isinstance(v, list) else v for k, v in stored.items()}
