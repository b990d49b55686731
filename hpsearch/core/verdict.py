"""What is known of a study's model, as it is stored and as JSON gives it."""

from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict

from hpsearch.core.metrics import LOSS, label, leading

Interval = list[float]


class Score(TypedDict):
    rows: int
    loss: float
    metrics: dict[str, Any]


class TestScore(Score):
    interval: Interval  # of the loss
    intervals: NotRequired[dict[str, Interval | None]]  # by metric
    unseen: NotRequired[Score]  # on the rows with no twin among the tuning rows


class Single(TypedDict):
    """The best configuration alone."""

    number: int
    loss: float
    interval: Interval
    metrics: NotRequired[dict[str, Any]]


class Difference(TypedDict):
    """The model's value less a rival's."""

    outcome: str  # beats, ties or loses
    difference: Interval | None


class Evaluation(TestScore):
    """On a table of the user's choice, and perhaps against another model."""

    against: NotRequired[Score]
    comparisons: NotRequired[dict[str, Difference]]  # by measure


class Comparison(Difference):
    baseline: str  # the best one, by the study's metric or else its loss


class Threshold(TypedDict):
    rule: str
    value: float
    costs: NotRequired[list[float] | None]  # of a false alarm and of a miss
    tuning_recall: NotRequired[float]


class Layer(TypedDict):
    layer: str
    shape: list[int]
    parameters: int


class LinearWeights(TypedDict):
    of: str  # model or baseline
    weights: dict[str, float]


class FinalistFacts(TypedDict):
    number: int
    recheck: float | None
    weight: NotRequired[float]  # format 1 had none: all counted equally
    epoch: int | None
    validation: list[Any]  # epochs, and their losses
    training: list[Any]


class Verdict(TypedDict, total=False):
    """Empty without a model. Format 1 lacks whatever is not required, here and above."""

    finalists: list[FinalistFacts]
    layers: list[Layer]
    linear_weights: LinearWeights | None
    reliance: dict[str, float]
    noise: float  # the standard error of the best trial's value
    # For two classes:
    threshold: Threshold
    roc_by_epoch: list[dict[str, Any]]
    # With test rows:
    test: TestScore
    single: Single
    baselines: dict[str, float]
    baselines_are: dict[str, str]
    baseline_metrics: dict[str, dict[str, Any]]
    comparisons: dict[str, dict[str, Difference]]  # by baseline, and then by measure
    comparison: Comparison
    curves: dict[str, Any] | None


def measured(score: Mapping[str, Any], measure: str) -> float | None:
    """From anything that has a `loss`, and perhaps `metrics`."""
    return score[LOSS] if measure == LOSS else score.get("metrics", {}).get(measure)


def headline(verdict: Verdict, loss: str, metric: str | None) -> tuple[str, float | None]:
    """The label and the value of the test score that reports lead with."""
    measure = leading(loss, metric)
    return label(measure, loss), measured(verdict["test"], measure) if "test" in verdict else None
