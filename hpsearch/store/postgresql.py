"""Connections to PostgreSQL that outlast a silent server, a frozen peer and a connection pooler."""

import time
from collections.abc import Generator, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from sqlalchemy import URL, Engine, create_engine
from sqlalchemy.dialects.postgresql.psycopg import PGDialect_psycopg
from sqlalchemy.exc import DBAPIError

from hpsearch.core.errors import missing_extra
from hpsearch.store.leases import lease_seconds

try:
    import psycopg
    from psycopg import sql
except ImportError:
    raise missing_extra("PostgreSQL storage", "postgres") from None

_CONNECT_SECONDS, _SILENT_SECONDS = 10, 60


def engine(url: URL) -> Engine:
    return create_engine(url, creator=partial(connect, url, cursor_factory=_WholeMessageCursor))


def connect(url: URL, **options: Any) -> psycopg.Connection[Any]:
    _, given = PGDialect_psycopg().create_connect_args(url)
    return _Connection.connect(
        **{"connect_timeout": _CONNECT_SECONDS, **given, **options},
        prepare_threshold=None,  # behind PgBouncer, each transaction may be in another session
    )


def create_if_missing(engine: Engine) -> None:
    """Another process may win the race. Any other failure shows at the next connection."""
    url = engine.url
    try:
        engine.connect().close()
    except DBAPIError as error:
        if f'database "{url.database}" does not exist' not in str(error.orig):
            return
        creating = sql.SQL("CREATE DATABASE {}").format(sql.Identifier(url.database or ""))
        with suppress(psycopg.Error), connect(url.set(database="postgres"), autocommit=True) as c:
            c.execute(creating)


def take_turn(busy_seconds: float) -> str:
    """The statement that takes the write lock, and has the server drop us if we freeze with it.

    That comes after half a lease, so that the others are in time to renew theirs.
    """
    frozen = f"{round(1000 * min(max(lease_seconds() / 2, 1), 30))}ms"
    return (
        f"SET LOCAL idle_in_transaction_session_timeout = '{frozen}'; "
        f"SET LOCAL tcp_user_timeout = '{frozen}'; "  # for a freeze amid a long answer
        f"SET LOCAL lock_timeout = '{busy_seconds}s'; "
        f"SELECT pg_advisory_xact_lock({int.from_bytes(b'hpsearch')})"
    )


class _WholeMessageCursor(psycopg.ClientCursor[Any]):
    """Sends each statement, or batch of them, as one message.

    The server times an idle client only between whole exchanges. Bound parameters and pipelines
    take several messages, and it would wait for ever for a client that froze between two.
    """

    def executemany(self, query: Any, params_seq: Iterable[Any], **_: Any) -> None:
        self.execute(";".join(self.mogrify(query, params) for params in params_seq))


class _Connection(psycopg.Connection[Any]):
    """Gives up on a silent server. TCP's timeouts miss one that hangs while its host answers."""

    def wait(self, gen: Any, *arguments: Any, **options: Any) -> Any:
        try:
            return super().wait(_until_silent(gen), *arguments, **options)
        except TimeoutError:
            self.close()
            raise psycopg.OperationalError(f"no answer for {_SILENT_SECONDS} s") from None


def _until_silent(exchange: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
    """psycopg resumes an exchange at short intervals, and says whether its socket is ready."""
    heard = time.monotonic()
    try:
        wanted = next(exchange)
        while True:
            if ready := (yield wanted):
                heard = time.monotonic()
            elif time.monotonic() - heard > _SILENT_SECONDS:
                raise TimeoutError
            wanted = exchange.send(ready)
    except StopIteration as end:
        return end.value
