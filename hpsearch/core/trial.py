"""A trial on its way to an objective, and what comes back."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from hpsearch.core.dimensions import Dimension, Params
from hpsearch.core.problem import Array

COMPLETE, PRUNED, DIVERGED, FAILED = "complete", "pruned", "diverged", "failed"
UNFINISHED = "unfinished"
VAL_LOSS = "val_loss"  # an attribute, which also decides between trials of equal value


class Goal(NamedTuple):
    name: str
    direction: str = "minimize"
    ideal: float = 0  # the value from which a size penalty is reckoned

    @property
    def sign(self) -> int:
        """A value times this is a loss: lower is better."""
        return 1 if self.direction == "minimize" else -1


@dataclass(frozen=True)
class Trial:
    """All that a result depends on, besides the objective: it is the same anywhere."""

    number: int
    params: Params
    seed: tuple[int, ...]
    cutoffs: Mapping[int, float] = field(default_factory=dict)  # by rung: the loss to beat
    leading_loss: float = math.inf  # above this, it is behind the leaders


@dataclass(frozen=True)
class Details:
    """What the user's own code says of a trial, or a network's loss beside its metric."""

    params: Params  # those that it used, which need not be those proposed
    dimensions: Mapping[str, Dimension]  # that they were drawn from
    steps: Sequence[int] = ()  # of the curve's points
    attributes: Mapping[str, Any] = field(default_factory=dict)
    traceback: str | None = None


@dataclass(frozen=True, eq=False)
class Result:
    number: int
    state: str
    values: tuple[float, ...]  # one for each goal; none unless it is complete or pruned
    best_step: int | None  # where on the curve the value was reached, counting from 1
    curve: Array  # after each step: the value of the spec's `curve_goal`, or else a loss
    size: int  # of what the trial made, where a search should prefer less
    seconds: float  # of work, summed over the trial's parts
    error: str | None = None
    details: Details | None = None
    kept: Any = None  # for the objective's own use. It is not stored

    @property
    def value(self) -> float | None:
        return self.values[0] if self.values else None

    def ranking_loss(self, goal: Goal) -> float:
        """Infinite unless the trial is complete, since no other ranks."""
        return goal.sign * self.values[0] if self.state == COMPLETE else math.inf


class Record(NamedTuple):
    """A stored trial, as users see it."""

    number: int
    state: str
    values: tuple[float, ...]
    epoch: int | None
    params: Params
    parameters: int | None
    seconds: float | None
    error: str | None
    details: Details | None

    @property
    def value(self) -> float | None:
        return self.values[0] if self.values else None

    @property
    def val_loss(self) -> float | None:
        """A network's validation loss. That is its value, unless its study has a metric."""
        return self.user_attrs.get(VAL_LOSS, self.value)

    @property
    def user_attrs(self) -> Mapping[str, Any]:
        return self.details.attributes if self.details else {}

    def __repr__(self) -> str:
        values = ", ".join(f"{value:.6g}" for value in self.values) or self.error or "no value"
        return f"<trial {self.number}, {self.state}: {values} with {self.params}>"


def ranked(records: Iterable[Record], goals: Sequence[Goal]) -> list[Record]:
    """The complete trials, best first. With several goals, only the Pareto front."""
    complete = [record for record in records if record.state == COMPLETE]
    if len(goals) == 1:
        return sorted(complete, key=lambda trial: standing(trial, goals[0]))
    return [complete[index] for index in front([losses(r.values, goals) for r in complete])]


def standing(trial: Record | Result, goal: Goal) -> tuple[float, float, int]:
    """Lower for the better of two complete trials."""
    loss = trial.details and trial.details.attributes.get(VAL_LOSS)
    return goal.sign * trial.values[0], loss if isinstance(loss, float) else 0, trial.number


def losses(values: Sequence[float], goals: Sequence[Goal]) -> tuple[float, ...]:
    return tuple(goal.sign * value for goal, value in zip(goals, values, strict=True))


def front(points: Sequence[tuple[float, ...]]) -> list[int]:
    """The indices of the points that no other beats in every loss, by the first loss."""
    kept: list[int] = []
    for index in sorted(range(len(points)), key=points.__getitem__):
        point = points[index]
        rivals = (points[other] for other in reversed(kept) if points[other] != point)
        if not any(all(a <= b for a, b in zip(rival, point, strict=True)) for rival in rivals):
            kept.append(index)
    return kept
