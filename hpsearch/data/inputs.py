"""Choosing a table's inputs, and learning their encoding from its tuning rows."""

from collections.abc import Sequence
from typing import NamedTuple

from hpsearch.core.errors import InputError, listing
from hpsearch.core.problem import Array
from hpsearch.core.settings import Settings
from hpsearch.data import screening
from hpsearch.data.column import NUMBER, Column
from hpsearch.data.encoding import Encoding
from hpsearch.data.features import Feature, learn_feature, learn_signal, treatments
from hpsearch.data.selection import Selection
from hpsearch.data.target import Target


class Learned(NamedTuple):
    encoding: Encoding  # its features are in the table's order
    columns: Sequence[Column]  # the tuning rows of each feature's column
    notes: list[str]  # what was left out, merged or assumed
    warnings: list[str]  # what depends on the user's intent


def descriptive(table: Selection, as_signal: bool) -> list[Column]:
    """The columns that describe a row, and do not merely name it: twins agree in all of them."""
    return [column for column in table.columns if not _uselessness(table, column, as_signal)]


def learn(
    table: Selection, tuning: Array, kind: str, settings: Settings, as_signal: bool
) -> Learned:
    """`tuning` is a mask: nothing is learned from the other rows."""
    targets = [column.take(tuning) for column in table.targets]
    target = Target.learn(kind, targets, settings.positive, settings.unscaled_target)
    columns = [column.take(tuning) for column in table.columns]
    left_out = dict.fromkeys(table.counters, screening.COUNTER)
    left_out |= {c.name: why for c in columns if (why := _uselessness(table, c, as_signal))}
    reasons = listing((f"{name} ({why})" for name, why in left_out.items()), 6)
    if not (kept := [column for column in columns if column.name not in left_out]):
        raise InputError(f"no column is left to predict from, after leaving out {reasons}")
    features = _features(kept, as_signal)
    ids = tuple(name for name, why in left_out.items() if why != screening.CONSTANT)
    notes = [f"Left out {table.unlabelled:,} rows with no usable target."] * bool(table.unlabelled)
    notes += [f"Left out {reasons}."] * bool(left_out)
    notes += [] if as_signal else treatments(features)
    warnings = [*table.warnings, *screening.review(kept, targets, target, settings)]
    encoding = Encoding(features, target, table.all_names, ids, settings.missing)
    return Learned(encoding, kept, notes, warnings)


def _uselessness(table: Selection, column: Column, as_signal: bool) -> str | None:
    is_saved_index = column.name == table.saved_index
    if as_signal and column.kind == NUMBER and not is_saved_index:
        return None  # a signal keeps even its flat stretches
    return screening.uselessness(column, is_saved_index)


def _features(columns: Sequence[Column], as_signal: bool) -> tuple[Feature, ...]:
    if not as_signal:
        return tuple(map(learn_feature, columns))
    if others := [column.name for column in columns if column.kind != NUMBER]:
        raise InputError(f"conv1d needs numbers; leave out {listing(others)} with --drop")
    return tuple(learn_signal(columns))
