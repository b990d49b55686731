"""Checks on a table's columns, for what should worry their owner."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from hpsearch.core.errors import listing
from hpsearch.core.problem import Array
from hpsearch.core.settings import Settings
from hpsearch.data.column import NUMBER, Column, number_text
from hpsearch.data.features import MOST_NAMED
from hpsearch.data.target import Target

_CODE = re.compile(r"-?9{2,}(\.9+)?|-?9+8|-[1-9]0*")  # how people write "missing" in numbers
_SAMPLE_ROWS, _MOST_FOR_A_FIT = 5000, 300
_FEWEST_ROWS = 20  # below this, anything can look like anything


def review(
    columns: Sequence[Column], targets: Sequence[Column], target: Target, settings: Settings
) -> Iterator[str]:
    """Warnings, where what is right depends on what the user means."""
    if garbled := [column for column in (*targets, *columns) if column.unreadable]:
        places = (
            f"{c.name} ({len(c.unreadable)}, such as {c.unreadable[0][:40]!r})" for c in garbled
        )
        yield f"unreadable cells were taken as missing in {listing(places, MOST_NAMED)}"
    yield from _missing_codes([*targets, *columns])
    yield from _giveaways(columns, targets, target.is_numeric)
    if target.kind == "multiclass" and target.numbered and not settings.kind:
        yield (
            f"the {target.outputs} whole numbers in {target.names[0]} were taken as classes; "
            "if they are amounts, give --kind regression, or --loss poisson if they are counts"
        )
    if target.kind in ("binary", "multiclass"):
        tally, folds = zip(*targets[0].tally, strict=True), max(settings.folds or 0, 5)
        if rare := [
            f"{targets[0].written(value)} ({count})" for value, count in tally if count < folds
        ]:
            yield f"too few tuning rows to appear in every split, for the class {listing(rare, 5)}"


def _missing_codes(columns: Sequence[Column]) -> Iterator[str]:
    """Warn of a value that recurs, looks like a code, and lies far from all the others."""
    numeric = [column for column in columns if column.kind == NUMBER]
    for code in sorted({code for column in numeric for code in _far_codes(column)}):
        names = listing([column.name for column in numeric if code in column.tally[0]], 4)
        text = number_text(code)
        yield (
            f"{text} lies far from the other values in {names}; "
            f"if it means missing, give --missing={text}"
        )


def _giveaways(
    columns: Sequence[Column], targets: Sequence[Column], is_numeric: bool
) -> Iterator[str]:
    """Warn of columns from which a target follows exactly."""
    count = len(targets[0].values)
    rows = np.arange(count) % (count // _SAMPLE_ROWS + 1) == 0
    if rows.sum() < _FEWEST_ROWS:
        return
    columns = [column.take(rows) for column in columns]
    for target in targets:
        y = target.values[rows]
        names = [column.name for column in columns if _determines(column, y, is_numeric)]
        if names := names or (_sums_to(columns, y) if is_numeric else []):
            yield (
                f"the target {target.name} follows from {listing(names)}; "
                "leave out with --drop whatever is not known when you predict"
            )


def _far_codes(column: Column) -> Iterator[float]:
    values, counts = column.tally
    for end, rest in ((0, slice(1, None)), (-1, slice(None, -1))) if len(values) > 4 else ():
        if counts[end] >= 2 and _CODE.fullmatch(number_text(values[end])):
            others = np.repeat(values[rest], counts[rest])
            gap = abs(values[end] - others[end])
            if gap > 3 * others.std() or (
                values[end] < 0 <= others[0] and gap > others.std() / 2 and gap > 1
            ):
                yield float(values[end])


def _determines(column: Column, y: Array, is_numeric: bool) -> bool:
    known = ~np.isnan(column.values)
    x, y = column.values[known], y[known]
    if len(x) < len(known) / 2 or not np.ptp(x) or not np.ptp(y):
        return False
    order = np.argsort(x)
    new_x, steps = np.diff(x[order]) != 0, np.diff(y[order])
    if (steps[~new_x] != 0).any():
        return False
    if new_x.sum() < len(x) / 10:  # few values, each with one outcome
        return True
    monotonic = (steps >= 0).all() or (steps <= 0).all()
    return column.kind == NUMBER and bool(
        monotonic if is_numeric else (steps != 0).sum() < len(np.unique(y))
    )


def _sums_to(columns: Sequence[Column], y: Array) -> list[str]:
    """The columns of which the target is an exact linear function, if it is one."""
    usable = [
        c for c in columns if c.kind == NUMBER and len(c.present) == len(y) and np.ptp(c.values)
    ]
    if not 0 < len(usable) <= min(_MOST_FOR_A_FIT, len(y) / 3) or not np.ptp(y):
        return []
    x = np.stack([(c.values - c.values.mean()) / c.values.std() for c in usable], axis=1)
    y = (y - y.mean()) / y.std()
    weights = np.linalg.lstsq(x, y)[0]
    if np.mean((x @ weights - y) ** 2) > 1e-6:
        return []
    return [column.name for column, w in zip(usable, weights, strict=True) if abs(w) > 1e-3]
