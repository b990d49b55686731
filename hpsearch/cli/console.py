"""What goes to the terminal: results to stdout; progress, notes and errors to stderr."""

import json
import logging
import sys
import time
from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from hpsearch.report.text import counted, figure, printable

if TYPE_CHECKING:
    from hpsearch.report.summary import Summary
    from hpsearch.study.execution import Events, Progress

_LINE_SECONDS = 2.0  # between plain lines of progress at first; a long run's come further apart


def say(text: str) -> None:
    clear = "\r\x1b[K" if sys.stderr.isatty() else ""  # a progress bar may hold the line
    click.echo(clear + printable(text), err=True)


def error(text: str) -> None:
    say(f"error: {text}")


def emit_json(document: Any) -> None:
    click.echo(json.dumps(document, allow_nan=False))


def emit_report(summary: "Summary", as_json: bool, top: int = 5) -> None:
    from hpsearch.report import terminal

    if as_json:
        emit_json(summary.to_json(top))
    else:
        click.echo(terminal.report(summary, top))


def watch(events: "Events") -> "Summary":
    """Run a study to its end, showing its progress."""
    from hpsearch.report.summary import Summary

    with closing(events), closing(Meter()) as meter:
        while not isinstance(event := next(events), Summary):
            meter.show(event)
    return event


def show_log() -> None:
    logger = logging.getLogger("hpsearch")
    logger.handlers, logger.propagate = [_Handler()], False
    logger.setLevel(logging.INFO)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


class Meter:
    """A bar on a terminal; elsewhere, a line now and then."""

    def __init__(self) -> None:
        self._bar: Any = None
        self._began = self._last_line = time.monotonic()

    def show(self, progress: "Progress | str") -> None:
        if isinstance(progress, str):
            self.close()
            say(progress)
            return
        name, spec = progress.study.name, progress.study.spec
        best = f"best {spec.goals[0].name} {figure(progress.best)}"
        if not progress.finished:
            say(f"{name}: {spec.kind}, {counted(progress.total, 'trial')} by {spec.sampler}")
            self._bar = _bar(progress.total) if sys.stderr.isatty() else None
        elif self._bar is not None:
            self._bar.total = progress.total
            self._bar.set_postfix_str(best, refresh=False)
            self._bar.update()
        elif progress.finished == progress.total or self._is_time_for_a_line():
            say(f"{name}: {progress.finished}/{progress.total} trials, {best}")
            self._last_line = time.monotonic()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def _is_time_for_a_line(self) -> bool:
        now = time.monotonic()
        return now - self._last_line > max(_LINE_SECONDS, min(60, (now - self._began) / 10))


def _bar(total: int) -> Any:
    from tqdm import tqdm

    return tqdm(total=total, unit="trial", leave=False, miniters=1, dynamic_ncols=True)
