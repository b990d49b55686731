"""Finding the table among the first rows of a file: titles, the header, the first row of data."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from statistics import median_high

from hpsearch.data.column import level_key
from hpsearch.data.reading.cells import NO_NUMBER

Row = Sequence[str]

SAMPLE_ROWS = 200
_NUMERIC = re.compile(r"[-+−(]?[$€£¥]? ?[-+]?[.,]?\d[\d.,:/' \u00a0\u202f+TZeE-]*[%$€£)]?")


@dataclass(frozen=True)
class Layout:
    header: Row | None
    start: int  # the index of the first row after the header, or of the first row of data


def find_layout(rows: Sequence[Row], names: Collection[str], header: str | None) -> Layout:
    """`names` are columns that the caller expects, and `header` is the user's yes or no."""
    stripped = (list(map(str.strip, row)) for row in rows)
    filled = [(i, row) for i, row in enumerate(stripped) if any(row)]
    if not filled:
        return Layout(None, len(rows))
    cells = [row for _, row in filled]
    expected = {level_key(name) for name in names if not name.isdigit()}
    top, is_header = _top(cells, expected)
    if header == "yes" or (header is None and is_header):
        return Layout(cells[top], filled[top][0] + 1)
    return Layout(None, filled[top][0])


def _top(rows: list[list[str]], expected: set[str]) -> tuple[int, bool]:
    """The table's first row, and whether that is a header."""
    body = rows[len(rows) // 2 :]
    usual = median_high(map(_filled, body))
    numeric = _numeric_columns(body)
    wide = [i for i, row in enumerate(rows) if _filled(row) > usual / 2]
    first_data = next((i for i in wide if _holds_numbers(rows[i], numeric)), len(rows))

    def named(i: int) -> int:
        return len(expected & set(map(level_key, rows[i])))

    if by_name := [i for i in wide if i <= first_data and named(i)]:
        return max(by_name, key=lambda i: (named(i), _filled(rows[i]))), True
    if first_data == len(rows):  # all text: names are unlikely to come back as values
        top = next(i for i in wide if _filled(rows[i]) >= usual)
        return top, not _recurs(rows[top], rows[top + 1 :])
    if above := [i for i in wide if i < first_data]:
        return max(above, key=lambda i: (_filled(rows[i]), i)), True
    top = next(
        i
        for i, row in enumerate(rows)
        if _holds_numbers(row, numeric) and (i == first_data or _filled(row) > 1)
    )
    return top, _counts_up(rows[top])


def _filled(row: Row) -> int:
    return len(row) - row.count("")


def _numeric_columns(rows: list[list[str]]) -> list[int]:
    def is_numeric(column: int) -> bool:
        cells = _telling(row[column] for row in rows[:50] if column < len(row))
        return sum(bool(_NUMERIC.fullmatch(cell)) for cell in cells) > 0.7 * len(cells)

    return list(filter(is_numeric, range(max(map(len, rows)))))


def _holds_numbers(row: Row, numeric: list[int]) -> bool:
    cells = _telling(row[column] for column in numeric if column < len(row))
    return bool(cells) and all(_NUMERIC.fullmatch(cell) for cell in cells)


def _telling(cells: Iterable[str]) -> list[str]:
    return [cell for cell in cells if cell.lower() not in NO_NUMBER]


def _recurs(row: Row, others: list[list[str]]) -> bool:
    return any(
        cell and [cell] == other[i : i + 1] for i, cell in enumerate(row) for other in others
    )


def _counts_up(row: Row) -> bool:
    """As the names do that pandas gives to an array's columns."""
    cells = [cell for cell in row if cell]
    return len(cells) > 3 and cells == [str(n) for n in range(len(cells))]
