"""Writing CSV that is safe to open in a spreadsheet."""

from collections.abc import Mapping
from typing import Any, BinaryIO

import polars as pl

_FORMULA = r"^\s*[-+=@\t\r]"
_HARMLESS = r"^[-+]?[$€£¥₹]?[\d.,]*([eE][-+]?\d+)?%?$"  # a number, or a sign alone


def write_csv(columns: Mapping[str, Any], file: BinaryIO) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    names = _defused(pl.Series(list(columns), dtype=pl.String))
    series = [
        pl.Series(n, cells, strict=False) for n, cells in zip(names, columns.values(), strict=True)
    ]
    frame = pl.DataFrame([_defused(s) if s.dtype == pl.String else s for s in series])
    # Quoted, a semicolon or a tab cannot start a cell in a spreadsheet that splits at those.
    splittable = any(s.str.contains("[;\t]").any() for s in [names, *frame] if s.dtype == pl.String)
    frame.write_csv(file, quote_style="non_numeric" if splittable else "necessary")


def _defused(text: pl.Series) -> pl.Series:
    risky = text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)
    return ("'" + text).zip_with(risky.fill_null(False), text).alias(text.name)
