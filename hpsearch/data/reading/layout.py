"""Finding the table among the first rows of a file: titles, the header, the first row of data."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from statistics import median_high

from hpsearch.data.column import level_key
from hpsearch.data.reading.likeness import (
    Oddness,
    Row,
    counts_from,
    filled,
    holds_numbers,
    is_number,
    numeric_columns,
    oddness,
    recurring,
)

SAMPLE_ROWS = 200
_MOST_SUBHEADINGS = 3


@dataclass(frozen=True)
class Layout:
    header: Row | None
    start: int  # the index of the first row after the headings, or of the first row of data
    warnings: Sequence[str] = ()


def find_layout(rows: Sequence[Row], names: Collection[str], header: str | None) -> Layout:
    """`names` are columns that the caller expects, and `header` is the user's yes or no."""
    places, cells = with_text(rows)
    if not cells:
        return Layout(None, len(rows))
    skipped = _after_column_numbers(cells, names) if header != "no" else 0
    top, is_header = _top(cells[skipped:], names)
    top += skipped
    if header == "no" or not (header or is_header):
        return Layout(None, places[top])
    extra = subheadings(cells[top + 1 :], lambda _, odd: odd.is_heading)
    return Layout(cells[top], places[top + len(extra)] + 1, left_out(extra, "under its header"))


def with_text(rows: Sequence[Row]) -> tuple[list[int], list[list[str]]]:
    """The indices of the rows that are not blank, and their cells without the spaces around."""
    stripped = [list(map(str.strip, row)) for row in rows]
    places = [i for i, row in enumerate(stripped) if any(row)]
    return places, [stripped[i] for i in places]


def subheadings(rows: Sequence[Row], is_one: Callable[[Row, Oddness], bool]) -> Sequence[Row]:
    """The first of the rows under a header, if they hold units, questions or column numbers."""
    count = 0
    while count < min(_MOST_SUBHEADINGS, len(rows) - 1):
        row, below = rows[count], rows[count + 1 :]
        if not (_numbers_text_columns(row, below) or is_one(row, oddness(row, below))):
            break
        count += 1
    return rows[:count]


def left_out(rows: Sequence[Row], where: str) -> list[str]:
    if not rows:
        return []
    more = f" and {len(rows) - 1} more" if len(rows) > 1 else ""
    return [f"has the line {shown(rows[0])}{more} {where}, left out as not data"]


def shown(row: Row) -> str:
    return repr(", ".join(filter(None, row))[:40])


def _numbers_text_columns(row: Row, below: Sequence[Row]) -> bool:
    """Whether it reads 1, 2, 3 and so on, even above columns that hold no digits."""
    if filled(row) < 3 or counts_from(row) != 1:
        return False
    columns = ([other[i] for other in below if other[i:] and other[i]] for i in range(filled(row)))
    return any(len(cells) > 3 and not any(map(is_number, cells)) for cells in columns)


def _after_column_numbers(rows: list[list[str]], names: Collection[str]) -> int:
    """The index of the names, if a row above them only numbers the columns; else 0."""
    top = _wide(rows)[0]
    if counts_from(rows[top]) not in (0, 1) or top + 2 >= len(rows):
        return 0
    row, expected = rows[top + 1], {level_key(name) for name in names if not is_number(name)}
    is_named = expected & set(map(level_key, row))
    return top + 1 if is_named or oddness(row, rows[top + 2 :]).is_heading else 0


def _top(rows: list[list[str]], names: Collection[str]) -> tuple[int, bool]:
    """The table's first row, and whether that is a header."""
    wide, numeric = _wide(rows), numeric_columns(rows[len(rows) // 2 :])
    first_data = next((i for i in wide if holds_numbers(rows[i], numeric)), len(rows))
    named = {i: _named(rows[i], rows[i + 1 :], names) for i in wide if i <= first_data}
    if any(named.values()):
        return max(named, key=lambda i: (named[i], filled(rows[i]))), True
    if first_data == len(rows):  # all text: names are unlikely to come back as values
        usual = _usual(rows)
        top = next(i for i in wide if filled(rows[i]) >= usual)
        return top, not recurring(rows[top], rows[top + 1 :])
    if above := [i for i in wide if i < first_data]:
        # Of equals, names come before units; but in two columns, after notes such as Date,today.
        ordered = above if _usual(rows) > 2 else above[::-1]
        return max(ordered, key=lambda i: len(set(rows[i]) - {""})), True
    top = next(
        i
        for i, row in enumerate(rows)
        if holds_numbers(row, numeric) and (i == first_data or filled(row) > 1)
    )
    return top, _is_series_of_names(rows[top], rows[top + 1 :])


def _usual(rows: list[list[str]]) -> int:
    return median_high(map(filled, rows[len(rows) // 2 :]))


def _wide(rows: list[list[str]]) -> list[int]:
    usual = _usual(rows)
    return [i for i, row in enumerate(rows) if filled(row) > usual / 2]


def _named(row: Row, below: Sequence[Row], names: Collection[str]) -> int:
    """How many of `names` it holds. A number is a name only where it cannot be a position."""
    positions = {str(n) for n in range(1, len(row) + 1)}
    found = (set(map(level_key, names)) - positions) & set(map(level_key, row))
    if found and all(map(is_number, found)):  # which a row of data may hold by chance
        repeats = len(set(row) - {""}) < filled(row)
        if repeats or not all(map(is_number, recurring(row, below))):
            return 0
    return len(found)


def _is_series_of_names(row: Row, below: Sequence[Row]) -> bool:
    """As years are, and the names that pandas gives to an array's columns."""
    numbers = list(filter(is_number, row))
    first = counts_from(numbers)
    if first is None or len(numbers) < 4:
        return False
    if first == 0 and len(numbers) == filled(row):
        return True
    goes_on = any(counts_from(filter(is_number, other)) is not None for other in below[:1])
    return bool(below) and not goes_on and len(recurring(row, below)) < len(numbers) / 2
