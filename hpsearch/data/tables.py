"""A user's table to a dataset, saying what was done to it and what deserves a look."""

from typing import Any

import numpy as np

from hpsearch.core.errors import within
from hpsearch.core.machine import require_memory
from hpsearch.core.problem import Array
from hpsearch.core.settings import Settings
from hpsearch.data import inputs
from hpsearch.data.dataset import Dataset, Test
from hpsearch.data.encoding import Encoding
from hpsearch.data.features import encode
from hpsearch.data.selection import Selection, select
from hpsearch.data.splits import Rows, hold_back, joined, row_hashes, twin_units
from hpsearch.data.target import NUMERIC_KINDS, infer_kind

_TIME_BLOCKS = 20  # neighbours in time err alike, so the test's interval resamples blocks of them


def load_table(source: Any, settings: Settings, as_signal: bool) -> Dataset:
    return _Preparation(select(source, settings), settings, as_signal).dataset()


class _Preparation:
    def __init__(self, table: Selection, settings: Settings, as_signal: bool) -> None:
        self._table, self._settings, self._as_signal = table, settings, as_signal
        self._notes: list[str] = []
        self._warnings: list[str] = []

    def dataset(self) -> Dataset:
        table, settings, has_test_file = (
            self._table,
            self._settings,
            self._settings.test is not None,
        )
        with within(table.name):
            kind = infer_kind(table.targets, settings.kind)
            rows = self._rows(kind)
            held = hold_back(rows, 0 if has_test_file else settings.holdout, settings.seed)
            encoding, columns, notes, warnings = inputs.learn(
                table, ~held, kind, settings, self._as_signal
            )
            target, targets = encoding.target, [column.take(~held) for column in table.targets]
            needed = 16 * len(table) * (len(encoding.labels) + target.outputs)
            require_memory(
                needed, "encoding it", "use fewer rows, or --drop columns of many levels"
            )
        self._notes += notes
        self._warnings += warnings
        test = self._test_file(encoding) if has_test_file else self._held(encoding, rows, held)
        tuning = columns, target.truth(targets), rows.take(~held)
        remarks = {"notes": self._notes, "warnings": self._warnings}
        with within(table.name):
            return Dataset.assemble(encoding, tuning, test, settings, **remarks)

    def _rows(self, kind: str) -> Rows:
        table, count = self._table, len(self._table)
        telling = inputs.descriptive(table, self._as_signal)
        units = twin_units(telling) if telling and table.times is None else np.arange(count)
        if repeats := count - len(np.unique(units)):
            self._notes.append(
                f"{repeats:,} rows repeat another's inputs, and stay on its side of each split."
            )
        if table.groups is not None:
            units = joined(units, table.groups.values)
        # By the first label alone: of many, nearly every combination would be too rare to test on.
        classes = row_hashes([table.targets[0].values])
        return Rows(
            units,
            np.zeros(count) if kind in NUMERIC_KINDS else classes,
            table.times.values if table.times else None,
        )

    def _held(self, encoding: Encoding, rows: Rows, held: Array) -> Test | None:
        if not held.any():
            return None
        by_name = {column.name: column for column in self._table.columns}
        x = encode(encoding.features, [by_name[name].take(held) for name in encoding.names])
        truth = encoding.target.truth([column.take(held) for column in self._table.targets])
        units = rows.units[held]
        if rows.times is not None and self._table.groups is None:
            units = np.argsort(np.argsort(rows.times[held], kind="stable")) * _TIME_BLOCKS // len(x)
        return self._test(x, truth, units, self._table.name)

    def _test_file(self, encoding: Encoding) -> Test | None:
        table, x, truth, warnings = encoding.labelled(self._settings.test, self._settings)
        self._warnings += warnings
        return self._test(x, truth, np.arange(len(x)), table.name)

    def _test(self, x: Array, truth: Array, units: Array, name: str) -> Test | None:
        known = ~np.isnan(truth).any(axis=1)
        if not known.all():
            self._warnings.append(
                f"{(~known).sum():,} test rows of {name} were left out: their target is missing, "
                "or is a class that no tuning row has"
            )
        return Test(x[known], truth[known], units[known]) if known.any() else None
