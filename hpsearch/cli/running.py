"""Commands that train, queue or remove studies."""

import sys
import time
from collections.abc import Callable
from contextlib import closing, redirect_stdout
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from hpsearch.cli import console, options
from hpsearch.core.errors import HpsearchError, InputError, MachineError
from hpsearch.core.settings import DEFAULT_WINDOW, MACHINE, READING, STUDY, TABLE, parse_settings
from hpsearch.report.text import printable

if TYPE_CHECKING:
    from hpsearch.report.summary import Summary
    from hpsearch.store.database import Database
    from hpsearch.store.studies import Study
    from hpsearch.study.execution import Events

_POLL_SECONDS = 1.0


@click.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@options.settings(STUDY, TABLE, READING, MACHINE)
@options.as_json
def run(sources: tuple[str, ...], as_json: bool, **given: Any) -> int:
    """Run or resume a study, and report it.

    SOURCE is boston, phishing, iris, a table file or a study .toml file.
    """
    parse_settings(given)  # a bad option is told once, not once for each source
    from hpsearch import api
    from hpsearch.core.request import parse_request

    def run_one(source: str) -> None:
        request = parse_request(source, given)
        with redirect_stdout(sys.stderr):  # what the user's own network prints
            summary = _watch(api.events(request, api.network_of(request, source)))
        console.emit_report(summary, as_json)

    return _for_each(sources, run_one)


@click.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@options.settings(STUDY, TABLE, READING, "storage", "jobs")
@options.as_json
def submit(sources: tuple[str, ...], as_json: bool, **given: Any) -> int:
    """Check studies and queue them for a worker, without training.

    --jobs is how many trials the workers should be able to train at once.
    """
    parse_settings(given)
    from hpsearch import api
    from hpsearch.core.request import parse_request
    from hpsearch.store.records import progress

    def submit_one(source: str) -> None:
        request = parse_request(source, given)
        settings = request.settings
        if settings.jobs and settings.jobs > DEFAULT_WINDOW and not settings.window:
            request = replace(request, settings=replace(settings, window=settings.jobs))
        plan = api.plan_of(request)
        with _open(settings.storage, create=not settings.from_) as database:
            study = plan.enter(database)
            if as_json:
                console.emit_json(progress(database, study))
            else:
                click.echo(printable(f"Queued {study.name}."))

    return _for_each(sources, submit_one)


@click.command()
@click.option("--until-idle", is_flag=True, help="Exit once no study is left, instead of waiting.")
@options.settings(MACHINE, "network")
@options.as_json
def worker(until_idle: bool, as_json: bool, **given: Any) -> None:
    """Work through the unfinished studies in order.

    A study of your own network runs only if --network names that function.
    """
    from hpsearch.store import studies
    from hpsearch.tabular.objective import check_machine

    settings = parse_settings(given)
    check_machine(settings)  # or its fault would be laid on every study in turn
    with _open(settings.storage, create=not until_idle) as database:
        while (study := _next_study(database)) or not until_idle:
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


COMMANDS = (run, submit, worker, stop, delete)


def _open(storage: str | None, create: bool = False) -> "Database":
    from hpsearch.store.database import Database
    from hpsearch.store.location import Location

    return Database(Location.of(storage), create)


def _for_each(sources: tuple[str, ...], act: Callable[[str], None]) -> int:
    """Go on past a failure, and give the worst exit status."""
    status = 0
    for source in sources:
        try:
            act(source)
        except HpsearchError as error:
            named = len(sources) == 1 or str(error).startswith(source)
            console.error(str(error) if named else f"{source}: {error}")
            status = max(status, error.exit_status)
    return status


def _watch(events: "Events") -> "Summary":
    from hpsearch.report.summary import Summary

    with closing(events), closing(console.Meter()) as meter:
        while not isinstance(event := next(events), Summary):
            meter.show(event)
    return event


def _next_study(database: "Database") -> "Study | None":
    """The first that nobody is running; failing that, the first that could use help."""
    from hpsearch.store import records, studies

    unfinished = [study for study in studies.all_studies(database) if study.status == studies.OPEN]
    idle = (study for study in unfinished if records.progress(database, study)["state"] == "queued")
    return next(idle, unfinished[0] if unfinished else None)


def _work_on(study: "Study", given: dict[str, Any]) -> "Summary":
    from hpsearch import api
    from hpsearch.core.request import parse_options
    from hpsearch.engine.custom import resolve

    network = study.options.get("network")
    if network and network != given["network"]:
        raise InputError(
            f"it uses the network {network}; if you trust that code, submit it again and give the "
            f"worker --network {network}"
        )
    request = parse_options(study.options, given | {"network": None, "trials": study.budget})
    request = replace(request, name=study.name)
    with redirect_stdout(sys.stderr):
        return _watch(
            api.events(request, resolve(given["network"]) if network else None, queued=True)
        )
