"""Transactions that wait out locks and lost connections, and fail in plain words."""

import logging
import math
import os
import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePath
from typing import Self, TypeVar
from urllib.parse import quote

from sqlalchemy import Connection, Engine, QueuePool, create_engine
from sqlalchemy.exc import DBAPIError

from hpsearch.core.errors import InputError, StorageError
from hpsearch.store import schema
from hpsearch.store.clerk import Clerk
from hpsearch.store.location import Location

T = TypeVar("T")

_LOCK_SECONDS, _RECONNECT_SECONDS, _QUIET_SECONDS = 600, 120, 3
_BUSY_SECONDS = 0.2  # for one attempt, so that Ctrl-C is answered between attempts

_PASSING_STATES = (  # PostgreSQL's, by prefix
    "08",  # the connection failed
    "23503",  # Optuna deleted or renamed the study under us; the next attempt learns which
    "25P03",  # we froze in our turn
    "40",  # rolled back, as after a deadlock
    "53300",  # too many connections
    "57P",  # the server is shutting down
)
_REMEDIES = {
    "SQLITE_NOTADB": "choose another --storage",
    "SQLITE_CORRUPT": "restore it from a copy",
    "SQLITE_FULL": "free some space and run again; stored trials are safe",
    "SQLITE_IOERR": "check that the disk is not full, and run again; stored trials are safe",
    "SQLITE_READONLY": "check that it was not moved and that it and its folder can be written",
    "SQLITE_CANTOPEN": "check that it was not moved and that it and its folder can be written",
}

log = logging.getLogger(__name__)


class Database:
    """An open database. Only with `create` is a missing one made."""

    def __init__(self, location: Location, create: bool = False) -> None:
        self.location = location
        self._reached = False
        self._clerk = Clerk()
        # Writers take turns, so that trial ids are committed in order, as Optuna's caches need.
        if location.path:
            self._engine = _sqlite(location.path, location.name, create)
            self._begin_read, self._begin_write = "BEGIN", "BEGIN IMMEDIATE"
        else:
            from hpsearch.store import postgresql

            self._engine = postgresql.engine(location.url)
            self._begin_read = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY"
            self._begin_write = postgresql.take_turn(_BUSY_SECONDS)
        try:
            if create and not location.path:
                self._clerk.run(partial(postgresql.create_if_missing, self._engine))
            self.is_ready = self.read(self._named(schema.is_ready))
            if create and not self.is_ready:
                self.write(self._named(schema.create))
                self.is_ready = True
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with suppress(TimeoutError):
            self._clerk.run(self._engine.dispose, hurry=True)

    def read(self, work: Callable[[Connection], T]) -> T:
        """Run `work` on one consistent view."""
        return self._transact(partial(self._attempt, self._begin_read, work), math.inf)

    def write(self, work: Callable[[Connection], T], patience: float = math.inf) -> T:
        """Run `work` under the write lock. It may be run again, even after it has committed.

        A process on its way out gives its `patience` in seconds, and waits for no silent server.
        """
        return self._transact(partial(self._attempt, self._begin_write, work), patience)

    def _transact(self, attempt: Callable[[], T], patience: float) -> T:
        # Each kind of failure is timed from its first, since this process may have been frozen.
        since: dict[float, float] = {}
        announced = False
        while True:
            try:
                return self._clerk.run(attempt, hurry=patience < math.inf)
            except TimeoutError:
                raise StorageError(f"{self.location.name} does not answer") from None
            except DBAPIError as error:
                worth, now = self._worth_waiting(error), time.monotonic()
                waited = now - since.setdefault(worth, now)
                if waited >= min(patience, worth):
                    raise StorageError(self._explain(error)) from None
                if waited > _QUIET_SECONDS and not announced:
                    log.info("Waiting for %s: %s", self.location.name, _cause(error))
                    announced = True
                time.sleep(min(0.01 + waited / 10, 0.5))

    def _attempt(self, begin: str, work: Callable[[Connection], T]) -> T:
        with self._engine.begin() as connection:
            self._reached = True
            connection.exec_driver_sql(begin)
            return work(connection)

    def _worth_waiting(self, error: DBAPIError) -> float:
        if self.location.path:
            return _LOCK_SECONDS if _sqlite_code(error) == "SQLITE_BUSY" else 0
        state = getattr(error.orig, "sqlstate", None)
        if state == "55P03":  # a lock is held
            return _LOCK_SECONDS
        passing = state is None or state.startswith(_PASSING_STATES)  # none: a lost connection
        return _RECONNECT_SECONDS if passing and self._reached else 0

    def _explain(self, error: DBAPIError) -> str:
        remedy = _REMEDIES.get(_sqlite_code(error))
        if not self.location.path and self._worth_waiting(error) == _RECONNECT_SECONDS:
            remedy = "stored trials are safe, and the same command resumes once the server is back"
        return f"{self.location.name}: {_cause(error)}" + (f"; {remedy}" if remedy else "")

    def _named(self, work: Callable[[Connection], T]) -> Callable[[Connection], T]:
        def with_name(connection: Connection) -> T:
            try:
                return work(connection)
            except StorageError as error:
                raise StorageError(f"{self.location.name} {error}") from None

        return with_name


def _cause(error: DBAPIError) -> str:
    return str(error.orig).strip().partition("\n")[0]


def _sqlite_code(error: DBAPIError) -> str:
    """The primary code, such as SQLITE_IOERR for SQLITE_IOERR_WRITE."""
    return "_".join(getattr(error.orig, "sqlite_errorname", "").split("_")[:2])


def _sqlite(path: Path, name: str, create: bool) -> Engine:
    if path.is_dir():
        raise InputError(f"{name} is a folder; give --storage the path of a file")
    if not path.exists() and not create:
        raise InputError(f"there is no database at {name}; run a study first, or give --storage")
    if not path.exists():
        try:
            # Not through open(): closing any descriptor of a file drops the process's locks on it.
            sqlite3.connect(path).close()
        except sqlite3.Error:
            reason = "cannot be written" if path.parent.is_dir() else "does not exist"
            raise StorageError(
                f"cannot create {name}, as its folder {reason}; choose another --storage"
            ) from None

    return create_engine("sqlite://", creator=partial(open_file, path), poolclass=QueuePool)


def open_file(path: PurePath) -> sqlite3.Connection:
    """An existing SQLite file. WAL stays off, since it does not work on network file systems."""
    # With its separators quoted too, no part of a Windows share's path passes for a URI's host.
    uri = f"file:{quote(os.fsencode(path), safe='')}?mode=rw"
    return sqlite3.connect(
        uri, timeout=_BUSY_SECONDS, uri=True, isolation_level=None, check_same_thread=False
    )
