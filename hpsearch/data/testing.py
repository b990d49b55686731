"""A table's test rows: only those on which a score would be honest."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from hpsearch.core.errors import InputError
from hpsearch.core.problem import Array
from hpsearch.core.settings import Settings
from hpsearch.data.column import Column
from hpsearch.data.dataset import Remarks, Test
from hpsearch.data.encoding import Encoding
from hpsearch.data.reading.table import Table
from hpsearch.data.selection import Selection, check_weights
from hpsearch.data.splits import Rows, joined, row_hashes

_TIME_BLOCKS = 20  # neighbours in time err alike, so the test's interval resamples blocks of them
_DEVIATIONS = 4  # by which a share of twins must exceed chance for them to count as copies


class LabelledRows(NamedTuple):
    file: Table
    test: Test
    unfit: list[tuple[Array, str]]  # masks of the rows that cannot be scored, each with its reason


def held_back(
    table: Selection, encoding: Encoding, rows: Rows, held: Array, remarks: Remarks
) -> Test | None:
    if not held.any():
        return None
    by_name = {column.name: column for column in table.columns}
    columns = [by_name[name].take(held) for name in encoding.names]
    truth = encoding.target.truth([column.take(held) for column in table.targets])
    units = (
        _blocks(table.times.values[held]) if table.times and not table.groups else rows.units[held]
    )
    test = Test(columns, truth, units, rows.take(held).weights)
    return _without(test, [_unlabelled(truth)], table.name, remarks)


def from_file(
    table: Selection,
    encoding: Encoding,
    tuning: tuple[Sequence[Column], Array],
    settings: Settings,
    remarks: Remarks,
) -> Test | None:
    """The rows of --test. `tuning` is the columns and the truth that the model learns from."""
    file, test, unfit = labelled(encoding, settings.test, settings, remarks, strict=True)
    groups, times = (
        trained and file.column_like(trained) for trained in (table.groups, table.times)
    )
    for rows, reason, option in _promises_broken(table, groups, times):
        if rows.all():
            raise InputError(
                f"{file.name} cannot test the model, as all its rows {reason}; "
                f"give other test rows, or leave out {option}"
            )
        unfit.append((rows, f"they {reason}"))
    copies = _copies(
        _hashes(*tuning, like=tuning[0]), _hashes(test.columns, test.truth, like=tuning[0])
    )
    unfit.append((copies, "they repeat rows that the model learns from"))
    return _without(test, unfit, file.name, remarks)


def labelled(
    encoding: Encoding, source: Any, settings: Settings, remarks: Remarks, strict: bool = False
) -> LabelledRows:
    """Unless it is `strict`, the table may lack the columns of groups, times and weights."""
    file, columns, truth, warnings = encoding.labelled(source, settings)
    remarks.warnings.extend(warnings)

    def aside(name: str | None, consequence: str) -> Column | None:
        if name and (strict or file.named(name)):
            return file.column_like(Column(name, "", np.empty(0), read_by=encoding.schema[name]))
        remarks.warnings.extend([f"{file.name} lacks {name}, so {consequence}"] * bool(name))
        return None

    independent = "the intervals take its rows to be independent"
    groups, times = (aside(name, independent) for name in (encoding.group, encoding.time))
    weights = aside(encoding.weight, "its rows count equally")
    units, unfit = np.arange(len(truth)), [_unlabelled(truth)]
    if groups:
        units = joined(units, groups.values)
    elif times:
        units = _blocks(times.values)
    if weights:
        check_weights(weights.take(~unfit[0][0]), file.name)
        unfit.append((weights.values == 0, "their weight is 0"))
    test = Test(columns, truth, units, weights.values if weights else None)
    return LabelledRows(file, test, unfit)


def usable(readings: Sequence[LabelledRows], remarks: Remarks) -> list[Test]:
    """Several models' readings of one table, with only the rows that all can be scored on."""
    name, unfit = readings[0].file.name, [each for read in readings for each in read.unfit]
    tests = [_without(read.test, unfit, name, remarks) for read in readings]
    if not all(tests):
        raise InputError(f"{name} has no row that can be scored: {remarks.warnings[-1]}")
    return [test for test in tests if test]


def _unlabelled(truth: Array) -> tuple[Array, str]:
    reason = "their target is missing, or is a value that the model cannot predict"
    return np.isnan(truth.sum(axis=1)), reason


def _promises_broken(
    table: Selection, groups: Column | None, times: Column | None
) -> Iterator[tuple[Array, str, str]]:
    """The test rows that --group or --order-by rules out, why, and the option."""
    if table.groups and groups:
        known = tuple(map(table.groups.label, table.groups.tally[0]))
        reason = f"share their {groups.name} with tuning rows"
        yield groups.positions_in(known) >= 0, reason, "--group"
    if table.times and times:
        reason = f"have no {times.name}, or an earlier one than the latest tuning row's"
        yield ~(times.values >= table.times.values.max()), reason, "--order-by"


def _copies(tuning: Array, test: Array) -> Array:
    """A mask of the test rows that have a twin among the tuning rows, unless chance explains them.

    New rows have a twin about as often as a tuning row has one among the other tuning rows.
    """
    twins = np.isin(test, tuning)
    counts = np.unique(tuning, return_counts=True)[1]
    chance = counts[counts > 1].sum() / len(tuning)
    deviation = np.sqrt(chance * (1 - chance) * (1 / len(test) + 2 / len(tuning)))
    is_same_table = len(test) == len(tuning) and (np.sort(test) == np.sort(tuning)).all()
    return twins & (is_same_table or twins.mean() > chance + _DEVIATIONS * deviation)


def _hashes(columns: Sequence[Column], truth: Array, like: Sequence[Column]) -> Array:
    """Of whole rows, with categories numbered as in `like`."""
    pairs = zip(columns, like, strict=True)
    cells = [c.positions_in(theirs.levels) if theirs.levels else c.values for c, theirs in pairs]
    return row_hashes([*cells, *truth.T])


def _blocks(times: Array) -> Array:
    return np.argsort(np.argsort(times, kind="stable")) * _TIME_BLOCKS // len(times)


def _without(
    test: Test, unfit: Sequence[tuple[Array, str]], name: str, remarks: Remarks
) -> Test | None:
    kept = np.ones(len(test.truth), bool)
    for rows, reason in unfit:
        if count := (rows & kept).sum():
            kept = kept & ~rows
            ending = "" if kept.any() else ". None is left, so the model has no verdict"
            remarks.warnings.append(
                f"left out {count:,} of the test rows in {name}: {reason}{ending}"
            )
    return test.take(kept) if kept.any() else None
