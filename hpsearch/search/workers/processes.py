"""Running an objective's trials in worker processes, where a crash or a timeout costs one trial."""

import math
import multiprocessing
import os
import pickle
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np

from hpsearch.core.errors import InputError
from hpsearch.core.objective import Objective, SingleRun, Stop, finish
from hpsearch.core.trial import FAILED, Details, Result, Trial
from hpsearch.search.workers.groups import Groups, cause_of_death, is_running, is_shutdown

_POLL_SECONDS = 0.05
_LEAVING_SECONDS = 3  # for idle workers to close their files and run their exit handlers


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
            self._busy: list[int] = []  # the numbers of the running trials
            self._idle.put(self._worker(Stop()))
            try:
                yield
            finally:
                deadline = time.monotonic() + _LEAVING_SECONDS
                while self._busy and time.monotonic() < deadline:  # they have been told to stop
                    time.sleep(0.005)
                _dismiss(list(iter(self._idle_worker, None)))

    def start(self, trial: Trial, stop: Stop) -> SingleRun:
        return SingleRun(partial(self._run, trial, stop))

    def _worker(self, stop: Stop) -> "_Worker":
        return _Worker(self._pickled, self._groups, Path(self._scratch), stop)

    def _idle_worker(self) -> "_Worker | None":
        """One that died between trials is no fault of the next."""
        with suppress(Empty):
            while not (worker := self._idle.get_nowait()).is_running:
                worker.close()
            return worker
        return None

    def _run(self, trial: Trial, stop: Stop) -> Result | None:
        self._busy.append(trial.number)
        try:
            return self._attempt(trial, stop)
        finally:
            self._busy.remove(trial.number)

    def _attempt(self, trial: Trial, stop: Stop) -> Result | None:
        worker = self._idle_worker() or self._worker(stop)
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
        self._pool.submit(_settle_in)  # which starts the process
        ((self._pid, self._process),) = self._pool._processes.items()
        groups.add(self._pid)
        self._words = scratch / str(self._pid)
        self._leaving = threading.Thread(target=self._pool.shutdown, daemon=True)
        try:
            self._load(pickled, stop)
        except BaseException:
            self.close()
            raise

    @property
    def is_running(self) -> bool:
        return is_running(self._pid)

    def _load(self, pickled: bytes, stop: Stop) -> None:
        opening = self.call(_open, pickled, self._words, until=math.inf, stop=stop)
        if opening.done() and (status := self.status(opening)):
            raise InputError(f"your code {cause_of_death(status)} as it loaded")
        if opening.done():
            opening.result()

    def call(self, *call: Any, until: float, stop: Stop) -> Future[Any]:
        """It is not done if it ran out of time or was stopped."""
        future = self._pool.submit(*call)
        while not stop.value and (left := until - time.monotonic()) > 0:
            if wait([future], min(left, _POLL_SECONDS)).done:
                break
            if not self.is_running:  # the pool cannot tell while a forked child holds its pipes
                self._groups.end(self._pid)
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

    def ask_to_leave(self) -> None:
        self._leaving.start()

    def close(self, gently: bool = False) -> None:
        self._groups.end(self._pid, gently)
        if self._leaving.is_alive():
            self._leaving.join()
        self._pool.shutdown(kill_workers=True)
        # An interrupted command exits at once, and the semaphore would be reported as leaked.
        self._process._worker_exit_lock = self._process._args = None


def _dismiss(workers: list[_Worker]) -> None:
    deadline = time.monotonic() + _LEAVING_SECONDS
    for worker in workers:
        worker.ask_to_leave()
    for worker in workers:
        while worker.is_running and time.monotonic() < deadline:
            time.sleep(0.005)
        worker.close()


def timed_out(seconds: float) -> str:
    return f"it ran past the timeout of {seconds:g} s"


# The rest runs in a worker.

_resident: dict[str, Any] = {}


def leave_word(number: int, details: Details) -> None:
    """Say what a trial has drawn so far, in case its process dies. Elsewhere, do nothing."""
    if file := _resident.get("words"):
        file.seek(0)
        file.write(pickle.dumps((number, details)))


def _settle_in() -> None:
    from loky import process_executor

    if hasattr(os, "setsid"):
        os.setsid()
    os.dup2(2, 1)  # standard output is for the report
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    # loky would take the user's data for a leak, and swap this process for an empty one.
    process_executor._MAX_MEMORY_LEAK_SIZE = math.inf
    multiprocessing.set_start_method(None, force=True)  # the user's choice, as in a script


def _open(pickled: bytes, words: Path) -> None:
    objective, resources = pickle.loads(pickled), ExitStack()
    resources.enter_context(objective.opened())
    _resident.update(objective=objective, resources=resources, words=words.open("wb", buffering=0))


def _run_trial(trial: Trial) -> Result | None:
    stop = Stop()
    try:
        return finish(_resident["objective"].start(trial, stop), stop)
    finally:
        print(end="", flush=True)  # the process may yet be killed
