"""Metrics of predictions. `truth` and `outputs` are (rows, outputs), as `Model.outputs` gives.

Every metric is a function of the weighted means of some terms, one set for each row. One piece of
code therefore weights them all, and a resample of the rows costs a matrix product.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hpsearch.core.metrics import LOSS
from hpsearch.core.problem import Array
from hpsearch.tabular.losses import row_losses
from hpsearch.tabular.thresholds import Cuts


class Statistic(NamedTuple):
    terms: Array  # (rows, terms)
    of: Callable[..., Array]  # takes one mean for each term

    def at(self, means: Array) -> Array:
        """From (terms, ...) to (...). NaN where it is undefined, as AUC is with one class."""
        with np.errstate(all="ignore"):
            return self.of(*means)


@dataclass(frozen=True, eq=False)
class Predictions:
    kind: str
    loss: str
    truth: Array
    outputs: Array
    weights: Array | None = None
    threshold: float = 0.5
    costs: tuple[float, ...] = ()  # of a false alarm and of a miss

    def value(self, measure: str) -> float:
        statistic = self.statistic(measure)
        return float(statistic.at(np.average(statistic.terms, axis=0, weights=self.weights)))

    def statistic(self, measure: str) -> Statistic:
        """Of a metric, or of the `LOSS`."""
        match measure:
            case "mse" | "mae":
                return _mean(row_losses(measure, self.truth, self.outputs))
            case "rmse":
                return self.statistic("mse")._replace(of=np.sqrt)
            case "rmsle":
                truth = np.where(self.truth < 0, np.nan, self.truth)
                return _mean(row_losses("msle", truth, self.outputs.clip(0)))._replace(of=np.sqrt)
            case "r2":
                return self._r2()
            case "auc" | "average_precision":
                return self._ranking(measure)
            case "exact_match":
                return _mean((self._decided == self.truth).all(axis=1))
            case _ if measure == LOSS:
                return _mean(row_losses(self.loss, self.truth, self.outputs))
        return self._of_classes(measure) if self.kind == "multiclass" else self._of_cells(measure)

    def confusion(self) -> Array:
        """(actual, predicted): rows, or their weight."""
        if self.kind == "binary":
            actual, said, count = self.truth[:, 0].astype(int), self._decided[:, 0], 2
        else:
            actual, said = self.truth.argmax(axis=1), self.outputs.argmax(axis=1)
            count = self.truth.shape[1]
        return np.bincount(actual * count + said, self.weights, count**2).reshape(count, count)

    @cached_property
    def cuts(self) -> Cuts:
        """For two classes."""
        return Cuts.of(self.truth[:, 0], self.outputs[:, 0], self.weights)

    @cached_property
    def _decided(self) -> Array:
        if self.kind == "multiclass":
            return self.outputs.argmax(axis=1)[:, None] == np.arange(self.outputs.shape[1])
        return self.outputs >= self.threshold

    def _r2(self) -> Statistic:
        """The mean over the targets."""

        def r2(*means: Array) -> Array:
            errors, first, second = np.split(np.array(means), 3)
            return np.mean(1 - errors / np.where(second > first**2, second - first**2, np.nan), 0)

        centred = self.truth - self.truth[0]
        return Statistic(np.hstack([(self.outputs - self.truth) ** 2, centred, centred**2]), r2)

    def _of_cells(self, measure: str) -> Statistic:
        """From the four cells of the confusion matrix, pooled over the labels."""
        said, actual, costs = self._decided, self.truth == 1, self.costs
        cells = ~actual & ~said, ~actual & said, actual & ~said, actual & said
        formulas = {
            "accuracy": lambda tn, fp, fn, tp: tn + tp,
            "precision": lambda tn, fp, fn, tp: tp / (tp + fp),
            "recall": lambda tn, fp, fn, tp: tp / (tp + fn),
            "f1": lambda tn, fp, fn, tp: 2 * tp / (2 * tp + fp + fn),
            "fpr": lambda tn, fp, fn, tp: fp / (fp + tn),
            "cost": lambda tn, fp, fn, tp: costs[0] * fp + costs[1] * fn,
        }
        return Statistic(np.stack([cell.mean(axis=1) for cell in cells], 1), formulas[measure])

    def _of_classes(self, measure: str) -> Statistic:
        said, actual = self._decided, self.truth == 1
        if measure == "accuracy":
            return _mean((said & actual).any(axis=1))

        def macro_f1(*means: Array) -> Array:
            hits, either = np.split(np.array(means), 2)
            return np.nansum(2 * hits / either, axis=0) / (either > 0).sum(axis=0)

        return Statistic(np.hstack([said & actual, said.astype(np.int8) + actual]), macro_f1)

    def _ranking(self, measure: str) -> Statistic:
        """A mean over the positive rows, plus each row's first-order effect on the others' terms.

        Those effects sum to zero, so the value is exact. Resampled, they give DeLong's variance
        for the AUC, and its like for average precision, with no need to sort again.
        """
        y, cuts = self.truth[:, 0], self.cuts
        hits, alarms = cuts.hits, cuts.false_alarms
        new_hits, new_alarms = np.diff(hits, prepend=0), np.diff(alarms, prepend=0)
        at = np.searchsorted(-cuts.thresholds, -self.outputs[:, 0])
        with np.errstate(all="ignore"):
            if measure == "auc":
                own = 1 - (alarms - new_alarms / 2) / alarms[-1]
                outranked_by = hits - new_hits / 2 - new_hits @ own
                effect = (1 - y) * outranked_by[at] / alarms[-1]
            else:
                own, pull = cuts.precisions, new_hits / (hits + alarms)
                effect = y * _from_here_on(pull)[at] - _from_here_on(pull * own)[at]
        terms = np.stack([y * own[at] + effect, y], axis=1)
        return Statistic(terms, lambda total, positives: np.clip(total / positives, 0, 1))


def _mean(terms: Array) -> Statistic:
    return Statistic(terms[:, None], lambda mean: mean)


def _from_here_on(values: Array) -> Array:
    return np.cumsum(values[::-1])[::-1]
