"""Where a database is, and how to name it without giving away its password."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from hpsearch.core.errors import InputError


@dataclass(frozen=True)
class Location:
    name: str  # safe to print
    url: URL = field(repr=False)
    path: Path | None  # of a SQLite file

    @classmethod
    def of(cls, storage: str | os.PathLike[str] | None) -> "Location":
        given = os.fspath(storage or os.environ.get("HPSEARCH_STORAGE") or "hpsearch.db")
        if ":/" not in given or Path(given).drive:
            if "password=" in given:
                raise InputError(
                    "the storage is not a path or a URL; try postgresql://user@host/db"
                )
            return cls._file(given)
        url = _parse(given)
        if url.get_backend_name() == "sqlite":
            return cls._file(url.database or ":memory:")
        if url.get_backend_name() not in ("postgresql", "postgres"):
            raise InputError(
                f"{url.get_backend_name()} storage is not supported; use SQLite or postgresql://"
            )
        shown = URL.create("postgresql", url.username, None, url.host, url.port, url.database)
        # Left to the database's own encoding, text from a SQL_ASCII one would come as bytes.
        url = url.set(drivername="postgresql+psycopg").update_query_dict(
            {"client_encoding": "utf8"}
        )
        return cls(shown.render_as_string(), url, None)

    @classmethod
    def _file(cls, name: str) -> "Location":
        if name == ":memory:":
            raise InputError("a study needs a file to live in; give --storage a path")
        path = Path(name).expanduser().resolve()
        return cls(name, URL.create("sqlite", database=str(path)), path)

    @property
    def optuna_url(self) -> str:
        """With the password: for Optuna to connect with, never to print."""
        return self.url.render_as_string(hide_password=False)

    def stored_path(self, path: str) -> str:
        """A data file's path as a study keeps it: relative to a SQLite file if it is nearby."""
        absolute = Path(path).resolve()
        if self.path and absolute.is_relative_to(self.path.parent):
            return f"./{absolute.relative_to(self.path.parent)}"
        return str(absolute)

    def found_path(self, stored: str) -> str:
        """The inverse of `stored_path`, wherever the folder is now."""
        return str(self.path.parent / stored) if self.path else stored


def _parse(given: str) -> URL:
    problem = InputError(
        "the storage URL cannot be read; write postgresql://user:password@host:port/database, "
        "with any @ or / in the password as %40 or %2F"
    )
    try:
        url = make_url(given)
    except (ArgumentError, ValueError):
        raise problem from None
    # After a stray @, part of the password would pass for the host, and be printed as one.
    if url.get_backend_name() != "sqlite" and "@" in f"{url.host}{url.database}":
        raise problem
    return url
