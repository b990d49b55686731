"""A table as it was read, whose columns are read by a schema: inferred, or a stored one."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property

import polars as pl

from hpsearch.core.errors import InputError, listing, within
from hpsearch.core.problem import Array
from hpsearch.core.settings import Settings
from hpsearch.data.column import DATE, NUMBER, TEXT, Column, level_key
from hpsearch.data.reading import categories, cells, dates
from hpsearch.data.reading.numbers import NumberReader
from hpsearch.data.schema import Schema


@dataclass(frozen=True, eq=False)
class Table:
    name: str  # for messages
    frame: pl.DataFrame  # text, or the types that the format held
    settings: Settings
    has_header: bool = True  # without one, columns are named 1, 2 and so on
    separator: str | None = None
    warnings: tuple[str, ...] = ()
    spans: Mapping[str, Array] = field(default_factory=dict)  # format 1 read these as NumPy prints

    @property
    def names(self) -> list[str]:
        return self.frame.columns

    def __len__(self) -> int:
        return self.frame.height

    def named(self, name: str) -> str | None:
        """The column of that name, whatever its case and whatever parts its words."""
        matches = self._by_key.get(_name_key(name), [])
        if name in matches:
            return name
        matches = [match for match in matches if level_key(match) == level_key(name)] or matches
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
        owner = {match: name for name, match in found.items() if match}
        owner |= {name: name for name, match in found.items() if match == name}
        if absent := [name for name, match in found.items() if not match or owner[match] != name]:
            raise InputError(f"{self.name} lacks {listing(absent)}; it has {listing(self.names)}")
        spans = {owner.get(name, name): cells for name, cells in self.spans.items()}
        return replace(self, frame=self.frame.rename(owner), spans=spans)

    def column(self, name: str, kind: str | None = None, declared: bool = False) -> Column:
        """Infer the column's schema, and read it by that. A `kind` is taken as given.

        A category that is `declared`, here or by its type, keeps every spelling apart.
        """
        with self._reading(name) as series:
            declared = declared or isinstance(series.dtype, pl.Categorical | pl.Enum)
            kind = kind or _typed_kind(series.dtype)
            if kind in (None, NUMBER) and (column := self._numbers.infer(series, bool(kind))):
                return column
            text = cells.trimmed(series, self.settings.missing)
            if kind == DATE or (kind is None and dates.looks_like_dates(text)):
                return dates.infer(series if series.dtype.is_temporal() else text, self.settings)
            return categories.read(text, categories.infer(text, declared))

    def apply(self, schemas: Mapping[str, Schema]) -> list[Column]:
        """The named columns, each read by its schema."""
        with within(self.name):
            self._numbers.check_marks(schemas)
        return [self._applied(name, schema) for name, schema in schemas.items()]

    def column_like(self, trained: Column) -> Column:
        """This table's column of the same name, read as `trained` was."""
        name = self.named(trained.name)  # never by position, which a missing column shifts
        if name is None:
            raise InputError(
                f"{self.name} lacks the training table's column {trained.name}; add it"
            )
        return self.apply({name: trained.schema})[0]

    def text(self, name: str) -> pl.Series:
        with self._reading(name) as series:
            return cells.as_text(series)

    def _applied(self, name: str, schema: Schema) -> Column:
        with self._reading(name) as series:
            if schema.format_1 and name in self.spans:
                series = pl.Series(name, list(map(str, self.spans[name])))
            if schema.kind == NUMBER:
                return self._numbers.read(series, schema)
            if schema.kind == DATE and series.dtype.is_temporal():
                return dates.read(series, schema, self.settings)
            text = cells.trimmed(series, self.settings.missing)
            if schema.kind == DATE:
                return dates.read(text, schema, self.settings)
            return categories.read(text, schema)

    @contextmanager
    def _reading(self, name: str) -> Iterator[pl.Series]:
        series = self.frame[name]
        with within(f"{self.name}, column {name}"):
            if series.dtype.is_nested() or series.dtype in (pl.Binary, pl.Object):
                raise InputError(f"holds values of type {series.dtype}; leave it out with --drop")
            yield series

    @cached_property
    def _numbers(self) -> NumberReader:
        return NumberReader(self.frame, self.settings, self.separator)

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.names:
            names.setdefault(_name_key(name), []).append(name)
        return names

    def _numbered(self, option: str, part: str) -> str:
        if re.fullmatch(r"[0-9]+", part) and 1 <= int(part) <= len(self.names):
            return self.names[int(part) - 1]
        raise InputError(f"{self.name} has no column {part!r} for {option}. {self.choices()}")

    def choices(self) -> str:
        if self.has_header:
            return f"The columns are {listing(self.names, 40)}"
        return f"It has no header (or give --header yes), so its columns are 1 to {len(self.names)}"


def _name_key(name: str) -> str:
    return re.sub(r"(?<=\w)[ _.-]+(?=[^\W\d])", "", level_key(name))


def _typed_kind(dtype: pl.DataType) -> str | None:
    """Text says nothing of itself, and whole numbers may yet be too long to be amounts."""
    if isinstance(dtype, pl.Categorical | pl.Enum | pl.Boolean):
        return TEXT
    if dtype == pl.Duration:
        return NUMBER
    return DATE if dtype.is_temporal() else None
