"""The linear baseline: a linear model for the loss, with a penalty chosen on held-out rows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from hpsearch.core.losses import Loss
from hpsearch.core.problem import Array
from hpsearch.tabular.baselines.solvers import Descent, Inputs, Sample, predicted, ridges
from hpsearch.tabular.baselines.table import Fit, Numbers, Table, thinned

# On the sum of the rows' losses, strongest first. An exact solution can try any number for free.
_PENALTIES, _EXACT_PENALTIES = np.logspace(4, -2, 10), np.logspace(6, -6, 37)
_MOST_EXACT_LEVELS = 400  # solving exactly takes the cube of the inputs
_MOST_LEVEL_WEIGHTS = 200_000  # levels times outputs; past this the rarest levels get no weight
_ENOUGH_VALIDATED, _ENOUGH_CELLS = 1500, 10**6  # with either, no further fold is tried
_MOST_TRIED_CELLS, _LEAST_TRIED_ROWS = 2 * 10**6, 4000  # for choosing the penalty
_TRYING, _FINAL = 1e-4, 1e-6  # gains at which a descent ends
_SQUARES = Loss("mse")


class _Fold(NamedTuple):
    train: Sample
    valid: Sample
    held_out: Array  # the numbers of all its validation rows, of which `valid` may have only some


def fit_linear(table: Table) -> tuple[Fit, dict[str, float] | None]:
    """And each input's weight if there is one output, on the scale of the loss's link."""
    labels, x, test = _inputs(table)
    sample, held_out = Sample(x, table.truth, table.row_weights), None
    if table.loss.is_numeric:
        weights = _regression(table, sample)
    else:
        weights, folds = _descended(table, table.loss, sample)
        if table.is_binary:
            raw = np.vstack([x.times(each)[rows] for rows, each in folds])
            held_out = np.concatenate([rows for rows, _ in folds]), predicted(table.loss, raw)
    fit = Fit(predicted(table.loss, test.times(weights)), held_out)
    if weights.shape[1] > 1:
        return fit, None
    named = zip(labels, weights[1:, 0].tolist(), strict=True)
    return fit, {label: weight for label, weight in named if label}


def _inputs(table: Table) -> tuple[list[str], Inputs, Inputs]:
    """The labels, and the tuning and test rows' inputs.

    A rare level has no label: its weight is noise, and its name may be a person's.
    """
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
    counts = joined[0].sum(axis=0)
    commonest, is_named = np.argsort(-counts, kind="stable"), counts >= max(3, rows[0] / 200)
    kept = np.sort(commonest[: _MOST_LEVEL_WEIGHTS // table.truth.shape[1]])
    levels = [label for column in table.categories for label in column.labels]
    names = [column.name for column in plain] + [levels[i] if is_named[i] else "" for i in kept]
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


def _regression(table: Table, sample: Sample) -> Array:
    """The weights for the targets in their own units. Penalties suit ones of a standard size."""
    y = sample.y
    if table.loss.link == "log":
        weights, _ = _descended(table, table.loss, sample._replace(y=y / table.constant))
        weights[0] += np.log(table.constant)
        return weights
    center, scale = y.mean(axis=0), y.std(axis=0)
    weights = _ridge(table, sample._replace(y=(y - center) / scale)) * scale
    weights[0] += center
    return _tilted(table, sample, weights) if table.loss.family == "quantile" else weights


def _tilted(table: Table, sample: Sample, ridge: Array) -> Array:
    """Quantile regression, drawn to `ridge`: descent alone is slow where inputs are correlated."""
    errors = sample.y - sample.x.times(ridge)
    errors -= table.center(errors)
    typical = np.median(np.abs(errors), axis=0)
    scale = np.where(typical > 0, typical, sample.y.std(axis=0))
    weights = ridge + scale * _descended(table, table.loss, sample._replace(y=errors / scale))[0]
    weights[0] += table.center(sample.y - sample.x.times(weights))
    return weights


def _ridge(table: Table, sample: Sample) -> Array:
    """The weights for all the rows, under each output's best penalty on held-out ones."""
    if sample.x.hot.shape[1] > _MOST_EXACT_LEVELS:
        return _descended(table, _SQUARES, sample)[0]
    losses = [
        [valid.scored(_SQUARES, each)[0].sum(axis=0) for each in ridges(train, _EXACT_PENALTIES)]
        for train, valid, _ in _folds(table, sample)
    ]
    path, chosen = ridges(sample, _EXACT_PENALTIES), np.sum(losses, axis=0).argmin(axis=0)
    return np.stack([path[best][:, output] for output, best in enumerate(chosen)], axis=1)


def _descended(table: Table, loss: Loss, sample: Sample) -> tuple[Array, list[tuple[Array, Array]]]:
    """The weights for all the rows; and under their penalty, each fold's rows and weights."""
    folds = list(_folds(table, sample))
    solvers = [Descent(loss, fold.train) for fold in folds]
    tried: list[tuple[float, float, list[Array]]] = []
    for penalty in _PENALTIES:
        fits = [solver.solve(penalty, _TRYING) for solver in solvers]
        total = sum(f.valid.scored(loss, w)[0].sum() for f, w in zip(folds, fits, strict=True))
        tried.append((total, penalty, fits))
        if len(tried) > 3 and min(each[0] for each in tried[:-2]) < min(total, tried[-2][0]):
            break  # weaker penalties are the slowest to solve
    _, penalty, fits = min(tried, key=lambda each: each[0])
    weights = Descent(loss, sample, fits[0]).solve(penalty, _FINAL)
    return weights, [(fold.held_out, each) for fold, each in zip(folds, fits, strict=True)]


def _folds(table: Table, sample: Sample) -> Iterator[_Fold]:
    """Every fold of a small table, and one of a large."""
    cells = sample.x.dense.shape[1] + len(table.categories) + 10 * sample.y.shape[1]  # for a row
    most, validated = max(_LEAST_TRIED_ROWS, _MOST_TRIED_CELLS // cells), 0
    for split in [table.forward] if table.forward else table.folds:
        train, valid = (sample.take(thinned(rows, most)) for rows in (split.train, split.valid))
        yield _Fold(train, valid, split.valid)
        validated += len(split.valid)
        if validated >= _ENOUGH_VALIDATED or validated * cells >= _ENOUGH_CELLS:
            return
