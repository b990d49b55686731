"""A rectangle of text cells from a file or a sheet, and tidying it into named columns."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import polars as pl

from hpsearch.core.errors import InputError
from hpsearch.core.machine import require_memory
from hpsearch.data.reading.layout import Layout, find_layout
from hpsearch.data.reading.likeness import Row, is_number
from hpsearch.data.reading.separators import guess_separator

MOST_ROWS, MOST_COLUMNS = 50_000_000, 20_000
SUMMARY = re.compile(r"(?i)(grand )?(totals?|sum|average|mean):?")

_NOT_SPACE = r"\S"
_PATTERN = re.compile(r"\*|\^.*\$")  # Polars takes such a name for a choice of columns


@dataclass(frozen=True)
class Grid:
    body: pl.DataFrame  # the rows from the layout's start
    layout: Layout
    separator: str | None = None
    warnings: list[str] = field(default_factory=list)
    bare: int = 0  # how many of the last lines hold no separator; with one column, nothing at all


class Finder(Protocol):
    """What decides which of a file's cells are the table."""

    def separator(self, lines: list[str]) -> str: ...

    def layout(self, rows: Sequence[Row], header: str | None) -> Layout: ...

    def tidy(self, grid: Grid) -> tuple[pl.DataFrame, list[str]]:
        """Named columns, and what was left out."""


@dataclass(frozen=True)
class TrainingFinder:
    """For a table of which nothing is known but some of its names."""

    names: Collection[str]

    def separator(self, lines: list[str]) -> str:
        return guess_separator(lines)

    def layout(self, rows: Sequence[Row], header: str | None) -> Layout:
        return find_layout(rows, self.names, header)

    def tidy(self, grid: Grid) -> tuple[pl.DataFrame, list[str]]:
        """Without blank rows and columns, repeats of the header or a footer."""
        frame, warnings = named_columns(grid, row_names=True)
        if len(blank := blank_rows(frame)):
            frame = without_rows(frame, blank)
        while footer := _footer(frame):
            warnings.append(f"ends with {footer[:40]!r}, which was left out as a footer")
            frame = frame.head(-1)
        return frame, warnings


def check_size(rows: int, columns: int) -> None:
    if rows > MOST_ROWS or columns > MOST_COLUMNS:
        size = f"{rows:,} rows" if rows > MOST_ROWS else f"{columns:,} columns"
        raise InputError(
            f"has {size}, and the limits are {MOST_ROWS:,} rows and {MOST_COLUMNS:,} columns; "
            "use a sample"
        )
    require_memory(rows * columns * 24, "reading it", "use a sample of its rows")


def frame_of(rows: Sequence[Row], width: int) -> pl.DataFrame:
    """Rows padded or cut to `width`."""
    blank = [""] * width
    even = [row if len(row) == width else [*row, *blank][:width] for row in rows]
    columns = list(zip(*even, strict=True)) or [()] * width
    return pl.DataFrame([pl.Series(str(i), cells, pl.String) for i, cells in enumerate(columns)])


def named_columns(grid: Grid, row_names: bool) -> tuple[pl.DataFrame, list[str]]:
    """The columns that have a name or a value, without repeats of the header.

    `row_names` allows a first column that the header does not count.
    """
    header = _full_header(grid, row_names)
    kept = [i for i, name in enumerate(header) if name or has_text(grid.body[:, i])]
    if not kept:
        return pl.DataFrame(), []
    frame, names = grid.body[:, kept], [header[i] for i in kept]
    repeats = _repeats_of(names, frame)
    frame = without_rows(frame, repeats) if repeats else frame
    frame.columns = distinct_names(names)
    return frame, [f"repeats its header in {count(len(repeats))}, left out"] if repeats else []


def distinct_names(names: Sequence[str]) -> list[str]:
    """A column with no name goes by its position, and a repeated name gets that added."""
    distinct: dict[str, None] = {}
    for position, given in enumerate(names, 1):
        name = " ".join(given.split()) or str(position)
        while name in distinct or _PATTERN.fullmatch(name):
            name = f"{name} ({position})"
        distinct[name] = None
    return list(distinct)


def has_text(cells: pl.Series) -> bool:
    return cells.str.contains(_NOT_SPACE).any()


def blank_rows(frame: pl.DataFrame) -> list[int]:
    """Only rows that start with a blank cell are read to their end."""
    if not frame.width:
        return []
    doubtful = (~frame[:, 0].str.contains(_NOT_SPACE).fill_null(False)).arg_true()
    for cells in frame.iter_columns():
        if not len(doubtful):
            break
        doubtful = doubtful.filter(
            ~cells.gather(doubtful).str.contains(_NOT_SPACE).fill_null(False)
        )
    return doubtful.to_list()


def without_rows(frame: pl.DataFrame, rows: Sequence[int]) -> pl.DataFrame:
    return frame.filter(pl.repeat(True, len(frame), eager=True).scatter(rows, False))


def last_cells(frame: pl.DataFrame) -> dict[int, str]:
    """The last row's cells that are not blank, by their columns."""
    return {i: cell.strip() for i, cell in enumerate(frame.row(-1)) if cell and cell.strip()}


def count(rows: int) -> str:
    return f"{rows:,} row{'s' * (rows != 1)}"


def _repeats_of(names: Sequence[str], frame: pl.DataFrame) -> list[int]:
    """The rows that hold the names again. Numbers alone could be data."""
    word = next((i for i, name in enumerate(names) if name and not is_number(name)), None)
    if word is None:
        return []
    found = frame[:, word].str.ends_with(names[word]) | frame[:, word].str.starts_with(names[word])
    rows = found.arg_true()
    return [
        i
        for i, row in zip(rows, frame[rows].iter_rows(), strict=True)
        if all(not n or n == (c or "").strip(' \t\ufeff"') for n, c in zip(names, row, strict=True))
    ]


def _full_header(grid: Grid, row_names: bool) -> list[str]:
    header, width = list(grid.layout.header or ()), grid.body.width
    if not header or not any(has_text(grid.body[:, i]) for i in range(len(header), width)):
        return [*header, *[""] * width][:width]
    if row_names and len(header) == width - 1 and grid.body[:, 0].is_unique().all():
        return ["", *header]  # R gives its row names no heading
    raise InputError(
        f"has {len(header)} names in its header but {width} values in a row; "
        "name every column, or give --separator"
    )


def _footer(frame: pl.DataFrame) -> str | None:
    """The last row's label, if it is a note or a total rather than data."""
    if len(frame) < 5 or frame.width < 2 or not (cells := last_cells(frame)):
        return None
    column, label = next(iter(cells.items()))
    is_note = list(cells) == [0] and frame.width > 2 and is_phrase(label)
    if not (is_note or SUMMARY.fullmatch(label)):
        return None
    return label if ends_with_new(frame[:, column]) else None


def ends_with_new(cells: pl.Series) -> bool:
    """Whether the last cell is the only one of its kind."""
    return cells.str.strip_chars().is_first_distinct()[-1]


def is_phrase(cell: str) -> bool:
    return " " in cell and any(map(str.isalpha, cell))
