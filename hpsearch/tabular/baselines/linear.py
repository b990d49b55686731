"""The linear baseline: ridge or logistic regression, with a penalty chosen on held-out rows.

It is solved here because scikit-learn's searches over penalties cost several times as much, and
refuse a fold that lacks a class.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize, sparse, special

from hpsearch.core.problem import Array
from hpsearch.tabular.baselines.table import Numbers, Table, thinned

# On the sum of the rows' losses, strongest first. An exact solution can try any number for free.
_PENALTIES, _EXACT_PENALTIES = np.logspace(4, -2, 10), np.logspace(6, -6, 37)
_MOST_EXACT_LEVELS = 400  # solving exactly takes the cube of the inputs
_MOST_LEVEL_WEIGHTS = 200_000  # levels times outputs; past this the rarest levels get no weight
_ENOUGH_VALIDATED, _ENOUGH_CELLS = 1500, 10**6  # with either, no further fold is tried
_MOST_TRIED_CELLS, _LEAST_TRIED_ROWS = 2 * 10**6, 4000  # for choosing the penalty
_MOST_STEPS, _TRYING, _FINAL = 100, 1e-4, 1e-6  # the last two are gains at which steps end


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

    def gram(self) -> Array:
        mixed = self.hot.T @ self.dense
        return np.block(
            [[self.dense.T @ self.dense, mixed.T], [mixed, (self.hot.T @ self.hot).toarray()]]
        )


def fit_linear(table: Table) -> tuple[Array, dict[str, float] | None]:
    """The outputs on the test rows, and each input's weight if there is one output."""
    labels, x, test = _inputs(table)
    y, center, scale = table.truth, 0.0, 1.0
    if table.is_numeric:
        center, scale = y.mean(axis=0), y.std(axis=0)
        y = (y - center) / scale
    weights = _fitted(table, x, y)
    if table.loss == "mae":
        weights[0] += np.median(y - x.times(weights), axis=0)
    outputs = _scored(table.loss, test.times(weights), np.zeros(1))[1] * scale + center
    if y.shape[1] > 1:
        return outputs, None
    return outputs, dict(zip(labels, (weights[1:, 0] * scale).tolist(), strict=True))


