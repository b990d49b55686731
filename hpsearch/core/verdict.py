"""What is known of a study's model, as it is stored and as JSON gives it."""

from typing import Any, NotRequired, TypedDict

Interval = list[float]


class Score(TypedDict):
    rows: int
    loss: float
    metrics: dict[str, Any]


class TestScore(Score):
    interval: Interval
    unseen: NotRequired[Score]  # on the rows with no twin among the tuning rows


class Single(TypedDict):
    """The best configuration alone."""

    number: int
    loss: float
    interval: Interval


class Comparison(TypedDict):
    baseline: str
    outcome: str  # beats, ties or loses
    difference: Interval


class Threshold(TypedDict):
    rule: str
    value: float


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
    """Empty without a model."""

    finalists: list[FinalistFacts]
    layers: list[Layer]
    linear_weights: LinearWeights | None
    reliance: dict[str, float]
    # For two classes:
    threshold: Threshold
    roc_by_epoch: list[dict[str, Any]]
    # With test rows:
    test: TestScore
    single: Single
    baselines: dict[str, float]
    baselines_are: dict[str, str]
    comparison: Comparison
    curves: dict[str, Any] | None
