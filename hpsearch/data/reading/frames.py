"""Tables in memory: data frames, arrays, dicts of columns and records."""

from collections.abc import Mapping, Sized
from datetime import timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

from hpsearch.core.errors import InputError
from hpsearch.data.column import number_text
from hpsearch.data.reading.cells import as_text
from hpsearch.data.reading.grid import distinct_names

# Polars holds categories as text. These were numbers or booleans, and go back to being so.
TYPED_CATEGORY = pl.Categorical(pl.Categories("typed", "hpsearch"))

_OBJECT_TYPES: tuple[tuple[Any, Any, Any], ...] = (
    (bool | np.bool_, bool, pl.Boolean),
    (int | np.integer, int, pl.Int64),
    (int | float | np.integer | np.floating | Decimal, float, pl.Float64),
    (timedelta, lambda span: span, pl.Duration("us")),
)


def as_columns(source: Any) -> Any:
    """One record, or a list of them, as a dict of columns. Any other table stays as it is."""
    if _is_named_row(source) and len(source) and not any(_is_column(v) for _, v in source.items()):
        source = [source]
    if not isinstance(source, list | tuple) or (source and not any(map(_is_named_row, source))):
        return source
    columns: dict[Any, Any] = {}
    for index, record in enumerate(source):
        if not _is_named_row(record):
            raise InputError(f"has {record!r:.40} among its records; give each row as a dict")
        if len(dict(record.items())) < len(record):
            raise InputError(f"has a name twice in record {index + 1}; give each one value")
        for name, cell in record.items():
            if name not in columns:
                columns[name] = np.full(len(source), None)
            columns[name][index] = cell
    return columns


def _is_named_row(source: Any) -> bool:
    """A dict, or a pandas Series."""
    return isinstance(source, Mapping) or (hasattr(source, "iloc") and source.ndim == 1)


def _is_column(cells: Any) -> bool:
    is_cell = isinstance(cells, str | bytes) or getattr(cells, "ndim", None) == 0
    return isinstance(cells, Sized) and not is_cell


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
            f"is of type {type(source).__name__}; give a path, a DataFrame, an array or records"
        )
    columns = list(source.items())  # pandas, or a dict of columns
    if single := [name for name, cells in columns if not _is_column(cells)]:
        raise InputError(
            f"has one value for {single[0]} and several for another column; give a list for each "
            "column, or put one record in a list"
        )
    if len({len(cells) for _, cells in columns}) > 1:
        raise InputError("has columns of different lengths")
    names = distinct_names([str(name) for name, _ in columns])
    return pl.DataFrame([series_of(n, cells) for n, (_, cells) in zip(names, columns, strict=True)])


def numpy_spans(source: Any) -> dict[str, Any]:
    """The columns of NumPy durations, by name, in their own resolution."""
    columns = source.items() if hasattr(source, "items") else ()
    return {
        str(name): np.asarray(cells)
        for name, cells in columns
        if getattr(getattr(cells, "dtype", None), "kind", None) == "m"
    }


def series_of(name: str, cells: Any) -> pl.Series:
    """Typed values keep their type. The rest goes through text, as it would through a file."""
    if isinstance(cells, pl.Series):
        return cells.alias(name)
    dtype = getattr(cells, "dtype", None)
    if hasattr(dtype, "categories"):
        return _categorical(name, getattr(cells, "array", cells))
    if hasattr(dtype, "freq"):  # periods
        cells = getattr(cells, "array", cells).to_timestamp()
    elif hasattr(cells, "to_numpy") and hasattr(dtype, "na_value"):  # floats would round long ids
        cells = cells.to_numpy(object, na_value=None)
    array = np.asarray(cells, dtype=object if isinstance(cells, list) else None)
    if array.ndim != 1:
        raise InputError(f"column {name} has the shape {array.shape}; give one value for each row")
    if array.dtype.kind in "iufb":
        return pl.Series(name, array, nan_to_null=True)
    if array.dtype.kind in "Mm":
        return pl.Series(name, array.astype(f"{array.dtype.kind}8[us]"))
    return _objects(name, [None if _is_blank(cell) else cell for cell in array.tolist()])


def _categorical(name: str, cells: Any) -> pl.Series:
    levels = series_of(name, cells.categories)
    text = as_text(levels).extend_constant(None, 1).gather(cells.codes.astype(np.int64))
    return text.cast(pl.Categorical if levels.dtype == pl.String else TYPED_CATEGORY)


def _objects(name: str, cells: list[Any]) -> pl.Series:
    types = set(map(type, cells)) - {type(None)}
    for accepted, convert, dtype in _OBJECT_TYPES:
        if types and all(issubclass(found, accepted) for found in types):
            values = [None if cell is None else convert(cell) for cell in cells]
            series = pl.Series(name, values, dtype, strict=False)
            if series.null_count() == values.count(None):
                return series
            break  # too large for its type
    return pl.Series(name, [None if cell is None else cell_text(cell) for cell in cells], pl.String)


def _is_blank(cell: Any) -> bool:
    if isinstance(cell, float | np.floating):
        return bool(cell != cell)
    return type(cell).__name__ in ("NAType", "NaTType")


def cell_text(cell: Any) -> str:
    if not isinstance(cell, float):
        return str(cell)
    text = number_text(cell)
    return f"{text}0" if text[-4:-3] == "." and "e" not in text else text  # 1.2340 is no thousand
