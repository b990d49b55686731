"""A table as it was read, whose columns get their types when asked for."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from hpsearch.core.errors import InputError, listing, within
from hpsearch.core.settings import Settings
from hpsearch.data.column import DATE, NUMBER, TEXT, Column, level_key
from hpsearch.data.reading import cells, dates

_MOSTLY = 0.9  # of the cells that are not blank must be numbers, for a column of numbers
_FEW_LEVELS = 10
_SAMPLE_CELLS = 20_000


@dataclass(frozen=True, eq=False)
class Table:
    name: str  # for messages
    frame: pl.DataFrame  # text, or the types that the format held
    settings: Settings
    has_header: bool = True  # without one, columns are named 1, 2 and so on
    separator: str | None = None
    warnings: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        return self.frame.columns

    def __len__(self) -> int:
        return self.frame.height

    def named(self, name: str) -> str | None:
        """The column of that name, whatever its case and spaces."""
        matches = self._by_key.get(level_key(name), [])
        if name in matches:
            return name
        if len(matches) > 1:
            raise InputError(f"{self.name}: {name!r} could be {listing(matches)}; match its case")
        return matches[0] if matches else None

    def find(self, option: str, wanted: Iterable[str]) -> list[str]:
        """The columns that an option names or numbers. Each entry may be a list with commas."""
        found = []
        for entry in wanted:
            for part in [entry] if self.named(entry) else entry.split(","):
                found.append(self.named(part) or self._numbered(option, part.strip()))
        return list(dict.fromkeys(found))

    def aligned(self, needed: Sequence[str], layouts: Iterable[Sequence[str]]) -> "Table":
        """With the `needed` columns so named. Without a header, one of `layouts` must fit."""
        if not self.has_header:
            layout = next((names for names in layouts if len(names) == len(self.names)), None)
            if layout is None:
                raise InputError(
                    f"{self.name} has no header and {len(self.names)} columns; "
                    f"it needs {listing(needed)}"
                )
            return replace(
                self, frame=self.frame.rename(dict(zip(self.names, layout, strict=True)))
            )
        found = {name: self.named(name) for name in needed}
        if absent := [name for name, match in found.items() if match is None]:
            raise InputError(f"{self.name} lacks {listing(absent)}; it has {listing(self.names)}")
        return replace(self, frame=self.frame.rename({m: n for n, m in found.items() if m}))

    def column(self, name: str, kind: str | None = None, date_order: str | None = None) -> Column:
        """Read as `kind`, or as what its cells suggest. `date_order` settles a doubtful one."""
        series = self.frame[name]
        with within(f"{self.name}, column {name}"):
            if series.dtype.is_nested() or series.dtype in (pl.Binary, pl.Object):
                raise InputError(f"holds values of type {series.dtype}; leave it out with --drop")
            if kind in (None, NUMBER) and (plain := self._plain_numbers(series)) is not None:
                return self._numbers(name, series, plain)
            text = self.text(name).str.strip_chars()
            text = text.set(text.is_in(self.settings.missing) | (text == ""), None)
            if kind in (None, NUMBER) and (column := self._as_numbers(name, text, kind == NUMBER)):
                return column
            text = _blanked(text, cells.NO_TEXT)
            if kind == DATE or (kind is None and dates.looks_like_dates(text)):
                seconds, order = dates.read_dates(text, self.settings.dates, date_order)
                return Column(name, DATE, seconds.to_numpy(), (), _lost(text, seconds), order)
            return _texts(name, text)

    def column_like(self, trained: Column) -> Column:
        """This table's column of the same name, read as `trained` was."""
        (name,) = self.find("the test", [trained.name])
        return self.column(name, trained.kind, trained.date_order)

    def text(self, name: str) -> pl.Series:
        series = self.frame[name]
        is_span = series.dtype == pl.Duration
        return (series.dt.total_seconds() if is_span else series).cast(pl.String)

    def _plain_numbers(self, series: pl.Series) -> pl.Series | None:
        """The usual column, which needs none of the patterns that cost milliseconds each."""
        if series.dtype.is_numeric():
            return series
        if series.dtype != pl.String or (self.settings.decimal or self._shown_mark) != "point":
            return None
        numbers = series.cast(pl.Float64, strict=False)
        return numbers if numbers.null_count() == series.null_count() else None

    def _as_numbers(self, name: str, text: pl.Series, forced: bool) -> Column | None:
        sample = _blanked(text.drop_nulls().gather_every(len(text) // 200 + 1), cells.NO_NUMBER)
        if (unit := cells.shared_unit(sample)) and (forced or sample.n_unique() > _FEW_LEVELS):
            text, sample = (s.str.strip_suffix(unit).str.strip_chars() for s in (text, sample))
        if not forced and cells.read_numbers(sample, "point", str).count() < sample.count() / 2:
            return None
        if text.cast(pl.Float64, strict=False).null_count() > text.null_count():
            text = _blanked(text, cells.NO_NUMBER)
        numbers = cells.read_numbers(text, self.settings.decimal, self._usual_mark)
        lost = text.count() - numbers.count()
        # A few levels and a recurring word, as in 1, 2, 3+, are categories.
        wordy = lost > 1 and (
            numbers.count() < _MOSTLY * text.count() or text.n_unique() <= _FEW_LEVELS
        )
        return self._numbers(name, text, numbers) if forced or not wordy else None

    def _numbers(self, name: str, original: pl.Series, numbers: pl.Series) -> Column:
        values = numbers.cast(pl.Float64).to_numpy()
        declared = pl.Series(self.settings.missing, dtype=pl.String)
        codes: Any = (
            cells.read_numbers(declared, "point", str).drop_nulls() if len(declared) else []
        )
        values = np.where(np.isinf(values) | np.isin(values, codes), np.nan, values)
        return Column(name, NUMBER, values, (), _lost(original, numbers))

    def _usual_mark(self, doubtful: str) -> str | None:
        if self._shown_mark is None and "." in doubtful and self.separator != ";":
            return "point"  # semicolons are the sign of a place where 1.234 may be a thousand
        return self._shown_mark

    @cached_property
    def _shown_mark(self) -> str | None:
        stride = len(self) * len(self.names) // _SAMPLE_CELLS + 1
        sample = self.frame[np.arange(0, len(self), stride)].get_columns()
        texts = pl.concat(series for series in sample if series.dtype == pl.String)
        return cells.decimal_mark(texts.str.strip_chars())

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.names:
            names.setdefault(level_key(name), []).append(name)
        return names

    def _numbered(self, option: str, part: str) -> str:
        if re.fullmatch(r"[0-9]+", part) and 1 <= int(part) <= len(self.names):
            return self.names[int(part) - 1]
        raise InputError(f"{self.name} has no column {part!r} for {option}. {self.choices()}")

    def choices(self) -> str:
        if self.has_header:
            return f"The columns are {listing(self.names, 40)}"
        return f"It has no header (or give --header yes), so its columns are 1 to {len(self.names)}"


def _blanked(text: pl.Series, blanks: frozenset[str]) -> pl.Series:
    return text.set(text.str.to_lowercase().is_in(blanks).fill_null(False), None)


def _lost(original: pl.Series, read: pl.Series) -> tuple[str, ...]:
    if read.null_count() == original.null_count():
        return ()
    return tuple(original.filter(read.is_null()).drop_nulls())


def _texts(name: str, text: pl.Series) -> Column:
    tally = (
        text.alias("cell")
        .drop_nulls()
        .value_counts()
        .sort(["count", "cell"], descending=[True, False])
    )
    keys = {cell: level_key(cell) for cell in tally["cell"]}
    spellings: dict[str, str] = {}
    for cell, key in keys.items():
        spellings.setdefault(key, " ".join(cell.split()))
    index = {key: position for position, key in enumerate(sorted(spellings))}
    codes = text.replace_strict(
        {c: index[k] for c, k in keys.items()}, default=None, return_dtype=pl.Float64
    )
    return Column(name, TEXT, codes.to_numpy(), tuple(spellings[key] for key in index))