def _inputs(table: Table) -> tuple[list[str], Inputs, Inputs]:
    """The labels, and the tuning and test rows' inputs."""
    plain = [each for column in table.numbers for each in _filled(column)]
    rows = len(table.truth), table.test_rows
    dense = [np.ones((count, 1 + len(plain)), order="F") for count in rows]
    for index, (_, tuning, test) in enumerate(plain, 1):
        mean, deviation = tuning.mean(), tuning.std()
        dense[0][:, index] = (tuning - mean) / deviation
        dense[1][:, index] = (test - mean) / deviation
    hot = [[sparse.csr_array((count, 0))] for count in rows]
    for labels, *codes in table.categories:
        for blocks, each in zip(hot, codes, strict=True):
            blocks.append(sparse.eye_array(len(labels) + 1, len(labels), format="csr")[each])
    joined = [sparse.hstack(blocks, format="csr") for blocks in hot]
    commonest = np.argsort(-joined[0].sum(axis=0), kind="stable")
    kept = np.sort(commonest[: _MOST_LEVEL_WEIGHTS // table.truth.shape[1]])
    levels = [label for column in table.categories for label in column.labels]
    names = [column.name for column in plain] + [levels[index] for index in kept]
    return names, Inputs(dense[0], joined[0][:, kept]), Inputs(dense[1], joined[1][:, kept])


def _filled(column: Numbers) -> Iterator[Numbers]:
    """The column with medians in its gaps, and a flag for them; but nothing that is constant."""
    name, tuning, test = column
    gaps, test_gaps = np.isnan(tuning), np.isnan(test)
    if gaps.all():
        return
    if gaps.any() or test_gaps.any():
        median = np.median(tuning[~gaps])
        tuning, test = np.where(gaps, median, tuning), np.where(test_gaps, median, test)
    if np.ptp(tuning) and tuning.std():
        yield Numbers(name, tuning, test)
    if gaps.any():
        yield Numbers(f"{name} is missing", gaps, test_gaps)


def _fitted(table: Table, x: Inputs, y: Array) -> Array:
    """The weights for all the rows, under the penalty that does best on held-out ones."""
    folds = list(_folds(table, x, y))
    if table.is_numeric and x.hot.shape[1] <= _MOST_EXACT_LEVELS:
        losses = sum(
            np.array([((x_valid.times(w) - y_valid) ** 2).sum(axis=0) for w in _ridges(*train)])
            for train, (x_valid, y_valid) in folds
        )
        path = _ridges(x, y)
        return np.stack([path[best][:, n] for n, best in enumerate(np.argmin(losses, 0))], axis=1)
    solvers = [_Descent(table.loss, *train) for train, _ in folds]
    tried: list[tuple[float, float, Array]] = []
    for penalty in _PENALTIES:
        fits = [solver.solve(penalty, _TRYING) for solver in solvers]
        loss = sum(
            _scored(table.loss, x_valid.times(weights), y_valid)[0]
            for weights, (_, (x_valid, y_valid)) in zip(fits, folds, strict=True)
        )
        tried.append((loss, penalty, fits[0]))
        if len(tried) > 3 and min(each[0] for each in tried[:-2]) < min(loss, tried[-2][0]):
            break  # weaker penalties are the slowest to solve
    _, penalty, start = min(tried, key=lambda each: each[0])
    return _Descent(table.loss, x, y, start).solve(penalty, _FINAL)


def _folds(table: Table, x: Inputs, y: Array) -> Iterator[list[tuple[Inputs, Array]]]:
    """Training and validation rows: of every fold in a small table, and of one in a large."""
    cells = x.dense.shape[1] + len(table.categories) + 10 * y.shape[1]  # the work for one row
    most, validated = max(_LEAST_TRIED_ROWS, _MOST_TRIED_CELLS // cells), 0
    for split in [table.forward] if table.forward else table.folds:
        parts = thinned(split.train, most), thinned(split.valid, most)
        yield [(x.take(rows), y[rows]) for rows in parts]
        validated += len(split.valid)
        if validated >= _ENOUGH_VALIDATED or validated * cells >= _ENOUGH_CELLS:
            return


def _ridges(x: Inputs, y: Array) -> list[Array]:
    """The exact weights for each of the penalties, none of which applies to the intercept."""
    gram, moments = x.gram(), x.against(y)
    middle, mean = gram[0, 1:] / len(y), y.mean(axis=0)
    strengths, directions = np.linalg.eigh(gram[1:, 1:] - np.outer(gram[0, 1:], middle))
    turned = directions.T @ (moments[1:] - np.outer(gram[0, 1:], mean))
    strengths = np.maximum(strengths, 0)[:, None]
    slopes = (directions @ (turned / (strengths + penalty)) for penalty in _EXACT_PENALTIES)
    return [np.vstack([mean - middle @ each, each]) for each in slopes]


class _Descent:
    """L-BFGS for one penalty after another, each starting from the last one's weights."""

    def __init__(self, loss: str, x: Inputs, y: Array, start: Array | None = None) -> None:
        self.loss, self.x, self.y = loss, x, y
        self.weights = np.zeros((x.width, y.shape[1])) if start is None else start
        variances = np.ones(y.shape[1])
        if loss not in ("mse", "mae"):
            shares = (y.sum(axis=0, dtype=np.float64) + 0.5) / (len(y) + 1)
            variances = shares * (1 - shares)
            if start is None:
                self.weights[0] = (
                    np.log(shares) if loss == "cross_entropy" else special.logit(shares)
                )
        squares = np.concatenate([np.full(x.dense.shape[1], len(y)), x.hot.sum(axis=0)])
        self.curvature = np.outer(squares, variances)

    def solve(self, penalty: float, tolerance: float) -> Array:
        # In these units, a rare level or class moves as fast as a common one.
        unit = (self.curvature + penalty) ** -0.5
        # A trace on the intercept keeps it finite for a class that these rows lack.
        penalties = np.r_[0.01, np.full(len(unit) - 1, penalty)][:, None]

        def objective(flat: Array) -> tuple[float, Array]:
            weights = flat.reshape(unit.shape) * unit
            loss, outputs = _scored(self.loss, self.x.times(weights), self.y)
            gradient = self.x.against(outputs - self.y) + penalties * weights
            return loss + (penalties * weights**2).sum() / 2, (gradient * unit).ravel()

        options = {"maxiter": _MOST_STEPS, "ftol": tolerance}
        start = (self.weights / unit).ravel()
        found = optimize.minimize(objective, start, jac=True, method="L-BFGS-B", options=options)
        self.weights = found.x.reshape(unit.shape) * unit
        return self.weights


def _scored(loss: str, raw: Array, y: Array) -> tuple[float, Array]:
    """The rows' summed loss, whose gradient is the outputs less `y`; and the outputs."""
    if loss in ("mse", "mae"):
        return ((raw - y) ** 2).sum() / 2, raw
    if loss == "cross_entropy":
        raw = raw - raw.max(axis=1, keepdims=True)
        odds = np.exp(raw)
        total = odds.sum(axis=1, keepdims=True)
        return np.log(total).sum() - (raw * y).sum(), odds / total
    softplus = np.maximum(raw, 0) + np.log1p(np.exp(-np.abs(raw)))
    return (softplus - raw * y).sum(), np.exp(raw - softplus)
