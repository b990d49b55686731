"""Splitting lines into cells, and finding the character that separates them."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from hpsearch.core.errors import InputError
from hpsearch.data.reading.likeness import Row

SEPARATORS = "\t;|, "  # the first wins a tie: a comma may be a decimal mark
_SPELLED = {"tab": "\t", "\\t": "\t", "space": " "}


def split(lines: Iterable[str], separator: str) -> Any:
    """A reader from `csv`, which gives the type no name."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    else:
        after_quote = re.compile(f'(?<!")" +(?={re.escape(separator)}|$)')
        lines = (after_quote.sub('"', line) if '" ' in line else line for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


@contextmanager
def cells_of_any_length() -> Iterator[None]:
    """The limit belongs to the whole process, so it is put back."""
    before = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def given_separator(separator: str | None) -> str | None:
    character = _SPELLED.get(separator or "", separator)
    if character is not None and (len(character) != 1 or character in '"\r\n\0'):
        raise InputError(f"--separator {separator!r} is not one character, tab or space")
    return character


def guess_separator(lines: list[str]) -> str:
    """The one that splits the most lines into the same number of cells."""
    shapes = {separator: usual_shape(sample(lines, separator)) for separator in SEPARATORS}
    if shapes[" "][0] < max(width for width, _ in shapes.values()) - 1:
        del shapes[" "]  # those spaces are inside the cells
    splitting = {separator: rows for separator, (width, rows) in shapes.items() if width > 1}
    return max(splitting, key=splitting.__getitem__, default=",")


def sample(lines: list[str], separator: str) -> list[Row]:
    """The rows that are not empty lines, as far as they can be split."""
    rows: list[Row] = []
    with suppress(csv.Error):  # a wrong separator, or the sample ends inside quotes
        rows.extend(split(filter(str.strip, lines), separator))
    return rows


def usual_shape(rows: list[Row]) -> tuple[int, int]:
    """The commonest number of cells, and how many rows have it."""
    widths = Counter(map(len, rows))
    return max(widths.items(), key=lambda shape: shape[::-1], default=(1, 0))
