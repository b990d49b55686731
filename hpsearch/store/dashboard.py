"""The database as Optuna's own tools see it."""

import errno
from socketserver import ThreadingMixIn
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

import optuna

from hpsearch.core.errors import HpsearchError, InputError
from hpsearch.store.location import Location

_LOCAL_NAMES = ("127.0.0.1", "localhost")


def load_study(location: Location, name: str) -> optuna.Study:
    return optuna.load_study(study_name=name, storage=_storage(location))


def server(location: Location, host: str, port: int) -> WSGIServer:
    """optuna-dashboard, listening but not yet serving."""
    from optuna_dashboard import wsgi

    app: Any = wsgi(_storage(location))
    try:
        return make_server(
            host, port, _local_only(app) if host in _LOCAL_NAMES else app, _Server, _Quiet
        )
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise HpsearchError(f"port {port} is in use; choose another with --port") from None
        raise InputError(f"cannot listen on {host}:{port}: {error.strerror}") from None


def _storage(location: Location) -> optuna.storages.BaseStorage:
    """With Optuna's cache of finished trials, so that a poll reads only what is new."""
    waiting = {"connect_args": {"timeout": 60}} if location.path else {"pool_pre_ping": True}
    return optuna.storages.get_storage(optuna.storages.RDBStorage(location.optuna_url, waiting))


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
