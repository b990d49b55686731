"""Commands that only read what is stored."""

import sys
from contextlib import suppress
from pathlib import Path

import click

from hpsearch.cli import console, options
from hpsearch.core.errors import InputError
from hpsearch.core.files import replacing
from hpsearch.report.text import aligned


@click.command()
@options.study
@click.option(
    "--top",
    default=5,
    type=click.IntRange(1),
    metavar="K",
    help="Configurations to show.  [default: 5]",
)
@options.settings("threshold", "storage")
@options.as_json
def best(
    study: str | None, top: int, threshold: str | None, storage: str | None, as_json: bool
) -> None:
    """Print a study's report again. STUDY defaults to the one last run."""
    from hpsearch import api

    summary = api.summary_of(study, storage, threshold)
    if summary.finished >= summary.study.budget:
        summary.require_a_result()
    console.emit_report(summary, as_json, top)


@click.command()
@options.study
@options.settings("storage")
@options.as_json
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
def trials(study: str | None, storage: str | None, as_json: bool, as_csv: bool) -> None:
    """Print every trial."""
    from hpsearch import api
    from hpsearch.report.terminal import trial_columns

    if as_json and as_csv:
        raise InputError("give --json or --csv, not both")
    summary = api.summary_of(study, storage)
    if as_json:
        console.emit_json([summary.trial_json(trial) for trial in summary.trials])
    elif as_csv:
        from hpsearch.data.writing import write_csv

        write_csv(trial_columns(summary), sys.stdout.buffer)
    else:
        columns = trial_columns(summary)
        click.echo("\n".join(aligned([list(columns), *zip(*columns.values(), strict=True)])))


@click.command("list")
@options.settings("storage")
@options.as_json
def list_studies(storage: str | None, as_json: bool) -> None:
    """List the studies, with their progress and best validation loss."""
    from hpsearch.store import records, studies
    from hpsearch.store.database import Database
    from hpsearch.store.location import Location

    with Database(Location.of(storage)) as database:
        lines = [records.progress(database, study) for study in studies.all_studies(database)]
    if as_json:
        console.emit_json(lines)
        return
    rows = [[x["study"], x["state"], f"{x['finished']}/{x['budget']}", x["value"]] for x in lines]
    click.echo("\n".join(aligned([["study", "state", "trials", "best value"], *rows], left=2)))
    for line in (line for line in lines if line["error"]):
        click.echo("\n".join(aligned([[f"{line['study']} failed: {line['error']}"]])))


@click.command()
@click.argument("studies", metavar="[STUDY]...", nargs=-1)
@options.output("The page to write.  [default: report.html]", default="report.html")
@options.settings("threshold", "storage")
def report(
    studies: tuple[str, ...], output: Path, threshold: str | None, storage: str | None
) -> None:
    """Write one HTML page that opens offline. Several studies are compared."""
    from hpsearch import api
    from hpsearch.report.page import render

    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"-o {output}: a report is a web page; end its name with .html")
    api.protect_tables(output, storage)
    names: list[str | None] = [*dict.fromkeys(studies)]
    page = render([api.summary_of(name, storage, threshold) for name in names or [None]])
    with replacing(output) as scratch:
        scratch.write_text(page, encoding="utf-8")
    console.say(f"Wrote {output}.")


@click.command()
@click.option(
    "--port",
    default=8080,
    type=click.IntRange(0, 65535),
    metavar="N",
    help="0 takes any free port.  [default: 8080]",
)
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    metavar="ADDRESS",
    help="The dashboard has no login: whoever reaches this address can delete studies.",
)
@options.settings("storage")
def dashboard(port: int, host: str, storage: str | None) -> None:
    """Serve optuna-dashboard on this storage."""
    from hpsearch.store import studies
    from hpsearch.store.database import Database
    from hpsearch.store.location import Location

    with Database(Location.of(storage)) as database:
        if not database.is_ready:
            studies.find(database, None)  # says that there is none
    from hpsearch.store.dashboard import server

    with server(database.location, host, port) as listening, suppress(KeyboardInterrupt):
        click.echo(f"Dashboard at http://{host}:{listening.server_port}/ (Ctrl-C ends it)")
        listening.serve_forever()


@click.command()
@options.study
@options.output("Ends in .safetensors, .pt2, .onnx or .toml.", required=True)
@options.settings("threshold", "network", "storage")
def export(
    study: str | None, output: Path, threshold: str | None, network: str | None, storage: str | None
) -> None:
    """Write the model, or the study file that repeats the run."""
    from hpsearch import api

    api.protect_tables(output, storage)
    api.export(api.summary_of(study, storage, threshold), output, network)
    console.say(f"Wrote {output}.")


COMMANDS = (best, trials, list_studies, report, dashboard, export)
