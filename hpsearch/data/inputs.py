"""Choosing a table's inputs, and learning their encoding from its tuning rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from hpsearch.core.errors import InputError, listing
from hpsearch.core.presets import STRONG
from hpsearch.core.problem import Array
from hpsearch.core.settings import Settings
from hpsearch.data import inventory, relevance, screening
from hpsearch.data.column import NUMBER, Column
from hpsearch.data.encoding import Encoding
from hpsearch.data.features import MOST_NAMED, Feature, learn_feature, learn_signal, treatments
from hpsearch.data.inventory import Inventory
from hpsearch.data.robust import learn_robust
from hpsearch.data.selection import Selection
from hpsearch.data.target import Target


class Learned(NamedTuple):
    encoding: Encoding  # its features are in the table's order
    columns: Sequence[Column]  # the tuning rows of each feature's column
    notes: list[str]  # what was left out, merged or assumed
    warnings: list[str]  # what depends on the user's intent
    inventory: Inventory


def descriptive(table: Selection, as_signal: bool) -> list[Column]:
    """The columns that describe a row, and do not merely name it: twins agree in all of them."""
    return [column for column in table.columns if not _doubt(table, column, as_signal)]


def learn(
    table: Selection, tuning: Array, kind: str, settings: Settings, as_signal: bool
) -> Learned:
    """`tuning` is a mask: nothing is learned from the other rows."""
    targets = [column.take(tuning) for column in table.targets]
    target = Target.learn(
        kind, targets, settings.positive, settings.unscaled_target, settings.numeric_loss
    )
    columns = [column.take(tuning) for column in table.columns]
    doubts = {c.name: why for c in columns if (why := _doubt(table, c, as_signal))}
    telling = [] if as_signal else _telling(table, columns, doubts, targets, target.is_numeric)
    left_out = dict.fromkeys(table.ids, "declared an id")
    used = {*telling, *table.wanted}
    left_out |= {name: why for name, why in doubts.items() if name not in used}
    reasons = listing((f"{name} ({why})" for name, why in left_out.items()), MOST_NAMED)
    if not (kept := [column for column in columns if column.name not in left_out]):
        raise InputError(f"no column is left to predict from, after leaving out {reasons}")
    features = _features(kept, target, targets, settings, as_signal)
    notes = [f"Left out {table.unlabelled:,} rows with no usable target."] * bool(table.unlabelled)
    notes += [f"Left out {table.weightless:,} rows with a weight of 0."] * bool(table.weightless)
    notes += [said for column in (*targets, *kept) for said in column.assumed][:MOST_NAMED]
    in_brief = [f"Left out {reasons}."] * bool(left_out)
    if telling:
        in_brief.append(
            f"Kept {listing(telling, MOST_NAMED)}: like an id, but the target follows it."
        )
    in_brief += _how_read(kept, targets)
    in_brief += [] if as_signal else treatments(features)
    warnings = [*table.warnings, *_merged_classes(targets, target)]
    warnings += screening.review(kept, targets, target, settings)
    aside = {"group": table.groups, "time": table.times, "weight": table.weights}
    schema = {c.name: c.schema for c in (*filter(None, aside.values()), *kept, *targets)}
    encoding = Encoding(
        features, target, table.all_names, _ids(table, kept, left_out), settings.missing, schema
    )
    names: dict[str, Any] = {role: column.name for role, column in aside.items() if column}
    encoding = replace(encoding, text_encoding=settings.encoding, **names)
    entries = inventory.of_table(table, encoding, kept, left_out, telling)
    return Learned(encoding, kept, notes + in_brief, warnings, Inventory(entries, in_brief))


def _doubt(table: Selection, column: Column, as_signal: bool) -> str | None:
    """Why the column, taken by itself, looks useless."""
    if column.name in table.counters:
        return relevance.COUNTER
    is_saved_index = column.name == table.saved_index
    if as_signal and column.kind == NUMBER and not is_saved_index:
        return None  # a signal keeps even its flat stretches
    return relevance.uselessness(column, is_saved_index)


def _telling(
    table: Selection,
    columns: Sequence[Column],
    doubts: dict[str, str],
    targets: Sequence[Column],
    is_numeric: bool,
) -> list[str]:
    """The numbers that look like ids, and yet say something about the target."""
    suspects = [
        column
        for column in columns
        if column.kind == NUMBER
        and doubts.get(column.name) in (relevance.ID, relevance.COUNTER)
        and column.name not in table.wanted
        and not _tells_only_the_order(table, column, targets, is_numeric)
    ]
    if not suspects:
        return []
    outcomes = relevance.outcomes(targets, is_numeric, [c for c in columns if c.name not in doubts])
    return [column.name for column in suspects if relevance.carries_signal(column, outcomes)]


def _tells_only_the_order(
    table: Selection, column: Column, targets: Sequence[Column], is_numeric: bool
) -> bool:
    """Whether it numbers the rows of a file, which new rows will not continue."""
    if column.name in (table.saved_index, "Unnamed: 0"):
        return relevance.is_distinct(column)
    is_label = not table.has_header or relevance.names_rows(column.name)
    is_serial = column.name in table.counters or relevance.is_dense(column)
    return is_label and is_serial and any(relevance.sorts(column, t, is_numeric) for t in targets)


def _ids(table: Selection, kept: Sequence[Column], left_out: dict[str, str]) -> tuple[str, ...]:
    """What identifies a row, whether or not it is also an input."""
    ids = {name for name, why in left_out.items() if why != relevance.CONSTANT}
    ids |= {c.name for c in kept if relevance.identifies(c)}
    return tuple(name for name in table.all_names if name in ids)


def _how_read(inputs: Sequence[Column], targets: Sequence[Column]) -> Iterator[str]:
    columns = [*targets, *inputs]
    lists = {
        "Removed the unit from": [f"{c.name} ({c.schema.unit})" for c in columns if c.schema.unit],
        "Took as categories the codes in": [
            c.name for c in inputs if c.levels and all(map(str.isdecimal, c.levels))
        ],
        "Moved to UTC the times in": [c.name for c in inputs if c.schema.zoned],
        "Merged spellings in": [f"{c.name} ({inventory.merges(c)})" for c in columns if c.merged],
    }
    yield from (f"{done} {listing(names, MOST_NAMED)}." for done, names in lists.items() if names)


def _merged_classes(targets: Sequence[Column], target: Target) -> Iterator[str]:
    for column in targets:
        if column.merged and not target.is_numeric:
            yield (
                f"the target {column.name} has spellings that were taken as one class "
                f"({inventory.merges(column)}); to keep them apart, "
                f"give --column {column.name}=category"
            )


def _features(
    columns: Sequence[Column],
    target: Target,
    targets: Sequence[Column],
    settings: Settings,
    as_signal: bool,
) -> tuple[Feature, ...]:
    if not as_signal and settings.space == STRONG:
        y = target.scaled(target.truth(targets))
        return tuple(learn_robust(column, y, target.is_numeric, len(columns)) for column in columns)
    if not as_signal:
        return tuple(map(learn_feature, columns))
    if others := [column.name for column in columns if column.kind != NUMBER]:
        raise InputError(f"conv1d needs numbers; leave out {listing(others)} with --drop")
    return tuple(learn_signal(columns))
