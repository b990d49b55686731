"""Columns of numbers: inferring their decimal mark and unit, and reading cells by those."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from hpsearch.core.errors import InputError, listing
from hpsearch.core.problem import Array
from hpsearch.core.settings import Settings
from hpsearch.data.column import NUMBER, Column
from hpsearch.data.reading import cells
from hpsearch.data.schema import Schema

FEW_LEVELS = 10
_MOSTLY = 0.9  # of the cells that are not blank must be numbers, for a column of numbers
_FEW_UNITS = 3  # with more, as in 12A to 12F, they are no units
_SAMPLE_CELLS = 20_000
_LONGEST = 2**53  # beyond this a float drops digits
_MULTIPLIER = re.compile(
    rf"{cells.SIGN}?(?:[kKMB]|(?i:bn|mn|mio|thousand|[mb]illion|lakh|crore|cr))s?|{cells.SIGN}[mb]"
)
_ACCOUNTING_ZERO = rf"^(?:(?<before>{cells.SIGN})\s*-|-\s+(?<after>{cells.SIGN}))$"
_GIVE_MARK = "give --decimal point or --decimal comma"
_TRUTHS = {"true": "1", "false": "0"}


@dataclass(frozen=True, eq=False)
class NumberReader:
    """Reads the columns of one table, whose other cells may show a mark that a column does not."""

    frame: pl.DataFrame
    settings: Settings
    separator: str | None

    def infer(self, series: pl.Series, forced: bool) -> Column | None:
        """The column with its schema, or None if it holds something other than amounts."""
        if _are_spans(series):
            return self.read(series, Schema(NUMBER, decimal="point", duration=True))
        mark = None if series.dtype != pl.String else self.settings.decimal or self._shown_mark
        if (values := self._plain(series, mark)) is not None:
            column: Column | None = self._column(series.name, values, Schema(NUMBER, decimal=mark))
        else:
            column = self._infer_from_text(series, forced)
        if column is None or not len(column.present) or (column.present[:100] % 1).any():
            return column
        if column.schema.decimal is None and not (column.present % 1).any():
            column = replace(column, read_by=replace(column.schema, whole=True))
        if _are_flags(column):
            column = replace(column, read_by=replace(column.schema, boolean=True))
        if forced or not _are_codes(series, column):
            return column
        is_serial = series.n_unique() > max(series.count() / 2, 2 * FEW_LEVELS)
        return replace(column, is_serial=True) if is_serial else None

    def read(self, series: pl.Series, schema: Schema) -> Column:
        mark = self.settings.decimal or schema.decimal
        if series.dtype == pl.Duration and not (schema.duration or schema.format_1):
            raise InputError(
                f"holds durations, and the training table had numbers with {named(schema.unit)}; "
                "convert them"
            )
        if schema.duration and series.dtype == pl.String:
            seconds = cells.spans(series.str.strip_chars())
            series = series.zip_with(seconds.is_null(), seconds.cast(pl.String))
            mark = "point"
        is_bare = series.dtype != pl.String or not _MULTIPLIER.fullmatch(schema.unit)
        if is_bare and (values := self._plain(series, mark)) is not None:
            column = self._column(series.name, values, schema)
            if schema.unit == "%":
                _check_percent(column.values, share=0.5)
            return column
        text = self._text(series, schema.format_1)
        if schema.boolean:
            text = text.zip_with(~text.str.contains("(?i)^(true|false)$"), _truths(text))
        digits, units = cells.amounts(text)
        mark = mark or self._later_mark(digits, schema)
        column = self._read_parts(text, digits, units, schema, mark)
        if schema.unit == "%":
            _check_percent(column.values[(units == "").fill_null(False).to_numpy()], share=0.5)
        return column

    def check_marks(self, schemas: Mapping[str, Schema]) -> None:
        """Refuse a table that was saved with another mark, if that leaves any cell in doubt."""
        for mark in () if self.settings.decimal else ("point", "comma"):
            marked = [self.frame[name] for name, one in schemas.items() if one.decimal == mark]
            other = "," if mark == "point" else "."
            if texts := [series for series in marked if series.dtype == pl.String]:
                text = pl.concat(texts)
                if text.str.contains(other, literal=True).any():
                    _check_mark(cells.amounts(self._text(text))[0], mark)

    def _plain(self, series: pl.Series, mark: str | None) -> pl.Series | None:
        """The usual column, which needs none of the patterns that cost milliseconds each."""
        if series.dtype == pl.Duration:
            return series.dt.total_microseconds() / 1e6
        if series.dtype.is_numeric() or series.dtype == pl.Boolean:
            return series
        if series.dtype != pl.String:
            return None
        values = series.cast(pl.Float64, strict=False)
        if values.null_count() > series.null_count():
            return None
        return (
            values if mark == "point" or not series.str.contains(".", literal=True).any() else None
        )

    def _text(self, series: pl.Series, format_1: bool = False) -> pl.Series:
        text = cells.blanked(cells.trimmed(series, self.settings.missing), cells.NO_NUMBER)
        if format_1 or not text.str.contains("-", literal=True).any():
            return text
        return text.str.replace(_ACCOUNTING_ZERO, "0 ${before}${after}")

    def _infer_from_text(self, series: pl.Series, forced: bool) -> Column | None:
        sample = self._text(series.drop_nulls().gather_every(len(series) // 200 + 1))
        readable = cells.numbers(cells.amounts(sample)[0], "point")
        if not forced and readable.count() < sample.count() / 2:
            return None
        text = self._text(series)
        digits, units = cells.amounts(text)
        is_number = cells.numbers(digits, "point").is_not_null()
        counts = _tally(units.filter(is_number))
        unit = _main_unit(counts)
        odd = tuple(other for other in counts if not _fits(other, unit))
        lost = text.count() - sum(n for other, n in counts.items() if other not in odd)
        is_few = (lost > 1 or not _is_sign(unit)) and text.n_unique() <= FEW_LEVELS
        # A few levels with a word among them, as in 1, 2, 3+ or 36 months, are categories.
        if not forced and is_few and (lost > 1 or unit):
            return None
        if lost > max(1, (1 - _MOSTLY) * text.count()):
            if is_number.sum() >= _MOSTLY * text.count() and (forced or _are_units(counts)):
                raise InputError(
                    f"has amounts in {listing(map(named, counts), 4)}; convert them to one unit, "
                    f"give --column {series.name}=category, or --drop it"
                )
            if not forced:
                return None
        mark, doubtful = self._infer_mark(digits)
        if doubtful and digits.str.contains("^[-+]?[1-9][0-9]{0,2}$").any():
            raise _two_marks(doubtful)  # 850 beside 1.250 is how thousands are written
        schema = Schema(NUMBER, decimal=mark, unit=unit, odd_units=odd)
        column = self._read_parts(text, digits, units, schema, mark)
        if unit == "%":
            _check_percent(column.values[(units == "").fill_null(False).to_numpy()], share=0)
        said = f"Took the point in {series.name} as a decimal mark, as in {doubtful!r}."
        return replace(column, assumed=(said,)) if doubtful else column

    def _infer_mark(self, digits: pl.Series) -> tuple[str | None, str | None]:
        """The mark, and a cell that is in doubt if nothing but custom says so."""
        if mark := self.settings.decimal or cells.decimal_mark(digits) or self._shown_mark:
            return mark, None
        either = digits.filter(digits.str.contains(cells.EITHER))
        if not len(either):
            return None, None
        # Semicolons are the sign of a place where 1.234 may be a thousand.
        if self.separator != ";" and not either.str.contains(",", literal=True).any():
            return "point", either[0]
        raise _two_marks(either[0])

    def _later_mark(self, digits: pl.Series, schema: Schema) -> str | None:
        """For a column that stored none. Other rows may settle a cell, but never change it."""
        mark, by_custom = self._infer_mark(digits)
        if schema.format_1:
            return mark
        if by_custom and schema.whole:
            raise _two_marks(by_custom)
        if mark == "comma" and self.separator != ";" and not schema.whole:
            dotted = digits.str.contains(cells.EITHER) & digits.str.contains(".", literal=True)
            if dotted.any():  # alone, custom would give it a decimal point
                raise _two_marks(digits.filter(dotted)[0])
        return mark

    def _read_parts(
        self, text: pl.Series, digits: pl.Series, units: pl.Series, schema: Schema, mark: str | None
    ) -> Column:
        if mark and not self.settings.decimal and not schema.format_1:
            _check_mark(digits, mark)
        values = cells.numbers(digits, mark or "point")
        found = list(_tally(units.filter(values.is_not_null())))
        odd, assumed = _odd_units(text.name, found, schema)
        if odd:
            values = values.set(units.is_in(odd).fill_null(False), None)
        lost = tuple(text.filter(values.is_null()).drop_nulls())
        return replace(self._column(text.name, values, schema), unreadable=lost, assumed=assumed)

    def _column(self, name: str, numbers: pl.Series, schema: Schema) -> Column:
        values = numbers.cast(pl.Float64).to_numpy()
        is_missing = np.isinf(values) | np.isin(values, self.missing_codes)
        return Column(name, NUMBER, np.where(is_missing, np.nan, values), read_by=schema)

    @cached_property
    def missing_codes(self) -> Array:
        if not self.settings.missing:
            return np.zeros(0)
        digits, _ = cells.amounts(pl.Series(self.settings.missing, dtype=pl.String))
        return cells.numbers(digits, "point").drop_nulls().to_numpy()

    @cached_property
    def _shown_mark(self) -> str | None:
        stride = self.frame.height * self.frame.width // _SAMPLE_CELLS + 1
        sample = self.frame[np.arange(0, self.frame.height, stride)].get_columns()
        texts = [series for series in sample if series.dtype == pl.String]
        if not texts:
            return None
        bare = pl.concat(texts).str.replace_all(rf"{cells.SIGN}|[\s'()]", "")
        return cells.decimal_mark(bare)


def named(unit: str) -> str:
    return repr(unit) if unit else "no unit"


def _two_marks(cell: str) -> InputError:
    return InputError(f"{cell!r} could have a decimal mark or a thousands separator; {_GIVE_MARK}")


def _check_percent(bare: Array, share: float) -> None:
    """Refuse a percent column's bare numbers, if over `share` of them could be fractions."""
    bare = bare[np.abs(bare) > 0]
    small = bare[np.abs(bare) <= 1]
    if len(small) > share * len(bare):
        raise InputError(
            f"is in '%', and {small[0]:g} has no unit, so it could be {small[0]:g}% or "
            f"{100 * small[0]:g}%; write the numbers with their % sign"
        )


