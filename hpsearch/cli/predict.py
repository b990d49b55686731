"""The command that scores new rows."""

import io
import sys
from pathlib import Path
from typing import Any, BinaryIO

import click

from hpsearch.cli import console, options
from hpsearch.core.errors import InputError, within
from hpsearch.core.files import replacing
from hpsearch.core.settings import READING, parse_settings
from hpsearch.report.text import counted, printable


@click.command()
@click.argument("model")
@click.argument("table", type=Path)
@options.output("The CSV file to write.  [default: standard output]")
@click.option("--keep", multiple=True, metavar="COLS", help="Copy these columns to the output too.")
@click.option(
    "--interval",
    metavar="SHARE",
    help="Add lower and upper bounds that cover this share of true values, such as 0.9.",
)
@options.settings("threshold", "network", READING, "storage")
def predict(
    model: str,
    table: Path,
    output: Path | None,
    keep: tuple[str, ...],
    interval: str | None,
    **given: Any,
) -> None:
    """Predict for the rows of a table. MODEL is a study or an exported .safetensors file."""
    from hpsearch import api
    from hpsearch.model.intervals import parse_coverage

    settings = parse_settings(given)
    with within("--interval"):
        coverage = None if interval is None else parse_coverage(interval)
    if output and output.is_file() and table.is_file() and output.samefile(table):
        raise InputError(f"-o {output} would replace the table itself; choose another name")
    if output and output.suffix.lower() not in (".csv", ".txt", ""):
        raise InputError(f"-o {output}: predictions are written as CSV; end its name with .csv")
    loaded = api.load(
        model, storage=settings.storage, threshold=settings.threshold, network=settings.network
    )
    if output:
        api.protect_tables(output, settings.storage, loaded)
    columns = loaded.scored(table, settings, keep, coverage)
    if output is None:
        _write(columns, sys.stdout.buffer)
        return
    with replacing(output) as scratch, scratch.open("wb") as file:
        _write(columns, file)
    console.say(f"Wrote {counted(len(next(iter(columns.values()))), 'row')} to {output}.")


def _write(columns: dict[str, Any], file: BinaryIO) -> None:
    """A terminal gets control characters spelled out. A file or a pipe gets the text as it is."""
    from hpsearch.data.writing import write_csv

    if file.isatty():
        write_csv(columns, text := io.BytesIO())
        file.write(printable(text.getvalue().decode()).encode())
    else:
        write_csv(columns, file)
