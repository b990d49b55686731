"""What the user's code reports in a trial, and the result that it comes to."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hpsearch.core.custom_spec import CustomTrial
from hpsearch.core.trial import COMPLETE, FAILED, PRUNED, Details, Result


class Progress:
    def __init__(self, trial: CustomTrial, root: Path) -> None:
        self._trial, self._root, self._began = trial, root, time.perf_counter()
        self._curve: dict[int, float] = {}  # by step
        self._best_loss = math.inf
        self._odd: float | None = None  # the last report, if it was no finite number
        self.is_behind = False  # whether it should be pruned

    @property
    def seed(self) -> int:
        """It fits 31 bits, as every library asks."""
        return int(np.random.SeedSequence(self._trial.seed).generate_state(1)[0] >> 1)

    def folder(self) -> Path:
        (path := self._root / self._trial.folder).mkdir(parents=True, exist_ok=True)
        return path

    def report(self, value: float, step: int) -> None:
        """Rungs count reports, whatever their steps are called. A step's first value stands."""
        self._odd = None if math.isfinite(value) else value
        if self._odd is not None:
            self.is_behind = bool(self._trial.cutoffs)
        elif step not in self._curve:
            self._curve[step] = value
            self._best_loss = min(self._best_loss, self._trial.goals[0].sign * value)
            self.is_behind |= self._best_loss > self._trial.cutoffs.get(len(self._curve), math.inf)

    def complete(self, returned: Any, details: Details) -> Result:
        """Or failed, unless `returned` is a finite number for each goal."""
        is_several = isinstance(returned, Sequence) or getattr(returned, "ndim", 0) > 0
        try:
            values = tuple(map(float, returned if is_several else [returned]))
        except Exception:  # each library has its own for what is no number
            values = ()
        if isinstance(returned, str | bytes) or not values:
            return self.failed(f"it gave {repr(returned)[:60]}, which is not a number", details)
        if len(values) != (goals := len(self._trial.goals)):
            error = f"the number of its values is {len(values)}, and that of --direction {goals}"
            return self.failed(error, details)
        if odd := [value for value in values if not math.isfinite(value)]:
            return self.failed(f"it gave {odd[0]}", details)
        return self._result(COMPLETE, values, details)

    def pruned(self, details: Details) -> Result:
        """As in Optuna, its value is the last that it reported."""
        if self._odd is not None:  # an earlier value would draw the sampler to where it diverged
            return self.failed(f"it gave {self._odd}", details)
        last = list(self._curve.values())[-1:] if len(self._trial.goals) == 1 else []
        return self._result(PRUNED, tuple(last), details)

    def failed(self, error: str, details: Details) -> Result:
        details = replace(details, traceback=details.traceback and _storable(details.traceback))
        return replace(self._result(FAILED, (), details), error=_storable(error))

    def _result(self, state: str, values: tuple[float, ...], details: Details) -> Result:
        curve, seconds = np.array(list(self._curve.values())), time.perf_counter() - self._began
        details = replace(details, steps=list(self._curve))
        return Result(self._trial.number, state, values, None, curve, 0, seconds, None, details)


def _storable(text: str) -> str:
    """No database takes half a character, and PostgreSQL takes no NUL."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\x00")
