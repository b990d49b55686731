"""Commands on stored studies, which search nothing."""

import io
from contextlib import suppress
from pathlib import Path

import click

from hpsearch.cli import console, options
from hpsearch.core.errors import InputError
from hpsearch.report.text import aligned, figure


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

        write_csv(trial_columns(summary), written := io.BytesIO())
        console.emit(written.getvalue(), nl=False)
    else:
        columns = trial_columns(summary)
        console.emit("\n".join(aligned([list(columns), *zip(*columns.values(), strict=True)])))


@click.command("list")
@options.settings("storage")
@options.as_json
def list_studies(storage: str | None, as_json: bool) -> None:
    """List the studies, with their target, date, progress and scores."""
    from hpsearch import api

    listing = api.studies(storage=storage)
    if as_json:
        console.emit_json(listing)
    else:
        console.emit(repr(listing))


@click.command()
@click.argument("studies", metavar="[STUDY]...", nargs=-1)
@options.output("The page to write.  [default: report.html]", default="report.html")
@options.settings("threshold", "storage")
def report(
    studies: tuple[str, ...], output: Path, threshold: str | None, storage: str | None
) -> None:
    """Write one HTML page that opens offline. Several studies are compared."""
    from hpsearch import api

    names: list[str | None] = [*dict.fromkeys(studies)]
    summaries = [api.summary_of(name, storage, threshold) for name in names or [None]]
    api.report(summaries, output, storage)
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
    from hpsearch import api

    with api.dashboard_server(storage, host, port) as listening, suppress(KeyboardInterrupt):
        click.echo(f"Dashboard at http://{host}:{listening.server_port}/ (Ctrl-C ends it)")
        listening.serve_forever()


@click.command()
@options.study
@options.output("Ends in .safetensors, .pt2, .onnx or .toml.", required=True)
@click.option("--raw", is_flag=True, help="Make an ONNX graph that takes the table's own columns.")
@click.option(
    "--trial",
    type=click.IntRange(0),
    metavar="N",
    help="Train this trial as one network, on every tuning row, and write that.",
)
@options.settings("threshold", "network", "storage")
def export(
    study: str | None,
    output: Path,
    raw: bool,
    trial: int | None,
    threshold: str | None,
    network: str | None,
    storage: str | None,
) -> None:
    """Write the model, or the study file that repeats the run.

    STUDY may also be a .safetensors file, to turn into a graph.
    """
    from hpsearch import api

    if study and study.lower().endswith(".safetensors") and trial is None:
        api.convert(api.load(study, threshold=threshold, network=network), output, storage, raw=raw)
    else:
        summary = api.summary_of(study, storage, threshold)
        api.export(summary, output, storage, network, raw=raw, trial=trial)
    console.say(f"Wrote {output}.")


@click.command()
@click.argument("study")
@click.argument("rule")
@options.settings("storage")
def threshold(study: str, rule: str, storage: str | None) -> None:
    """Store another threshold with a model of two classes.

    RULE is a probability, f1, recall=0.9, precision=0.9 or cost=FP:FN.
    """
    from hpsearch import api

    value = api.set_threshold(study, rule, storage=storage)
    console.say(f"The threshold of {study} is now {figure(value)}.")


COMMANDS = (best, trials, list_studies, report, dashboard, export, threshold)
