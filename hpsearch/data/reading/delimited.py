"""Text files: comma, semicolon, tab or bar separated, or aligned with spaces."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import polars as pl

from hpsearch.core.errors import InputError, listing
from hpsearch.core.settings import Settings
from hpsearch.data.reading.grid import Grid, frame_of
from hpsearch.data.reading.layout import SAMPLE_ROWS, Row, find_layout

_SEPARATORS = "\t;|, "  # the first wins a tie: a comma may be a decimal mark
_SPELLED = {"tab": "\t", "\\t": "\t", "space": " "}
_CHUNK = 2**24  # characters read at a time


def read_delimited(path: Path, settings: Settings, names: Collection[str]) -> Grid:
    encoding = "utf-8-sig" if settings.encoding.lower() in ("utf-8", "utf8") else settings.encoding
    try:
        with path.open(encoding=encoding) as file:
            return _Reader(file, settings).read(names)
    except UnicodeError:
        raise InputError(
            f"is not {settings.encoding} text; save it as UTF-8, or give its --encoding, "
            "such as cp1252 or utf-16"
        ) from None
    except LookupError:
        raise InputError(
            f"unknown --encoding {settings.encoding!r}; try cp1252 or utf-16"
        ) from None


class _Reader:
    def __init__(self, file: TextIO, settings: Settings) -> None:
        self._file, self._settings = file, settings
        self._head = list(islice(file, SAMPLE_ROWS))
        if any("\0" in line for line in self._head):
            raise UnicodeError
        self._separator = _given(settings.separator) or _guess_separator(self._head)
        self._line = 0  # the last one read
        self._width = 0
        self._short: list[int] = []

    def read(self, names: Collection[str]) -> Grid:
        head = list(self._rows(self._head))
        layout = find_layout([row for _, row in head], names, self._settings.header)
        body = head[layout.start :]
        lengths = Counter(len(row) for _, row in body if any(row))
        self._width = max([len(layout.header or ()), *(n for n, _ in lengths.most_common(1))])
        frames = [self._frame(body)]
        while lines := self._file.readlines(_CHUNK):
            frames.append(
                self._plain(lines) if self._is_plain(lines) else self._frame(self._rows(lines))
            )
        warnings = [
            f"has fewer than {self._width} values on line {listing(self._short, 3)}; "
            "the last ones were taken as blank"
        ]
        return Grid(pl.concat(frames), layout, self._separator, warnings if self._short else [])

    def _is_plain(self, lines: list[str]) -> bool:
        """Whether splitting at each separator is all there is to do, which Polars does faster."""
        separator, count = self._separator, self._width - 1
        simple = separator != " " and separator.isascii() and count > 0
        return simple and all(line.count(separator) == count and '"' not in line for line in lines)

    def _plain(self, lines: list[str]) -> pl.DataFrame:
        self._line += len(lines)
        text, schema = "".join(lines).encode(), frame_of([], self._width).schema
        return pl.read_csv(text, has_header=False, separator=self._separator, schema=schema)

    def _rows(self, lines: list[str]) -> Iterator[tuple[int, Row]]:
        """Each row with its line number. A quoted cell may run on past `lines`, into the file."""
        reader, before = _split(chain(lines, self._file), self._separator), self._line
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
            if "".join(row[self._width :]).strip():
                raise InputError(
                    f"has {len(row)} values on line {line}, where {self._width} were expected; "
                    f"put quotes around values that hold a {self._separator!r}, or give --separator"
                )
            if len(row) < self._width and "".join(row[1:]).strip():
                self._short.append(line)
            kept.append(row)
        return frame_of(kept, self._width)


def _split(lines: Iterable[str], separator: str) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    else:
        after_quote = re.compile(f'(?<!")" +(?={re.escape(separator)}|$)')
        lines = (after_quote.sub('"', line) if '" ' in line else line for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _given(separator: str | None) -> str | None:
    character = _SPELLED.get(separator or "", separator)
    if character is not None and (len(character) != 1 or character in '"\r\n'):
        raise InputError(f"--separator {separator!r} is not one character, tab or space")
    return character


def _guess_separator(lines: list[str]) -> str:
    """The one that splits the most lines into the same number of cells."""
    shapes = {separator: _usual_shape(lines, separator) for separator in _SEPARATORS}
    if shapes[" "][0] < max(width for width, _ in shapes.values()) - 1:
        del shapes[" "]  # those spaces are inside the cells
    splitting = {separator: rows for separator, (width, rows) in shapes.items() if width > 1}
    return max(splitting, key=splitting.__getitem__, default=",")


def _usual_shape(lines: list[str], separator: str) -> tuple[int, int]:
    """The commonest number of cells, and how many rows have it."""
    widths: Counter[int] = Counter()
    with suppress(csv.Error):  # a wrong separator, or the sample ends inside quotes
        for row in _split(filter(str.strip, lines), separator):
            widths[len(row)] += 1
    return max(widths.items(), key=lambda shape: shape[::-1], default=(1, 0))
