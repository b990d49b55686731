"""Opening a table, whatever its format."""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from hpsearch.core.errors import InputError, listing, unknown, within
from hpsearch.core.machine import require_memory
from hpsearch.core.settings import Settings
from hpsearch.data.reading.delimited import read_delimited
from hpsearch.data.reading.frames import cell_text, from_memory, series_of
from hpsearch.data.reading.grid import Grid, distinct_names, frame_of, tidy
from hpsearch.data.reading.layout import SAMPLE_ROWS, find_layout
from hpsearch.data.reading.table import Table

MOST_ROWS, MOST_COLUMNS = 50_000_000, 20_000

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_ARFF_DATE = re.compile(r"""(?im)^(@attribute\s+(?:'.*?'|".*?"|\S+))\s+date\b.*$""")
_ARCHIVES = (".gz", ".zip", ".bz2", ".xz", ".zst")


class Trained(NamedTuple):
    """What a model remembers of its training file."""

    columns: Sequence[str]  # all of them, in order
    inputs: Sequence[str]
    encoding: str


def read_table(source: Any, settings: Settings, names: Collection[str] = ()) -> Table:
    """From a path, a data frame or an array. Expected column `names` help to find the header."""
    is_file = isinstance(source, str | os.PathLike)
    name = os.fspath(source) if is_file else "the table"
    with within(name):
        read = _read_file(Path(source), settings, names) if is_file else from_memory(source)
        if isinstance(read, Grid):
            frame, warnings = tidy(read)
            facts = (
                read.layout.header is not None,
                read.separator,
                tuple(f"{name} {w}" for w in warnings),
            )
            table = Table(name, frame, settings, *facts)
        else:
            table = Table(
                name, read, settings, is_file or not isinstance(source, np.ndarray | list)
            )
        if not len(table):
            raise InputError("has no rows of data")
        _check_size(*table.frame.shape)
    return table


def read_rows(source: Any, settings: Settings, trained: Trained) -> Table:
    """Rows to predict or to test on, for a model that was trained on a table like them."""
    return read_table(source, settings, trained.inputs)


def _check_size(rows: int, columns: int) -> None:
    if rows > MOST_ROWS or columns > MOST_COLUMNS:
        raise InputError(
            f"has {rows:,} rows and {columns:,} columns, and the limits are {MOST_ROWS:,} and "
            f"{MOST_COLUMNS:,}; use a sample"
        )
    require_memory(rows * columns * 24, "reading it", "use a sample of its rows")


def _read_file(path: Path, settings: Settings, names: Collection[str]) -> Grid | pl.DataFrame:
    suffix = path.suffix.lower()
    try:
        if suffix in _ARCHIVES:
            raise InputError("is compressed; unpack it first")
        require_memory(path.stat().st_size * 3, "reading it", "use a sample of its rows")
        if suffix in (".parquet", ".pq"):
            return _read_parquet(path)
        if suffix in _WORKBOOKS:
            return _read_workbook(path, settings, names)
        if suffix == ".arff":
            return _read_arff(path, settings)
        return read_delimited(path, settings, names)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror or error}") from None


def _read_parquet(path: Path) -> pl.DataFrame:
    try:
        scan = pl.scan_parquet(path, glob=False)
        _check_size(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        frame = scan.collect()
    except pl.exceptions.PolarsError as error:
        raise InputError(f"is not a readable Parquet file: {error}") from None
    return frame.drop(name for name in frame.columns if re.fullmatch(r"__index_level_\d+__", name))


def _read_workbook(path: Path, settings: Settings, names: Collection[str]) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False)
                for name in book.sheet_names
            }
    except CalamineError as error:
        raise InputError(f"is not a readable workbook: {error}") from None
    if settings.sheet is not None and settings.sheet not in sheets:
        raise unknown("sheet", settings.sheet, sheets)
    tables = [name for name, sheet in sheets.items() if sheet.height > 1 and sheet.width > 1]
    if settings.sheet is None and len(tables) > 1:
        raise InputError(f"has data on the sheets {listing(tables)}; choose one with --sheet")
    sheet = sheets[settings.sheet or next(iter(tables or sheets))]
    rows = [[cell_text(cell) for cell in row] for row in sheet.to_python()]
    layout = find_layout(rows[:SAMPLE_ROWS], names, settings.header)
    return Grid(frame_of(rows[layout.start :], max(map(len, rows), default=0)), layout)


def _read_arff(path: Path, settings: Settings) -> pl.DataFrame:
    import arff

    try:
        text = path.read_text(settings.encoding).removeprefix("\ufeff")
        content = arff.loads(_ARFF_DATE.sub(r"\1 string", text))  # it has no date type
    except (arff.ArffException, UnicodeError, LookupError) as error:
        raise InputError(f"is not a readable ARFF file: {error}") from None
    names = distinct_names([name for name, _ in content["attributes"]])
    columns = zip(*content["data"], strict=True)
    return pl.DataFrame(
        [series_of(n, list(cells)) for n, cells in zip(names, columns, strict=False)]
    )
