"""Conformal prediction: calibrating a model's intervals on its out-of-fold errors.

Each error is divided by the size that a small regression expects of it, so that intervals widen
where the model is less sure. Both tails of those scores are then calibrated apart for low, middling
and high predictions, whose errors differ in shape: that of a price near zero cannot go far down.
"""

from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from hpsearch.core.problem import Array, Problem
from hpsearch.data.dataset import Dataset
from hpsearch.model.intervals import Intervals, Spread, terms
from hpsearch.model.model import Model

_MOST_ROWS = 20_000
_SHARES = np.append(1 - np.geomspace(1, 2 / _MOST_ROWS, 40), 1)
_MOST_KNOTS, _ROWS_PER_KNOT = 5, 60
_FEW_MISSES = 4  # near a knot, where they are too few to place its bounds alone
_CURVE = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1)  # quantiles of the predictions, where the spread bends
_MOST_TERMS = 32
_CURVE_PENALTY, _TERM_PENALTY = 3.0, 100.0
_SMALL_ERROR = 0.3  # of the mean error; it keeps those near zero from ruling the logarithm


@dataclass(frozen=True, eq=False)
class _HeldOut:
    """Rows that were predicted by networks that did not train on them."""

    x: Array
    weights: Array  # adding up to the number of equal rows that they are worth
    folds: Array
    inputs: Array  # with `folded`, the terms that a `Spread` may have
    folded: Array
    terms: Array  # standardised
    means: Array
    deviations: Array

    @classmethod
    def of(cls, problem: Problem, rows: Array) -> "_HeldOut":
        given, roles, x = problem.weights_of(rows), problem.roles, problem.x[rows]
        weights = np.ones(len(rows)) if given is None else given.astype(np.float64)
        inputs = np.append(roles.dense, roles.numbers)
        folded = np.arange(len(inputs)) >= len(roles.dense)
        standardised = _standardised(terms(x, inputs, folded))
        weights *= _worth(weights) / weights.sum()
        return cls(x, weights, _folds(problem, rows), inputs, folded, *standardised)


def with_intervals(model: Model, dataset: Dataset, rows: Array, outputs: Array) -> Model:
    """`outputs` are for those tuning `rows`, from networks that were not trained on them."""
    sample = np.random.default_rng(0).permutation(len(rows))[:_MOST_ROWS]
    rows, outputs = rows[sample], outputs[sample]
    held_out = _HeldOut.of(dataset.problem, rows)
    are_whole = (dataset.truth % 1 == 0).all(axis=0).tolist()
    targets = zip(outputs.T, dataset.truth[rows].T, are_whole, strict=True)
    with threadpool_limits(1):  # the rounding must not depend on the cores
        return replace(model, intervals=tuple(_calibrated(held_out, *each) for each in targets))


