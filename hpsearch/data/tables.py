"""A user's table to a dataset, saying what was done to it and what deserves a look."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hpsearch.core.errors import InputError, listing, within
from hpsearch.core.machine import require_memory
from hpsearch.core.problem import Array
from hpsearch.core.settings import Settings
from hpsearch.data import screening
from hpsearch.data.column import NUMBER, Column
from hpsearch.data.dataset import Dataset, Test
from hpsearch.data.encoding import Encoding
from hpsearch.data.features import Feature, encode, learn_feature, learn_signal, treatments
from hpsearch.data.reading.sources import read_table
from hpsearch.data.selection import Selection, expected_names, select
from hpsearch.data.splits import Rows, hold_back, joined, row_hashes, twin_units
from hpsearch.data.target import NUMERIC_KINDS, Target, infer_kind

_TIME_BLOCKS = 20  # neighbours in time err alike, so the test's interval resamples blocks of them


def load_table(source: Any, settings: Settings, as_signal: bool) -> Dataset:
    return _Preparation(select(source, settings), settings, as_signal).dataset()


class _Preparation:
    def __init__(self, table: Selection, settings: Settings, as_signal: bool) -> None:
        self._table, self._settings, self._as_signal = table, settings, as_signal
        self._notes = [f"Left out {table.unlabelled:,} rows with no usable target."] * bool(
            table.unlabelled
        )
        self._warnings = list(table.warnings)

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
            # From here on, all that is learned comes from the tuning rows.
            targets = [column.take(~held) for column in table.targets]
            target = Target.learn(kind, targets, settings.positive, settings.unscaled_target)
            columns, ids = self._informative([column.take(~held) for column in table.columns])
            encoding = Encoding(
                self._features(columns), target, table.all_names, ids, settings.missing
            )
            needed = 16 * len(table) * (len(encoding.labels) + target.outputs)
            require_memory(
                needed, "encoding it", "use fewer rows, or --drop columns of many levels"
            )
        self._warnings += screening.review(columns, targets, target, settings)
        test = self._test_file(encoding) if has_test_file else self._held(encoding, rows, held)
        tuning = columns, target.truth(targets), rows.take(~held)
        remarks = {"notes": self._notes, "warnings": self._warnings}
        with within(table.name):
            return Dataset.assemble(encoding, tuning, test, settings, **remarks)

    def _rows(self, kind: str) -> Rows:
        table, count = self._table, len(self._table)
        telling = [column for column in table.columns if not self._uselessness(column)]
        units = twin_units(telling) if telling and table.times is None else np.arange(count)
        if repeats := count - len(np.unique(units)):
            self._notes.append(
                f"{repeats:,} rows repeat another's inputs, and stay on its side of each split."
            )
        if table.groups is not None:
            units = joined(units, table.groups)
        # By the first label alone: of many, nearly every combination would be too rare to test on.
        classes = row_hashes([table.targets[0].values])
        return Rows(units, np.zeros(count) if kind in NUMERIC_KINDS else classes, table.times)

    def _uselessness(self, column: Column) -> str | None:
        is_saved_index = column.name == self._table.saved_index
        if self._as_signal and column.kind == NUMBER and not is_saved_index:
            return None  # a signal keeps even its flat stretches
        return screening.uselessness(column, is_saved_index)

    def _informative(self, columns: list[Column]) -> tuple[list[Column], tuple[str, ...]]:
        """The columns to keep, and the names of those that identify rows."""
        left_out = dict.fromkeys(self._table.counters, screening.COUNTER)
        left_out |= {column.name: why for column in columns if (why := self._uselessness(column))}
        reasons = listing((f"{name} ({why})" for name, why in left_out.items()), 6)
        if not (kept := [column for column in columns if column.name not in left_out]):
            raise InputError(f"no column is left to predict from, after leaving out {reasons}")
        if left_out:
            self._notes.append(f"Left out {reasons}.")
        return kept, tuple(name for name, why in left_out.items() if why != screening.CONSTANT)

    def _features(self, columns: Sequence[Column]) -> tuple[Feature, ...]:
        if not self._as_signal:
            features = tuple(map(learn_feature, columns))
            self._notes += treatments(features)
            return features
        if others := [column.name for column in columns if column.kind != NUMBER]:
            raise InputError(f"conv1d needs numbers; leave out {listing(others)} with --drop")
        return tuple(learn_signal(columns))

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
        target, settings = encoding.target, self._settings
        table = read_table(settings.test, settings, [*expected_names(settings), *encoding.names])
        table = encoding.align(table, also=target.names)
        x, warnings = encoding.inputs(table)
        self._warnings += warnings
        truth = target.truth([table.column(c.name, c.kind) for c in self._table.targets])
        if np.isnan(truth).any(axis=1).all():
            raise InputError(f"{table.name} has no row with a usable {listing(target.names)}")
        return self._test(x, truth, np.arange(len(x)), table.name)

    def _test(self, x: Array, truth: Array, units: Array, name: str) -> Test | None:
        known = ~np.isnan(truth).any(axis=1)
        if not known.all():
            self._warnings.append(
                f"{(~known).sum():,} test rows of {name} were left out: their target is missing, "
                "or is a class that no tuning row has"
            )
        return Test(x[known], truth[known], units[known]) if known.any() else None
