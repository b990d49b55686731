"""Tables in memory: data frames, arrays and dicts of columns."""

from typing import Any

import numpy as np
import polars as pl

from hpsearch.core.errors import InputError
from hpsearch.data.column import number_text
from hpsearch.data.reading.grid import distinct_names


def from_memory(source: Any) -> pl.DataFrame:
    if isinstance(source, pl.DataFrame):
        return source
    if isinstance(source, np.ndarray | list):
        array = np.asarray(source, dtype=None if isinstance(source, np.ndarray) else object)
        if array.ndim != 2:
            raise InputError(f"has the shape {array.shape}; it must be (rows, columns)")
        return pl.DataFrame([series_of(str(i), cells) for i, cells in enumerate(array.T, 1)])
    if not hasattr(source, "items"):
        raise InputError(
            f"is of type {type(source).__name__}; give a path, a DataFrame or an array"
        )
    columns = list(source.items())  # pandas, or a dict of columns
    if len({len(cells) for _, cells in columns}) > 1:
        raise InputError("has columns of different lengths")
    names = distinct_names([str(name) for name, _ in columns])
    return pl.DataFrame([series_of(n, cells) for n, (_, cells) in zip(names, columns, strict=True)])


def series_of(name: str, cells: Any) -> pl.Series:
    """Numbers as they are. The rest goes through text, as it would have through a file."""
    array = np.asarray(cells, dtype=object if isinstance(cells, list) else None)
    if array.dtype.kind in "iuf":
        return pl.Series(name, array, nan_to_null=True)
    texts = [None if cell is None else cell_text(cell) for cell in array]
    return pl.Series(name, texts, pl.String)


def cell_text(cell: Any) -> str:
    if not isinstance(cell, float):
        return str(cell)
    text = number_text(cell)
    return f"{text}0" if text[-4:-3] == "." and "e" not in text else text  # 1.2340 is no thousand
