"""What a search runs its trials on: networks on a table, or the user's function or command."""

import ctypes
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol

from hpsearch.core.trial import Result


class Stop(ctypes.c_int64):
    """Set `value` to 1 and work ends within moments. Compiled code can read it."""


class Run(Protocol):
    """A trial under way. It goes in rounds, in each of which its parts may advance side by side."""

    @property
    def parts(self) -> int: ...

    @property
    def result(self) -> Result | None:
        """None until it is over."""

    def advance(self, part: int) -> bool:
        """True if that ends the round. After a stop, no round ends."""


class Objective(Protocol):
    """It can be pickled until it is opened."""

    def opened(self) -> AbstractContextManager[object]:
        """Holds what trials need, in the process that runs them."""

    def start(self, trial: Any, stop: Stop) -> Run:
        """`trial` is one that the study's spec made."""


@dataclass
class SingleRun:
    """A run of one part and one round. `work` gives None if it was stopped."""

    work: Callable[[], Result | None]
    result: Result | None = None
    parts: int = 1

    def advance(self, part: int) -> bool:
        self.result = self.work()
        return self.result is not None


def finish(run: Run, stop: Stop) -> Result | None:
    """Advance it to its end in this thread. None if it was stopped."""
    while run.result is None and not stop.value:
        for part in range(run.parts):
            run.advance(part)
    return run.result
