"""Penalised linear models, solved exactly or by descent.

They are solved here because scikit-learn's searches over penalties cost several times as much, and
refuse a fold that lacks a class.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, sparse, special

from hpsearch.core.losses import Loss
from hpsearch.core.problem import Array
from hpsearch.tabular.baselines.table import deviances

_MOST_STEPS = 100
_WIDEST_LOG = 50  # of a mean, so that a wild step or input cannot overflow
_BEND = 0.1  # how widely the pinball loss's corner is rounded, where a typical error is 1


@dataclass(frozen=True, eq=False)
class Inputs:
    """A matrix in two blocks. Weights are (width, outputs), and the first row is the intercept."""

    dense: Array  # ones, then standardised numbers
    hot: Any  # sparse: one-hot levels

    @property
    def width(self) -> int:
        return self.dense.shape[1] + self.hot.shape[1]

    def take(self, rows: Array) -> "Inputs":
        return Inputs(self.dense[rows], self.hot[rows])

    def times(self, weights: Array) -> Array:
        numbers = self.dense.shape[1]
        product = self.dense @ weights[:numbers]
        return product + self.hot @ weights[numbers:] if self.hot.nnz else product

    def against(self, errors: Array) -> Array:
        """The transpose's product with `errors`, which is (rows, outputs)."""
        return np.vstack([self.dense.T @ errors, self.hot.T @ errors])

    def gram(self, row_weights: Array | None) -> Array:
        dense, hot = self.dense, self.hot
        if row_weights is not None:
            roots = np.sqrt(row_weights)
            dense, hot = dense * roots[:, None], sparse.diags_array(roots) @ hot
        mixed = hot.T @ dense
        return np.block([[dense.T @ dense, mixed.T], [mixed, (hot.T @ hot).toarray()]])


class Sample(NamedTuple):
    x: Inputs
    y: Array
    row_weights: Array | None

    def take(self, rows: Array) -> "Sample":
        row_weights = None if self.row_weights is None else self.row_weights[rows]
        return Sample(self.x.take(rows), self.y[rows], row_weights)

    def weighted(self, values: Array) -> Array:
        return values if self.row_weights is None else values * self.row_weights[:, None]

    def scored(self, loss: Loss, weights: Array) -> tuple[Array, Array]:
        """Each row's losses, and their slopes by the linear outputs; both weighted."""
        losses, slopes = _scored(loss, self.x.times(weights), self.y)
        return self.weighted(losses), self.weighted(slopes)


def ridges(sample: Sample, penalties: Array) -> list[Array]:
    """The exact weights for each of the penalties, none of which applies to the intercept."""
    gram, moments = sample.x.gram(sample.row_weights), sample.x.against(sample.weighted(sample.y))
    middle, mean = gram[0, 1:] / gram[0, 0], moments[0] / gram[0, 0]
    strengths, directions = np.linalg.eigh(gram[1:, 1:] - np.outer(gram[0, 1:], middle))
    turned = directions.T @ (moments[1:] - np.outer(gram[0, 1:], mean))
    strengths = np.maximum(strengths, 0)[:, None]
    slopes = (directions @ (turned / (strengths + penalty)) for penalty in penalties)
    return [np.vstack([mean - middle @ each, each]) for each in slopes]


class Descent:
    """L-BFGS for one penalty after another, each starting from the last one's weights."""

    def __init__(self, loss: Loss, sample: Sample, start: Array | None = None) -> None:
        self.loss, self.sample = loss, sample
        x, y, _ = sample
        self.weights = np.zeros((x.width, y.shape[1])) if start is None else start
        counts = sample.weighted(np.ones((len(y), 1)))
        variances = np.full(y.shape[1], 0.25 if loss.family == "quantile" else 1)
        if not loss.is_numeric:
            shares = (sample.weighted(y).sum(axis=0, dtype=np.float64) + 0.5) / (counts.sum() + 1)
            variances = shares * (1 - shares)
            if start is None:
                link = np.log if loss.family == "cross_entropy" else special.logit
                self.weights[0] = link(shares)
        squares = np.r_[np.full(x.dense.shape[1], counts.sum()), x.hot.T @ counts[:, 0]]
        self.curvature = np.outer(squares, variances)

    def solve(self, penalty: float, tolerance: float) -> Array:
        # In these units, a rare level or class moves as fast as a common one.
        unit = (self.curvature + penalty) ** -0.5
        # A trace on the intercept keeps it finite for a class that these rows lack.
        penalties = np.r_[0.01, np.full(len(unit) - 1, penalty)][:, None]

        def objective(flat: Array) -> tuple[float, Array]:
            weights = flat.reshape(unit.shape) * unit
            losses, slopes = self.sample.scored(self.loss, weights)
            gradient = self.sample.x.against(slopes) + penalties * weights
            return losses.sum() + (penalties * weights**2).sum() / 2, (gradient * unit).ravel()

        options = {"maxiter": _MOST_STEPS, "ftol": tolerance}
        start = (self.weights / unit).ravel()
        found = optimize.minimize(objective, start, jac=True, method="L-BFGS-B", options=options)
        self.weights = found.x.reshape(unit.shape) * unit
        return self.weights


def predicted(loss: Loss, raw: Array) -> Array:
    """The means, quantiles or probabilities that the linear outputs stand for."""
    if loss.is_numeric:
        return np.exp(raw.clip(-_WIDEST_LOG, _WIDEST_LOG)) if loss.link == "log" else raw
    return special.softmax(raw, axis=1) if loss.family == "cross_entropy" else special.expit(raw)


def _scored(loss: Loss, raw: Array, y: Array) -> tuple[Array, Array]:
    if loss.family == "mse":
        errors = raw - y
        return errors**2 / 2, errors
    if loss.family == "quantile":
        errors, share = raw - y, loss.parameter
        ramp, slopes = _softplus(errors / _BEND)
        return _BEND * ramp - share * errors, slopes - share
    if loss.link == "log":
        mean, power = predicted(loss, raw), loss.parameter or 1
        return deviances(loss, y, mean)[:, None] / 2, (mean - y) * mean ** (1 - power)
    if loss.family == "cross_entropy":
        odds = raw - raw.max(axis=1, keepdims=True)  # changed in place, as it may be large
        own = np.einsum("ij,ij->i", odds, y)[:, None]
        np.exp(odds, out=odds)
        total = odds.sum(axis=1, keepdims=True)
        odds /= total
        odds -= y
        return np.log(total) - own, odds
    ramp, chances = _softplus(raw)
    return ramp - raw * y, chances - y


def _softplus(raw: Array) -> tuple[Array, Array]:
    """And its slope."""
    ramp = np.maximum(raw, 0) + np.log1p(np.exp(-np.abs(raw)))
    return ramp, np.exp(raw - ramp)
