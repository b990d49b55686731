"""Which columns only name or number the rows, and which of those tell of the target even so."""

import re
from collections.abc import Sequence

import numpy as np

from hpsearch.core.problem import Array
from hpsearch.data.column import NUMBER, TEXT, Column

ID, COUNTER, CONSTANT = "an id or free text", "a row counter", "constant"

_ID_NAME = re.compile(
    r"(?:^|[\W_])(?i:id|uuid|key|index)$|[a-z](?:Id|ID)$|^(?i:id)[\W_]|^Unnamed: 0$"
)
_ROW_NAME = re.compile(r"(?i)(?:^|[\W_])(?:row\w*|no|nr|num|number|serial|idx)\.?$|^#$|^\d+$")
_FEWEST_ROWS = 20  # below this, anything can look like anything
_SAMPLE_ROWS, _MOST_FOR_A_FIT, _MOST_CLASSES = 5000, 100, 10
_BEYOND_CHANCE = 3.7  # standard deviations: one test in 10,000


def counts_rows(column: Column) -> bool:
    """Whether the column, in the file's order, goes up by one with each row."""
    values = column.values
    if column.kind != NUMBER or len(values) < 5 or values[1] - values[0] != 1:
        return False
    # Years go up by one too.
    return bool((np.diff(values) == 1).all() and (values[0] in (0, 1) or len(values) > 200))


def uselessness(column: Column, is_unnamed_first: bool) -> str | None:
    """Why a column should be left out, unless it carries signal."""
    if column.is_serial:
        return ID
    count = len(column.present)
    if count == 0 or (count == len(column.values) and not np.ptp(column.present)):
        return CONSTANT
    named = is_unnamed_first or bool(_ID_NAME.search(column.name))
    if (
        column.kind == TEXT
        and len(column.tally[0]) > 0.9 * count
        and (named or count >= _FEWEST_ROWS)
    ):
        return ID
    return ID if named and column.is_whole and len(column.tally[0]) > 0.5 * count else None


def identifies(column: Column) -> bool:
    named = bool(_ID_NAME.search(column.name)) and (column.kind == TEXT or column.is_whole)
    return column.is_serial or (named and is_distinct(column))


def names_rows(name: str) -> bool:
    return bool(_ID_NAME.search(name) or _ROW_NAME.search(name))


def is_distinct(column: Column) -> bool:
    return len(column.tally[0]) == len(column.values)


def is_dense(column: Column) -> bool:
    """As row numbers are, after some rows were removed and the rest shuffled."""
    return is_distinct(column) and bool(np.ptp(column.values) < 2 * len(column.values))


def sorts(column: Column, target: Column, is_numeric: bool) -> bool:
    """Whether the column's order is that of a file sorted by the target."""
    steps = np.diff(target.values[np.argsort(column.values)])
    if is_numeric:
        return bool((steps >= 0).all() or (steps <= 0).all())
    return bool(np.count_nonzero(steps) < 2 * len(target.tally[0]))


def outcomes(targets: Sequence[Column], is_numeric: bool, others: Sequence[Column]) -> Array:
    """(sampled rows, outcomes): the targets, and what a line through `others` leaves of them.

    A small effect shows in the second, where a large one would hide it in the first.
    """
    y = np.hstack([_as_numbers(target, is_numeric) for target in targets])
    numbers = [_sampled(c) for c in others if c.kind == NUMBER and len(c.present) == len(c.values)]
    if not 0 < len(numbers) <= min(_MOST_FOR_A_FIT, len(y) / 5):
        return _standard(y)
    x, y = _standard(np.stack(numbers, axis=1)), _standard(y)
    left = y - x @ np.linalg.lstsq(x, y)[0]
    return np.hstack([y, _standard(left[:, left.std(axis=0) > 1e-6])])


def carries_signal(column: Column, outcomes: Array) -> bool:
    """Whether an outcome's mean differs between stretches of the column, by more than chance."""
    values = _sampled(column)
    ranks = np.searchsorted(np.sort(values), values)
    for parts in (2, 5, 20)[: 1 + (len(values) >= 25) + (len(values) >= 100)]:
        part = ranks * parts // len(values)
        sizes = np.maximum(np.bincount(part), 1)
        between = max((np.bincount(part, y) ** 2 / sizes).sum() for y in outcomes.T)
        # By chance that is chi-squared, whose cube root is nearly normal (Wilson and Hilferty).
        variance = 2 / (9 * (parts - 1))
        if (between / (parts - 1)) ** (1 / 3) > 1 - variance + _BEYOND_CHANCE * variance**0.5:
            return True
    return False


def _as_numbers(target: Column, is_numeric: bool) -> Array:
    values = _sampled(target)
    if is_numeric:
        return values[:, None]
    classes, counts = target.tally
    commonest = np.argsort(-counts, kind="stable")[:_MOST_CLASSES]
    return (values[:, None] == classes[commonest]).astype(np.float64)


def _sampled(column: Column) -> Array:
    return column.values[:: len(column.values) // _SAMPLE_ROWS + 1]


def _standard(columns: Array) -> Array:
    deviations = columns.std(axis=0)
    return (columns - columns.mean(axis=0)) / np.where(deviations > 0, deviations, 1)
