"""The losses that a trial must reach to go on, drawn from the trials before it."""

import math
from collections.abc import Iterator

import numpy as np

from hpsearch.core.problem import Array
from hpsearch.core.steering import Steering
from hpsearch.core.trial import COMPLETE, PRUNED, Goal, Result


class Pruner:
    """Successive halving. Results come in any order; the first `visible` must have come."""

    def __init__(self, steering: Steering, goal: Goal) -> None:
        self._steering, self._rungs, self._goal = steering, steering.rungs, goal
        # By trial: the penalized loss at each rung, NaN if not reached; then the ranking loss.
        self._losses = np.empty((0, len(self._rungs) + 1))

    def add(self, result: Result) -> None:
        if result.number >= len(self._losses):
            self._losses = np.resize(self._losses, (2 * result.number + 64, len(self._rungs) + 1))
        reached: float = len(result.curve) if result.state in (COMPLETE, PRUNED) else 0
        if reached and (result.state == COMPLETE or reached not in self._rungs):
            reached = math.inf  # it had stopped gaining, so its loss stands at later rungs too
        losses = self._goal.sign * result.curve
        at_rungs = (
            self._steering.penalized(losses[:rung].min(), result.size)
            if rung <= reached
            else math.nan
            for rung in self._rungs
        )
        self._losses[result.number] = [*at_rungs, result.ranking_loss(self._goal)]

    def limits(self, visible: int) -> tuple[dict[int, float], float]:
        """A trial's `cutoffs` and `leading_loss`."""
        *at_rungs, finals = self._peers(visible)
        cutoffs, steering = {}, self._steering
        for rung, losses in zip(self._rungs, at_rungs, strict=True):
            share = steering.first_share if rung == self._rungs[0] else steering.later_share
            if len(losses) >= steering.fewest_peers:
                cutoffs[rung] = float(losses[max(0, int((len(losses) + 1) * share) - 1)])
        leaders = steering.leaders
        return cutoffs, float(finals[leaders - 1]) if len(finals) >= leaders else math.inf

    def _peers(self, visible: int) -> Iterator[Array]:
        """Each column's losses, lowest first."""
        for column in np.sort(self._losses[max(0, visible - self._steering.peers) : visible].T):
            yield column[: np.searchsorted(column, math.inf)]  # NaN sorts last
