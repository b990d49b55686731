"""Many trials at once on the packed engine. A trial joins as soon as there is memory for it."""

import threading
import time
from collections import deque
from concurrent.futures import Future

from hpsearch.core.network_spec import NetworkTrial
from hpsearch.core.objective import Stop
from hpsearch.core.problem import Problem
from hpsearch.core.trial import Result, Trial
from hpsearch.engine.packed.engine import PackedEngine
from hpsearch.tabular.criterion import Criterion
from hpsearch.tabular.training import Training

_LONGEST_STRETCH = 20  # epochs, so that newcomers do not wait long
_GATHERING_SECONDS = 0.02  # trials are submitted one by one, and should start as one pack


class PackPool:
    def __init__(
        self, problem: Problem, device: str, width: int, metric: Criterion | None = None
    ) -> None:
        self.width, self._metric = width, metric
        self._problem, self._engine, self._stop = problem, PackedEngine(problem, device), Stop()
        self._waiting: deque[tuple[Training, Future[Result]]] = deque()
        self._active: dict[Training, Future[Result]] = {}
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def submit(self, trial: Trial) -> Future[Result]:
        assert isinstance(trial, NetworkTrial)
        future: Future[Result] = Future()
        training = Training(self._problem, trial, None, self._metric)
        training.parameters = trial.config.parameters(self._problem.roles, self._problem.outputs)
        self._waiting.append((training, future))
        return future

    def close(self) -> None:
        self._stop.value = 1
        self._thread.join()
        self._engine.close()

    def _work(self) -> None:
        while not self._stop.value:
            waiting = len(self._waiting)
            if not self._active:
                time.sleep(_GATHERING_SECONDS)
            if self._active or (waiting and waiting == len(self._waiting)):
                self._admit()
                try:
                    self._advance()
                except Exception as error:
                    while self._active:
                        self._active.popitem()[1].set_exception(error)

    def _admit(self) -> None:
        room = self._engine.memory - sum(map(self._bytes_for, self._active))
        while self._waiting and (self._bytes_for(self._waiting[0][0]) <= room or not self._active):
            training, future = self._waiting.popleft()
            self._active[training] = future
            room -= self._bytes_for(training)

    def _advance(self) -> None:
        began = time.perf_counter()
        epochs = min(_LONGEST_STRETCH, *(training.wanted for training in self._active))
        members = [start for training in self._active for start in training.starts]
        stretches = self._engine.advance(members, epochs, self._stop)
        share = (time.perf_counter() - began) / len(self._active)
        for training in list(self._active) if stretches else ():
            training.seconds += share
            training.record([stretches[start] for start in training.starts])
            if training.state:
                self._active.pop(training).set_result(training.result())

    def _bytes_for(self, training: Training) -> int:
        return self._engine.bytes_for(training.starts[0], _LONGEST_STRETCH) * len(training.starts)
