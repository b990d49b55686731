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


class Point(TypedDict):
    value: float | str | None  # a date is in ISO form
    share: float  # of the tuning rows, at this value or nearest to it
    prediction: list[float]  # for each of the outputs


class Effect(TypedDict):
    column: str
    kind: str  # number, date or category
    unit: str
    points: list[Point]
    rare: Point | None  # the levels that the model does not tell apart
    missing: Point | None
    cycle: float | None  # seconds, of a date's cycle in which each row kept its own place


class Effects(TypedDict):
    """The model's partial dependence on the columns that it relies on most."""

    rows: int  # drawn from the tuning rows
    outputs: list[str]  # targets, classes or labels: of many, those that move most
    columns: list[Effect]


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
    reliance_errors: dict[str, float]  # standard errors
    effects: Effects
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


def measured(score: Mapping[str, Any], measure: str) -> float | None:
    """From anything that has a `loss`, and perhaps `metrics`."""
    return score[LOSS] if measure == LOSS else score.get("metrics", {}).get(measure)


def headline(verdict: Verdict, loss: str, metric: str | None) -> tuple[str, float | None]:
    """The label and the value of the test score that reports lead with."""
    measure = leading(loss, metric)
    return label(measure, loss), measured(verdict["test"], measure) if "test" in verdict else None
