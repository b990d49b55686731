"""Cells of text to numbers. What could be read in two ways is an error, never a guess."""

from collections.abc import Callable

import polars as pl

from hpsearch.core.errors import InputError

NO_TEXT = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "?"})
NO_NUMBER = NO_TEXT | {"none", "-", "--", "–", "—", ".", "\\n", "inf", "-inf", "#div/0!", "#value!"}

_EXPONENT = r"(?:[eE][-+]?\d+)?$"
_STYLES = {
    "point": r"^[-+]?(?:(?:[1-9]\d{0,2}(?:,\d\d)*(?:,\d{3})+|\d+)(?:\.\d*)?|\.\d+)" + _EXPONENT,
    "comma": r"^[-+]?(?:(?:[1-9]\d{0,2}(?:\.\d{3})+|\d+)(?:,\d+)?|,\d+)" + _EXPONENT,
}
_EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_UNIT = r"^[-+−]?[\d.,]*\d(\s*[\p{L}°][\p{L}°²³/ ]*)$"


def shared_unit(cells: pl.Series) -> str | None:
    """What follows the number in every cell, as in 39.1 mm. Mixed units are not converted."""
    units = cells.drop_nulls().str.extract(_UNIT).str.strip_chars().unique()
    return units[0] if len(units) == 1 else None


def decimal_mark(cells: pl.Series) -> str | None:
    """The mark that most of the telling cells use: 2,5 tells, and 1,234 does not."""
    bare = _bare(cells)
    point, comma = (bare.str.contains(_STYLES[style]) for style in ("point", "comma"))
    points, commas = (point & ~comma).sum(), (comma & ~point).sum()
    return None if points == commas else "point" if points > commas else "comma"


def read_numbers(
    cells: pl.Series, given: str | None, usual: Callable[[str], str | None]
) -> pl.Series:
    """Float64, null where unreadable.

    The decimal mark is the one `given`, else the one that this column shows, else the table's
    `usual` one for a doubtful cell.
    """
    plain = cells.cast(pl.Float64, strict=False)
    if plain.null_count() == cells.null_count() and given != "comma":
        head = cells.drop_nulls().head(1000)
        if given or decimal_mark(head) == "point" or not cells.str.contains(_EITHER).any():
            return plain
    bare = _bare(cells)
    either = bare.filter(bare.str.contains(_EITHER))
    mark = given or decimal_mark(cells) or (usual(either[0]) if len(either) else "point")
    if mark is None:
        raise InputError(
            f"{either[0]!r} could have a decimal mark or a thousands separator; "
            "give --decimal point or --decimal comma"
        )
    readings = {
        "point": bare.str.replace_all(",", "", literal=True),
        "comma": bare.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True),
    }
    choices = [
        pl.when(bare.str.contains(_STYLES[style])).then(readings[style])
        for style in sorted(readings, key=lambda style: style != mark)
    ]
    return pl.select(pl.coalesce(choices).cast(pl.Float64, strict=False)).to_series()


def _bare(cells: pl.Series) -> pl.Series:
    """Without currency and percent signs and spaces between thousands, and with a plain minus."""
    cells = cells.str.replace_all(r"\s*[$€£¥₹%]\s*|^'", "").str.replace("−", "-", literal=True)
    cells = cells.str.replace_all(r"[\s'\u2019](\d{3})\b", "$1")
    return cells.str.replace(r"^\((.*)\)$|^([\d.,]+)-$", "-$1$2")
