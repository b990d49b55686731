"""Commands that queue studies, work through them, and stop or remove them."""

import sys
import time
from contextlib import redirect_stdout
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from hpsearch.cli import console, options
from hpsearch.cli.sources import check_once, for_each
from hpsearch.core.errors import HpsearchError, MachineError
from hpsearch.core.request import IN_MEMORY
from hpsearch.core.settings import (
    CUSTOM,
    DEFAULT_WINDOW,
    MACHINE,
    NETWORKS_ONLY,
    READING,
    STUDY,
    TABLE,
    parse_settings,
)
from hpsearch.report.text import printable

if TYPE_CHECKING:
    from hpsearch.report.summary import Summary
    from hpsearch.store.database import Database
    from hpsearch.store.studies import Study

_POLL_SECONDS = 1.0


@click.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@options.settings(STUDY, NETWORKS_ONLY, CUSTOM, TABLE, READING, "storage", "jobs")
@options.as_json
def submit(sources: tuple[str, ...], as_json: bool, **given: Any) -> int:
    """Check studies and queue them for a worker, without training.

    --jobs is how many trials the workers should be able to train at once.
    """
    check_once(given, sources)
    from hpsearch import api
    from hpsearch.core.request import parse_request
    from hpsearch.store.records import progress

    def submit_one(source: str) -> None:
        request = parse_request(source, given)
        settings = request.settings
        is_wide = (settings.jobs or 0) > DEFAULT_WINDOW and not settings.is_custom
        if is_wide and not settings.window:
            request = replace(request, settings=replace(settings, window=settings.jobs))
        plan = api.plan_of(request)
        with _open(settings.storage, create=not settings.from_) as database:
            study = plan.enter(database)
            if as_json:
                console.emit_json(progress(database, study))
            else:
                click.echo(printable(f"Queued {study.name}."))

    return for_each(sources, submit_one)


@click.command()
@click.option("--until-idle", is_flag=True, help="Exit once no study is left, instead of waiting.")
@click.option(
    "--allow-code", is_flag=True, help="Also run the functions and commands that studies name."
)
@options.settings(MACHINE, "network")
@options.as_json
def worker(until_idle: bool, allow_code: bool, as_json: bool, **given: Any) -> None:
    """Work through the unfinished studies in order.

    Studies of your own code are passed by without --allow-code, which trusts whoever can write to
    the database. --network allows one network alone.
    """
    from hpsearch.store import studies
    from hpsearch.tabular.objective import check_machine

    settings = parse_settings(given)
    check_machine(settings)  # or its fault would be laid on every study in turn
    with _open(settings.storage, create=not until_idle) as database:
        allowed = _Permission(allow_code, given["network"])
        while (study := _next_study(database, allowed)) or not until_idle:
            if study is None:
                time.sleep(_POLL_SECONDS)
                continue
            try:
                console.emit_report(_work_on(study, given), as_json)
            except MachineError:
                raise
            except Exception as error:  # even a bug in one study must not stop the queue
                known = isinstance(error, HpsearchError)
                reason = str(error) if known else f"{type(error).__name__}: {error}"
                console.error(f"{study.name}: {reason}")
                studies.set_status(database, study, studies.FAILED, reason)


@click.command()
@click.argument("study")
@options.settings("storage")
def stop(study: str, storage: str | None) -> None:
    """Stop a running or queued study. Running it again resumes it."""
    from hpsearch.store import studies

    with _open(storage) as database:
        found = studies.find(database, study)
        if found.status in (studies.DONE, studies.FAILED):
            click.echo(f"{found.name} has already ended.")
        else:
            studies.set_status(database, found, studies.STOPPED)
            click.echo(f"Stopped {found.name}.")


@click.command()
@click.argument("study")
@click.option("--yes", is_flag=True, help="Do not ask.")
@options.settings("storage")
@options.as_json
def delete(study: str, yes: bool, storage: str | None, as_json: bool) -> None:
    """Remove a study, with its trials and its model."""
    from hpsearch.store import studies

    with _open(storage) as database:
        found = studies.find(database, study)
        if not yes:
            click.confirm(f"Delete {found.name} for good? (--yes skips this)", abort=True, err=True)
        studies.delete(database, found)
    if as_json:
        console.emit_json({"deleted": found.name})
    else:
        click.echo(f"Deleted {found.name}.")


COMMANDS = (submit, worker, stop, delete)


def _open(storage: str | None, create: bool = False) -> "Database":
    from hpsearch.store.database import Database
    from hpsearch.store.location import Location

    return Database(Location.of(storage), create)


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
            console.say(f"Passing by {study.name}: {reason}.")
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


def _work_on(study: "Study", given: dict[str, Any]) -> "Summary":
    from hpsearch import api
    from hpsearch.core.request import parse_options
    from hpsearch.engine.custom import resolve

    request = parse_options(study.options, given | {"network": None, "trials": study.budget})
    request = replace(request, name=study.name)
    with redirect_stdout(sys.stderr):
        return console.watch(api.events(request, resolve(request.settings.network), queued=True))
