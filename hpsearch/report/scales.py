"""Trials' values as a page shows them: a squared loss as its root, in the target's own units."""

from typing import NamedTuple

from hpsearch.core.metrics import LOSS, METRICS, leading
from hpsearch.core.trial import Record
from hpsearch.report.network_summary import NetworkSummary
from hpsearch.report.summary import Summary


class Scale(NamedTuple):
    name: str
    sign: int = 1  # a value times this is lower for the better trial
    goal: int = 0  # which of a trial's values
    is_root: bool = False

    def shown(self, value: float) -> float:
        return float(value**0.5) if self.is_root else value

    def of(self, trial: Record) -> float:
        return self.shown(trial.values[self.goal])

    def loss(self, trial: Record) -> float:
        return self.sign * self.of(trial)


def scales(summary: Summary) -> list[Scale]:
    """One for each goal."""
    if isinstance(summary, NetworkSummary) and not summary.spec.metric:
        return [curve_scale(summary)]
    goals = zip(summary.measures, summary.study.spec.goals, strict=True)
    return [Scale(name, goal.sign, index) for index, (name, goal) in enumerate(goals)]


def curve_scale(summary: Summary) -> Scale:
    """A network's curve is of its loss, whatever metric ranks it."""
    if not isinstance(summary, NetworkSummary):
        return scales(summary)[0]
    if (measure := leading(summary.spec.loss, None)) == LOSS:
        return Scale(f"val {summary.loss}")
    return Scale(f"val {METRICS[measure].label}", is_root=measure in ("rmse", "rmsle"))
