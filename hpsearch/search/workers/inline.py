"""Trials in the caller's own thread, where a debugger and Ctrl-C reach them."""

from concurrent.futures import Future

from hpsearch.core.objective import Objective, Stop, finish
from hpsearch.core.trial import Result, Trial


class InlinePool:
    width = 1

    def __init__(self, objective: Objective) -> None:
        self._objective, self._stop = objective, Stop()

    def submit(self, trial: Trial) -> Future[Result]:
        future: Future[Result] = Future()
        result = finish(self._objective.start(trial, self._stop), self._stop)
        assert result
        future.set_result(result)
        return future

    def close(self) -> None:
        """Nothing is ever in flight."""
