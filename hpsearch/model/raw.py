"""Columns to the network's inputs, as ONNX nodes. Values are (columns, rows).

A category is a table that its own `encode` fills. Numbers and dates repeat their arithmetic here,
for all columns that are treated alike at once, so that the graph of a wide table stays small.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
from onnxscript import ir

from hpsearch.core.problem import Array
from hpsearch.data.column import DATE, NUMBER, TEXT, Column
from hpsearch.data.encoding import Encoding
from hpsearch.data.features import Category, Date, Feature, Number, encode
from hpsearch.data.reading.known_cells import missing_numbers, spellings
from hpsearch.data.robust import SOFT_BOUND, CentredCategory, EmbeddedDate, Lookup, RobustNumber
from hpsearch.data.schema import Schema
from hpsearch.model.nodes import Tensor, look_up, node, search, take

ROWS = "rows"
_MOST_WORDS = 32  # of a level that is matched word by word, at two nodes for each
_HARMLESS = 1e-4  # the most by which rounding a number to float32 may move an input


class _Cells(NamedTuple):
    dtype: Any  # that they were sent in
    sent: Tensor  # in float64
    values: Tensor  # with their decimals restored
    missing: Tensor


def encoded(encoding: Encoding) -> tuple[list[Tensor], Tensor]:
    """A graph input for each column, and what `Encoding.inputs` makes of them: (rows, inputs)."""
    inputs: dict[str, Tensor] = {}
    groups: dict[Hashable, list[Any]] = {}
    for feature in encoding.features:
        dtype = input_type(feature)
        inputs[feature.name] = Tensor(ir.Value()).declared(feature.name, dtype, [ROWS])
        groups.setdefault((dtype, len(feature.labels), _treatment(feature)), []).append(feature)
    blocks, made = [], []
    for group in groups.values():
        form, first = FORMS[type(group[0])], group[0]
        if first.kind == TEXT:
            blocks.append(form(first, inputs[first.name], encoding))
        else:
            blocks += form(group, _cells(group, [inputs[f.name] for f in group], encoding.missing))
        made += [(f.name, index) for index in range(len(first.labels)) for f in group]
    places = {pair: place for place, pair in enumerate(made)}
    order = [places[f.name, index] for f in encoding.features for index in range(len(f.labels))]
    joined = node("Concat", *(block.cast(np.float32) for block in blocks), axis=0)
    return list(inputs.values()), joined.then("Gather", order).then("Transpose")


def input_type(feature: Feature) -> Any:
    """A number is float32, unless that would change what the network sees."""
    if feature.kind != NUMBER:
        return np.str_ if feature.kind == TEXT else np.float64
    if _decimal_scale(feature):
        return np.float32
    seen = _seen(feature)
    values = np.union1d(seen, np.linspace(seen[0], seen[-1], 30))
    with np.errstate(over="ignore"):
        rounded, is_merged = values.astype(np.float32), 0 in np.diff(seen.astype(np.float32))
    moved = np.abs(_encode(feature, values) - _encode(feature, rounded))[:, 0].max()
    return np.float64 if is_merged or moved > _HARMLESS else np.float32


def _treatment(part: Any) -> Hashable:
    """Equal for features that differ only in their constants."""
    if isinstance(part, Feature):
        return (
            part.name if part.kind == TEXT else (type(part), *map(_treatment, vars(part).values()))
        )
    return part if isinstance(part, bool) else part in (None, ())


def _seen(feature: Any) -> Array:
    """The training values that a number's feature holds, in order."""
    is_robust = isinstance(feature, RobustNumber)
    return np.unique(feature.knots + feature.codes if is_robust else (feature.low, feature.high))


def _decimal_scale(feature: Feature) -> float | None:
    """The power of ten that makes its values whole, if float32 keeps that many decimals."""
    seen = _seen(feature)
    gap = np.spacing(max(np.abs(seen).max(), 1e-9)) * 2**29  # float32 has 29 bits fewer
    scale = 10.0 ** np.floor(-np.log10(gap))
    return scale if scale >= 1 and (np.round(seen * scale) / scale == seen).all() else None


def _cells(features: Sequence[Feature], inputs: list[Tensor], missing: tuple[str, ...]) -> _Cells:
    dtype = input_type(features[0])
    given = node("Concat", *(each.then("Unsqueeze", [0]) for each in inputs), axis=0)
    values = sent = given.cast(np.float64)
    if dtype == np.float32:  # it has no 47.5112, and its error shows where values lie close
        scale = _each(_decimal_scale(feature) or 1.0 for feature in features)
        decimals = (sent * scale).then("Round") / scale
        values = decimals.cast(dtype).then("Equal", given).where(decimals, sent)
    is_missing = (sent.then("Abs") < np.inf).then("Not")
    for code in () if features[0].kind == DATE else missing_numbers(missing):
        is_missing = is_missing.then("Or", given.then("Equal", dtype(code)))
    return _Cells(dtype, sent, values, is_missing)