def _calibrated(held_out: _HeldOut, predicted: Array, truth: Array, is_whole: bool) -> Intervals:
    errors, weights = truth - predicted, held_out.weights
    spread, expected = _cross_fitted(held_out, predicted, np.abs(errors))
    scores, slack = errors / expected, 0.5 * is_whole / expected
    rows = round(weights.sum())
    count = np.clip(rows // _ROWS_PER_KNOT, 1, _MOST_KNOTS)
    knots = np.unique(_quantiles(predicted, (np.arange(count) + 0.5) / count, weights))
    pooled, bounds = _bounds(scores, slack, weights), []
    for near in _nearness(predicted, knots).T * weights:
        own = _bounds(scores, slack, near)
        wider = np.minimum(own[0], pooled[0]), np.maximum(own[1], pooled[1])
        bounds.append(np.where((1 - _SHARES) * _worth(near) < _FEW_MISSES, wider, own))
    return Intervals(spread, knots, _SHARES, np.array(bounds), rows, is_whole)


def _bounds(scores: Array, slack: Array, weights: Array) -> Array:
    """(2, shares): the narrowest intervals with equal tails that hold each share of the scores.

    A score within its `slack` of an interval is inside once the bounds are rounded.
    """
    tails = np.linspace(0.5, 0, len(scores) + 1)
    lower, upper = _quantiles(scores, np.stack([tails, 1 - tails]), weights)
    needed = np.maximum((-lower).searchsorted(-scores - slack), upper.searchsorted(scores - slack))
    chosen = _quantiles(needed, _SHARES, weights)
    return np.stack([lower[chosen], upper[chosen]])


def _cross_fitted(held_out: _HeldOut, predicted: Array, sizes: Array) -> tuple[Spread, Array]:
    """The spread of all rows, and what that of the other folds expects of each row."""
    logs = np.log(sizes + (_SMALL_ERROR * np.average(sizes, weights=held_out.weights) or 1))
    knots = np.unique(_quantiles(predicted, np.array(_CURVE), held_out.weights))
    curve, means, deviations = _standardised(_nearness(predicted, knots))

    def fitted(weights: Array) -> Spread:
        left = logs - np.average(logs, weights=weights)
        left -= curve @ _ridge(curve, left, weights, _CURVE_PENALTY)[0]
        telling = np.abs((left * weights).astype(np.float32) @ held_out.terms)
        best = np.argsort(-telling, kind="stable")[:_MOST_TERMS]
        design = np.hstack([curve, held_out.terms[:, best]])
        penalties = np.repeat([_CURVE_PENALTY, _TERM_PENALTY], [len(knots), len(best)])
        slopes, level = _ridge(design, logs, weights, penalties)
        seen = design[weights > 0] @ slopes + level
        slopes /= np.append(deviations, held_out.deviations[best])
        level -= slopes @ np.append(means, held_out.means[best])
        heights, slopes = np.split(slopes, [len(knots)])
        chosen, limits = (held_out.inputs[best], held_out.folded[best]), (seen.min(), seen.max())
        return Spread(knots, heights + level, *chosen, slopes, np.array(limits))

    spread = fitted(held_out.weights)
    expected = spread(held_out.x, predicted)
    for fold in np.unique(held_out.folds):
        if not (rows := held_out.folds == fold).all():
            expected[rows] = fitted(held_out.weights * ~rows)(held_out.x[rows], predicted[rows])
    return spread, expected


def _ridge(x: Array, y: Array, weights: Array, penalties: Array | float) -> tuple[Array, float]:
    """The slopes and the intercept."""
    center, level = weights @ x / weights.sum(), np.average(y, weights=weights)
    weighted = (x - center).T * weights
    gram = weighted @ (x - center) + penalties * np.eye(x.shape[1])
    slopes = np.linalg.solve(gram, weighted @ (y - level))
    return slopes, level - center @ slopes


def _folds(problem: Problem, rows: Array) -> Array:
    """The search's own, which keep groups together, unless all the rows are in one."""
    folds = np.zeros(len(problem.x), int)
    for index, split in enumerate(problem.splits):
        folds[split.valid] = index
    return folds[rows] if np.ptp(folds[rows]) else np.arange(len(rows)) % 5


def _nearness(predicted: Array, knots: Array) -> Array:
    """(rows, knots): what each knot counts for in a linear interpolation."""
    return np.stack([np.interp(predicted, knots, one) for one in np.eye(len(knots))], axis=1)


def _standardised(columns: Array) -> tuple[Array, Array, Array]:
    """With the means and deviations. A constant column becomes zeros."""
    means = columns.mean(axis=0)
    deviations = np.where(np.ptp(columns, axis=0) > 1e-6, columns.std(axis=0), np.inf)
    return (columns - means) / deviations, means, deviations


def _quantiles(values: Array, levels: Array, weights: Array) -> Array:
    used = weights > 0
    return np.quantile(values[used], levels, weights=weights[used], method="inverted_cdf")


def _worth(weights: Array) -> float:
    """Kish's effective sample size."""
    return float(weights.sum() ** 2 / (weights**2).sum())