def _truths(text: pl.Series) -> pl.Series:
    return text.str.to_lowercase().replace(_TRUTHS)


def _are_spans(series: pl.Series) -> bool:
    if series.dtype != pl.String:
        return series.dtype == pl.Duration
    is_timed = any(" day" in cell and ":" in cell for cell in series.head(20).to_list() if cell)
    return is_timed and cells.spans(series).count() >= _MOSTLY * _count_with_digits(series)


def _count_with_digits(text: pl.Series) -> int:
    return int(text.str.contains("[0-9]").sum())


def _are_flags(column: Column) -> bool:
    if column.present.min() < 0 or column.present.max() > 1 or not column.is_whole:
        return False
    return not any(cell.lower() in _TRUTHS for cell in column.unreadable)  # those stay missing


def _are_codes(series: pl.Series, column: Column) -> bool:
    """Whether whole numbers are written as no amount is: with leading zeros, or 17 digits."""
    is_long = np.abs(column.present).max() > _LONGEST
    if series.dtype != pl.String:
        return bool(is_long) and series.dtype.is_integer()
    # If any number is padded to a width, the smallest is.
    smallest = series[int(np.where(column.values > 0, column.values, np.inf).argmin())]
    if not is_long and not re.match(r"\s*0[0-9]", smallest or ""):
        return False
    return column.is_whole and not series.str.contains(r"[0-9][.,eE]|^\s*-[0-9]").any()


