"""Numbers and users' words as they appear in reports."""

import math
from collections.abc import Sequence
from typing import Any

Rows = list[list[Any]]


def figure(value: Any) -> str:
    """A float to four significant digits, and anything else as it is."""
    if value is None:
        return "-"
    if not isinstance(value, float):
        return printable(str(value))
    if value and math.isfinite(value) and 1e3 <= abs(value) < 1e7:
        return f"{float(f'{value:.4g}'):.0f}"
    return f"{value:.4g}"


def span(ends: Sequence[float] | None) -> str:
    return f"{figure(ends[0])} to {figure(ends[1])}" if ends else "-"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def printable(text: str) -> str:
    """With control characters spelled out, so that text from a table cannot steer a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def aligned(rows: Sequence[Sequence[Any]], left: int = 0) -> list[str]:
    """Lines of a table. The first `left` columns are aligned left, and the rest right."""
    cells = [[figure(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join(
            cell.ljust(width) if index < left else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in cells
    ]
