"""Trials on this process's cores.

The unit of work is one stretch of one fold, and the oldest trial's go first. So a slow trial
spreads over idle cores instead of holding up the trials that wait for its result.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from itertools import count
from queue import PriorityQueue
from typing import Any

from hpsearch.core.problem import Problem
from hpsearch.core.trial import Result, Trial
from hpsearch.engine.network import Network, NetworkError, Start, Stop, Stretch
from hpsearch.search.training import Training
from hpsearch.search.workers.pool import Engine

_CLOSING_SECONDS = 0.3


class Folds:
    """A trial's networks, each made when it is first advanced."""

    def __init__(self, training: Training, make: Callable[[Start, Stop], Network], stop: Stop):
        self.training, self._make, self._stop = training, make, stop
        self._networks: dict[int, Network] = {}
        self._stretches: dict[int, Stretch | NetworkError] = {}
        self._lock = threading.Lock()

    def advance(self, fold: int) -> bool:
        """Advance one fold. True once that completes a stretch of all of them."""
        training, began = self.training, time.perf_counter()
        outcome: Stretch | NetworkError
        try:
            if fold not in self._networks:
                self._networks[fold] = self._make(training.starts[fold], self._stop)
            outcome = self._networks[fold].advance(training.wanted)
        except NetworkError as error:
            outcome = error
        with self._lock:
            training.seconds += time.perf_counter() - began
            self._stretches[fold] = outcome
            if len(self._stretches) < len(training.starts) or self._stop.value:
                return False
        self._record([self._stretches.pop(fold) for fold in sorted(self._stretches)])
        return True

    def _record(self, outcomes: list[Stretch | NetworkError]) -> None:
        if errors := [outcome for outcome in outcomes if isinstance(outcome, NetworkError)]:
            self.training.fail(errors[0])
        else:
            self.training.parameters = self._networks[0].parameters
            self.training.record([outcome for outcome in outcomes if isinstance(outcome, Stretch)])


class ThreadPool:
    def __init__(self, problem: Problem, engine: Engine, width: int) -> None:
        self.width = width
        self._problem, self._build, self._make = problem, engine.build, engine.networks(problem)
        self._stop = Stop()
        self._queue: PriorityQueue[tuple[int, int, Any]] = PriorityQueue()
        self._serial = count()
        self._threads = [threading.Thread(target=self._work, daemon=True) for _ in range(width)]
        for thread in self._threads:
            thread.start()

    def submit(self, trial: Trial) -> Future[Result]:
        future: Future[Result] = Future()
        folds = Folds(Training(self._problem, trial, self._build), self._make, self._stop)
        self._enqueue(folds, future)
        return future

    def close(self) -> None:
        self._stop.value = 1
        for _ in self._threads:
            self._queue.put((-1, next(self._serial), None))
        deadline = time.monotonic() + _CLOSING_SECONDS
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def _enqueue(self, folds: Folds, future: Future[Result]) -> None:
        for fold in range(len(folds.training.starts)):
            self._queue.put(
                (folds.training.trial.number, next(self._serial), (folds, fold, future))
            )

    def _work(self) -> None:
        while task := self._queue.get()[2]:
            self._advance(*task)
            del task  # or an idle thread would keep the trial's buffers alive

    def _advance(self, folds: Folds, fold: int, future: Future[Result]) -> None:
        try:
            if not folds.advance(fold):
                return
            if folds.training.state:
                future.set_result(folds.training.result())
            else:
                self._enqueue(folds, future)
        except Exception as bug:
            if not future.done():
                future.set_exception(bug)
