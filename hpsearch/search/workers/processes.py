"""Running an objective's trials in worker processes, where a crash or a timeout costs one trial."""

import math
import multiprocessing
import os
import pickle
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np

from hpsearch.core.errors import InputError, MachineError
from hpsearch.core.objective import Objective, SingleRun, Stop, finish
from hpsearch.core.trial import FAILED, Details, Result, Trial
from hpsearch.search.workers.groups import Groups, cause_of_death, is_shutdown

_POLL_SECONDS = 0.05


class Isolated:
    """An objective whose trials each have a process to themselves. Processes are used again."""

    def __init__(self, objective: Objective, timeout: float | None = None) -> None:
        import cloudpickle

        try:
            self._pickled = cloudpickle.dumps(objective)
        except Exception as error:
            raise InputError(
                f"your code cannot be sent to another process ({error}); "
                "name it as file.py:function, or leave out jobs, timeout and cluster"
            ) from None
        self._timeout = timeout or math.inf

    @contextmanager
    def opened(self) -> Iterator[None]:
        """The first worker starts now, so that code that does not import stores no study."""
        multiprocessing.current_process().daemon = False  # a Dask worker is one, and has children
        with closing(Groups()) as self._groups, tempfile.TemporaryDirectory() as self._scratch:
            self._idle: SimpleQueue[_Worker] = SimpleQueue()
            self._idle.put(self._worker(Stop()))
            try:
                yield
            finally:
                with suppress(Empty):
                    while True:
                        self._idle.get_nowait().close()

    def start(self, trial: Trial, stop: Stop) -> SingleRun:
        return SingleRun(partial(self._run, trial, stop))

    def _worker(self, stop: Stop) -> "_Worker":
        return _Worker(self._pickled, self._groups, Path(self._scratch), stop)

    def _run(self, trial: Trial, stop: Stop) -> Result | None:
        try:
            worker = self._idle.get_nowait()
        except Empty:
            worker = self._worker(stop)
        began = time.monotonic()
        future = worker.call(_run_trial, trial, until=began + self._timeout, stop=stop)
        if future.done() and not (status := worker.status(future)):
            self._idle.put(worker)
            return future.result()
        error = (
            f"its process {cause_of_death(status)}" if future.done() else timed_out(self._timeout)
        )
        is_stopped = is_shutdown(status, stop) if future.done() else stop.value
        worker.close(gently=True)
        facts = time.monotonic() - began, error, worker.last_words(trial.number)
        return (
            None if is_stopped else Result(trial.number, FAILED, (), None, np.empty(0), 0, *facts)
        )


class _Worker:
    """A pool of one process, since a process that dies takes its whole pool with it."""

    def __init__(self, pickled: bytes, groups: Groups, scratch: Path, stop: Stop) -> None:
        from loky import ProcessPoolExecutor

        self._pool, self._groups = ProcessPoolExecutor(1), groups
        self._pid = self._pool.submit(_lead_a_group).result()
        self._process = self._pool._processes[self._pid]
        self._words = scratch / str(self._pid)
        groups.add(self._pid)
        opening = self.call(_open, pickled, self._words, until=math.inf, stop=stop)
        if opening.done() and (error := opening.exception()):
            status = self.status(opening)
            self.close()
            raise (
                MachineError(f"your code {cause_of_death(status)} as it loaded")
                if status
                else error
            )

    def call(self, *call: Any, until: float, stop: Stop) -> Future[Any]:
        """It is not done if it ran out of time or was stopped."""
        future = self._pool.submit(*call)
        while not stop.value and (left := until - time.monotonic()) > 0:
            if wait([future], min(left, _POLL_SECONDS)).done:
                break
        return future

    def status(self, done: Future[Any]) -> int:
        """That which the process died with, or 0 if it lives."""
        from loky import BrokenProcessPool

        if not isinstance(done.exception(), BrokenProcessPool):
            return 0
        self._pool.shutdown()
        return self._process.exitcode or 1

    def last_words(self, number: int) -> Details | None:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            of, details = pickle.loads(self._words.read_bytes())
            return details if of == number else None
        return None

    def close(self, gently: bool = False) -> None:
        self._groups.end(self._pid, gently)
        self._pool.shutdown(kill_workers=True)


def timed_out(seconds: float) -> str:
    return f"it ran past the timeout of {seconds:g} s"


# The rest runs in a worker.

_resident: dict[str, Any] = {}


def leave_word(number: int, details: Details) -> None:
    """Say what a trial has drawn so far, in case its process dies. Elsewhere, do nothing."""
    if file := _resident.get("words"):
        file.seek(0)
        file.write(pickle.dumps((number, details)))


def _lead_a_group() -> int:
    if hasattr(os, "setsid"):
        os.setsid()
    os.dup2(2, 1)  # standard output is for the report
    return os.getpid()


def _open(pickled: bytes, words: Path) -> None:
    objective, resources = pickle.loads(pickled), ExitStack()
    resources.enter_context(objective.opened())
    _resident.update(objective=objective, resources=resources, words=words.open("wb", buffering=0))


def _run_trial(trial: Trial) -> Result | None:
    stop = Stop()
    try:
        return finish(_resident["objective"].start(trial, stop), stop)
    finally:
        print(end="", flush=True)  # the process will be killed, not asked to leave
