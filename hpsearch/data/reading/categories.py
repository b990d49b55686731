"""Columns of categories: which spellings are one level, and each cell's level."""

import polars as pl

from hpsearch.data.column import TEXT, Column, level_key
from hpsearch.data.reading import cells
from hpsearch.data.schema import Schema

_TRUTHS = {"1": "True", "1.0": "True", "0": "False", "0.0": "False"}


def infer(text: pl.Series, declared: bool) -> Schema:
    """Of a `declared` category, every spelling is a level, even NA."""
    distinct = text.drop_nulls().unique()
    levels = cells.blanked(distinct, cells.NO_TEXT)
    words = tuple(sorted(distinct.filter(levels.is_null()))) if declared else ()
    exact = declared and len(set(map(level_key, distinct))) < len(distinct)
    levels = levels.drop_nulls()
    is_boolean = len(levels) > 0 and levels.str.contains("(?i)^(true|false)$").all()
    lengths = levels.str.len_bytes().unique()
    is_padded = (
        len(lengths) == 1
        and levels.str.contains("^[0-9]+$").all()
        and levels.str.contains("^0.").any()
    )
    return Schema(TEXT, is_boolean, exact=exact, words=words, width=lengths[0] if is_padded else 0)


def read(text: pl.Series, schema: Schema) -> Column:
    text = cells.blanked(text, cells.NO_TEXT, but=schema.words)
    if schema.boolean:
        text = text.replace(_TRUTHS)
    if schema.width:
        padded = text.str.strip_suffix(".0").str.zfill(schema.width)
        text = padded.zip_with(text.str.contains(r"^[0-9]+(\.0)?$").fill_null(False), text)
    tally = text.alias("cell").drop_nulls().value_counts()
    spellings: dict[tuple[str, str], list[str]] = {}
    for cell in tally.sort(["count", "cell"], descending=[True, False])["cell"]:
        spellings.setdefault((level_key(cell), cell if schema.exact else ""), []).append(cell)
    groups = [spellings[key] for key in sorted(spellings)]
    index = {cell: position for position, same in enumerate(groups) for cell in same}
    codes = text.replace_strict(index, default=None, return_dtype=pl.Float64)
    return Column(
        text.name,
        TEXT,
        codes.cast(pl.Float64).to_numpy(),
        tuple(same[0] for same in groups),
        read_by=schema,
        merged=tuple(tuple(same) for same in groups if len(same) > 1),
    )
