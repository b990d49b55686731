"""The command that scores a model on labelled rows."""

from pathlib import Path
from typing import Any

import click

from hpsearch.cli import console, options
from hpsearch.core.settings import parse_settings


@click.command()
@click.argument("model")
@click.argument("table", type=Path)
@click.option("--against", metavar="MODEL", help="Compare it with another, on the same rows.")
@options.settings("evaluate")
@options.as_json
def evaluate(model: str, table: Path, against: str | None, as_json: bool, **given: Any) -> None:
    """Score a model on a labelled table. MODEL is a study or an exported .safetensors file."""
    from hpsearch import api
    from hpsearch.report import terminal
    from hpsearch.tabular import evaluation

    settings = parse_settings(given)
    how = {name: given[name] for name in ("storage", "threshold", "network")}
    loaded, rival = api.load(model, **how), api.load(against, **how) if against else None
    scores = evaluation.evaluate(loaded, table, settings, rival)
    if as_json:
        console.emit_json(scores)
    else:
        console.emit(terminal.evaluation(scores, loaded, model, against))
