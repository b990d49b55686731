"""Whether a row is like the rows below it, as data is and as names and units are not."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from hpsearch.data.reading.cells import NO_NUMBER

Row = Sequence[str]

_NUMERIC = re.compile(r"[-+−(]?[$€£¥]? ?[-+]?[.,]?\d[\d.,:/' \u00a0\u202f+TZeE-]*[%$€£)]?")
_DIGITS = re.compile(r"\d+")
_ENOUGH_ROWS = 50


@dataclass(frozen=True)
class Oddness:
    """The columns in which a row differs from those below. All empty if any cell is like them."""

    words: Sequence[int] = ()  # text above numbers
    strangers: Sequence[int] = ()  # a value of its own, above values that keep coming back
    gaps: Sequence[int] = ()  # blank, above a column that never is

    @property
    def is_heading(self) -> bool:
        odd = len(self.words) + len(self.strangers)
        return odd > 1 or bool(odd and self.gaps)


def oddness(row: Row, below: Sequence[Row]) -> Oddness:
    """Both are stripped of spaces."""
    words, strangers, gaps = [], [], []
    for i, cell in enumerate(row):
        if is_number(cell):
            return Oddness()
        cells = _telling(_column(below, i))
        if not _telling([cell]):
            gaps += [i] if cells and len(cells) == len(below) else []
        elif set(cells) == {cell} and len(cells) < len(below) * 0.9:
            continue  # a survey heads a box to tick with the answer that it stands for
        elif _pattern(cell) in map(_pattern, cells):
            return Oddness()
        elif _mostly_numbers(cells):
            words.append(i)
        elif cells and len(set(cells)) <= len(cells) / 3:
            strangers.append(i)
    return Oddness(words, strangers, gaps)


def is_number(cell: str) -> bool:
    """Or a date or a time that is written in digits."""
    return bool(_NUMERIC.fullmatch(cell))


def filled(row: Row) -> int:
    return len(row) - row.count("")


def numeric_columns(rows: Sequence[Row]) -> list[int]:
    columns = range(max(map(len, rows)))
    return [i for i in columns if _mostly_numbers(_telling(_column(rows[:_ENOUGH_ROWS], i)))]


def holds_numbers(row: Row, numeric: Sequence[int]) -> bool:
    cells = _telling(row[column] for column in numeric if column < len(row))
    return bool(cells) and all(map(is_number, cells))


def recurring(row: Row, below: Sequence[Row]) -> list[str]:
    """The cells that come back further down their own columns."""
    return [cell for i, cell in enumerate(row) if cell and cell in _column(below, i)]


def counts_from(cells: Iterable[str]) -> int | None:
    """The first of two or more whole numbers that go up by one, if the cells are just that."""
    texts = [cell for cell in cells if cell]
    if len(texts) < 2 or not re.fullmatch(r"[0-9]{1,9}", texts[0]):
        return None
    first = int(texts[0])
    return first if all(text == str(n) for n, text in enumerate(texts, first)) else None


def _column(rows: Sequence[Row], i: int) -> list[str]:
    return [row[i] for row in rows if i < len(row)]


def _telling(cells: Iterable[str]) -> list[str]:
    return [cell for cell in cells if cell.lower() not in NO_NUMBER]


def _mostly_numbers(cells: Sequence[str]) -> bool:
    return sum(map(is_number, cells)) > 0.7 * len(cells)


def _pattern(cell: str) -> str:
    """Equal for C-007 and C-12."""
    return _DIGITS.sub("0", cell.lower())
