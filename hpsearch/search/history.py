"""What a process knows of its study, and how much of that a trial may depend on.

Trial n is a function of the seed, n, the points of earlier trials, and the results of those below
`horizon(n)`. Threads, timing, interruptions and other processes therefore cannot change a study.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hpsearch.core.config import Params, Value
from hpsearch.core.spec import Spec
from hpsearch.core.trial import COMPLETE, PRUNED, Result, Trial

_FACTOR = 3  # each rung has this many times the epochs of the last, and this share go on
_PEERS = 256  # the latest trials that one is compared with, so that its cost stays flat
_WIDEST_WINDOW = 32  # TPE degrades with more proposals in flight


class Outcome(NamedTuple):
    """The little that later trials need of a result."""

    loss: float | None
    parameters: int


def rungs(epochs: int) -> list[int]:
    """The epochs at which a trial may be pruned."""
    first = max(round(epochs / 27), min(7, epochs // 5), 1)
    return [first * _FACTOR**n for n in range(12) if first * _FACTOR**n * 1.5 <= epochs]


class History:
    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self.settled = 0  # every trial below this has finished
        self.outcomes: dict[int, Outcome] = {}
        self._values: list[tuple[Value, ...]] = []  # each trial's point, without the names
        self._seen: set[int] = set()
        self._rungs = rungs(spec.most_epochs) if spec.pruner == "asha" else []
        self._at_rungs = np.empty((0, len(self._rungs)))  # best loss so far; NaN if not reached

    def __len__(self) -> int:
        return len(self._values)

    def point(self, number: int) -> Params:
        return dict(zip(self.spec.space.dimensions, self._values[number], strict=True))

    def add_point(self, point: Params) -> None:
        self._values.append(tuple(point[name] for name in self.spec.space.dimensions))
        self._seen.add(self._key(point))

    def forget_points_from(self, number: int) -> None:
        """Take back proposals that were not claimed."""
        while len(self) > number:
            self._seen.discard(self._key(self.point(len(self) - 1)))
            self._values.pop()

    def is_new(self, point: Params) -> bool:
        return self._key(point) not in self._seen

    def add_result(self, result: Result) -> None:
        number = result.number
        self.outcomes[number] = Outcome(result.val_loss, result.parameters)
        if number >= len(self._at_rungs):
            self._at_rungs = np.resize(self._at_rungs, (2 * number + 64, len(self._rungs)))
        # A trial that ended by patience counts at later rungs too, with its final loss.
        reached = {COMPLETE: math.inf, PRUNED: len(result.curve)}.get(result.state, 0)
        self._at_rungs[number] = [
            result.curve[:rung].min() if rung <= reached else math.nan for rung in self._rungs
        ]
        while self.settled in self.outcomes:
            self.settled += 1

    def horizon(self, number: int) -> int:
        """The window widens as a study grows: recent results matter less, and cores idle less."""
        if not self._rungs and self.spec.sampler in ("grid", "random"):
            return 0
        return max(0, number - max(self.spec.window, min(number // 4, _WIDEST_WINDOW)))

    def is_ready(self, number: int) -> bool:
        return self.horizon(number) <= self.settled

    def trial(self, number: int) -> Trial:
        spec = self.spec
        config = spec.config(spec.space.params(self.point(number)))
        cutoffs = {} if number < len(spec.starts) else dict(self._cutoffs(self.horizon(number)))
        return Trial(
            number, config, (spec.seed, number), tuple(range(spec.folds)), spec.patience, cutoffs
        )

    def _cutoffs(self, horizon: int) -> Iterator[tuple[int, float]]:
        """Successive halving: to pass a rung, be among the best third of those that reached it."""
        peers = np.sort(self._at_rungs[max(0, horizon - _PEERS) : horizon], axis=0)  # NaN last
        for column, reached in enumerate((~np.isnan(peers)).sum(axis=0).tolist()):
            if reached:
                yield (
                    self._rungs[column],
                    float(peers[max(0, (reached + 1) // _FACTOR - 1), column]),
                )

    def _key(self, point: Params) -> int:
        return hash(repr(self.spec.space.params(point)))
