"""A rectangle of text cells from a file or a sheet, and tidying it into named columns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from hpsearch.core.errors import InputError
from hpsearch.data.reading.layout import Layout, Row

_NOT_SPACE = r"\S"
_SUMMARY = re.compile(r"(?i)(grand )?(totals?|sum|average|mean):?")


@dataclass(frozen=True)
class Grid:
    body: pl.DataFrame  # the rows from the layout's start
    layout: Layout
    separator: str | None = None
    warnings: list[str] = field(default_factory=list)


def frame_of(rows: Sequence[Row], width: int) -> pl.DataFrame:
    """Rows padded or cut to `width`."""
    blank = [""] * width
    even = [row if len(row) == width else [*row, *blank][:width] for row in rows]
    columns = list(zip(*even, strict=True)) or [()] * width
    return pl.DataFrame([pl.Series(str(i), cells, pl.String) for i, cells in enumerate(columns)])


def tidy(grid: Grid) -> tuple[pl.DataFrame, list[str]]:
    """Without blank rows and columns, repeats of the header or a footer; and what was left out."""
    if not grid.body.width:
        return grid.body, []
    header = _full_header(grid)
    kept = [i for i, name in enumerate(header) if name or _has_text(grid.body[:, i])]
    frame = _without_blank_rows(grid.body)[:, kept]
    names = [header[i] for i in kept]
    frame.columns = distinct_names(names)
    warnings = [*grid.warnings]
    if grid.layout.header and len(frame):
        repeated = (pl.nth(i).str.strip_chars().eq_missing(n) for i, n in enumerate(names[:5]) if n)
        frame = frame.filter(~pl.all_horizontal(repeated))
    while footer := _footer(frame):
        warnings.append(f"ends with {footer[:40]!r}, which was left out as a footer")
        frame = frame.head(-1)
    return frame, warnings


def distinct_names(names: Sequence[str]) -> list[str]:
    """A column with no name goes by its position, and a repeated name gets that added."""
    seen: Counter[str] = Counter()
    distinct = []
    for position, given in enumerate(names, 1):
        name = " ".join(given.split()) or str(position)
        distinct.append(f"{name} ({position})" if seen[name] else name)
        seen[name] += 1
    return distinct


def _has_text(cells: pl.Series) -> bool:
    return cells.str.contains(_NOT_SPACE).any()


def _without_blank_rows(body: pl.DataFrame) -> pl.DataFrame:
    """Only rows that start with a blank cell are read to their end."""
    doubtful = (~body[:, 0].str.contains(_NOT_SPACE).fill_null(False)).arg_true()
    if not len(doubtful):
        return body
    filled = pl.any_horizontal(pl.all().str.contains(_NOT_SPACE).fill_null(False))
    blank = doubtful.filter(~body[doubtful].select(filled).to_series())
    return body.filter(~pl.int_range(pl.len()).is_in(blank.implode()))


def _full_header(grid: Grid) -> list[str]:
    header, width = list(grid.layout.header or ()), grid.body.width
    if not header or not any(_has_text(grid.body[:, i]) for i in range(len(header), width)):
        return [*header, *[""] * width][:width]
    if len(header) == width - 1 and grid.body[:, 0].is_unique().all():
        return ["", *header]  # R gives its row names no heading
    raise InputError(
        f"has {len(header)} names in its header but {width} values in a row; "
        "name every column, or give --separator"
    )


def _footer(frame: pl.DataFrame) -> str | None:
    """The last row's label, if it is a note or a total rather than data."""
    if len(frame) < 5 or frame.width < 2:
        return None
    cells = [(i, cell.strip()) for i, cell in enumerate(frame.row(-1)) if cell and cell.strip()]
    column, label = cells[0]
    is_note = (
        len(cells) == 1
        and column == 0
        and frame.width > 2
        and " " in label
        and any(map(str.isalpha, label))
    )
    is_new = (frame[:, column].str.strip_chars() == label).sum() == 1
    return label if (is_note or _SUMMARY.fullmatch(label)) and is_new else None
