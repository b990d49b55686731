"""Work on a database, done away from the thread that asks for it."""

import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

T = TypeVar("T")

_GRACE_SECONDS = 2  # for a caller in a hurry; a database that works needs far less


class Clerk:
    """Runs one task at a time.

    Ctrl-C raises in the main thread, where inside a transaction it could leave the lock held. The
    threads are daemons, unlike an executor's, so that a task that hangs cannot delay the exit.
    """

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._is_stuck = False  # since a caller gave up, no task has ended

    def run(self, task: Callable[[], T], hurry: bool = False) -> T:
        """In a `hurry`, it raises TimeoutError after a moment, or at once if it is still stuck."""
        if sys.is_finalizing():  # no thread can start now
            raise TimeoutError
        future: Future[T] = Future()
        try:
            threading.Thread(target=self._serve, args=(task, future), daemon=True).start()
            if hurry and not wait([future], 0 if self._is_stuck else _GRACE_SECONDS).done:
                self._is_stuck = True
                raise TimeoutError
            return future.result()
        finally:
            future.cancel()  # unless it has begun

    def _serve(self, task: Callable[[], Any], future: Future[Any]) -> None:
        with self._turn:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(task())
                except BaseException as error:
                    future.set_exception(error)
            self._is_stuck = False
