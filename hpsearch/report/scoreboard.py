"""Scores on labelled rows as a table and a sentence: a model's, beside those of its rivals."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hpsearch.core.metrics import LOSS, METRICS, label, leading
from hpsearch.core.verdict import Difference, Interval, TestScore, measured
from hpsearch.report.text import Rows, figure, span

OUTCOMES = {"beats": "beats", "ties": "ties with", "loses": "loses to"}
_MARKS = {"beats": "*", "loses": "!"}
_LEGENDS = {
    "*": "* Significantly worse than the model.",
    "!": "! Significantly better than the model.",
}


@dataclass(frozen=True)
class Scoreboard:
    loss: str
    metric: str | None
    test: TestScore
    rivals: Mapping[str, Mapping[str, Any]]  # by heading: a `loss`, and perhaps `metrics`
    differences: Mapping[str, Mapping[str, Difference]]  # by heading, and then by measure

    @property
    def measure(self) -> str:
        """The one that leads."""
        return leading(self.loss, self.metric)

    @property
    def headline(self) -> str:
        """Such as `RMSE 3.381`."""
        return f"{label(self.measure, self.loss)} {figure(measured(self.test, self.measure))}"

    def rows(self, corner: str) -> Rows:
        """One for each measure, after a header."""
        rows: Rows = [[corner, "model", "95% interval", *self.rivals]]
        for measure in self._measures:
            own = measured(self.test, measure), span(self.interval(measure))
            theirs = (
                figure(self.value(name, measure)) + self._mark(name, measure)
                for name in self.rivals
            )
            rows.append([label(measure, self.loss), *own, *theirs])
        return rows

    @property
    def legend(self) -> str:
        marks = {self._mark(name, measure) for name in self.rivals for measure in self._measures}
        return " ".join(words for mark, words in _LEGENDS.items() if mark in marks)

    def against(self, rival: str) -> str:
        """Such as `RMSE 3.381 against 3.407`."""
        return f"{self.headline} against {figure(self.value(rival, self.measure))}"

    def value(self, rival: str, measure: str) -> float | None:
        score = self.rivals[rival]
        return self._from_loss(score[LOSS], measure) or measured(score, measure)

    def interval(self, measure: str) -> Interval | None:
        ends = [self._from_loss(end, measure) for end in self.test["interval"]]
        known = [end for end in ends if end is not None]
        return self.test.get("intervals", {}).get(measure) or known or None

    def _from_loss(self, loss: float, measure: str) -> float | None:
        """Format 1 has only the loss of a rival, and only the loss's interval."""
        if measure in (LOSS, self.loss):
            return loss
        return loss**0.5 if (self.loss, measure) == ("mse", "rmse") else None

    @property
    def _measures(self) -> list[str]:
        """The loss may be a metric too. MSE and RMSLE are shown only where they were asked for."""
        idle = {"mse", "rmsle"} - {self.loss}
        known = [name for name in METRICS if name in self.test["metrics"] and name not in idle]
        is_a_metric = self.loss in (*known, "msle")
        return list(dict.fromkeys([self.measure, *[LOSS] * (not is_a_metric), *known]))

    def _mark(self, rival: str, measure: str) -> str:
        difference = self.differences.get(rival, {}).get(measure)
        return _MARKS.get(difference["outcome"], " ") if difference else " "
