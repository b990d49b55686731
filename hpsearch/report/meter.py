"""Showing a study's progress on stderr."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import click

from hpsearch.report.text import counted, figure, printable

if TYPE_CHECKING:
    from hpsearch.report.summary import Summary
    from hpsearch.study.execution import Events, Progress

_LINE_SECONDS = 2.0  # between plain lines of progress at first; a long run's come further apart
_SHORT_SECONDS = 2.0  # a run from Python shows nothing before this


@contextmanager
def reader_may_leave(stream: TextIO) -> Iterator[None]:
    """As `head` does. That is no failure, and whatever is written later goes nowhere."""
    try:
        yield
    except BrokenPipeError:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())


def say(text: str) -> None:
    clear = "\r\x1b[K" if sys.stderr.isatty() else ""  # a progress bar may hold the line
    with reader_may_leave(sys.stderr):
        click.echo(clear + printable(text), err=True)


def watch(events: "Events") -> "Summary":
    """Run a study to its end, with a bar on a terminal and a line now and then elsewhere."""
    return _follow(events, _Bar() if sys.stderr.isatty() else _Lines())


def watch_quietly(events: "Events", is_shown: bool) -> "Summary":
    """The same for a library, which speaks only of a long run, and only to a person."""
    is_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    is_watched = is_shown and (is_notebook or (sys.stderr and sys.stderr.isatty()))
    return _follow(events, _Bar(_SHORT_SECONDS) if is_watched else _Meter())


class _Meter:
    """This one shows nothing."""

    def begin(self, progress: "Progress") -> None:
        spec = progress.study.spec
        trials = counted(progress.total, "trial")
        self.tell(f"{progress.study.name}: {spec.kind}, {trials} by {spec.sampler}")

    def advance(self, progress: "Progress") -> None: ...

    def tell(self, sentence: str) -> None: ...

    def close(self) -> None: ...


class _Lines(_Meter):
    def __init__(self) -> None:
        self._began = self._last_line = time.monotonic()

    def advance(self, progress: "Progress") -> None:
        now = time.monotonic()
        pause = max(_LINE_SECONDS, min(60, (now - self._began) / 10))
        if progress.finished == progress.total or now - self._last_line > pause:
            count = f"{progress.finished}/{progress.total} trials"
            say(f"{progress.study.name}: {count}, {_best(progress)}")
            self._last_line = now

    def tell(self, sentence: str) -> None:
        say(sentence)


class _Bar(_Meter):
    def __init__(self, delay: float = 0) -> None:
        self._delay, self._shown_from = delay, time.monotonic() + delay
        self._bar: Any = None

    def begin(self, progress: "Progress") -> None:
        from tqdm import tqdm

        if not self._delay:
            super().begin(progress)
        style = {"unit": "trial", "leave": False, "miniters": 1, "dynamic_ncols": True}
        self._bar = tqdm(total=progress.total, delay=self._delay, **style)

    def advance(self, progress: "Progress") -> None:
        self._bar.total = progress.total
        self._bar.set_postfix_str(_best(progress), refresh=False)
        self._bar.update()

    def tell(self, sentence: str) -> None:
        self.close()
        if time.monotonic() >= self._shown_from:
            say(sentence)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def _follow(events: "Events", meter: _Meter) -> "Summary":
    from hpsearch.report.summary import Summary

    with closing(events), closing(meter):
        while not isinstance(event := next(events), Summary):
            if isinstance(event, str):
                meter.tell(event)
            elif event.finished:
                meter.advance(event)
            else:
                meter.begin(event)
    return event


def _best(progress: "Progress") -> str:
    return f"best {progress.study.spec.goals[0].name} {figure(progress.best)}"
