"""Commands that queue studies, work through them, and stop or remove them."""

import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any

import click

from hpsearch.cli import console, options
from hpsearch.cli.sources import check_once, for_each
from hpsearch.core.errors import SearchError
from hpsearch.report.meter import watch
from hpsearch.report.text import printable

if TYPE_CHECKING:
    from hpsearch.report.summary import Summary
    from hpsearch.study.execution import Events


@click.command(cls=options.WithPurposes)
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@options.settings("submit")
@options.as_json
def submit(sources: tuple[str, ...], as_json: bool, **given: Any) -> int:
    """Check studies and queue them for a worker, without training.

    --jobs is how many trials the workers should be able to train at once.
    """
    check_once(given, sources)
    from hpsearch import api
    from hpsearch.core.request import parse_request

    def submit_one(source: str) -> None:
        line = api.enqueue(parse_request(source, given))
        if as_json:
            console.emit_json(line)
        else:
            console.emit(printable(f"Queued {line['study']}."))

    return for_each(sources, submit_one)


@click.command()
@click.option(
    "--until-idle", is_flag=True, help="Exit once no study is left, with 1 if any failed."
)
@click.option(
    "--allow-code", is_flag=True, help="Also run the functions and commands that studies name."
)
@options.settings("worker")
@options.as_json
def worker(until_idle: bool, allow_code: bool, as_json: bool, **given: Any) -> int:
    """Work through the unfinished studies in order.

    Studies that run your own code are skipped unless you give --allow-code, which trusts whoever
    can write to the database. --network allows only the network that it names.
    """
    from hpsearch import api

    status = 0
    for end in api.work_through(given, until_idle, allow_code, _watch_on_stderr):
        if isinstance(end, SearchError):
            console.error(str(end))
            status = end.exit_status
        else:
            console.emit_report(end, as_json)
    return status


@click.command()
@click.argument("study")
@options.settings("storage")
def stop(study: str, storage: str | None) -> None:
    """Stop a running or queued study. Running it again resumes it."""
    from hpsearch import api

    has_stopped = api.stop(study, storage=storage)
    console.emit(printable(f"Stopped {study}." if has_stopped else f"{study} has already ended."))


@click.command()
@click.argument("study")
@click.option("--yes", is_flag=True, help="Do not ask.")
@options.settings("storage")
@options.as_json
def delete(study: str, yes: bool, storage: str | None, as_json: bool) -> None:
    """Remove a study, with its trials and its model."""
    from hpsearch import api

    def confirm() -> None:
        click.confirm(f"Delete {study} for good? (--yes skips this)", abort=True, err=True)

    api.delete(study, storage=storage, confirm=None if yes else confirm)
    if as_json:
        console.emit_json({"deleted": study})
    else:
        console.emit(printable(f"Deleted {study}."))


COMMANDS = (submit, worker, stop, delete)


def _watch_on_stderr(events: "Events") -> "Summary":
    with redirect_stdout(sys.stderr):  # what the user's own code prints
        return watch(events)
