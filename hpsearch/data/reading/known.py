"""Finding rows to predict or to test on, in a file whose columns a model knows.

Predictions are matched to rows by their order, so a line that could be a row is one. A line is
left out only where the file shows that it is not, and a warning names it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from hpsearch.data.column import level_key
from hpsearch.data.reading.endings import without_ending
from hpsearch.data.reading.grid import Grid, distinct_names, has_text, named_columns
from hpsearch.data.reading.layout import Layout, left_out, shown, subheadings, with_text
from hpsearch.data.reading.likeness import Oddness, Row, counts_from, filled, is_number, oddness
from hpsearch.data.reading.separators import SEPARATORS, guess_separator, sample, usual_shape

_SEARCHED_CELLS = 10_000  # for a header, below what could be the first row


class Trained(NamedTuple):
    """What a model remembers of its training file."""

    columns: Sequence[str]  # all of them, in order
    inputs: Sequence[str]
    encoding: str


class KnownFinder:
    def __init__(self, trained: Trained) -> None:
        self._trained = trained
        self._inputs = set(map(level_key, trained.inputs))
        # A column that had no name goes by its position, which no header need hold.
        numbered = [name == str(i) for i, name in enumerate(trained.columns, 1)]
        self._had_header = not all(numbered)
        self._had_row_names = self._had_header and numbered[0]
        self._names = set(map(level_key, trained.columns)) if self._had_header else set()
        self._names -= {"1"} if self._had_row_names else set()

    def separator(self, lines: list[str]) -> str:
        """The one that brings out the names, or else as many columns as the model takes."""
        guess = guess_separator(lines)
        samples, fits = {}, {}
        for separator in dict.fromkeys(guess + SEPARATORS):
            samples[separator] = sample(lines, separator)
            fits[separator] = self._fit(samples[separator])
            if fits[separator][0] >= max(2, len(self._inputs)):
                return separator
        best = max(fits, key=fits.__getitem__)  # one name is found whatever the separator
        if fits[best][0]:
            return best
        widths = range(len(self._trained.inputs), len(self._trained.columns) + 1)
        if 1 in widths and not any(is_number(cell) for row in samples[" "] for cell in row):
            del samples[" "]  # one column of words
        shapes = {separator: usual_shape(rows) for separator, rows in samples.items()}
        fitting = [s for s, (width, rows) in shapes.items() if rows and width in widths]
        return max(fitting, key=lambda s: (shapes[s][0] > 1, shapes[s][1]), default=guess)

    def layout(self, rows: Sequence[Row], header: str | None) -> Layout:
        places, cells = with_text(rows)
        if not cells:
            return Layout(None, 0)
        top = None if header == "no" else self._header_by_names(cells)
        if top is None:
            top = _titles(cells)
            odd = oddness(cells[top], cells[top + 1 :])
            is_foreign = bool(odd.words) and filled(cells[top]) > len(cells[top]) / 2
            if header == "no" or not (header or is_foreign):
                start = places[top - 1] + 1 if top else 0
                doubts = [] if header else self._doubts(cells[top], odd)
                return Layout(None, start, [*left_out(cells[:top], "above its rows"), *doubts])
        return self._headed(places, cells, top)

    def tidy(self, grid: Grid) -> tuple[pl.DataFrame, list[str]]:
        if grid.layout.header is None:
            frame, warnings = self._by_position(grid.body), list[str]()
            spare = sum(map(has_text, frame.iter_columns())) > len(self._trained.inputs)
        else:
            # In a row or two, one value too many is more likely a stray separator.
            frame, warnings = named_columns(grid, self._had_row_names or len(grid.body) > 2)
            spare = any(has_text(c) for c in frame if level_key(c.name) not in self._inputs)
        frame, notes = without_ending(frame, grid.bare, spare)
        return frame, [*warnings, *notes]

    def _fit(self, rows: list[Row]) -> tuple[int, int]:
        """How many names the header holds, and how many rows are as long as it is."""
        _, cells = with_text(rows)
        top = self._header_by_names(cells)
        if top is None:
            return 0, 0
        return len(self._known(cells[top])), sum(len(row) == len(cells[top]) for row in cells[top:])

    def _known(self, row: Row) -> set[str]:
        return self._names & set(map(level_key, row))

    def _header_by_names(self, rows: Sequence[Row]) -> int | None:
        """The first row with every input's name, or else a first full row with some names."""
        if not self._names or not rows:
            return None
        needed = self._inputs & self._names
        widest = max(map(filled, rows))
        first = next(i for i, row in enumerate(rows) if filled(row) > widest / 2)
        # Numbers further down are data, whichever they are.
        further = 0 if all(map(is_number, needed)) else _SEARCHED_CELLS // widest
        for i, row in enumerate(rows[: first + 1 + further]):
            if needed and len(row) >= len(needed) and needed <= self._known(row):
                return i
        row, known = rows[first], self._known(rows[first])
        if all(map(is_number, known)):
            return None
        return first if len(known) > filled(row) / 2 or not any(map(is_number, row)) else None

    def _headed(self, places: list[int], rows: Sequence[Row], top: int) -> Layout:
        header, below = rows[top], rows[top + 1 :]
        names = distinct_names(header)
        spare = {i for i, name in enumerate(names) if level_key(name) not in self._inputs}
        extra = subheadings(below, lambda row, odd: _is_no_row(row, odd, spare))
        warnings = left_out(rows[:top], "above its header") + left_out(extra, "under its header")
        rest = below[len(extra) :]
        if rest and oddness(rest[0], rest[1:]).words:
            warnings.append(
                f"starts with {shown(rest[0])}, which was taken as a row; "
                "remove it if it holds units or notes"
            )
        return Layout(header, places[top + len(extra)] + 1, warnings)

    def _doubts(self, first: Row, odd: Oddness) -> list[str]:
        spells_names = counts_from(first) == 1 and len(first) == len(self._trained.columns) > 2
        if not (spells_names or odd.words or len(odd.strangers) > 1):
            return []
        return [f"starts with {shown(first)}, which was taken as a row; or give --header yes"]

    def _by_position(self, body: pl.DataFrame) -> pl.DataFrame:
        """A blank column keeps its place, unless the file has more columns than the model knows."""
        columns, most = body.get_columns(), len(self._trained.columns)
        if len(columns) > most:
            used = list(filter(has_text, columns))
            if len(used) >= most or any(map(has_text, columns[most:])):
                columns = used
            else:
                columns = columns[:most]
        return pl.DataFrame([cells.alias(str(i)) for i, cells in enumerate(columns, 1)])


def _titles(rows: Sequence[Row]) -> int:
    """How many lines of text, with no separator, come before rows that have some."""
    if len(rows[-1]) == 1 and usual_shape(list(rows))[0] == 1:
        return 0
    return next(i for i, row in enumerate(rows) if len(row) > 1 or is_number(row[0]))


def _is_no_row(row: Row, odd: Oddness, spare: set[int]) -> bool:
    """Unreadable cells alone do not tell: it must also lack the id or target that rows have."""
    if spare.intersection(odd.gaps):
        strangers = [row[i] for i in odd.strangers]
        only_dashes = not "".join(row).strip("-–—")  # as stand for no unit
        return bool(odd.words) or only_dashes or len(set(strangers)) < len(strangers)
    return bool(spare.intersection(odd.words)) and len(odd.words) > 1
