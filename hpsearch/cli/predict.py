"""The command that scores new rows."""

import sys
from pathlib import Path
from typing import Any

import click

from hpsearch.cli import console, options
from hpsearch.core.errors import InputError
from hpsearch.core.files import replacing
from hpsearch.core.settings import READING, parse_settings
from hpsearch.report.text import counted


@click.command()
@click.argument("model")
@click.argument("table", type=Path)
@options.output("The CSV file to write.  [default: standard output]")
@options.settings("threshold", "network", READING, "storage")
def predict(model: str, table: Path, output: Path | None, **given: Any) -> None:
    """Score raw rows. MODEL is a study or an exported .safetensors file."""
    from hpsearch import api
    from hpsearch.data.writing import write_csv

    settings = parse_settings(given)
    if output and output.is_file() and table.is_file() and output.samefile(table):
        raise InputError(f"-o {output} would replace the table itself; choose another name")
    if output and output.suffix.lower() not in (".csv", ".txt", ""):
        raise InputError(f"-o {output}: predictions are written as CSV; end its name with .csv")
    loaded = api.load(
        model, storage=settings.storage, threshold=settings.threshold, network=settings.network
    )
    if output:
        api.protect_tables(output, settings.storage, loaded)
    columns = loaded.scored(table, settings)
    if output is None:
        write_csv(columns, sys.stdout.buffer)
        return
    with replacing(output) as scratch, scratch.open("wb") as file:
        write_csv(columns, file)
    console.say(f"Wrote {counted(len(next(iter(columns.values()))), 'row')} to {output}.")
