"""The boosting baseline: scikit-learn's histogram boosting, averaged over tree sizes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from hpsearch.core.problem import Array, Split
from hpsearch.tabular.baselines.table import Fit, Levels, Numbers, Table, deviances, thinned

_MOST_NATIVE_LEVELS = 255  # scikit-learn's limit
_FEW_LEVELS = 24  # a column with more is also given as each level's count and mean target
_PRIOR_ROWS = 2  # a level's mean is drawn to the overall one, as if by so many rows
_MOST_MEANS = 6  # for one column: of the commonest classes
_MOST_TRIED_ROWS = 200_000  # for a fit that only finds the number of rounds
_MOST_TREES, _LEAST_ROUNDS = 8000, 20  # a round grows a tree for each class
_PATIENCE = 15
_TAIL_ROWS = 3
_LUCKY_ROWS, _MOST_LUCK = 5, 0.1  # luck saves about so many rows' loss, up to this share of it
# Under this share of the constant's loss, rows are worth more than variety between the models.
_LITTLE_NOISE = 0.35
_TREE_CELLS = 30_000  # growing any tree takes as long as a pass over so many cells
_BIN_ROWS = 4000  # and searching a column's bins as long as a pass over so many rows
_LOSSES = {
    "mse": "squared_error",
    "quantile": "absolute_error",  # for the median
    "poisson": "poisson",
    "tweedie": "poisson",  # scikit-learn's boosting has no Tweedie loss
}


class Size(NamedTuple):
    leaves: int
    rate: float
    rounds: int  # at most
    leaf_rows: int = 20  # at least, where there are a hundred times as many
    columns: float = 0.5  # the share that each split tries
    may_refit: bool = False  # whether a second fit, on every row, can be afforded


# By the most work in a round, in cells: a larger table affords fewer models and longer steps.
_SIZES = (
    (
        200_000,
        (
            Size(6, 0.15, 400, 5, 0.5, True),
            Size(12, 0.15, 300, 3, 0.3, True),
            Size(24, 0.12, 200, 20, 0.3, True),
        ),
    ),
    (400_000, (Size(8, 0.15, 250, 5, 0.5, True), Size(24, 0.12, 150, 20, 0.3, True))),
    (2_000_000, (Size(10, 0.2, 150), Size(31, 0.15, 120))),
    (10_000_000, (Size(31, 0.15, 150),)),
    (np.inf, (Size(31, 0.2, 80),)),
)


def fit_boosting(table: Table, seed: int) -> Fit:
    (rows, outputs), columns = table.truth.shape, len(table.numbers) + len(table.categories)
    work = ((rows + _BIN_ROWS) * columns + _TREE_CELLS) * outputs
    sizes = next(sizes for most, sizes in _SIZES if work <= most)
    if table.row_weights is not None:
        table = replace(table, numbers=[Numbers(name, *_binned(*v)) for name, *v in table.numbers])
    pieces = 1 if table.loss.family == "cross_entropy" else outputs
    pairs = list(zip(np.hsplit(table.truth, pieces), np.split(table.constant, pieces), strict=True))
    total = np.zeros((table.test_rows, outputs))
    chances, counts = np.zeros((rows, 1)), np.zeros((rows, 1))
    for index, size in enumerate(sizes):
        # Each size holds out another fold, so that between them they learn from every row.
        split = table.forward or table.folds[index % len(table.folds)]
        fits = [_Member(table, *pair, size, seed + index).fit(split) for pair in pairs]
        total += np.hstack([fit.outputs for fit in fits])
        if held_out := fits[0].held_out:
            chances[held_out[0]] += held_out[1]
            counts[held_out[0]] += 1
    seen = np.flatnonzero(counts)
    return Fit(total / len(sizes), (seen, chances[seen] / counts[seen]) if len(seen) else None)


class _Fitted(NamedTuple):
    model: Any
    test: Array  # the test rows' inputs
    valid: Array  # and the validation rows'


@dataclass(frozen=True, eq=False)
class _Member:
    """One model of the average, for one number, one label, or all the classes."""

    table: Table
    truth: Array  # (rows, 1), or one-hot
    constant: Array  # (outputs,)
    size: Size
    seed: int

    def fit(self, split: Split) -> Fit:
        """After the round that does best on the validation rows."""
        is_ordered = self.table.forward is not None
        train = thinned(split.train, _MOST_TRIED_ROWS) if is_ordered else split.train
        valid = self._to_stop_by(train, split.valid)
        most = min(self.size.rounds, max(_LEAST_ROUNDS, _MOST_TREES // self.truth.shape[1]))
        fitted = self._fit(train, valid, most) if len(valid) else None
        losses = self._losses(fitted, valid) if fitted else np.zeros(1)
        rounds = _best_round(losses, _effective_rows(split.valid, self.table))
        if not rounds or not fitted:
            return self._unlearned(split.valid)
        held_out = None
        if self.table.is_binary:
            held_out = valid, self._predicted(fitted.model, fitted.valid, rounds)
        is_clean = losses[rounds] < _LITTLE_NOISE * losses[0]
        # In time, the rows held out are the latest, which say most about those that follow.
        if is_ordered or (is_clean and self.size.may_refit):
            fitted = self._fit(np.arange(len(self.truth)), valid[:0], rounds)
            assert fitted
        return Fit(self._predicted(fitted.model, fitted.test, rounds), held_out)

    def _to_stop_by(self, train: Array, valid: Array) -> Array:
        """scikit-learn refuses rows of an unseen class, and counts that are all 0."""
        y, loss = self._targets, self.table.loss
        if not loss.is_numeric:
            return valid[np.isin(y[valid], y[train])]
        return valid[:0] if loss.link == "log" and not y[valid].any() else valid

    def _unlearned(self, valid: Array) -> Fit:
        test, chances = (np.tile(self.constant, (n, 1)) for n in (self.table.test_rows, len(valid)))
        return Fit(test, (valid, chances) if self.table.is_binary else None)

    def _fit(self, train: Array, valid: Array, rounds: int) -> _Fitted | None:
        """None if there is nothing to learn. It stops early if there are `valid` rows."""
        y, weights = self._targets, self.table.weights_of
        columns = [each for each in self._columns(train) if _varies(each[0][train])]
        if not columns or not np.ptp(y[train]):
            return None
        tuning, test, is_category = zip(*columns, strict=True)
        model = self._model(len(train), rounds).set_params(
            categorical_features=list(is_category), early_stopping=len(valid) > 0
        )
        x_valid = _matrix(tuning, valid)
        stopping = {"X_val": x_valid, "y_val": y[valid], "sample_weight_val": weights(valid)}
        model.fit(
            _matrix(tuning, train), y[train], weights(train), **stopping if len(valid) else {}
        )
        return _Fitted(model, _matrix(test, slice(None)), x_valid)

    def _losses(self, fitted: _Fitted, valid: Array) -> Array:
        """On the validation rows: first with no tree, and then after each round."""
        loss = self.table.loss
        if loss.link != "log":
            return -fitted.model.validation_score_
        # scikit-learn's own is Poisson's whatever the power, and is not 0 for a perfect guess.
        y, weights = self._targets[valid, None], self.table.weights_of(valid)
        first = np.broadcast_to(self.constant / self._units[1], len(valid))
        stages = chain([first], fitted.model.staged_predict(fitted.valid))
        return np.array([np.average(deviances(loss, y, s[:, None]), 0, weights) for s in stages])

    @cached_property
    def _units(self) -> tuple[Array | float, float]:
        """A number's origin and scale, since gradients are kept in single precision."""
        if self.table.loss.link != "log":
            return self.constant, self.truth.std()
        # One event's typical size. By the mean, a rare event would be huge, and so would its step.
        return 0.0, (self.truth**2).sum() / self.truth.sum()

    @cached_property
    def _targets(self) -> Array:
        if self.table.loss.is_numeric:
            origin, scale = self._units
            return (self.truth[:, 0] - origin) / scale
        return self.truth.argmax(axis=1) if self.truth.shape[1] > 1 else self.truth[:, 0]

    def _model(self, rows: int, rounds: int) -> Any:
        options = {
            "max_leaf_nodes": self.size.leaves,
            "learning_rate": self.size.rate,
            "max_iter": rounds,
            "n_iter_no_change": _PATIENCE,
            "max_features": self.size.columns,
            "min_samples_leaf": int(np.clip(rows // 100, 2, self.size.leaf_rows)),
            "l2_regularization": 1.0,  # or a rare class's leaves take huge steps
            "random_state": self.seed % 2**32,
        }
        loss = self.table.loss
        if not loss.is_numeric:
            return HistGradientBoostingClassifier(**options)
        if loss.family == "quantile" and loss.parameter != 0.5:
            # A leaf sees a far quantile only if it has rows beyond it.
            beyond = min(_TAIL_ROWS / min(loss.parameter, 1 - loss.parameter), rows / 10)
            options["min_samples_leaf"] = max(options["min_samples_leaf"], round(beyond))
            return HistGradientBoostingRegressor("quantile", quantile=loss.parameter, **options)
        return HistGradientBoostingRegressor(_LOSSES[loss.family], **options)

    def _predicted(self, model: Any, x: Array, rounds: int) -> Array:
        is_numeric = self.table.loss.is_numeric
        staged = model.staged_predict if is_numeric else model.staged_predict_proba
        said = next(islice(staged(x), rounds - 1, None))
        if is_numeric:
            origin, scale = self._units
            return said[:, None] * scale + origin
        if self.truth.shape[1] == 1:
            return said[:, 1:]
        outputs = np.tile(self.constant, (len(x), 1))  # a class that the fold lacks keeps its share
        outputs[:, model.classes_] = said * self.constant[model.classes_].sum()
        return outputs

    def _columns(self, train: Array) -> Iterator[tuple[Array, Array, bool]]:
        """Each input on the tuning rows and the test rows, and whether it is a category."""
        for _, tuning, test in self.table.numbers:
            yield tuning, test, False
        for column in self.table.categories:
            if len(column.labels) <= _MOST_NATIVE_LEVELS:
                yield column.tuning, column.test, len(column.labels) > 2
            if len(column.labels) <= _FEW_LEVELS:
                continue
            counts = np.bincount(column.tuning, minlength=len(column.labels) + 1)
            made = [(counts[column.tuning] - 1, counts[column.test])]  # of the other rows
            for output in np.argsort(-self.constant, kind="stable")[:_MOST_MEANS]:
                made.append(self._encoded(column, self.truth[:, output], train))
            if self.table.row_weights is not None:
                made = [_binned(*pair) for pair in made]
            yield from ((tuning, test, False) for tuning, test in made)

    def _encoded(self, column: Levels, y: Array, train: Array) -> tuple[Array, Array]:
        """Each level's mean of `y`. No row's own target, or its group's, is in its mean."""
        weights = self.table.weights_of
        prior = np.average(y[train].astype(np.float64), weights=weights(train))
        errors = (y - prior) * (1 if self.table.row_weights is None else self.table.row_weights)

        def means(rows: Array) -> Array:
            codes, length = column.tuning[rows], len(column.labels) + 1
            sums = np.bincount(codes, errors[rows], length)
            return sums / (np.bincount(codes, weights(rows), length) + _PRIOR_ROWS)

        is_known = np.zeros(len(y), bool)
        is_known[train] = True
        tuning = np.zeros(len(y))
        for fold in self.table.folds:
            tuning[fold.valid] = means(fold.train[is_known[fold.train]])[column.tuning[fold.valid]]
        return tuning, means(np.arange(len(y)))[column.test]


def _effective_rows(rows: Array, table: Table) -> float:
    """How many rows of equal weight would give as steady a mean."""
    weights = table.weights_of(rows)
    return len(rows) if weights is None else weights.sum() ** 2 / (weights**2).sum()


def _best_round(losses: Array, rows: float) -> int:
    """0 unless the gain on so many rows is more than the luckiest round would show on noise."""
    is_real = losses.min() < losses[0] * (1 - min(_MOST_LUCK, _LUCKY_ROWS / rows))
    return int(np.argmin(losses)) if is_real else 0


def _varies(values: Array) -> bool:
    gaps = np.isnan(values)
    return not gaps.all() and bool(gaps.any() or np.ptp(values))


def _binned(tuning: Array, test: Array) -> tuple[Array, Array]:
    """Given row weights, scikit-learn would sort a column of many values once for each bin."""
    known = np.sort(tuning[~np.isnan(tuning)])
    if np.count_nonzero(np.diff(known)) < _MOST_NATIVE_LEVELS:
        return tuning, test
    edges = known[np.arange(1, _MOST_NATIVE_LEVELS) * (len(known) - 1) // _MOST_NATIVE_LEVELS]
    tuning, test = (np.where(np.isnan(v), v, np.searchsorted(edges, v)) for v in (tuning, test))
    return tuning, test


def _matrix(columns: tuple[Array, ...], rows: Array | slice) -> Array:
    return np.array([values[rows] for values in columns], np.float64).T
