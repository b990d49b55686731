"""Transactions that wait out locks and lost connections, and fail in plain words."""

import logging
import sqlite3
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Self, TypeVar

from sqlalchemy import Connection, Engine, NullPool, QueuePool, create_engine
from sqlalchemy.exc import DBAPIError

from hpsearch.core.errors import InputError, StorageError, missing_extra
from hpsearch.store import schema
from hpsearch.store.location import Location

T = TypeVar("T")

_LOCK_SECONDS, _RECONNECT_SECONDS, _QUIET_SECONDS = 600, 120, 3
_BUSY_SECONDS = 0.2  # for one attempt, so that Ctrl-C is answered between attempts

# Writers take turns, so that trial ids are committed in order, as Optuna's caching readers need.
# PostgreSQL drops a client that freezes in its turn.
_BEGIN = {
    ("sqlite", False): "BEGIN",
    ("sqlite", True): "BEGIN IMMEDIATE",
    ("postgresql", False): "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY",
    ("postgresql", True): (
        "SELECT set_config('idle_in_transaction_session_timeout', '60s', true), "
        f"set_config('lock_timeout', '{_BUSY_SECONDS}s', true), "
        f"pg_advisory_xact_lock({int.from_bytes(b'hpsearch')})"
    ),
}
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
        # Ctrl-C raises in the main thread. Inside a transaction, it could leave the lock held.
        self._clerk = ThreadPoolExecutor(1, "hpsearch-store")
        if location.path:
            self._engine = _sqlite(location.path, location.name, create)
        else:
            self._engine = _postgresql(location, create)
        try:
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
        self._clerk.shutdown()
        self._engine.dispose()

    def read(self, work: Callable[[Connection], T]) -> T:
        """Run `work` on one consistent view."""
        return self._transact(work, False, _LOCK_SECONDS)

    def write(self, work: Callable[[Connection], T], patience: float = _LOCK_SECONDS) -> T:
        """Run `work` under the write lock. It may be run again, even after it has committed."""
        return self._transact(work, True, patience)

    def _transact(self, work: Callable[[Connection], T], writing: bool, patience: float) -> T:
        began, announced = time.monotonic(), False
        while True:
            try:
                return self._clerk.submit(self._attempt, work, writing).result()
            except DBAPIError as error:
                waited = time.monotonic() - began
                if waited >= min(patience, self._worth_waiting(error)):
                    raise StorageError(self._explain(error)) from None
                if waited > _QUIET_SECONDS and not announced:
                    log.info("Waiting for %s", self._explain(error))
                    announced = True
                time.sleep(min(0.01 + waited / 10, 0.5))

    def _attempt(self, work: Callable[[Connection], T], writing: bool) -> T:
        with self._engine.begin() as connection:
            self._reached = True
            connection.exec_driver_sql(_BEGIN[self._engine.name, writing])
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
        cause = str(error.orig).strip().partition("\n")[0]
        remedy = _REMEDIES.get(_sqlite_code(error))
        return f"{self.location.name}: {cause}" + (f"; {remedy}" if remedy else "")

    def _named(self, work: Callable[[Connection], T]) -> Callable[[Connection], T]:
        def with_name(connection: Connection) -> T:
            try:
                return work(connection)
            except StorageError as error:
                raise StorageError(f"{self.location.name} {error}") from None

        return with_name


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

    def connect() -> sqlite3.Connection:
        # WAL stays off, since it does not work on network file systems.
        uri = f"{path.as_uri()}?mode=rw"
        return sqlite3.connect(
            uri, timeout=_BUSY_SECONDS, uri=True, isolation_level=None, check_same_thread=False
        )

    return create_engine("sqlite://", creator=connect, poolclass=QueuePool)


def _postgresql(location: Location, create: bool) -> Engine:
    try:
        engine = create_engine(location.url, connect_args={"connect_timeout": 10})
    except ImportError:
        raise missing_extra("PostgreSQL storage", "postgres") from None
    try:
        engine.connect().close()
    except DBAPIError as error:
        if create and f'database "{location.url.database}" does not exist' in str(error.orig):
            _create_database(location)
    return engine


def _create_database(location: Location) -> None:
    url = location.url.set(database="postgres")
    server = create_engine(url, isolation_level="AUTOCOMMIT", poolclass=NullPool)
    name = server.dialect.identifier_preparer.quote_identifier(location.url.database or "")
    # Another process may have won the race. Any other failure shows when we connect.
    with suppress(DBAPIError), server.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
