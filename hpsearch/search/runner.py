"""The search loop: claim trials, run them, store what finishes, until the budget is met."""

import math
import time
from collections.abc import Generator, Iterator
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue

from hpsearch.core.dimensions import Params
from hpsearch.core.errors import StorageError
from hpsearch.core.trial import FAILED, Result
from hpsearch.search.history import History
from hpsearch.search.samplers import Sampler
from hpsearch.search.workers.pool import Pool
from hpsearch.store.ledger import Ledger, Updates

# These pace the work. They cannot change its results.
_POLL_SECONDS = 0.25  # between looks at the store, while busy
_IDLE_SECONDS = 0.02  # the same, while waiting for another process
_QUEUED_SECONDS = 0.1  # of work to keep claimed beyond what is running
_MOST_QUEUED = 128
_MOST_QUEUED_CUSTOM = 4  # the user's code may be instant on one trial and take hours on the next
_PROPOSING_SECONDS = 0.05  # before the proposals so far are claimed and started
_FIRST_FAILURES = 6  # with nothing but these, the fault is in the objective and not in the params


class Runner:
    """One process's part in a study."""

    def __init__(self, ledger: Ledger, pool: Pool, budget: int, deadline: float = math.inf) -> None:
        self.history = History(ledger.study.spec)
        self.total = budget
        self.stopped = False  # by `hpsearch stop`
        self._ledger, self._pool, self._deadline = ledger, pool, deadline
        self._sampler = Sampler(self.history)
        self._in_flight: set[int] = set()
        self._finished: SimpleQueue[Future[Result]] = SimpleQueue()
        self._unsaved: list[Result] = []
        self._shared = False  # whether other processes are at work
        self._failures, self._has_worked = 0, False
        self._trial_seconds = _QUEUED_SECONDS

    def run(self) -> Generator[Result, None, None]:
        """Yield every result of the study once it is stored, whichever process ran it."""
        try:
            yield from self._take(self._ledger.updates())
            self.total = max(self.total, len(self.history))
            while not self.stopped and (self._unsaved or self._has_work):
                if self._shared:
                    yield from self._take(self._ledger.updates())
                proposals = self._propose()
                updates = self._ledger.exchange(self._unsaved, proposals, room=self._room)
                saved, self._unsaved = self._unsaved, []
                yield from saved
                yield from self._take(updates)
                self._wait()
        except StorageError:
            raise
        except BaseException:
            if results := self._left_over():
                self._ledger.leave(results)
            raise
        if results := self._left_over():
            self._ledger.exchange(results, [], room=0)

    @property
    def _is_hopeless(self) -> bool:
        return self._failures >= _FIRST_FAILURES and not self._has_worked

    @property
    def _has_work(self) -> bool:
        return self.history.settled < self.total and bool(self._in_flight or not self._is_hopeless)

    @property
    def _capacity(self) -> int:
        queued = self._pool.width * _QUEUED_SECONDS / self._trial_seconds
        most = _MOST_QUEUED_CUSTOM if self.history.spec.code else _MOST_QUEUED
        return self._pool.width + min(most, round(queued))

    @property
    def _room(self) -> int:
        return self._capacity - len(self._in_flight)

    def _may_propose(self, number: int) -> bool:
        return number < self.total and self.history.is_ready(number) and not self._is_hopeless

    def _propose(self) -> list[Params]:
        history, began = self.history, time.monotonic()
        if began >= self._deadline:
            self.total = max(min(self.total, len(history)), 1)
        first = len(history)
        proposals: list[Params] = []
        while len(proposals) < self._room and self._may_propose(len(history)):
            proposals.append(self._sampler.propose())
            history.add_point(proposals[-1])
            if time.monotonic() - began > _PROPOSING_SECONDS and len(proposals) >= self._room / 8:
                break
        history.forget_points_from(first)  # they are the study's only once the store says so
        return proposals

    def _take(self, updates: Updates) -> Iterator[Result]:
        self.stopped, self._shared = updates.stopped, updates.shared
        for point in updates.points:
            self.history.add_point(point)
        for result in updates.results:
            if result.number not in self.history.losses:
                self._has_worked |= result.state != FAILED
                self.history.add_result(result)
                yield result
        for number in sorted(updates.claimed - self._in_flight):
            if number not in self.history.losses:
                self._in_flight.add(number)
                future = self._pool.submit(self.history.trial(number))
                future.add_done_callback(self._finished.put)

    def _wait(self) -> None:
        """Gather results until the pool is about to run dry, so that they are stored in batches."""
        is_busy = len(self._in_flight) >= self._pool.width
        until = time.monotonic() + (_POLL_SECONDS if is_busy else _IDLE_SECONDS)
        while self._has_work and not self.stopped:
            running_low = len(self._in_flight) < (self._capacity + self._pool.width + 1) // 2
            may_start = running_low and self._may_propose(len(self.history))
            try:
                timeout = 0 if may_start else max(0, until - time.monotonic())
                self._collect(self._finished.get(timeout=timeout).result())
            except Empty:
                return
            if self._shared:  # another process may be waiting for this result
                until = min(until, time.monotonic() + _IDLE_SECONDS)

    def _collect(self, result: Result) -> None:
        self._in_flight.discard(result.number)
        self._failures += result.state == FAILED
        self._has_worked |= result.state != FAILED
        self._trial_seconds += 0.2 * (max(result.seconds, 1e-4) - self._trial_seconds)
        if result.number not in self.history.losses:  # or our lease ran out, and another won
            self._unsaved.append(result)
            self.history.add_result(result)

    def _left_over(self) -> list[Result]:
        """The results that are not stored yet."""
        with suppress(Empty):
            while future := self._finished.get_nowait():
                if not future.exception():
                    self._collect(future.result())
        return self._unsaved
