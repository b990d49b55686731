"""The losses that a trial must reach to go on, drawn from the trials before it."""

import math

import numpy as np

from hpsearch.core.steering import Steering
from hpsearch.core.trial import COMPLETE, PRUNED, Goal, Result


class Pruner:
    """Successive halving. Results come in any order; the first `visible` must have come."""

    def __init__(self, steering: Steering, goal: Goal | None) -> None:
        """`goal` is the spec's `curve_goal`."""
        self._steering, self._rungs, self._goal = steering, steering.rungs, goal
        # By trial: the penalized loss at each rung, NaN if not reached; then the ranking loss.
        self._losses = np.empty((0, len(self._rungs) + 1))

    def add(self, result: Result) -> None:
        if result.number >= len(self._losses):
            self._losses = np.resize(self._losses, (2 * result.number + 64, len(self._rungs) + 1))
        reached: float = len(result.curve) if result.state in (COMPLETE, PRUNED) else 0
        if reached and (result.state == COMPLETE or reached not in self._rungs):
            reached = math.inf  # it had stopped gaining, so its loss stands at later rungs too
        if self._goal:
            losses, final = self._goal.sign * result.curve, result.ranking_loss(self._goal)
        else:
            losses = result.curve
            final = losses.min() if result.state == COMPLETE else math.inf
        at_rungs = (
            self._steering.penalized(losses[:rung].min(), result.size)
            if rung <= reached
            else math.nan
            for rung in self._rungs
        )
        self._losses[result.number] = [*at_rungs, final]

    def limits(self, visible: int) -> tuple[dict[int, float], float]:
        """A trial's `cutoffs` and `leading_loss`."""
        steering, cutoffs = self._steering, {}
        peers = self._losses[max(0, visible - steering.peers) : visible]
        *counts, complete = (peers < math.inf).sum(axis=0).tolist()
        best = peers[np.argsort(peers[:, -1], kind="stable")[:complete]]
        for index, (rung, count) in enumerate(zip(self._rungs, counts, strict=True)):
            if count >= steering.fewest_peers:
                share = steering.later_share if index else steering.first_share
                usual = np.sort(peers[:, index])[max(0, int((count + 1) * share) - 1)]
                # The best trials may have started slowly, and then their like must not be ended.
                cutoffs[rung] = float(np.fmax.reduce(best[: steering.spared, index], initial=usual))
        leaders = steering.leaders
        return cutoffs, float(best[leaders - 1, -1]) if complete >= leaders else math.inf
