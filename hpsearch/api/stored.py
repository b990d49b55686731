"""Finding, listing, stopping and removing stored studies, and loading their models."""

import logging
import os
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from hpsearch.core import values
from hpsearch.core.errors import InputError, SearchError, within
from hpsearch.engine.custom import resolve
from hpsearch.engine.network import Build
from hpsearch.model import file
from hpsearch.model.model import Model
from hpsearch.report.listing import Listing

if TYPE_CHECKING:
    from wsgiref.simple_server import WSGIServer

    from hpsearch.report.summary import Summary
    from hpsearch.store.database import Database

Storage = str | os.PathLike[str] | None

log = logging.getLogger(__name__)


def studies(*, storage: Storage = None) -> Listing:
    """The studies in `storage`, oldest first, each as the dict that `list --json` prints.

    >>> [line["study"] for line in hpsearch.studies() if line["state"] == "done"]
    """
    from hpsearch.store.records import progress
    from hpsearch.store.studies import all_studies

    with open_database(storage) as database:
        return Listing(progress(database, study) for study in all_studies(database))


def stop(study: str, *, storage: Storage = None) -> bool:
    """Stop the study of this name in every process. Gives False if it had already ended.

    >>> hpsearch.stop("churn-tpe")
    """
    from hpsearch.store.studies import DONE, FAILED, STOPPED, find, set_status

    with open_database(storage) as database:
        found = find(database, study)
        if is_unfinished := found.status not in (DONE, FAILED):
            set_status(database, found, STOPPED)
    return is_unfinished


def delete(
    study: str, *, storage: Storage = None, confirm: Callable[[], None] | None = None
) -> None:
    """Remove the study of this name for good, with its trials and its model.

    `confirm` is called once the study is found, and may raise to keep it.

    >>> hpsearch.delete("churn-tpe")
    """
    from hpsearch.store.studies import delete, id_of

    with open_database(storage) as database:
        id = id_of(database, study)
        if confirm:
            confirm()
        delete(database, id)


def load(
    model: str | os.PathLike[str],
    *,
    storage: Storage = None,
    threshold: float | str | None = None,
    network: str | Build | None = None,
) -> Model:
    """The model in an exported `.safetensors` file, or that of the study of this name.

    Args:
        storage: The database that holds the study.
        threshold: For two classes, a probability; or, for a study, a rule such as "f1".
        network: Your own network, if the model was made with one.

    >>> hpsearch.load("churn-tpe", threshold="f1").predict(frame)
    """
    path = Path(model).expanduser()
    if path.suffix.lower() in (".pt2", ".onnx"):
        raise InputError(f"{path} has no column handling; give the study or its .safetensors file")
    if path.suffix.lower() == ".safetensors":
        with within(path):
            loaded = with_threshold(_read_model(path), threshold)
    else:
        summary = summary_of(os.fspath(model), storage, threshold)
        loaded = model_of(summary)
        if summary.superseded:
            log.warning("%s", summary.superseded)
    return file.with_network(loaded, resolve(network))


def summary_of(
    name: str | None, storage: Storage, threshold: float | str | None = None
) -> "Summary":
    """A stored study, by default the one last run, optionally under another threshold."""
    from hpsearch.report.loading import load_summary
    from hpsearch.report.network_summary import NetworkSummary
    from hpsearch.store.studies import find

    with open_database(storage) as database:
        summary = load_summary(database, find(database, name))
    if threshold is None or not isinstance(summary, NetworkSummary) or summary.final is None:
        return summary
    from hpsearch.tabular.experiment import thresholded

    return replace(
        summary, final=thresholded(summary.final, summary.study, values.threshold_rule(threshold))
    )


def model_of(summary: "Summary") -> Model:
    from hpsearch.report.network_summary import NetworkSummary

    if not isinstance(summary, NetworkSummary):
        raise InputError(f"{summary.study.name} tuned your own code, so it has no model")
    if summary.final is None:
        raise SearchError(
            f"{summary.study.name} has no model; run it to its end with --finalists of 1 or more"
        )
    with within(f"the model of {summary.study.name}"):
        return file.from_bytes(summary.final.model)


def dashboard(*, port: int = 8080, host: str = "127.0.0.1", storage: Storage = None) -> str:
    """Serve optuna-dashboard in the background until Python exits. Gives its address.

    Args:
        port: 0 takes any free one.
        host: The dashboard has no login: whoever reaches this address can delete studies.
        storage: The database to show.

    >>> webbrowser.open(hpsearch.dashboard(port=0))
    """
    server = dashboard_server(storage, host, port)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://{host}:{server.server_port}/"


def dashboard_server(storage: Storage, host: str, port: int) -> "WSGIServer":
    """optuna-dashboard, listening but not yet serving."""
    from hpsearch.store.studies import find

    with open_database(storage) as database:
        if not database.is_ready:
            find(database, None)  # says that there is none
    from hpsearch.store.dashboard import server

    return server(database.location, host, port)


def open_database(storage: Storage, create: bool = False) -> "Database":
    from hpsearch.store.database import Database
    from hpsearch.store.location import Location

    return Database(Location.of(storage), create)


def with_threshold(model: Model, threshold: float | str | None) -> Model:
    if threshold is None:
        return model
    rule = values.threshold_rule(threshold)
    if model.encoding.target.kind != "binary" or not rule[0].isdigit():
        raise InputError(
            "--threshold takes a probability, for two classes; other rules need the study's name"
        )
    return replace(model, threshold=float(rule))


def _read_model(path: Path) -> Model:
    try:
        return file.from_bytes(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None
