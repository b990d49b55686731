"""Serving optuna-dashboard."""

import errno
import threading
from contextlib import suppress
from socketserver import ThreadingMixIn
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

from optuna.storages import get_storage
from optuna_dashboard import _importance, wsgi

from hpsearch.core.errors import HpsearchError, InputError
from hpsearch.store import dashboard_script, mirror
from hpsearch.store.database import Database
from hpsearch.store.location import Location
from hpsearch.store.optuna_studies import plain_storage

_LOCAL_NAMES = ("127.0.0.1", "localhost")
_SCRIPT_HEADERS = {"Content-Type": "text/javascript; charset=utf-8", "Content-Encoding": "gzip"}


def server(location: Location, host: str, port: int) -> WSGIServer:
    """optuna-dashboard, listening but not yet serving."""
    app: Any = _Dashboard(location)
    try:
        return make_server(
            host, port, _local_only(app) if host in _LOCAL_NAMES else app, _Server, _Quiet
        )
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise HpsearchError(f"port {port} is in use; choose another with --port") from None
        raise InputError(f"cannot listen on {host}:{port}: {error.strerror}") from None


class _Dashboard:
    """optuna-dashboard with a mended script, and new caches whenever the old could be wrong."""

    def __init__(self, location: Location) -> None:
        self._location, self._lock = location, threading.Lock()
        self._editions, self._storage = self._read_editions(), plain_storage(location)
        self._app = wsgi(get_storage(self._storage))

    def __call__(self, environ: dict[str, Any], start_response: Any) -> Any:
        path = environ["PATH_INFO"]
        if path == "/static/bundle.js":
            start_response("200 OK", [*_SCRIPT_HEADERS.items()])
            return [dashboard_script.compressed()]
        if path.startswith("/api/studies"):
            self._refresh()
        if path.endswith("/param_importances"):
            _importance.param_importance_cache.clear()  # shared by all databases in a process
        return self._app(environ, start_response)

    def _refresh(self) -> None:
        with self._lock, suppress(HpsearchError):  # as between a file's removal and the next run
            if (editions := self._read_editions()) != self._editions:
                self._storage.engine.dispose()
                self._editions, self._app = editions, wsgi(get_storage(self._storage))

    def _read_editions(self) -> dict[int, Any]:
        # A connection that was kept open would go on reading a file that has been replaced.
        with Database(self._location) as database:
            return database.read(mirror.editions)


def _local_only(app: Any) -> Any:
    """A web page could otherwise reach the dashboard by pointing its own name at 127.0.0.1."""

    def guarded(environ: dict[str, Any], start_response: Any) -> Any:
        if environ.get("HTTP_HOST", "localhost").split(":")[0] in _LOCAL_NAMES:
            return app(environ, start_response)
        start_response("403 Forbidden", [("Content-Type", "text/plain")])
        return [b"This dashboard answers only as 127.0.0.1 or localhost; see --host."]

    return guarded


class _Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True


class _Quiet(WSGIRequestHandler):
    def log_message(self, *_: Any) -> None:
        """The page polls every few seconds; a line for each request would bury the address."""
