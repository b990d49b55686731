"""Reading a target, whose cells may be classes that must come back as they were written."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

import numpy as np
import polars as pl

from hpsearch.core.errors import InputError, listing
from hpsearch.data.column import NUMBER, TEXT, Column, level_key
from hpsearch.data.reading import cells
from hpsearch.data.reading.frames import TYPED_CATEGORY
from hpsearch.data.reading.numbers import FEW_LEVELS, named
from hpsearch.data.reading.table import Table
from hpsearch.data.target import MOST_CLASSES, NUMERIC_KINDS

# By the kind of the other classes, the words for missing that are also names of classes.
_DOUBTFUL_WORDS = {TEXT: ["na", "n/a", "null"], NUMBER: ["none"]}
_COMMON = 0.1  # of the rows; a word in fewer is taken as missing, and named


def read_target(table: Table, name: str, declared: str | None, is_file: bool) -> Column:
    task = table.settings.kind
    is_amount = task in NUMERIC_KINDS
    column = table.column(name, declared, declared == TEXT)
    is_coded = column.kind == TEXT and all(map(str.isdecimal, column.levels))
    is_pair = len(column.levels) <= 2 and table.frame[name].dtype == pl.String
    if is_coded and not declared and (is_amount or is_pair):  # of 01 and 02, 02 is the positive
        column = table.column(name, NUMBER)
    if column.kind not in (NUMBER, TEXT):
        return column
    if column.kind == NUMBER:
        _check_one_unit(table, column)
    if is_amount or len(column.tally[0]) > MOST_CLASSES:
        return column
    text = cells.trimmed(table.frame[name], table.settings.missing)
    if column.kind == NUMBER:
        column = _spelled(table, replace(column, is_amount=declared == NUMBER), text)
    if not declared and (task or column.kind == TEXT or len(column.tally[0]) <= FEW_LEVELS):
        column = _with_words_named(table, column, text)
    labels = [column.written(value) for value in column.tally[0]]
    return replace(column, label_type=_label_type(table, name, labels, is_file))


def _check_one_unit(table: Table, column: Column) -> None:
    schema = column.schema
    if schema.unit and schema.odd_units:
        raise InputError(
            f"{table.name}: the target {column.name} has amounts in "
            f"{listing(map(named, (schema.unit, *schema.odd_units)), 4)}; convert them to one unit"
        )


def _spelled(table: Table, column: Column, text: pl.Series) -> Column:
    """With each number's commonest spelling; or as text, if 1.1 and 1.10 are two classes."""
    pairs = pl.DataFrame({"value": column.values, "cell": text}).drop_nans("value")
    tally = pairs.group_by("value", "cell").len().sort(["len", "cell"], descending=[True, False])
    spellings: dict[float, list[str]] = {}
    for value, cell, _ in tally.rows():
        spellings.setdefault(value, []).append(cell)
    merged = tuple(tuple(same) for same in spellings.values() if len(same) > 1)
    are_classes = table.settings.kind or len(tally) <= 2 * FEW_LEVELS
    differ = any(len(set(map(level_key, same))) > 1 for same in merged)
    if are_classes and differ and not column.is_amount:
        said = f"Took the target {column.name} as classes, since it has {listing(merged[0], 4)}."
        return replace(table.column(column.name, TEXT), assumed=(said,))
    commonest = {value: same[0] for value, same in spellings.items()}
    return replace(column, spellings=commonest, merged=merged if are_classes else ())


def _with_words_named(table: Table, column: Column, text: pl.Series) -> Column:
    left_out = text.filter(np.isnan(column.values)).drop_nulls()
    words = left_out.filter(left_out.str.to_lowercase().is_in(_DOUBTFUL_WORDS[column.kind]))
    if not len(words):
        return column
    as_class = f"if it is a class, give --column {column.name}=category"
    if len(words) >= _COMMON * len(text):
        raise InputError(
            f"{table.name}: the target {column.name} is {words[0]!r} in {len(words):,} rows; "
            f"{as_class}, and if it means missing, --missing={words[0]}"
        )
    said = f"Took {words[0]!r} in the target {column.name} as missing; {as_class}."
    return replace(column, assumed=(*column.assumed, said))


def _label_type(table: Table, name: str, labels: Sequence[str], is_file: bool) -> str:
    """The type that the source gave; for a file of text, one that loses nothing of the spelling."""
    dtype = table.frame[name].dtype
    if dtype.is_float() or dtype.is_decimal():
        return "float"
    is_untyped = is_file and all(other == pl.String for other in table.frame.dtypes)
    is_typed_category = getattr(dtype, "categories", None) == TYPED_CATEGORY.categories
    if not (is_untyped or is_typed_category or dtype.is_integer() or dtype == pl.Boolean):
        return "str"
    if set(labels) == {"True", "False"}:
        return "bool"
    other = "float" if is_typed_category and _survive(Decimal, labels) else "str"
    return next((t.__name__ for t in (int, float) if _survive(t, labels)), other)


def _survive(number: type, labels: Sequence[str]) -> bool:
    try:
        return all(str(number(label)) == label for label in labels)
    except (ValueError, ArithmeticError):
        return False
