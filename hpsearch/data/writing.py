"""Tables on their way out: CSV that is safe to open in a spreadsheet, and data frames."""

import io
import sys
from collections.abc import Mapping
from typing import Any, BinaryIO

from hpsearch.core.problem import Array
from hpsearch.data.reading.table import Table  # first, as its package checks that Polars can run

# isort: split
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
    # Writing to the file itself, Polars would not say what kind of error it met.
    text = io.BytesIO()
    frame.write_csv(text, quote_style="non_numeric" if splittable else "necessary")
    file.write(text.getbuffer())


def frame_like(
    source: Any, table: Table, copied: Mapping[str, str], columns: Mapping[str, Array]
) -> Any:
    """The `copied` columns of the `table` under new headings, and then `columns`.

    It is a pandas DataFrame if the table's `source` came from pandas, and otherwise a Polars one.
    """
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(source, pandas.Series):
        source = source.to_frame().T.infer_objects()
    if pandas and isinstance(source, pandas.DataFrame):
        copies = {to: source.iloc[:, table.names.index(name)].array for to, name in copied.items()}
        return pandas.DataFrame({**copies, **columns}, index=source.index)
    return pl.DataFrame({**{to: table.frame[name] for to, name in copied.items()}, **columns})


def _defused(text: pl.Series) -> pl.Series:
    risky = text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)
    return ("'" + text).zip_with(risky.fill_null(False), text).alias(text.name)
