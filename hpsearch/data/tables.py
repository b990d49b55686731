"""A user's table to a dataset, saying what was done to it and what deserves a look."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hpsearch.core.errors import within
from hpsearch.core.machine import require_memory
from hpsearch.core.problem import Array
from hpsearch.core.settings import Settings
from hpsearch.data import inputs, testing
from hpsearch.data.column import Column
from hpsearch.data.dataset import Dataset, Remarks, comparable
from hpsearch.data.encoding import Encoding
from hpsearch.data.selection import Selection, select
from hpsearch.data.splits import Rows, count_units, hold_back, joined, row_hashes, twin_units
from hpsearch.data.target import NUMERIC_KINDS, infer_kind


def load_table(
    source: Any, settings: Settings, as_signal: bool, keeps_order: bool = True
) -> Dataset:
    """Without `keeps_order`, the inputs are in an order that the table's own has no effect on."""
    table, remarks = select(source, settings), Remarks([], [])
    with within(table.name):
        kind = infer_kind(table.targets, settings.kind, settings.asks_for_amounts)
        rows = _rows(table, kind, as_signal, remarks)
        tuning, held = _parted(rows, settings, remarks)
        # From here on, all that is learned comes from the tuning rows.
        learned = inputs.learn(table, tuning, kind, settings, as_signal)
        encoding, columns = learned.encoding, learned.columns
        needed = 16 * len(table) * (len(encoding.labels) + encoding.target.outputs)
        require_memory(needed, "encoding it", "use fewer rows, or --drop columns of many levels")
    remarks.notes.extend(learned.notes)
    remarks.warnings.extend(learned.warnings)
    if not keeps_order:
        encoding, columns = _by_content(encoding, columns)
    truth = encoding.target.truth([column.take(tuning) for column in table.targets])
    if settings.test is None:
        test = testing.held_back(table, encoding, rows, held, remarks)
    else:
        test = testing.from_file(table, encoding, (columns, truth), settings, remarks)
    with within(table.name):
        prepared = columns, truth, rows.take(tuning)
        dataset = Dataset.assemble(encoding, prepared, test, settings, remarks)
    return replace(dataset, inventory=learned.inventory)


def _rows(table: Selection, kind: str, as_signal: bool, remarks: Remarks) -> Rows:
    count, telling = len(table), inputs.descriptive(table, as_signal)
    units = twin_units(telling) if telling and table.times is None else np.arange(count)
    if repeats := count - count_units(units):
        remarks.notes.append(
            f"{repeats:,} rows repeat another's inputs, and stay on its side of each split."
        )
    if table.groups:
        units = joined(units, table.groups.values)
    # By the first label alone: of many, nearly every combination would be too rare to test on.
    strata = np.zeros(count) if kind in NUMERIC_KINDS else row_hashes([table.targets[0].values])
    times, weights = (each.values if each else None for each in (table.times, table.weights))
    return Rows(units, strata, times, weights)


def _parted(rows: Rows, settings: Settings, remarks: Remarks) -> tuple[Array, Array]:
    """Masks of the tuning rows and of those held back for the test."""
    held = hold_back(rows, settings.holdout if settings.test is None else 0, settings.seed)
    tuning = rows.before(held)
    if overlapping := int((~tuning & ~held).sum()):
        remarks.notes.append(
            f"Left out {overlapping:,} rows that are no earlier than the test rows, "
            "but belong to a group that began before them."
        )
    return tuning, held


def _by_content(encoding: Encoding, columns: Sequence[Column]) -> tuple[Encoding, list[Column]]:
    """Not by name, since a table is the same table without its header."""
    keys = [(column.kind, zlib.crc32(comparable(column).data)) for column in columns]
    order = sorted(range(len(columns)), key=keys.__getitem__)
    features = tuple(encoding.features[index] for index in order)
    return replace(encoding, features=features), [columns[index] for index in order]
