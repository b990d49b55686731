"""What a process knows of its study, and how much of that a trial may depend on.

Trial n is a function of the seed, n, the points of earlier trials, and the results of the first
`visible(n)`. Threads, timing, interruptions and other processes therefore cannot change a study.
"""

import math
from dataclasses import replace

from hpsearch.core.dimensions import Params
from hpsearch.core.space import Space
from hpsearch.core.spec import Spec
from hpsearch.core.trial import PRUNED, Details, Result, Trial, front, losses
from hpsearch.search.pruning import Pruner


class History:
    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self.settled = 0  # every trial below this has finished
        self.losses: dict[int, tuple[float, ...]] = {}  # of finished trials: what samplers minimise
        self.sizes: dict[int, int] = {}  # of finished trials, in parameters
        self.pruned: set[int] = set()
        self._selection: tuple[tuple[int, int], list[int]] = (0, 0), []  # the last asked for
        self._points: list[Params] = []
        self._seen: set[int] = set()
        self._pruner = Pruner(spec.steering, spec.curve_goal) if spec.pruner == "asha" else None
        # What trials of an open space turned out to use:
        self._details: dict[int, Details] = {}
        self._spaces = [spec.space]  # by the number of settled trials
        self._first_uses: dict[tuple[str, ...], dict[str, int]] = {}  # by names, and then values

    def __len__(self) -> int:
        return len(self._points)

    def point(self, number: int) -> Params:
        """As it was proposed."""
        return self._points[number]

    def used(self, number: int) -> Params:
        """The point that a finished trial's result belongs to."""
        return self._details[number].params if number in self._details else self.point(number)

    def space(self, number: int) -> Space:
        """As trial `number` may know it."""
        return self._spaces[self.visible(number)]

    def selection(self, cut: int, kept: int) -> list[int]:
        """About `kept` of the trials below `cut`: the best and the latest."""
        if self._selection[0] != (cut, kept):
            below = [self.losses[n] for n in range(cut)]
            is_single = len(self.spec.goals) == 1
            best = sorted(range(cut), key=below.__getitem__) if is_single else front(below)[::-1]
            chosen = {*best[: kept // 4], *range(cut)[-kept * 3 // 4 :]}
            self._selection = (cut, kept), sorted(chosen)
        return self._selection[1]

    def add_point(self, point: Params) -> None:
        self._points.append(point)
        self._seen.add(self._key(point))

    def forget_points_from(self, number: int) -> None:
        """Take back proposals that were not claimed."""
        while len(self) > number:
            self._seen.discard(self._key(self._points.pop()))

    def is_new(self, point: Params) -> bool:
        """Whether the next trial would differ from the earlier ones, as far as can be told."""
        if not self.spec.space.is_open:
            return self._key(point) not in self._seen
        visible = self.visible(len(self))
        return point not in self._points[max(visible, len(self) - self.spec.window) :] and all(
            uses.get(repr([point.get(name) for name in names]), visible) >= visible
            for names, uses in self._first_uses.items()
        )

    def add_result(self, result: Result) -> None:
        spec, number = self.spec, result.number
        # A trial that diverged or failed is the worst of results, not a missing one.
        raw = losses(result.values, spec.goals) if result.values else (math.inf,) * len(spec.goals)
        shortfalls = (loss - g.sign * g.ideal for loss, g in zip(raw, spec.goals, strict=True))
        self.losses[number] = tuple(spec.steering.penalized(s, result.size) for s in shortfalls)
        self.sizes[number] = result.size
        if result.state == PRUNED:
            self.pruned.add(number)
        if self._pruner:
            self._pruner.add(result)
        if spec.space.is_open and result.details:
            self._details[number] = result.details
        while self.settled in self.losses:
            self._settle()

    def visible(self, number: int) -> int:
        """How many trials' results this one may depend on: all but a window of the latest.

        The window widens as a study grows: recent results matter less, and cores idle less.
        """
        if not self._pruner and self.spec.sampler in ("grid", "random"):
            return 0
        grown = min(number // 4, self.spec.steering.widest_window)
        return max(0, number - max(self.spec.window, grown))

    def is_ready(self, number: int) -> bool:
        return self.visible(number) <= self.settled

    def trial(self, number: int) -> Trial:
        spec = self.spec
        trial = Trial(number, spec.space.params(self.point(number)), (spec.seed, number))
        if self._pruner and number >= len(spec.starts):
            cutoffs, leading_loss = self._pruner.limits(self.visible(number))
            trial = replace(trial, cutoffs=cutoffs, leading_loss=leading_loss)
        return spec.trial(trial)

    def _settle(self) -> None:
        space, details = self._spaces[-1], self._details.get(self.settled)
        self._spaces.append(space.widened(details.dimensions) if details else space)
        if details and details.params:
            uses = self._first_uses.setdefault(tuple(details.params), {})
            uses.setdefault(repr(list(details.params.values())), self.settled)
        self.settled += 1

    def _key(self, point: Params) -> int:
        return hash(repr(self.spec.space.params(point)))
