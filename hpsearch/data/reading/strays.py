"""Finding a cell far from a workbook's table, before the reader fills in every blank up to it."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from hpsearch.core.errors import InputError

_SHEET = re.compile(r"xl/worksheets/[^/]+\.xml")
_FILLED = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d{1,9})"[^>]*(?<!/)>(?!</)')
_HARMLESS_AREA = 5_000_000  # cells
_MOST_BLANKS = 100  # for each filled cell of a larger area
_CHUNK = 2**22


def refuse_stray_cells(path: Path) -> None:
    """The size that a sheet declares is no guide, since it counts cells that are only formatted."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as book:
        for name in filter(_SHEET.fullmatch, book.namelist()):
            with book.open(name) as sheet:
                _check(sheet)


def _check(sheet: IO[bytes]) -> None:
    filled, last_rows = 0, dict[bytes, bytes]()
    for cells in _filled_cells(sheet):
        filled += len(cells)
        last_rows.update(cells)
    ends = [(column.decode(), int(row)) for column, row in last_rows.items()]
    right = max(ends, key=lambda cell: _number(cell[0]), default=("A", 1))
    bottom = max(ends, key=lambda cell: (cell[1], _number(cell[0])), default=right)
    if _number(right[0]) * bottom[1] > max(_HARMLESS_AREA, _MOST_BLANKS * filled):
        places = " and ".join(f"{column}{row}" for column, row in dict.fromkeys([right, bottom]))
        raise InputError(
            f"has a sheet with only {filled:,} filled cells that reaches as far as {places}; "
            "delete what lies outside the table, or save the table as CSV"
        )


def _filled_cells(sheet: IO[bytes]) -> Iterator[list[tuple[bytes, bytes]]]:
    """Their columns and rows, a chunk at a time."""
    rest = b""
    while chunk := sheet.read(_CHUNK):
        whole, end, rest = (rest[-_CHUNK:] + chunk).rpartition(b"row>")
        yield _FILLED.findall(whole + end)


def _number(column: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**i for i, letter in enumerate(column[::-1]))
