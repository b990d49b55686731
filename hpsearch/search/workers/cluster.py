"""Trials on a Dask cluster. Workers get the objective once and never see the database."""

import logging
import threading
import uuid
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from typing import Any

from hpsearch.core.errors import MachineError, missing_extra
from hpsearch.core.objective import Objective, Stop, finish
from hpsearch.core.trial import Result, Trial

try:
    import cloudpickle
    import distributed
except ImportError:
    raise missing_extra("--cluster", "dask") from None

_CONNECT_SECONDS = 10

log = logging.getLogger(__name__)


class ClusterPool:
    def __init__(self, address: str, objective: Objective) -> None:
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
        self._client.register_plugin(_Resident(objective), name=self._name)
        self.width = sum(self._client.nthreads().values())

    def submit(self, trial: Trial) -> Future[Result]:
        future: Future[Result] = Future()
        task = self._client.submit(_run, self._name, trial, pure=False, priority=-trial.number)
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
    """One study's objective, living on a worker until the driver leaves.

    It is unpickled and opened by the first trial. A plugin that fails to start would stay on the
    scheduler, and every worker that joined later would die of it.
    """

    def __init__(self, objective: Objective) -> None:
        self._pickled = cloudpickle.dumps(objective)

    def setup(self, worker: Any) -> None:
        self._resources, self._lock = ExitStack(), threading.Lock()
        self._stops: dict[Any, Stop] = {}  # of the running trials, by task
        self._is_closed = False
        self._objective: Objective | None = None

    def teardown(self, worker: Any) -> None:
        self._is_closed = True
        for stop in list(self._stops.values()):
            stop.value = 1
        self._resources.close()

    def transition(self, key: Any, start: str, finish: str, **_: Any) -> None:
        """A driver that is killed cannot unregister us, but the scheduler releases its tasks."""
        if finish == "released" and (stop := self._stops.get(key)) is not None:
            stop.value = 1

    def run(self, key: Any, trial: Trial) -> Result:
        stop = self._stops[key] = Stop()
        try:
            if not self._is_closed and (result := finish(self._opened().start(trial, stop), stop)):
                return result
        finally:
            del self._stops[key]
        raise distributed.Reschedule  # this worker is closing, or the driver has left

    def _opened(self) -> Objective:
        with self._lock:
            if self._objective is None:
                objective = cloudpickle.loads(self._pickled)
                self._resources.enter_context(objective.opened())
                self._objective = objective
            return self._objective


def _run(name: str, trial: Trial) -> Result:
    worker = distributed.get_worker()
    resident = worker.plugins[name]
    assert isinstance(resident, _Resident)
    return resident.run(worker.get_current_task(), trial)
