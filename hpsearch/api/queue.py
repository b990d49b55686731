"""Queueing studies, and working through them."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from hpsearch.api.running import events, plan_of
from hpsearch.api.stored import open_database
from hpsearch.core.errors import HpsearchError, InputError, MachineError, SearchError
from hpsearch.core.request import IN_MEMORY, Request, parse_options
from hpsearch.core.settings import DEFAULT_WINDOW, parse_settings
from hpsearch.engine.custom import resolve

if TYPE_CHECKING:
    from hpsearch.report.summary import Summary
    from hpsearch.store.database import Database
    from hpsearch.store.studies import Study
    from hpsearch.study.execution import Events

_POLL_SECONDS = 1.0

log = logging.getLogger(__name__)


def enqueue(request: Request) -> dict[str, Any]:
    """Check a study and store it for a worker. Gives its line in `list`."""
    from hpsearch.store.records import progress

    settings = request.settings
    if IN_MEMORY in request.options().values() or callable(settings.network):
        raise InputError(
            "a worker cannot reach a table or a function in memory; "
            "give the table's path, or the function's name as package.module:function"
        )
    is_wide = (settings.jobs or 0) > DEFAULT_WINDOW and not settings.is_custom
    if is_wide and not settings.window:
        request = replace(request, settings=replace(settings, window=settings.jobs))
    plan = plan_of(request)
    with open_database(settings.storage, create=not settings.from_) as database:
        return progress(database, plan.enter(database))


def work_through(
    given: Mapping[str, Any],
    until_idle: bool,
    allow_code: bool,
    watch: Callable[["Events"], "Summary"],
) -> Iterator["Summary | SearchError"]:
    """Have `watch` run each unfinished study. Yields its summary, or why it failed."""
    from hpsearch.store import studies
    from hpsearch.tabular.objective import check_machine

    settings = parse_settings(given)
    check_machine(settings)  # or its fault would be laid on every study in turn
    with open_database(settings.storage, create=not until_idle) as database:
        allowed = _Permission(allow_code, given.get("network"))
        while (study := _next_study(database, allowed)) or not until_idle:
            if study is None:
                time.sleep(_POLL_SECONDS)
                continue
            try:
                summary = watch(_events(study, given))
            except MachineError:
                raise
            except Exception as error:  # even a bug in one study must not stop the queue
                known = isinstance(error, HpsearchError)
                reason = str(error) if known else f"{type(error).__name__}: {error}"
                studies.set_status(database, study, studies.FAILED, reason)
                yield SearchError(f"{study.name}: {reason}")
            else:
                yield summary


class _Permission:
    """Whether a worker may run a study. It says once of each that it may not."""

    def __init__(self, allow_code: bool, network: str | None) -> None:
        self._allow_code, self._network, self._told = allow_code, network, set[str]()

    def __call__(self, study: "Study") -> bool:
        options = study.options
        network, is_custom = options.get("network"), "source" not in options
        if options.get("objective") == IN_MEMORY:
            reason = "its function was given in Python, and can be resumed only from there"
        elif self._allow_code or (not is_custom and network in (None, self._network)):
            return True
        else:
            other = f" or --network {network}" if network else ""
            reason = f"it runs code; if you trust that, give --allow-code{other}"
        if study.id not in self._told:
            log.warning("Passing by %s: %s.", study.name, reason)
            self._told.add(study.id)
        return False


def _next_study(database: "Database", allowed: _Permission) -> "Study | None":
    """The first that nobody is running; failing that, the first that could use help."""
    from hpsearch.store import records, studies

    unfinished = [
        s for s in studies.all_studies(database) if s.status == studies.OPEN and allowed(s)
    ]
    idle = (study for study in unfinished if records.progress(database, study)["state"] == "queued")
    return next(idle, unfinished[0] if unfinished else None)


def _events(study: "Study", given: Mapping[str, Any]) -> "Events":
    request = parse_options(study.options, {**given, "network": None, "trials": study.budget})
    return events(replace(request, name=study.name), resolve(request.settings.network), queued=True)