def _check_mark(digits: pl.Series, mark: str) -> None:
    shown = cells.showing(digits)
    agreeing, (contrary,) = shown.pop(mark), shown.values()
    if len(contrary) < max(1, len(agreeing)):
        return
    if len(either := digits.filter(digits.str.contains(cells.EITHER))):
        raise InputError(
            f"{contrary[0]!r} does not have the decimal {mark} that is expected, so {either[0]!r} "
            f"could be read in two ways; {_GIVE_MARK}"
        )


def _tally(units: pl.Series) -> dict[str, int]:
    """The commonest first."""
    counts = units.alias("unit").drop_nulls().value_counts().rows()
    return dict(sorted(counts, key=lambda pair: (-pair[1], pair[0])))


def _is_sign(unit: str) -> bool:
    return bool(re.fullmatch(cells.SIGN, unit))


def _main_unit(counts: dict[str, int]) -> str:
    """A sign on a few cells speaks for the bare ones; a word on a few is a slip."""
    first, *others = [*counts, ""]
    return first or next(filter(_is_sign, others), "")


def _are_units(counts: dict[str, int]) -> bool:
    units = [unit for unit in counts if unit]
    if len(units) == 1:
        return len(units[0]) > 1 or bool(_MULTIPLIER.fullmatch(units[0]))  # 12A is a house
    return len(units) <= _FEW_UNITS or all(map(_is_sign, units))


def _fits(found: str, unit: str) -> bool:
    """A bare number is in its column's unit, unless that is a multiplier: 900 is not 900k."""
    if not found:
        return not _MULTIPLIER.fullmatch(unit)
    shorter, longer = sorted((found.lower(), unit.lower()), key=len)
    if len(shorter) > 1 and longer == f"{shorter}s":  # 1 year and 2 years, but not m and ms
        return True
    is_milli_or_mega = unit[:1] in "mM" and not (found.isupper() and len(found) > 2)
    return found == unit or (found.lower() == unit.lower() and not is_milli_or_mega)


def _odd_units(name: str, found: list[str], schema: Schema) -> tuple[list[str], tuple[str, ...]]:
    """The units whose cells are missing, and what was assumed. A new unit is an error."""
    if schema.format_1:
        words = [unit for unit in found if unit and not _is_sign(unit)]
        return (words if len(found) > 1 else []), ()
    odd = [unit for unit in found if not _fits(unit, schema.unit)]
    new = [unit for unit in odd if unit not in schema.odd_units]
    if not new:
        return odd, ()
    if not schema.unit and len(new) == 1 and _is_sign(new[0]) and new[0] != "%":
        said = f"Took the amounts of {name}, which had no currency in training, to be in {new[0]}."
        return [unit for unit in odd if unit not in new], (said,)
    raise InputError(
        f"has amounts with {named(new[0])}, and the training table had {named(schema.unit)}; "
        "convert them"
    )