def _number(features: Sequence[Number], cells: _Cells) -> list[Tensor]:
    median = _each(f.median for f in features)
    values = cells.missing.where(median, cells.values)
    if features[0].spread:
        values = ((values - median) / _each(f.spread for f in features)).in_float32("Asinh")
    scaled = (values - _each(f.mean for f in features)) / _each(f.deviation for f in features)
    low, high = zip(*(_encode(f, [-np.inf, np.inf])[:, 0] for f in features), strict=True)
    return [scaled.clip(_each(low), _each(high)), *[cells.missing] * features[0].flagged]


def _robust_number(features: Sequence[RobustNumber], cells: _Cells) -> Iterator[Tensor]:
    squashed, *flags = _number([f.squashed for f in features], cells)
    filled = cells.missing.where(_each(f.squashed.median for f in features), cells.values)
    bounded = squashed / (squashed * squashed / SOFT_BOUND**2 + 1.0).then("Sqrt")
    yield (bounded + _rank(features, filled)) / 2.0
    yield from flags
    if raws := [f.raw for f in features if f.raw]:
        yield from _number(raws, cells)
    if features[0].codes:
        codes = [np.array(f.codes, cells.dtype).astype(np.float64) for f in features]
        nearest = search(codes, cells.sent)
        is_code = take(np.concatenate(codes), nearest).then("Equal", cells.sent)
        yield is_code.where(take(np.concatenate([np.arange(len(c)) for c in codes]), nearest), -1)


def _rank(features: Sequence[RobustNumber], values: Tensor) -> Tensor:
    knots, ranks = [f.knots for f in features], [f.ranks for f in features]
    slopes = [np.append(np.diff(f.ranks) / np.diff(f.knots), 0) for f in features]
    values = values.then("Max", _each(f.knots[0] for f in features))
    segment = search(knots, values)
    knot, rank, slope = (take(np.concatenate(each), segment) for each in (knots, ranks, slopes))
    return rank + slope * (values - knot)


def _date(features: Sequence[Date], cells: _Cells) -> Iterator[Tensor]:
    for period in map(_each, zip(*(f.periods for f in features), strict=True)):
        angle = cells.values.then("Mod", period, fmod=1) * (2 * np.pi / period)
        yield from (cells.missing.where(0.0, angle.in_float32(wave)) for wave in ("Sin", "Cos"))
    yield from _number([f.trend for f in features], cells)


def _category(feature: Category | Lookup, cells: Tensor, encoding: Encoding) -> Tensor:
    """A cell is read as its `_plain` text is, unless the model tells the two apart."""
    schema = encoding.schema.get(feature.name) or Schema(TEXT)
    texts, column = spellings(feature.levels, schema, encoding.missing)
    table, rows = np.unique(encode([feature], [column]), axis=0, return_inverse=True)
    exact, unseen = dict(zip(texts, rows.tolist(), strict=True)), int(rows[-1])
    plain = {text: _plain(text) for text in texts}
    usual = {k: exact.get(k, exact[t]) for t, k in plain.items() if k.count(" ") < _MOST_WORDS}
    found = _look_up_words(usual, cells, unseen)
    if exceptions := {t: row for t, row in exact.items() if row != usual.get(plain[t], unseen)}:
        special = look_up(exceptions, cells, -1)
        found = (special < 0).where(found, special)
    return take(table.T, found)


def _plain(text: str) -> str:
    """With single spaces, and ASCII letters in lower case."""
    return " ".join(filter(None, text.encode().lower().decode().split(" ")))


def _look_up_words(index: dict[str, int], cells: Tensor, default: int) -> Tensor:
    """By each cell's `_plain` text. ONNX cannot replace in text, so it is split and joined."""
    most = max(key.count(" ") for key in index) + 1
    # An added cell fixes the number of pieces, and StringNormalizer refuses an empty tensor.
    padded = cells.then("Concat", [" ".join("x" * (most + 1))], axis=0)
    # C is the one locale that every machine has.
    lowered = padded.then("StringNormalizer", case_change_action="LOWER", locale="C")
    pieces = node("StringSplit", lowered, outputs=2, maxsplit=most).then("StringConcat", [" "])
    words = (pieces.then("Gather", place, axis=1) for place in range(most + 1))
    joined = reduce(partial(node, "StringConcat"), words).then("Slice", [0], [-1])
    keys = {key + " " * (most + 1 - key.count(" ")): row for key, row in index.items()}
    return look_up(keys, joined, default)


def _encode(feature: Feature, values: Any) -> Array:
    return encode([feature], [Column(feature.name, NUMBER, np.array(values, np.float64))])


def _each(constants: Any) -> Array:
    """One for each column, the same in all rows."""
    return np.fromiter(constants, np.float64)[:, None]


# By exact type, so that a subclass with another encoding cannot pass for its parent.
FORMS: dict[type[Feature], Callable[..., Any]] = {
    Number: _number,
    RobustNumber: _robust_number,
    Date: _date,
    EmbeddedDate: _date,
    Category: _category,
    CentredCategory: _category,
    Lookup: _category,
}
