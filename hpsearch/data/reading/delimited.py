"""Text files: comma, semicolon, tab or bar separated, or aligned with spaces."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import polars as pl

from hpsearch.core.errors import InputError, listing
from hpsearch.core.settings import Settings
from hpsearch.data.reading.formats import refuse_binary, refuse_other_text
from hpsearch.data.reading.grid import Finder, Grid, check_size, frame_of
from hpsearch.data.reading.layout import SAMPLE_ROWS
from hpsearch.data.reading.likeness import Row
from hpsearch.data.reading.separators import cells_of_any_length, given_separator, split

_CHUNK = 2**24  # characters read at a time


def read_delimited(path: Path, encoding: str, settings: Settings, finder: Finder) -> Grid:
    """Raises UnicodeError if the file is not text in that encoding."""
    with path.open("rb") as raw, cells_of_any_length():
        refuse_binary(raw.peek(512))
        with io.TextIOWrapper(raw, encoding) as file:
            return _Reader(file, settings, finder).read()


class _Reader:
    def __init__(self, file: TextIO, settings: Settings, finder: Finder) -> None:
        self._file, self._settings, self._finder = file, settings, finder
        self._head = list(islice(file, SAMPLE_ROWS))
        _refuse_nul(self._head)
        self._head[:1] = [line.lstrip("\ufeff") for line in self._head[:1]]
        if settings.separator is None:
            refuse_other_text(self._head)
        self._separator = given_separator(settings.separator) or finder.separator(self._head)
        self._line = 0  # the last one read
        self._width = 0
        self._short: list[int] = []
        self._bare: list[int] = []  # lines with no separator, since the last that had one

    def read(self) -> Grid:
        head = list(self._rows(self._head))
        check_size(0, max((len(row) for _, row in head), default=0))
        layout = self._finder.layout([row for _, row in head], self._settings.header)
        body = head[layout.start :]
        lengths = Counter(len(row) for _, row in body if not _is_empty_line(row))
        usual = max(
            lengths, key=lambda n: (lengths[n], n == len(layout.header or ()), n), default=1
        )
        self._width = max(len(layout.header or ()), usual)
        frames = [self._frame(body)]
        while lines := self._file.readlines(_CHUNK):
            frames.append(
                self._plain(lines) if self._is_plain(lines) else self._frame(self._rows(lines))
            )
        return Grid(pl.concat(frames), layout, self._separator, self._warnings(), len(self._bare))

    def _warnings(self) -> list[str]:
        if not self._short or self._width == 1:
            return []
        return [
            f"has fewer than {self._width} values on line {listing(self._short, 3)}; "
            "the last ones were taken as blank"
        ]

    def _end_bare_lines(self) -> None:
        """A row follows them, so they are short rows rather than a footer."""
        self._short += self._bare
        self._bare.clear()

    def _is_plain(self, lines: list[str]) -> bool:
        """Whether splitting at each separator is all there is to do, which Polars does faster."""
        separator, count = self._separator, self._width - 1
        simple = separator != " " and separator.isascii() and count > 0
        return simple and all(line.count(separator) == count and '"' not in line for line in lines)

    def _plain(self, lines: list[str]) -> pl.DataFrame:
        self._line += len(lines)
        self._end_bare_lines()
        # Polars takes some first characters, such as x^, for the mark of a compressed file.
        text = "".join(["-\n", *lines]).encode()
        schema = dict.fromkeys(map(str, range(self._width)), pl.String)
        return pl.read_csv(
            text, has_header=False, skip_lines=1, separator=self._separator, schema=schema
        )

    def _rows(self, lines: list[str]) -> Iterator[tuple[int, Row]]:
        """Each row with its line number. A quoted cell may run on past `lines`, into the file."""
        reader, before = split(chain(lines, self._file), self._separator), self._line
        while reader.line_num < len(lines):
            try:
                yield self._line + 1, next(reader)
            except csv.Error as error:
                raise InputError(
                    f"has a quotation mark out of place on or after line {self._line + 1} ({error})"
                ) from None
            self._line = before + reader.line_num

    def _frame(self, rows: Iterable[tuple[int, Row]]) -> pl.DataFrame:
        kept = []
        for line, row in rows:
            if self._width > 1 and _is_empty_line(row):
                continue
            if "".join(row[self._width :]).strip():
                raise InputError(
                    f"has {len(row)} values on line {line}, where {self._width} were expected; "
                    f"put quotes around values that hold a {self._separator!r}, or give --separator"
                )
            if len(row) < min(2, self._width):
                self._bare.append(line)
            elif self._bare:
                self._end_bare_lines()
            if len(row) < self._width and "".join(row[1:]).strip():
                self._short.append(line)
            kept.append(row)
        return frame_of(kept, self._width)


def _refuse_nul(lines: list[str]) -> None:
    found = [number for number, line in enumerate(lines, 1) if "\0" in line]
    if len(found) >= len(lines) / 2 > 0:  # as UTF-16 has on every line
        raise UnicodeError
    if found:
        raise InputError(f"has a NUL character on line {listing(found, 3)}; remove it")


def _is_empty_line(row: Row) -> bool:
    return len(row) < 2 and not "".join(row).strip()
