"""The boosting baseline: scikit-learn's histogram boosting, averaged over tree sizes."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from hpsearch.core.problem import Array, Split
from hpsearch.tabular.baselines.table import Levels, Table, thinned

_MOST_NATIVE_LEVELS = 255  # scikit-learn's limit
_FEW_LEVELS = 24  # a column with more is also given as each level's count and mean target
_PRIOR_ROWS = 2  # a level's mean is drawn to the overall one, as if by so many rows
_MOST_MEANS = 6  # for one column: of the commonest classes
_MOST_TRIED_ROWS = 200_000  # for a fit that only finds the number of rounds
_MOST_TREES, _LEAST_ROUNDS = 8000, 20  # a round grows a tree for each class
_PATIENCE = 15
_LUCKY_ROWS, _MOST_LUCK = 5, 0.1  # luck saves about so many rows' loss, up to this share of it
# Under this share of the constant's loss, rows are worth more than variety between the models.
_LITTLE_NOISE = 0.35
_TREE_CELLS = 30_000  # growing any tree takes as long as a pass over so many cells
_BIN_ROWS = 4000  # and searching a column's bins as long as a pass over so many rows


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


def fit_boosting(table: Table, seed: int) -> Array:
    """The outputs on the test rows."""
    (rows, outputs), columns = table.truth.shape, len(table.numbers) + len(table.categories)
    work = ((rows + _BIN_ROWS) * columns + _TREE_CELLS) * outputs
    sizes = next(sizes for most, sizes in _SIZES if work <= most)
    pieces = 1 if table.loss == "cross_entropy" else outputs
    pairs = list(zip(np.hsplit(table.truth, pieces), np.split(table.constant, pieces), strict=True))
    total = np.zeros((table.test_rows, outputs))
    for index, size in enumerate(sizes):
        # Each size holds out another fold, so that between them they learn from every row.
        split = table.forward or table.folds[index % len(table.folds)]
        total += np.hstack([_Member(table, *p, size, seed + index).outputs(split) for p in pairs])
    return total / len(sizes)


@dataclass(frozen=True, eq=False)
class _Member:
    """One model of the average, for one number, one label, or all the classes."""

    table: Table
    truth: Array  # (rows, 1), or one-hot
    constant: Array  # (outputs,)
    size: Size
    seed: int

    def outputs(self, split: Split) -> Array:
        """On the test rows, after the round that does best on the validation rows."""
        is_ordered = self.table.forward is not None
        train = thinned(split.train, _MOST_TRIED_ROWS) if is_ordered else split.train
        most = min(self.size.rounds, max(_LEAST_ROUNDS, _MOST_TREES // self.truth.shape[1]))
        fitted = self._fit(train, split.valid, most)
        losses = -fitted[0].validation_score_ if fitted else np.zeros(1)  # first, with no tree
        rounds = _best_round(losses, len(split.valid))
        is_clean = losses[rounds] < _LITTLE_NOISE * losses[0]
        # In time, the rows held out are the latest, which say most about those that follow.
        if rounds and (is_ordered or (is_clean and self.size.may_refit)):
            fitted = self._fit(np.arange(len(self.truth)), None, rounds)
        if not rounds or not fitted:
            return np.tile(self.constant, (self.table.test_rows, 1))
        return self._predicted(*fitted, rounds)

    def _fit(self, train: Array, valid: Array | None, rounds: int) -> tuple[Any, Array] | None:
        """A model and the test rows' inputs; None if there is nothing to learn or to stop by."""
        y = self._targets()
        if valid is not None and not self.table.is_numeric:
            valid = valid[np.isin(y[valid], y[train])]
        columns = [each for each in self._columns(train) if _varies(each[0][train])]
        if not columns or not np.ptp(y[train]) or (valid is not None and not len(valid)):
            return None
        tuning, test, is_category = zip(*columns, strict=True)
        model = self._model(len(train), rounds).set_params(
            categorical_features=list(is_category), early_stopping=valid is not None
        )
        held_out = {} if valid is None else {"X_val": _matrix(tuning, valid), "y_val": y[valid]}
        return model.fit(_matrix(tuning, train), y[train], **held_out), _matrix(test, slice(None))

    def _targets(self) -> Array:
        if self.table.is_numeric:  # scaled, since gradients are kept in single precision
            return (self.truth[:, 0] - self.constant) / self.truth.std()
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
        if not self.table.is_numeric:
            return HistGradientBoostingClassifier(**options)
        loss = "squared_error" if self.table.loss == "mse" else "absolute_error"
        return HistGradientBoostingRegressor(loss=loss, **options)

    def _predicted(self, model: Any, x: Array, rounds: int) -> Array:
        staged = model.staged_predict if self.table.is_numeric else model.staged_predict_proba
        said = next(islice(staged(x), rounds - 1, None))
        if self.table.is_numeric:
            return said[:, None] * self.truth.std() + self.constant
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
            yield counts[column.tuning] - 1, counts[column.test], False  # of the other rows
            for output in np.argsort(-self.constant, kind="stable")[:_MOST_MEANS]:
                yield *self._encoded(column, self.truth[:, output], train), False

    def _encoded(self, column: Levels, y: Array, train: Array) -> tuple[Array, Array]:
        """Each level's mean of `y`. No row's own target, or its group's, is in its mean."""
        prior = y[train].mean(dtype=np.float64)

        def means(rows: Array) -> Array:
            codes, length = column.tuning[rows], len(column.labels) + 1
            sums = np.bincount(codes, y[rows] - prior, length)
            return sums / (np.bincount(codes, minlength=length) + _PRIOR_ROWS)

        is_known = np.zeros(len(y), bool)
        is_known[train] = True
        tuning = np.zeros(len(y))
        for fold in self.table.folds:
            tuning[fold.valid] = means(fold.train[is_known[fold.train]])[column.tuning[fold.valid]]
        return tuning, means(np.arange(len(y)))[column.test]


def _best_round(losses: Array, rows: int) -> int:
    """0 unless the gain on so many rows is more than the luckiest round would show on noise."""
    is_real = losses.min() < losses[0] * (1 - min(_MOST_LUCK, _LUCKY_ROWS / rows))
    return int(np.argmin(losses)) if is_real else 0


def _varies(values: Array) -> bool:
    gaps = np.isnan(values)
    return not gaps.all() and bool(gaps.any() or np.ptp(values))


def _matrix(columns: tuple[Array, ...], rows: Array | slice) -> Array:
    return np.array([values[rows] for values in columns], np.float64).T
