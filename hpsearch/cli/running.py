"""Commands that run a study here and now."""

import sys
from contextlib import redirect_stdout
from typing import Any

import click

from hpsearch.cli import console, options, queue
from hpsearch.cli.sources import check_once, for_each
from hpsearch.report.meter import watch


@click.command(cls=options.WithPurposes)
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@options.settings("run")
@options.as_json
def run(sources: tuple[str, ...], as_json: bool, **given: Any) -> int:
    """Run or resume a study, and report it.

    SOURCE is boston, phishing, iris, a table file or a study .toml file. For example:

    hpsearch run churn.csv --target Churn
    """
    check_once(given, sources)
    from hpsearch import api
    from hpsearch.core.request import parse_request

    def run_one(source: str) -> None:
        request = parse_request(source, given)
        with redirect_stdout(sys.stderr):  # what the user's own network prints
            summary = watch(api.events(request, api.network_of(request, source)))
        console.emit_report(summary, as_json)

    return for_each(sources, run_one)


@click.command(cls=options.WithPurposes)
@click.argument("words", metavar="OBJECTIVE | -- COMMAND...", nargs=-1, required=True)
@options.settings("tune", but="space")
@options.as_json
def tune(words: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Run or resume a study of your own code, and report it.

    OBJECTIVE is train.py:objective or package.module:function, written as for Optuna, or a study
    .toml file. A COMMAND has {name} for each --param, and prints lines such as value=0.31.
    """
    from hpsearch import api
    from hpsearch.core.request import parse_request

    is_command = len(words) > 1 or "{" in words[0]
    request = (
        parse_request(words, given, "command")
        if is_command
        else parse_request(words[0], given, "objective")
    )
    console.emit_report(watch(api.events(request, api.network_of(request, words[0]))), as_json)


COMMANDS = (run, tune, *queue.COMMANDS)
