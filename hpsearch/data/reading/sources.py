"""Opening a table, whatever its format."""

import codecs
import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from hpsearch.core.errors import InputError, listing, unknown, within
from hpsearch.core.machine import require_memory
from hpsearch.core.settings import Settings
from hpsearch.data.reading.delimited import read_delimited
from hpsearch.data.reading.formats import refuse_archive
from hpsearch.data.reading.frames import as_columns, cell_text, from_memory, numpy_spans, series_of
from hpsearch.data.reading.grid import (
    Finder,
    Grid,
    TrainingFinder,
    check_size,
    distinct_names,
    frame_of,
)
from hpsearch.data.reading.known import KnownFinder, Trained
from hpsearch.data.reading.layout import SAMPLE_ROWS
from hpsearch.data.reading.strays import refuse_stray_cells
from hpsearch.data.reading.table import Table

__all__ = ["Trained", "read_rows", "read_table"]

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_ARFF_ATTRIBUTE = r"""(?im)^([ \t]*@attribute\s+(?:'.*?'|".*?"|\S+))\s+"""


def read_table(source: Any, settings: Settings, names: Collection[str] = ()) -> Table:
    """From a path, a data frame or an array. Expected column `names` help to find the header."""
    return _read(source, settings, TrainingFinder(names), [settings.encoding])


def read_rows(source: Any, settings: Settings, trained: Trained) -> Table:
    """Rows to predict or to test on, for a model that was trained on a table like them."""
    # UTF-8 goes first: other text is almost never valid as UTF-8, while cp1252 takes any bytes.
    encodings = list(dict.fromkeys(["utf-8", trained.encoding]))
    if settings.encoding not in encodings:
        encodings = [settings.encoding]
    return _read(source, settings, KnownFinder(trained), encodings)


def _read(source: Any, settings: Settings, finder: Finder, encodings: Sequence[str]) -> Table:
    is_file = isinstance(source, str | os.PathLike)
    name = os.fspath(source) if is_file else "the table"
    with within(name):
        source = as_columns(source)
        read = (
            _read_file(Path(source), settings, finder, encodings)
            if is_file
            else from_memory(source)
        )
        if isinstance(read, Grid):
            frame, notes = finder.tidy(read)
            warnings = tuple(f"{name} {w}" for w in [*read.layout.warnings, *read.warnings, *notes])
            has_header = read.layout.header is not None
            table = Table(name, frame, settings, has_header, read.separator, warnings)
        else:
            has_header = is_file or not isinstance(source, np.ndarray | list)
            table = Table(name, read, settings, has_header, spans=numpy_spans(source))
        if not len(table):
            raise InputError("has no rows of data")
        check_size(*table.frame.shape)
    return table


def _read_file(
    path: Path, settings: Settings, finder: Finder, encodings: Sequence[str]
) -> Grid | pl.DataFrame:
    suffix = path.suffix.lower()
    refuse_archive(path)
    try:
        require_memory(path.stat().st_size * 3, "reading it", "use a sample of its rows")
        if suffix in (".parquet", ".pq"):
            return _read_parquet(path)
        if suffix in _WORKBOOKS:
            return _read_workbook(path, settings, finder)
        for encoding in map(_codec, encodings):
            with suppress(UnicodeError):
                if suffix == ".arff":
                    return _read_arff(path.read_text(encoding))
                return read_delimited(path, encoding, settings, finder)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror or error}") from None
    raise InputError(
        f"is not {' or '.join(encodings)} text; if it is text, save it as UTF-8 or give its "
        "--encoding, such as cp1252 or utf-16; if not, save the table as CSV or Parquet"
    )


def _codec(encoding: str) -> str:
    try:
        "".encode(encoding)  # refuses the codecs that are not for text, such as zip
    except (LookupError, ValueError):
        raise InputError(f"unknown --encoding {encoding!r}; try cp1252 or utf-16") from None
    return codecs.lookup(encoding).name


@contextmanager
def _parsing(what: str) -> Iterator[None]:
    """On a damaged file, libraries raise errors of any type, and those in Rust may panic."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except BaseException as error:
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        cause = type(error).__name__
        with suppress(TypeError, ValueError):  # arff cannot print an error that quotes a %
            cause = str(error)
        raise InputError(f"is not a readable {what}: {cause}") from None


def _read_parquet(path: Path) -> pl.DataFrame:
    with _parsing("Parquet file"):
        scan = pl.scan_parquet(path, glob=False)
        check_size(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        frame = scan.collect()
    return frame.drop(name for name in frame.columns if re.fullmatch(r"__index_level_\d+__", name))


def _read_workbook(path: Path, settings: Settings, finder: Finder) -> Grid:
    from python_calamine import CalamineWorkbook

    with _parsing("workbook"), CalamineWorkbook.from_path(path) as book:
        refuse_stray_cells(path)
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
        }
        sheet = sheets[_sheet_name(sheets, settings.sheet)]
        check_size(sheet.height, sheet.width)
        cells = sheet.to_python()
    rows = [[cell_text(cell) for cell in row] for row in cells]
    rows = rows[next((i for i, row in enumerate(rows) if any(row)), 0) :]  # a margin is no row
    layout = finder.layout(rows[:SAMPLE_ROWS], settings.header)
    return Grid(frame_of(rows[layout.start :], max(map(len, rows), default=0)), layout)


def _sheet_name(sheets: dict[str, Any], given: str | None) -> str:
    if given is not None:
        if given not in sheets:
            raise unknown("sheet", given, sheets)
        return given
    used = [name for name, sheet in sheets.items() if sheet.height]
    tables = [name for name in used if sheets[name].height > 1 and sheets[name].width > 1] or used
    if len(tables) > 1:
        raise InputError(f"has data on the sheets {listing(tables)}; choose one with --sheet")
    if not tables:
        raise InputError("has no rows of data")
    return tables[0]


def _read_arff(text: str) -> pl.DataFrame:
    import arff

    # The library has no type for dates, and cuts the fraction off an integer's.
    text = re.sub(_ARFF_ATTRIBUTE + r"date\b.*$", r"\1 string", text.removeprefix("\ufeff"))
    text = re.sub(_ARFF_ATTRIBUTE + r"integer\b", r"\1 real", text)
    with _parsing("ARFF file"):
        content = arff.loads(text)
        names = distinct_names([name for name, _ in content["attributes"]])
        kinds = [kind for _, kind in content["attributes"]]
        columns = zip(*content["data"], strict=True)
        return pl.DataFrame(list(map(_arff_series, names, kinds, columns)))


def _arff_series(name: str, kind: str | list[str], cells: Sequence[Any]) -> pl.Series:
    if isinstance(kind, list):
        return pl.Series(name, cells, pl.String).cast(pl.Categorical)
    return series_of(name, list(cells)) if kind == "STRING" else pl.Series(name, cells, pl.Float64)
