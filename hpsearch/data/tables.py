"""A user's table to a dataset, saying what was done to it and what deserves a look."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hpsearch.core.errors import InputError, listing, within
from hpsearch.core.machine import require_memory
from hpsearch.core.problem import Array
from hpsearch.core.settings import Settings
from hpsearch.data import screening
from hpsearch.data.column import DATE, NUMBER, TEXT, Column
from hpsearch.data.dataset import Dataset, Test
from hpsearch.data.encoding import Encoding
from hpsearch.data.features import Category, Feature, Number, encode, learn_feature, learn_signal
from hpsearch.data.reading.sources import read_table
from hpsearch.data.reading.table import Table
from hpsearch.data.splits import Rows, hold_back, joined, row_hashes, twin_units
from hpsearch.data.target import NUMERIC_KINDS, Target, infer_kind

_FEWEST_ROWS = 5
_TIME_BLOCKS = 20  # neighbours in time err alike, so the test's interval resamples blocks of them


def load_table(source: Any, settings: Settings, as_signal: bool) -> Dataset:
    return _Preparation(source, settings, as_signal).dataset()


class _Preparation:
    def __init__(self, source: Any, settings: Settings, as_signal: bool) -> None:
        self._settings, self._as_signal = settings, as_signal
        self._expected = [part for entry in settings.target for part in (entry, *entry.split(","))]
        table = read_table(source, settings, self._expected)
        self._name, self._all_names, self._has_header = (
            table.name,
            tuple(table.names),
            table.has_header,
        )
        self._notes: list[str] = []
        self._warnings = list(table.warnings)
        self._left_out: dict[str, str] = {}
        self._read_columns(table)

    def dataset(self) -> Dataset:
        settings = self._settings
        with within(self._name):
            kind = infer_kind(self._targets, settings.kind)
            rows = self._rows(kind)
            share = 0 if settings.test is not None else settings.holdout
            held = hold_back(rows, share, settings.seed)
            columns, targets = (
                [c.take(~held) for c in each] for each in (self._columns, self._targets)
            )
            target = Target.learn(kind, targets, settings.positive, settings.unscaled_target)
            columns = self._informative(columns)
            encoding = self._encoding(self._features(columns), target)
            self._review(columns, targets, target)
        test = (
            self._test_from_file(encoding)
            if settings.test is not None
            else self._held(encoding, rows, held)
        )
        tuning = columns, target.truth(targets), rows.take(~held)
        with within(self._name):
            return Dataset.assemble(
                encoding, tuning, test, settings, notes=self._notes, warnings=self._warnings
            )

    def _read_columns(self, table: Table) -> None:
        """The rows that have a target, as `_targets`, `_columns`, `_groups` and `_times`."""
        settings = self._settings
        if not settings.target:
            raise InputError(
                f"{table.name}: say which column to predict, with --target. {table.choices()}"
            )
        target_names = table.find("--target", settings.target)
        targets = [table.column(name) for name in target_names]
        labelled = self._labelled(table, [column.values for column in targets])
        group, order = (
            table.find(option, [name])[0] if name else None
            for option, name in (("--group", settings.group), ("--order-by", settings.order_by))
        )
        unused = {*target_names, *table.find("--drop", settings.drop), group}
        self._columns = []
        for column in (table.column(name) for name in table.names if name not in unused):
            if screening.counts_rows(column) and len(table.names) > len(unused - {None}) + 1:
                self._left_out[column.name] = screening.COUNTER
            else:
                self._columns.append(column.take(labelled))
        self._targets = [column.take(labelled) for column in targets]
        self._groups = table.column(group, TEXT).values[labelled] if group else None
        self._times = _times(table, order, labelled) if order else None
        if not self._columns:
            raise InputError(f"{table.name} has no column to predict from")
        if labelled.sum() < _FEWEST_ROWS:
            raise InputError(
                f"{table.name} has {labelled.sum()} rows with a target; it needs {_FEWEST_ROWS}"
            )

    def _labelled(self, table: Table, targets: Sequence[Array]) -> Array:
        labelled: Array = np.isnan(targets).sum(axis=0) == 0
        if not labelled.all():
            self._notes.append(
                f"Left out {(~labelled).sum():,} rows of {table.name} with no usable target."
            )
        return labelled

    def _rows(self, kind: str) -> Rows:
        count = len(self._targets[0].values)
        telling = [c for c in self._columns if not self._uselessness(c)] or self._columns
        units = twin_units(telling) if self._times is None else np.arange(count)
        if repeats := count - len(np.unique(units)):
            self._notes.append(
                f"{repeats:,} rows repeat another's inputs, and stay on its side of each split."
            )
        if self._groups is not None:
            units = joined(units, self._groups)
        labels = row_hashes([column.values for column in self._targets])
        return Rows(units, np.zeros(count) if kind in NUMERIC_KINDS else labels, self._times)

    def _uselessness(self, column: Column) -> str | None:
        is_saved_index = self._has_header and column.name == "1" == self._all_names[0]
        return (
            None
            if self._as_signal and column.kind == NUMBER and not is_saved_index
            else screening.uselessness(column, is_saved_index)
        )

    def _informative(self, columns: list[Column]) -> list[Column]:
        self._left_out |= {c.name: why for c in columns if (why := self._uselessness(c))}
        reasons = listing((f"{name} ({why})" for name, why in self._left_out.items()), 6)
        if reasons:
            self._notes.append(f"Left out {reasons}.")
        if not (kept := [column for column in columns if column.name not in self._left_out]):
            raise InputError(f"no column is left to predict from, after leaving out {reasons}")
        return kept

    def _features(self, columns: list[Column]) -> Sequence[Feature]:
        if self._as_signal:
            if others := [column.name for column in columns if column.kind != NUMBER]:
                raise InputError(
                    f"conv1d needs columns of numbers; leave out {listing(others)} with --drop"
                )
            return learn_signal(columns)
        features = [learn_feature(column) for column in columns]
        treatments = {
            "Filled in and flagged missing values in": [
                f.name for f in features if isinstance(f, Number) and f.flagged
            ],
            "Drew in long tails in": [
                f.name for f in features if isinstance(f, Number) and f.spread
            ],
            "Pooled rare levels in": [
                f.name for f in features if isinstance(f, Category) and f.rare
            ],
            "Made a trend and cycles from": [f.name for f in features if f.kind == DATE],
        }
        self._notes += [
            f"{done} {listing(names, 4)}." for done, names in treatments.items() if names
        ]
        return features

    def _encoding(self, features: Sequence[Feature], target: Target) -> Encoding:
        ids = tuple(name for name, why in self._left_out.items() if why != screening.CONSTANT)
        encoding = Encoding(tuple(features), target, self._all_names, ids, self._settings.missing)
        cells = len(self._targets[0].values) * (len(encoding.labels) + target.outputs)
        require_memory(
            cells * 16, "encoding it", "use fewer rows, or --drop columns with many levels"
        )
        return encoding

    def _review(self, columns: list[Column], targets: list[Column], target: Target) -> None:
        if garbled := [
            f"{c.name} ({len(c.unreadable)}, such as {c.unreadable[0][:40]!r})"
            for c in [*targets, *columns]
            if c.unreadable
        ]:
            self._warnings.append(
                f"unreadable cells were taken as missing in {listing(garbled, 5)}"
            )
        self._warnings += screening.missing_codes([*targets, *columns])
        self._warnings += screening.giveaways(columns, targets, target.is_numeric)
        if target.kind == "multiclass" and target.numbered and not self._settings.kind:
            self._warnings.append(
                f"the {target.outputs} whole numbers in {target.names[0]} were taken as classes; "
                "if they are amounts, give --kind regression"
            )
        if target.kind in ("binary", "multiclass"):
            column, needed = self._targets[0], (self._settings.folds or 5) + 1
            if rare := [
                f"{column.label(v)} ({n})" for v, n in zip(*column.tally, strict=True) if n < needed
            ]:
                self._warnings.append(
                    f"too few rows to appear in every split, for the class {listing(rare, 5)}"
                )

    def _held(self, encoding: Encoding, rows: Rows, held: Array) -> Test | None:
        by_name = {column.name: column for column in self._columns}
        if not held.any():
            return None
        x = encode(encoding.features, [by_name[name].take(held) for name in encoding.names])
        truth = encoding.target.truth([column.take(held) for column in self._targets])
        units = rows.units[held]
        if rows.times is not None and self._groups is None:
            units = np.argsort(np.argsort(rows.times[held], kind="stable")) * _TIME_BLOCKS // len(x)
        return self._test(x, truth, units, self._name)

    def _test_from_file(self, encoding: Encoding) -> Test | None:
        target = encoding.target
        table = read_table(self._settings.test, self._settings, [*self._expected, *encoding.names])
        table = encoding.align(table, also=target.names)
        x, warnings = encoding.inputs(table)
        self._warnings += warnings
        truth = target.truth([table.column(c.name, c.kind) for c in self._targets])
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


def _times(table: Table, name: str, labelled: Array) -> Array:
    column = table.column(name).take(labelled)
    if column.kind == TEXT:
        raise InputError(
            f"{table.name}: --order-by {name} holds text; give a column of dates or numbers"
        )
    if blank := len(column.values) - len(column.present):
        raise InputError(
            f"{table.name}: --order-by {name} is missing in {blank:,} rows; fill in or remove them"
        )
    return column.values
