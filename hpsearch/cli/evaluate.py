"""The command that scores a model on labelled rows."""

from pathlib import Path
from typing import Any

import click

from hpsearch.cli import console, options
from hpsearch.core.errors import InputError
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

    if against == model:
        raise InputError(f"--against {against} is the model itself; give another")
    how = {name: given[name] for name in ("storage", "threshold", "network")}
    models = {name: api.load(name, **how) for name in filter(None, (model, against))}
    scores = evaluation.evaluate(
        models[model], table, parse_settings(given), models.get(against or "")
    )
    if as_json:
        console.emit_json(scores)
    else:
        console.emit(terminal.evaluation(scores, models))
