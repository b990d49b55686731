"""The rows of a table that have a target, with each column in the role that the options give it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hpsearch.core.errors import InputError
from hpsearch.core.settings import Settings
from hpsearch.data import relevance
from hpsearch.data.column import DATE, NUMBER, TEXT, Column
from hpsearch.data.reading.labels import read_target
from hpsearch.data.reading.sources import read_table
from hpsearch.data.reading.table import Table

_FEWEST_ROWS = 5
_KINDS = {"number": NUMBER, "category": TEXT, "date": DATE}


@dataclass(frozen=True, eq=False)
class Selection:
    name: str
    all_names: tuple[str, ...]
    targets: Sequence[Column]
    columns: Sequence[Column]  # candidates for the network's inputs
    counters: Sequence[str]  # those of them that go up by one with each row
    ids: Sequence[str]  # declared so, and not read
    wanted: frozenset[str]  # inputs whatever they look like
    has_header: bool
    saved_index: str | None  # a first column with no name
    groups: Column | None
    times: Column | None
    weights: Column | None
    unlabelled: int  # rows left out
    weightless: int  # and those left out for their weight of 0
    missing: Mapping[str, float]  # of each column that was read, as a share of all rows
    warnings: Sequence[str]

    def __len__(self) -> int:
        return len(self.targets[0].values)


def select(source: Any, settings: Settings) -> Selection:
    table = read_table(source, settings, expected_names(settings))
    if not settings.target:
        raise InputError(
            f"{table.name}: say which column to predict, with --target. {table.choices()}"
        )
    declared = {n: kind for entry, kind in settings.column for n in table.find("--column", [entry])}
    targets = _targets(table, declared, is_file=isinstance(source, str | os.PathLike))
    rows = labelled = np.isnan([target.values for target in targets]).sum(axis=0) == 0
    weight = table.find("--weight", [settings.weight])[0] if settings.weight else None
    if weights := table.column(weight, NUMBER) if weight else None:
        check_weights(weights.take(labelled), table.name)
        rows = labelled & (weights.values > 0)
    if rows.sum() < _FEWEST_ROWS:
        raise InputError(
            f"{table.name} has {rows.sum()} rows with a target; it needs {_FEWEST_ROWS}"
        )
    group = table.find("--group", [settings.group])[0] if settings.group else None
    unused = {*(target.name for target in targets), *table.find("--drop", settings.drop)}
    unused |= {name for name in (group, weight) if name}
    order = table.find("--order-by", [settings.order_by])[0] if settings.order_by else None
    times = _times(table, order, declared.get(order)) if order else None
    ids = [name for name in table.names if declared.get(name) == "id"]
    columns = [
        times if times and name == order else _column(table, name, declared.get(name))
        for name in table.names
        if name not in unused and declared.get(name) != "id"
    ]
    if not columns:
        raise InputError(f"{table.name} has no column to predict from")
    counters = [c.name for c in columns if relevance.counts_rows(c) and len(columns) > 1]
    groups = table.column(group, TEXT, declared.get(group) == "category") if group else None
    read = filter(None, (groups, weights, times, *columns, *targets))
    return Selection(
        name=table.name,
        all_names=tuple(table.names),
        targets=[target.take(rows) for target in targets],
        columns=[column.take(rows) for column in columns],
        counters=counters,
        ids=ids,
        wanted=frozenset(
            n for n in table.names if settings.all_columns or n in declared or n == order
        ),
        has_header=table.has_header,
        saved_index="1" if table.has_header and table.names[0] == "1" else None,
        groups=groups.take(rows) if groups else None,
        times=_complete(table, times.take(rows)) if times else None,
        weights=weights.take(rows) if weights else None,
        unlabelled=int((~labelled).sum()),
        weightless=int((labelled & ~rows).sum()),
        missing={column.name: float(np.isnan(column.values).mean()) for column in read},
        warnings=table.warnings,
    )


def check_weights(weights: Column, table: str) -> None:
    place, remedy = f"{table}: --weight {weights.name}", "a weight is a number of 0 or more"
    if blank := len(weights.values) - len(weights.present):
        example = "".join(f", such as {cell[:40]!r}" for cell in weights.unreadable[:1])
        raise InputError(f"{place} is missing or no number in {blank:,} rows{example}; {remedy}")
    if (weights.values < 0).any():
        raise InputError(f"{place} goes down to {weights.values.min():g}; {remedy}")
    if len(weights.values) and not weights.values.any():
        raise InputError(f"{place} is zero in every row; some rows must count")


def expected_names(settings: Settings) -> list[str]:
    """Each entry of --target is one name, or several joined by commas."""
    return [part for entry in settings.target for part in (entry, *entry.split(","))]


def _targets(table: Table, declared: dict[str, str], is_file: bool) -> list[Column]:
    names = table.find("--target", table.settings.target)
    if ids := [name for name in names if declared.get(name) == "id"]:
        raise InputError(f"{table.name}: the target {ids[0]} cannot be an id; remove its --column")
    return [read_target(table, n, _KINDS.get(declared.get(n, "")), is_file) for n in names]


def _column(table: Table, name: str, declared: str | None) -> Column:
    kind = _KINDS.get(declared or "")
    column = table.column(name, kind, declared=kind == TEXT)
    if column.unreadable and not len(column.present):
        raise InputError(
            f"{table.name}, column {name}: no cell is a {column.kind}, such as "
            f"{column.unreadable[0][:40]!r}; give it another kind with --column, or --drop it"
        )
    return column


def _times(table: Table, name: str, declared: str | None) -> Column:
    column = _column(table, name, declared)
    if column.kind == TEXT and not declared and all(map(str.isdecimal, column.levels)):
        return table.column(name, NUMBER)  # codes such as 01 have an order too
    if column.kind == TEXT:
        raise InputError(
            f"{table.name}: --order-by {name} holds text; give a column of dates or numbers, "
            f"or --column {name}=date if it holds months such as 2024-03"
        )
    return column


def _complete(table: Table, times: Column) -> Column:
    if blank := len(times.values) - len(times.present):
        raise InputError(
            f"{table.name}: --order-by {times.name} is missing in {blank:,} rows; "
            "fill in or remove them"
        )
    return times
