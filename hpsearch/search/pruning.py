"""The losses that a trial must reach to go on, drawn from the trials before it."""

import math
from collections.abc import Iterator

import numpy as np

from hpsearch.core.problem import Array
from hpsearch.core.trial import COMPLETE, PRUNED, Result

_FACTOR = 3  # each rung has this many times the epochs of the last
# The share that passes. The first rung is gentle: so early, a high rate looks better than it ends.
_FIRST_SHARE, _LATER_SHARE = 2 / 3, 1 / 3
_PEERS = 256  # the latest trials that one is compared with, so that its cost stays flat
_LEADERS = 5

# Wide networks learn in fewer epochs and cost more for each. Left alone, a search drifts to them
# for gains that are mostly noise.
_SIZE_CHARGE, _FREE_PARAMETERS = 0.015, 1000


def charged(loss: float, parameters: int) -> float:
    """The loss as rungs and samplers see it: raised a little for each doubling of size."""
    return loss * (1 + _SIZE_CHARGE) ** math.log2(1 + parameters / _FREE_PARAMETERS)


def rungs(epochs: int) -> list[int]:
    """The epochs at which a trial is compared with its peers."""
    first = max(round(epochs / 27), min(7, epochs // 5), 1)
    return [first * _FACTOR**n for n in range(12) if first * _FACTOR**n * 1.5 <= epochs]


class Pruner:
    """Successive halving. Results come in any order; all below a `horizon` must have come."""

    def __init__(self, epochs: int) -> None:
        self._rungs = rungs(epochs)
        # By trial: the charged loss at each rung, NaN if not reached; then the ranking loss.
        self._losses = np.empty((0, len(self._rungs) + 1))

    def add(self, result: Result) -> None:
        if result.number >= len(self._losses):
            self._losses = np.resize(self._losses, (2 * result.number + 64, len(self._rungs) + 1))
        reached: float = len(result.curve) if result.state in (COMPLETE, PRUNED) else 0
        if result.state == COMPLETE or (reached and reached not in self._rungs):
            reached = math.inf  # it had stopped gaining, so its loss stands at later rungs too
        at_rungs = (
            charged(result.curve[:rung].min(), result.parameters) if rung <= reached else math.nan
            for rung in self._rungs
        )
        self._losses[result.number] = [*at_rungs, result.ranking_loss]

    def limits(self, horizon: int) -> tuple[dict[int, float], float]:
        """A trial's `cutoffs` and `leading_loss`."""
        *at_rungs, finals = self._peers(horizon)
        cutoffs = {}
        for rung, losses in zip(self._rungs, at_rungs, strict=True):
            share = _FIRST_SHARE if rung == self._rungs[0] else _LATER_SHARE
            if len(losses):
                cutoffs[rung] = float(losses[max(0, int((len(losses) + 1) * share) - 1)])
        return cutoffs, float(finals[_LEADERS - 1]) if len(finals) >= _LEADERS else math.inf

    def _peers(self, horizon: int) -> Iterator[Array]:
        """Each column's losses, lowest first."""
        for column in np.sort(self._losses[max(0, horizon - _PEERS) : horizon].T):
            yield column[: np.searchsorted(column, math.inf)]  # NaN sorts last
