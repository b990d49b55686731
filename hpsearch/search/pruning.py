"""The losses that a trial must reach to go on, drawn from the trials before it."""

import math
from collections.abc import Iterator

import numpy as np

from hpsearch.core.problem import Array
from hpsearch.core.steering import Steering
from hpsearch.core.trial import COMPLETE, PRUNED, Result


class Pruner:
    """Successive halving. Results come in any order; all below a `horizon` must have come."""

    def __init__(self, steering: Steering) -> None:
        self._steering, self._rungs = steering, steering.rungs
        # By trial: the penalized loss at each rung, NaN if not reached; then the ranking loss.
        self._losses = np.empty((0, len(self._rungs) + 1))

    def add(self, result: Result) -> None:
        if result.number >= len(self._losses):
            self._losses = np.resize(self._losses, (2 * result.number + 64, len(self._rungs) + 1))
        reached: float = len(result.curve) if result.state in (COMPLETE, PRUNED) else 0
        if result.state == COMPLETE or (reached and reached not in self._rungs):
            reached = math.inf  # it had stopped gaining, so its loss stands at later rungs too
        at_rungs = (
            self._steering.penalized(result.curve[:rung].min(), result.parameters)
            if rung <= reached
            else math.nan
            for rung in self._rungs
        )
        self._losses[result.number] = [*at_rungs, result.ranking_loss]

    def limits(self, horizon: int) -> tuple[dict[int, float], float]:
        """A trial's `cutoffs` and `leading_loss`."""
        *at_rungs, finals = self._peers(horizon)
        cutoffs, steering = {}, self._steering
        for rung, losses in zip(self._rungs, at_rungs, strict=True):
            share = steering.first_share if rung == self._rungs[0] else steering.later_share
            if len(losses):
                cutoffs[rung] = float(losses[max(0, int((len(losses) + 1) * share) - 1)])
        leaders = steering.leaders
        return cutoffs, float(finals[leaders - 1]) if len(finals) >= leaders else math.inf

    def _peers(self, horizon: int) -> Iterator[Array]:
        """Each column's losses, lowest first."""
        for column in np.sort(self._losses[max(0, horizon - self._steering.peers) : horizon].T):
            yield column[: np.searchsorted(column, math.inf)]  # NaN sorts last
