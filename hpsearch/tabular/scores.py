"""Every metric of some predictions with its interval, and whether one model's beat another's."""

import math
from typing import Any, cast

import numpy as np

from hpsearch.core.metrics import LOSS, METRICS, sign
from hpsearch.core.verdict import Difference, Score, TestScore
from hpsearch.tabular.bootstrap import Bootstrap, interval
from hpsearch.tabular.metrics import Predictions

_ROUNDING = 1e-12  # of a sum of shares, which must not pass for a difference


class Scores:
    def __init__(self, predictions: Predictions, bootstrap: Bootstrap) -> None:
        self.score, self._can_tell = score(predictions), bootstrap.can_tell
        self._resampled = {}
        for measure in (LOSS, *_metrics_of(predictions)):
            statistic = predictions.statistic(measure)
            self._resampled[measure] = statistic.at(bootstrap.means(statistic.terms))

    def with_intervals(self) -> TestScore:
        intervals = {measure: interval(each) for measure, each in self._resampled.items()}
        ends = intervals.pop(LOSS) or []
        return cast(TestScore, {**self.score, "interval": ends, "intervals": intervals})

    def against(self, rival: "Scores") -> dict[str, Difference]:
        """By measure. It is a tie unless the interval of the difference leaves out zero."""
        found: dict[str, Difference] = {}
        for measure in (each for each in self._resampled if each in rival._resampled):
            ends = interval(self._resampled[measure] - rival._resampled[measure])
            low, high = sorted(sign(measure) * end for end in ends or (0, 0))
            is_tie = not self._can_tell or (low <= _ROUNDING and high >= -_ROUNDING)
            outcome = "ties" if is_tie else "beats" if high < 0 else "loses"
            found[measure] = {"outcome": outcome, "difference": ends}
        return found


def score(predictions: Predictions) -> Score:
    """A metric that these rows leave undefined, such as AUC with one class, is None."""
    values = {name: predictions.value(name) for name in _metrics_of(predictions)}
    metrics: dict[str, Any] = {n: v if math.isfinite(v) else None for n, v in values.items()}
    if predictions.kind in ("binary", "multiclass"):
        metrics["confusion"] = np.round(predictions.confusion(), 6).tolist()
    return {"rows": len(predictions.truth), "loss": predictions.value(LOSS), "metrics": metrics}


def _metrics_of(predictions: Predictions) -> list[str]:
    names = (name for name, metric in METRICS.items() if predictions.kind in metric.kinds)
    return [name for name in names if name != "cost" or predictions.costs]
