"""The rows of a table that have a target, with each column in the role that the options give it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hpsearch.core.errors import InputError
from hpsearch.core.problem import Array
from hpsearch.core.settings import Settings
from hpsearch.data import screening
from hpsearch.data.column import TEXT, Column
from hpsearch.data.reading.sources import read_table
from hpsearch.data.reading.table import Table

_FEWEST_ROWS = 5


@dataclass(frozen=True, eq=False)
class Selection:
    name: str
    all_names: tuple[str, ...]
    targets: Sequence[Column]
    columns: Sequence[Column]  # candidates for the network's inputs
    counters: Sequence[str]  # columns that only number the rows
    saved_index: str | None  # a first column with no name
    groups: Column | None
    times: Column | None
    unlabelled: int  # rows left out
    warnings: Sequence[str]

    def __len__(self) -> int:
        return len(self.targets[0].values)


def select(source: Any, settings: Settings) -> Selection:
    table = read_table(source, settings, expected_names(settings))
    if not settings.target:
        raise InputError(
            f"{table.name}: say which column to predict, with --target. {table.choices()}"
        )
    targets = [table.column(name) for name in table.find("--target", settings.target)]
    rows = np.isnan([target.values for target in targets]).sum(axis=0) == 0
    if rows.sum() < _FEWEST_ROWS:
        raise InputError(
            f"{table.name} has {rows.sum()} rows with a target; it needs {_FEWEST_ROWS}"
        )
    group = table.find("--group", [settings.group])[0] if settings.group else None
    unused = {*(target.name for target in targets), *table.find("--drop", settings.drop), group}
    columns = [table.column(name) for name in table.names if name not in unused]
    if not columns:
        raise InputError(f"{table.name} has no column to predict from")
    counters = [c.name for c in columns if screening.counts_rows(c) and len(columns) > 1]
    return Selection(
        name=table.name,
        all_names=tuple(table.names),
        targets=[target.take(rows) for target in targets],
        columns=[column.take(rows) for column in columns if column.name not in counters],
        counters=counters,
        saved_index="1" if table.has_header and table.names[0] == "1" else None,
        groups=table.column(group, TEXT).take(rows) if group else None,
        times=_times(table, settings.order_by, rows) if settings.order_by else None,
        unlabelled=int((~rows).sum()),
        warnings=table.warnings,
    )


def expected_names(settings: Settings) -> list[str]:
    """Each entry of --target is one name, or several joined by commas."""
    return [part for entry in settings.target for part in (entry, *entry.split(","))]


def _times(table: Table, name: str, rows: Array) -> Column:
    column = table.column(table.find("--order-by", [name])[0]).take(rows)
    place = f"{table.name}: --order-by {name}"
    if column.kind == TEXT:
        raise InputError(f"{place} holds text; give a column of dates or numbers")
    if blank := len(column.values) - len(column.present):
        raise InputError(f"{place} is missing in {blank:,} rows; fill in or remove them")
    return column
