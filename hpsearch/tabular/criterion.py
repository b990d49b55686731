"""What a study judges predictions for its tuning rows by: its metric, or else its loss."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hpsearch.core.errors import InputError, listing
from hpsearch.core.metrics import LOSS, METRICS
from hpsearch.core.network_spec import NetworkSpec
from hpsearch.core.problem import Array
from hpsearch.core.trial import Goal
from hpsearch.data.dataset import Dataset
from hpsearch.data.target import Target
from hpsearch.tabular.bootstrap import Bootstrap
from hpsearch.tabular.metrics import Predictions
from hpsearch.tabular.thresholds import costs_of
from hpsearch.tabular.weighting import choose_weights

_MOST_CELLS = 200_000  # of one finalist's predictions: more rows would not change its share


@dataclass(frozen=True, eq=False)
class Criterion:
    """`rows` are numbers of tuning rows, and `outputs` are for them, as `Model.outputs` gives."""

    measure: str
    goal: Goal
    rule: str | None  # for the threshold, if the metric has one
    target: Target
    truth: Array
    weights: Array | None

    @classmethod
    def of(cls, spec: NetworkSpec, dataset: Dataset) -> "Criterion":
        data = dataset.encoding.target, dataset.truth, dataset.problem.row_weights
        return cls(spec.metric or LOSS, spec.goals[0], spec.metric_rule, *data)

    def predictions(self, rows: Array, outputs: Array) -> Predictions:
        weights = None if self.weights is None else self.weights[rows]
        made = Predictions(self.target.kind, self.target.loss, self.truth[rows], outputs, weights)
        if self.rule is None:
            return made
        return replace(made, threshold=made.cuts.threshold(self.rule), costs=costs_of(self.rule))

    def value(self, rows: Array, outputs: Array) -> float:
        value = self.predictions(rows, outputs).value(self.measure)
        return 0.0 if self.measure == "precision" and math.isnan(value) else value  # none flagged

    def shares(self, rows: Array, outputs: Sequence[Array]) -> Array:
        """What each of `outputs` should count for in their average."""
        judge, goal = self, self.goal
        if self.measure == LOSS and self.target.kind == "multiclass":
            # Only the true class's probability counts.
            outputs = [(each * self.truth[rows]).sum(axis=1, keepdims=True) for each in outputs]
            judge = replace(self, truth=np.ones((len(self.truth), 1)))
        some = slice(None, None, outputs[0].size // _MOST_CELLS + 1)
        return choose_weights(
            lambda mean: goal.sign * (judge.value(rows[some], mean) - goal.ideal),
            [each[some] for each in outputs],
        )

    def standard_error(self, rows: Array, outputs: Array, units: Array, seed: int) -> float:
        """Of the value. `units` are those of all the tuning rows."""
        predictions = self.predictions(rows, outputs)
        statistic = predictions.statistic(self.measure)
        values = statistic.at(
            Bootstrap(units[rows], seed, predictions.weights).means(statistic.terms)
        )
        return float(np.std(defined)) if len(defined := values[np.isfinite(values)]) else 0.0

    def check(self, rows: Array) -> None:
        """That the metric can be measured on the `rows` that trials are validated on."""
        if self.measure == LOSS:
            return
        option, kind = f"--metric {self.measure}", self.target.kind
        if kind not in METRICS[self.measure].kinds:
            suited = (name for name, metric in METRICS.items() if kind in metric.kinds)
            raise InputError(f"{option} does not apply to a {kind} task; use {listing(suited)}")
        if self.measure == "cost" and not costs_of(self.rule or ""):
            raise InputError(f"{option} needs the costs; give them as in --threshold cost=1:5")
        if math.isnan(self.value(rows, self.truth[rows])):
            why = "negative values" if self.measure == "rmsle" else "only one value"
            raise InputError(f"{option} is undefined, as the validation rows' target has {why}")
