"""Serving optuna-dashboard."""

import errno
from socketserver import ThreadingMixIn
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

from optuna_dashboard import wsgi

from hpsearch.core.errors import HpsearchError, InputError
from hpsearch.store.location import Location
from hpsearch.store.optuna_studies import cached_storage

_LOCAL_NAMES = ("127.0.0.1", "localhost")


def server(location: Location, host: str, port: int) -> WSGIServer:
    """optuna-dashboard, listening but not yet serving."""
    app: Any = wsgi(cached_storage(location))
    try:
        return make_server(
            host, port, _local_only(app) if host in _LOCAL_NAMES else app, _Server, _Quiet
        )
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise HpsearchError(f"port {port} is in use; choose another with --port") from None
        raise InputError(f"cannot listen on {host}:{port}: {error.strerror}") from None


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
