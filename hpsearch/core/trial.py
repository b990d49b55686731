"""A trial on its way to an engine, and what comes back."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from hpsearch.core.config import Config, Params
from hpsearch.core.problem import Array, Weights
from hpsearch.core.steering import Steering

COMPLETE, PRUNED, DIVERGED, FAILED = "complete", "pruned", "diverged", "failed"
UNFINISHED = "unfinished"


@dataclass(frozen=True)
class Trial:
    """All that training depends on, besides the data: it gives the same result anywhere."""

    number: int
    config: Config
    seed: tuple[int, ...]
    folds: tuple[int, ...]  # indices into the problem's splits
    patience: int = 0
    cutoffs: Mapping[int, float] = field(
        default_factory=dict
    )  # by rung: the penalized loss to beat
    leading_loss: float = math.inf  # above this, it is pruned soon after it stops gaining
    finalist: bool = False  # whether to keep the networks
    steering: Steering = field(default_factory=Steering)


@dataclass(frozen=True, eq=False)
class Fitted:
    """What a finalist keeps besides its score."""

    networks: tuple[Weights, ...]  # by fold
    epochs: tuple[int, ...]  # where the next two were taken
    train_curve: Array
    samples: tuple[Array, ...]  # raw outputs for a sample of validation rows
    sample_rows: Array


@dataclass(frozen=True, eq=False)
class Result:
    number: int
    state: str
    val_loss: float | None  # None unless complete or pruned
    epoch: int | None  # where `val_loss` was reached, counting from 1
    curve: Array  # validation loss after each epoch, averaged over folds
    parameters: int
    seconds: float  # spent training, summed over folds
    error: str | None = None
    fitted: Fitted | None = None

    @property
    def ranking_loss(self) -> float:
        """Infinite unless the trial is complete, since no other ranks."""
        return self.val_loss if self.state == COMPLETE and self.val_loss is not None else math.inf


class Record(NamedTuple):
    """A stored trial, as users see it."""

    number: int
    state: str
    val_loss: float | None
    epoch: int | None
    params: Params
    parameters: int | None
    seconds: float | None
    error: str | None

    def to_json(self) -> dict[str, Any]:
        return {name: v for name, v in self._asdict().items() if name != "error" or self.error}


def ranked(records: Iterable[Record]) -> list[Record]:
    """The complete trials, best first."""
    complete = (record for record in records if record.state == COMPLETE)
    return sorted(complete, key=lambda record: (record.val_loss, record.number))
