"""Trials on this process's cores.

The unit of work is one round of one part of a trial, and the oldest trial's go first. So a slow
trial spreads over idle cores instead of holding up the trials that wait for its result.
"""

import threading
import time
from concurrent.futures import Future
from itertools import count
from queue import PriorityQueue
from typing import Any

from hpsearch.core.objective import Objective, Run, Stop
from hpsearch.core.trial import Result, Trial

_CLOSING_SECONDS = 0.3


class ThreadPool:
    def __init__(self, objective: Objective, width: int) -> None:
        self.width = width
        self._objective, self._stop = objective, Stop()
        self._queue: PriorityQueue[tuple[int, int, Any]] = PriorityQueue()
        self._serial = count()
        self._threads = [threading.Thread(target=self._work, daemon=True) for _ in range(width)]
        for thread in self._threads:
            thread.start()

    def submit(self, trial: Trial) -> Future[Result]:
        future: Future[Result] = Future()
        self._enqueue(trial.number, self._objective.start(trial, self._stop), future)
        return future

    def close(self) -> None:
        self._stop.value = 1
        for _ in self._threads:
            self._queue.put((-1, next(self._serial), None))
        deadline = time.monotonic() + _CLOSING_SECONDS
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def _enqueue(self, number: int, run: Run, future: Future[Result]) -> None:
        for part in range(run.parts):
            self._queue.put((number, next(self._serial), (number, run, part, future)))

    def _work(self) -> None:
        while task := self._queue.get()[2]:
            self._advance(*task)
            del task  # or an idle thread would keep the trial's buffers alive

    def _advance(self, number: int, run: Run, part: int, future: Future[Result]) -> None:
        try:
            if not run.advance(part):
                return
            if run.result:
                future.set_result(run.result)
            else:
                self._enqueue(number, run, future)
        except BaseException as bug:  # or the runner would wait for this trial for ever
            if not future.done():
                future.set_exception(bug)
