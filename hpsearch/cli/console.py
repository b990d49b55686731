"""What goes to the terminal: results to stdout; progress, notes and errors to stderr."""

import io
import json
import logging
import os
import sys
from typing import TYPE_CHECKING, Any

import click

from hpsearch.report.meter import reader_may_leave
from hpsearch.report.meter import say as say
from hpsearch.report.text import printable

if TYPE_CHECKING:
    from hpsearch.report.summary import Summary


def allow_any_text() -> None:
    """A file or a pipe gets UTF-8, as the code page that Windows gives it lacks most characters."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        is_chosen = sys.stdout.isatty() or "PYTHONIOENCODING" in os.environ
        sys.stdout.reconfigure(encoding=None if is_chosen else "utf-8", errors="backslashreplace")


def emit(text: str | bytes, nl: bool = True) -> None:
    """A terminal gets control characters spelled out. A file or a pipe gets the text as it is."""
    if sys.stdout.isatty():
        text = printable(text.decode() if isinstance(text, bytes) else text)
    with reader_may_leave(sys.stdout):
        click.echo(text, nl=nl)


def error(text: str) -> None:
    say(f"error: {text}")


def emit_json(document: Any) -> None:
    emit(json.dumps(document, allow_nan=False))


def emit_report(summary: "Summary", as_json: bool, top: int = 5) -> None:
    from hpsearch.report import terminal

    if as_json:
        emit_json(summary.to_json(top))
    else:
        emit(terminal.report(summary, top))


def show_log() -> None:
    logger = logging.getLogger("hpsearch")
    logger.handlers, logger.propagate = [_Handler()], False
    logger.setLevel(logging.INFO)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())
