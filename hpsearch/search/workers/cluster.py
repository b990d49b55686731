"""Trials on a Dask cluster. Workers get the objective once and never see the database."""

import logging
import threading
import time
import uuid
from concurrent.futures import Future
from contextlib import ExitStack
from typing import Any

from hpsearch.core.errors import InputError, MachineError, missing_extra
from hpsearch.core.objective import Objective, Stop, finish
from hpsearch.core.trial import Result, Trial

try:
    import cloudpickle
    import distributed
except ImportError:
    raise missing_extra("--cluster", "dask") from None

_CONNECT_SECONDS, _RECOUNT_SECONDS = 10, 1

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
        try:
            self._install(objective)
        except BaseException:
            self.close()
            raise

    def submit(self, trial: Trial) -> Future[Result]:
        future: Future[Result] = Future()
        task = self._client.submit(_run, self._name, trial, pure=False, priority=-trial.number)
        self._running.add(task)
        task.add_done_callback(lambda task: self._deliver(task, future))
        return future

    def close(self) -> None:
        self._client.close()

    def _install(self, objective: Objective) -> None:
        if not self._client.nthreads():
            log.info("Waiting for a worker to join %s.", self._address)
            self._client.wait_for_workers(1)
        resident = _Resident(objective)
        try:
            self._client.register_plugin(_Janitor(self._client.id, self._name), name=self._name)
            # The scheduler also hands a plugin to each worker that joins later.
            self._client.register_plugin(resident, name=self._name)
        except Exception as error:
            raise self._failure(error) from None
        self._count_threads()

    def _count_threads(self) -> None:
        self.width, self._counted = max(1, sum(self._client.nthreads().values())), time.monotonic()

    def _deliver(self, task: Any, future: Future[Result]) -> None:
        try:
            result = task.result()
            if time.monotonic() - self._counted > _RECOUNT_SECONDS:  # workers come and go
                self._count_threads()
            future.set_result(result)
        except Exception as error:
            future.set_exception(self._failure(error))
        self._running.discard(task)

    def _failure(self, error: Exception) -> MachineError:
        reason = f"{type(error).__name__}: {error}".partition("\n")[0]
        if isinstance(error, ImportError):
            reason += "; install the same hpsearch and modules of your own on every node"
        return MachineError(f"the cluster at {self._address} failed: {reason}")


class _Janitor(distributed.SchedulerPlugin):
    """Removes a driver's plugins when it leaves, which a driver that is killed could not do."""

    def __init__(self, client: str, name: str) -> None:
        self._client, self._name = client, name

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self._client:
            scheduler.remove_plugin(self._name)
            if self._name in scheduler.worker_plugins:
                scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, self._name)


class _Resident(distributed.WorkerPlugin):
    """One study's objective, living on a worker until the driver leaves.

    It is unpickled and opened by the first trial, since a worker that joins dies of a plugin that
    fails to start.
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
                try:
                    objective = cloudpickle.loads(self._pickled)
                    self._resources.enter_context(objective.opened())
                except (ImportError, AttributeError, InputError) as error:
                    # It loaded on the driver, so the worker's installation differs.
                    raise ImportError(f"a worker could not load the same code ({error})") from None
                self._objective = objective
            return self._objective


def _run(name: str, trial: Trial) -> Result:
    worker = distributed.get_worker()
    resident = worker.plugins[name]
    assert isinstance(resident, _Resident)
    return resident.run(worker.get_current_task(), trial)
