"""What a process knows of its study, and how much of that a trial may depend on.

Trial n is a function of the seed, n, the points of earlier trials, and the results of those below
`horizon(n)`. Threads, timing, interruptions and other processes therefore cannot change a study.
"""

import math
from dataclasses import replace

from hpsearch.core.config import Params, Value
from hpsearch.core.spec import Spec
from hpsearch.core.trial import Result, Trial
from hpsearch.search.pruning import Pruner


class History:
    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self.settled = 0  # every trial below this has finished
        self.scores: dict[int, float] = {}  # of finished trials: what samplers minimise
        self._values: list[tuple[Value, ...]] = []  # each trial's point, without the names
        self._seen: set[int] = set()
        self._pruner = Pruner(spec.steering) if spec.pruner == "asha" else None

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
        # A trial that diverged or failed is the worst of results, not a missing one.
        loss = math.inf if result.val_loss is None else result.val_loss
        self.scores[result.number] = self.spec.steering.penalized(loss, result.parameters)
        if self._pruner:
            self._pruner.add(result)
        while self.settled in self.scores:
            self.settled += 1

    def horizon(self, number: int) -> int:
        """The window widens as a study grows: recent results matter less, and cores idle less."""
        if not self._pruner and self.spec.sampler in ("grid", "random"):
            return 0
        grown = min(number // 4, self.spec.steering.widest_window)
        return max(0, number - max(self.spec.window, grown))

    def is_ready(self, number: int) -> bool:
        return self.horizon(number) <= self.settled

    def trial(self, number: int) -> Trial:
        spec = self.spec
        config = spec.config(spec.space.params(self.point(number)))
        seed, folds = (spec.seed, number), tuple(range(spec.folds))
        trial = Trial(number, config, seed, folds, spec.patience, steering=spec.steering)
        trial = replace(trial, finalist=spec.keeps_networks)
        if not self._pruner or number < len(spec.starts):
            return trial
        cutoffs, leading_loss = self._pruner.limits(self.horizon(number))
        return replace(trial, cutoffs=cutoffs, leading_loss=leading_loss)

    def _key(self, point: Params) -> int:
        return hash(repr(self.spec.space.params(point)))
