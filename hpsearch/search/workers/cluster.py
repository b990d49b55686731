"""Trials on a Dask cluster. Workers get the data once and never see the database."""

import logging
import uuid
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from typing import Any

from hpsearch.core.errors import MachineError, missing_extra
from hpsearch.core.problem import Problem
from hpsearch.core.trial import Result, Trial
from hpsearch.engine.network import Stop
from hpsearch.search.training import Training
from hpsearch.search.workers.pool import Engine
from hpsearch.search.workers.threads import Folds

try:
    import distributed
except ImportError:
    raise missing_extra("--cluster", "dask") from None

_CONNECT_SECONDS = 10

log = logging.getLogger(__name__)


class ClusterPool:
    def __init__(self, address: str, problem: Problem, engine: Engine) -> None:
        self._address, self._name = address, f"hpsearch-{uuid.uuid4().hex}"
        try:
            self._client = distributed.Client(
                address, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise MachineError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        self._running: set[Any] = set()  # Dask cancels a task that nothing refers to
        if not self._client.nthreads():
            log.info("Waiting for a worker to join %s.", address)
            self._client.wait_for_workers(1)
        # The scheduler also hands a plugin to each worker that joins later.
        self._client.register_plugin(_Resident(problem, engine), name=self._name)
        self.width = sum(self._client.nthreads().values())

    def submit(self, trial: Trial) -> Future[Result]:
        future: Future[Result] = Future()
        task = self._client.submit(_train, self._name, trial, pure=False, priority=-trial.number)
        self._running.add(task)
        task.add_done_callback(lambda task: self._deliver(task, future))
        return future

    def close(self) -> None:
        with suppress(OSError):  # the scheduler may be why we are closing
            if self._client.status == "running":
                self._client.unregister_worker_plugin(self._name)
        self._client.close()

    def _deliver(self, task: Any, future: Future[Result]) -> None:
        try:
            result = task.result()
            self.width = max(1, sum(self._client.nthreads().values()))  # workers come and go
            future.set_result(result)
        except Exception as error:
            reason = f"{type(error).__name__}: {error}".partition("\n")[0]
            future.set_exception(MachineError(f"the cluster at {self._address} failed: {reason}"))
        self._running.discard(task)


class _Resident(distributed.WorkerPlugin):
    """One study's data and engine, living on a worker until the driver leaves."""

    def __init__(self, problem: Problem, engine: Engine) -> None:
        self._problem, self._engine = problem, engine

    def setup(self, worker: Any) -> None:
        self._stop, self._resources = Stop(), ExitStack()
        if self._engine.name == "torch":
            from hpsearch.engine.modules import one_thread

            self._resources.enter_context(one_thread())

    def teardown(self, worker: Any) -> None:
        self._stop.value = 1
        self._resources.close()

    def train(self, trial: Trial) -> Result:
        training = Training(self._problem, trial, self._engine.build)
        folds = Folds(training, self._engine.networks(self._problem), self._stop)
        while not training.state:
            for fold in range(len(training.starts)):
                folds.advance(fold)
            if self._stop.value:
                raise distributed.Reschedule  # this worker is closing, or the driver has left
        return training.result()


def _train(name: str, trial: Trial) -> Result:
    resident = distributed.get_worker().plugins[name]
    assert isinstance(resident, _Resident)
    return resident.train(trial)
