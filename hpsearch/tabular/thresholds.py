"""Choosing the probability from which to predict the positive class."""

from typing import Any, NamedTuple

import numpy as np

from hpsearch.core.errors import SearchError
from hpsearch.core.problem import Array

_FEWEST_FLAGGED = 10  # rows. The precision of fewer is luck
_CURVE_POINTS = 300


def costs_of(rule: str) -> tuple[float, ...]:
    """Of a false alarm and of a miss; empty unless the rule gives them."""
    name, _, costs = rule.partition("=")
    return tuple(map(float, costs.split(":"))) if name == "cost" else ()


class Cuts(NamedTuple):
    """What is flagged from each distinct probability up. The thresholds fall."""

    thresholds: Array
    rows: Array
    hits: Array  # the weight of the positive rows among them
    false_alarms: Array

    @classmethod
    def of(cls, truth: Array, chances: Array, weights: Array | None = None) -> "Cuts":
        """All are (rows,)."""
        distinct, at = np.unique(-chances, return_inverse=True)
        weights = np.ones(len(truth)) if weights is None else weights
        parts = None, weights * truth, weights * (1 - truth)
        return cls(-distinct, *(np.bincount(at, part).cumsum() for part in parts))

    @property
    def precisions(self) -> Array:
        return self.hits / (self.hits + self.false_alarms)

    def at(self, thresholds: Array) -> tuple[Array, Array]:
        """The false alarms and the hits at any thresholds."""
        passed = np.searchsorted(-self.thresholds, -thresholds, "right")
        return np.append(0, self.false_alarms)[passed], np.append(0, self.hits)[passed]

    def threshold(self, rule: str) -> float:
        """The one that follows `rule`. It is 1 where the best that can be done is to flag none."""
        name, _, argument = rule.partition("=")
        hits, positives = self.hits, self.hits[-1]
        if name == "cost":
            alarm, miss = costs_of(rule)
            totals = alarm * self.false_alarms + miss * (positives - hits)
            if totals.min() >= miss * positives:
                return 1.0
            at = np.argmin(totals)
        elif name == "f1":
            at = np.argmax(hits / (hits + self.false_alarms + positives))
        elif name == "recall":
            at = np.argmax(hits >= float(argument) * positives)
        elif name == "precision":  # with the most hits
            if not (is_enough := self._credible_precisions >= float(argument)).any():
                return 1.0
            at = np.argmax(np.where(is_enough, hits, -1))
        else:
            return float(rule)
        return float(self.thresholds[at])

    def require(self, rule: str) -> None:
        """That `threshold` can follow it."""
        (name, _, argument), most = rule.partition("="), self._credible_precisions.max()
        if name == "precision" and most < float(argument):
            raise SearchError(
                f"no threshold gives a precision of {argument} on the tuning rows, where the "
                f"highest is {np.floor(most * 100) / 100}; ask for less, which trains nothing again"
            )

    def curves(self) -> dict[str, Any] | None:
        """The ROC curve, thinned for drawing; None without both classes."""
        if not (self.hits[-1] and self.false_alarms[-1]):
            return None
        fpr, tpr = (np.append(0, each / each[-1]) for each in (self.false_alarms, self.hits))
        return {"fpr": _thinned(fpr), "tpr": _thinned(tpr), "auc": float(np.trapezoid(tpr, fpr))}

    @property
    def _credible_precisions(self) -> Array:
        return np.where(self.rows >= min(_FEWEST_FLAGGED, self.rows[-1] / 10), self.precisions, 0)


def _thinned(line: Array) -> list[float]:
    at = np.linspace(0, len(line) - 1, min(_CURVE_POINTS, len(line))).astype(int)
    return line[at].round(5).tolist()
