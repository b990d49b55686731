"""Columns of dates and times, as seconds since 1970 in UTC: their order, century and zone."""

from dataclasses import replace

import numpy as np
import polars as pl

from hpsearch.core.errors import InputError
from hpsearch.core.problem import Array
from hpsearch.core.settings import Settings
from hpsearch.data.column import DATE, Column
from hpsearch.data.reading import cells
from hpsearch.data.schema import Schema

_PATTERN = (
    r"^(?:(?<a>[0-9]{1,4}|[a-z]{3,9})(?<mark>[-/., ]+)(?<b>[0-9]{1,2}|[a-z]{3,9})[-/., ]+"
    r"(?<c>[0-9]{1,4}))?"
    r"(?:(?:^|[ t,]+)(?<hour>[0-9]{1,2})[:.](?<minute>[0-9]{2})"
    r"(?:[:.](?<second>[0-9]{2}(?:\.[0-9]+)?))? ?(?<half>[ap]m)?"
    r" ?(?<zone>(?:z|utc|gmt)?(?:(?<east>[-+])(?<hours>[0-9]{2}):?(?<minutes>[0-9]{2})?)?))?$"
)
_DOTTED_TIME = r"^([01]?[0-9]|2[0-3])\.([0-5][0-9])\.([0-5][0-9])$"
_SERIAL = r"^[2-5][0-9]{4}(\.[0-9]+)?$"  # a spreadsheet's count of days, from 1954 to 2064
_SERIAL_OF_1970 = 25_569
_WORDINGS = {
    r"^(?:mon|tue|wed|thu|fri|sat|sun)(?:[a-z]{0,3}day)?[., ]+([^:]{8})": "$1",
    r"([0-9])(?:st|nd|rd|th)\b": "$1",
    r"^([0-9]{1,2})([a-z]{3})([0-9]{4})\b": "$1 $2 $3",
    r"^([0-9]{4})年([0-9]{1,2})月([0-9]{1,2})日": "$1-$2-$3",
}
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: str(number)
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 9)
} | {"sept": "9"}
_ORDERS = ("day-first", "month-first", "year-first")
_DAY, _YEAR = 86_400, 365.2425 * 86_400
_LAST_LIKELY_YEAR = 2049  # two-digit years that would run past it are the last century's


class _Fields:
    """The numbers in each cell, before it is known which of them is the day. NaN where absent."""

    def __init__(self, text: pl.Series) -> None:
        text = cells.narrow(text).str.to_lowercase()
        if text.str.contains("[a-z]{2}|年").any():
            for wording, plain in _WORDINGS.items():
                text = text.str.replace(wording, plain)
        parts = text.str.extract_groups(_PATTERN).struct.unnest()
        date, clock = pl.col("a", "b", "c"), ("hour", "minute", "second", "hours", "minutes")
        found = parts.select(
            date.replace(_MONTHS).cast(pl.Float64, strict=False),
            date.str.len_bytes().name.suffix("_digits"),
            date.is_in(list(_MONTHS)).name.suffix("_named"),
            pl.col(clock).cast(pl.Float64),
            pm=pl.col("half") == "pm",
            west=pl.col("east") == "-",
            zoned=pl.col("zone") != "",
            dashed=pl.col("mark") == "-",
        )
        self._of = dict(zip(found.columns, found.cast(pl.Float64).to_numpy().T, strict=True))
        self.offset = np.nan_to_num(self["hours"]) * 3600 + np.nan_to_num(self["minutes"]) * 60
        self.offset *= np.where(self["west"] == 1, -1, 1)

    def __getitem__(self, name: str) -> Array:
        return self._of[name]

    def seconds(self, order: str, last_year: int = Schema.last_year) -> Array:
        """On the cell's own clock; NaN where it is no date in that order."""
        hour, minute = self["hour"], self["minute"]
        hour = np.where(np.isnan(self["pm"]), hour, hour % 12 + 12 * self["pm"])
        time = hour * 3600 + minute * 60 + np.nan_to_num(self["second"])
        time = np.where((hour < 24) & (minute < 60), time, np.nan)
        days = self._days(order, last_year) * _DAY
        return np.where(np.isnan(self["a_digits"]), time, days + np.where(np.isnan(hour), 0, time))

    def years(self, order: str) -> tuple[Array, Array]:
        """As written, and with how many digits."""
        first = self._starts_with_year(order)
        digits = np.where(first, self["a_digits"], self["c_digits"])
        return np.where(first, self["a"], self["c"]), digits

    def _starts_with_year(self, order: str) -> Array:
        is_short = (self["a_digits"] == 2) & (self["c_digits"] <= 2) & (self["b_named"] != 1)
        is_long = (self["a_digits"] == 4) & (self["a_named"] != 1)
        return is_long | (is_short & (order == "year-first"))

    def _days(self, order: str, last_year: int) -> Array:
        a, b, c = self["a"], self["b"], self["c"]
        year_first = self._starts_with_year(order)
        numbered = ~year_first & (self["a_named"] != 1) & (self["b_named"] != 1)
        month_first = (self["a_named"] == 1) | (numbered & (order == "month-first"))
        month = np.where(month_first, a, b)
        day = np.where(year_first, c, np.where(month_first, b, a))
        year, digits = self.years(order)
        year = np.where(digits == 2, last_year - (last_year - year) % 100, year)
        valid = ((digits == 2) | (digits == 4)) & (month >= 1) & (month <= 12) & (day >= 1)
        valid &= ~(numbered & (order == "year-first"))
        months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype(np.int64)
        start, end = ((months + n).astype("M8[M]").astype("M8[D]").astype(int) for n in (0, 1))
        return np.where(valid & (day <= end - start), start + day - 1, np.nan)


def looks_like_dates(text: pl.Series) -> bool:
    sample = cells.blanked(text.drop_nulls().head(2000), cells.NO_TEXT).drop_nulls().head(200)
    if not sample.str.contains("[-/.:, 年]|^[0-9]{1,2}[A-Za-z]{3}[0-9]{4}$").any():
        return False
    if _are_dotted_times(sample):
        return True
    fields = _Fields(sample)
    readings = [fields.seconds(order) for order in _ORDERS]
    in_any_order = np.where(fields["c_digits"] == 4, np.fmax(*readings[:2]), np.nan)
    return max(_count(np.fmax(in_any_order, one)) for one in readings) > 0.9 * len(sample)


def infer(series: pl.Series, settings: Settings) -> Column:
    """From text or typed dates: the column with its schema."""
    if series.dtype != pl.String:
        zoned = getattr(series.dtype, "time_zone", None) not in (None, "UTC")
        return _with_century(read(series, Schema(DATE, zoned=zoned), settings))
    if _are_dotted_times(series):
        return read(series, Schema(DATE, dotted_times=True), settings)
    text, fields = _parsed(series)
    if not settings.dates:
        _check_one_order(text, fields)
    order = settings.dates or _infer_order(text, fields, None)
    years, digits = fields.years(order or _ORDERS[0])
    short = years[(digits == 2) & ~np.isnan(fields.seconds(order or _ORDERS[0]))]
    schema = Schema(DATE, date_order=order, zoned=bool(fields.offset.any()))
    if not len(short):
        return _with_century(_column(text, fields, schema, order))
    first, last = _century(np.unique(short))
    schema = replace(schema, last_year=min((first + last) // 2 + 50, first + 99))
    column = _column(text, fields, schema, order)
    said = f"Took the two-digit years in {text.name} as {first} to {last}, not another century."
    return replace(column, assumed=(*column.assumed, said))


def read(series: pl.Series, schema: Schema, settings: Settings) -> Column:
    if series.dtype != pl.String:
        return _typed(series, schema)
    if schema.dotted_times or (schema.format_1 and _are_dotted_times(series)):
        series = series.str.replace(_DOTTED_TIME, "$1:$2:$3")
    text, fields = _parsed(series)
    order = settings.dates or schema.date_order
    if not settings.dates and (order is None or schema.format_1):
        order = _infer_order(text, fields, order)
    elif order and not settings.dates:
        _check_order(text, fields, order)
    return _column(text, fields, schema, order)


def _are_dotted_times(text: pl.Series) -> bool:
    """01.02.24 is a date, unless its column has more cells that can only be times than dates."""
    times = text.str.contains(_DOTTED_TIME)
    if not times.any():
        return False
    fields = _Fields(text)
    return times.sum() > max(_count(fields.seconds(order)) for order in _ORDERS)


def _parsed(text: pl.Series) -> tuple[pl.Series, _Fields]:
    """20240315 and 2024-03 are dates too, once it is known that the column holds dates."""
    text = cells.blanked(text, cells.NO_TEXT)
    full = text.str.replace(r"^([0-9]{4})([0-9]{2})([0-9]{2})$", "$1-$2-$3")
    return text, _Fields(full.str.replace(r"^([0-9]{4}[-/][0-9]{1,2})$", "$1-01"))


def _column(text: pl.Series, fields: _Fields, schema: Schema, order: str | None) -> Column:
    seconds = fields.seconds(order or _ORDERS[0], schema.last_year)
    seconds = seconds if schema.format_1 else seconds - fields.offset
    assumed = _no_zone(text.name) if schema.zoned and (fields["zoned"] == 0).any() else ()
    if not schema.format_1 and np.isnan(seconds).any():
        days = text.str.extract(_SERIAL, 0).cast(pl.Float64)
        if days.count():
            seconds = np.fmax(seconds, np.round((days.to_numpy() - _SERIAL_OF_1970) * _DAY))
            said = f"Took the numbers in {text.name} as a spreadsheet's dates: 45292 is 2024-01-01."
            assumed += (said,)
    lost = tuple(text.filter(np.isnan(seconds)).drop_nulls())
    return Column(text.name, DATE, seconds, (), lost, schema, assumed)


def _typed(series: pl.Series, schema: Schema) -> Column:
    is_naive = series.dtype == pl.Datetime and not getattr(series.dtype, "time_zone", None)
    if series.dtype == pl.Datetime and schema.format_1:
        series = series.dt.replace_time_zone(None)
    if series.dtype == pl.Time:
        micros = series.to_physical() // 1000
    else:
        micros = (
            series.dt.total_microseconds() if series.dtype == pl.Duration else series.dt.epoch()
        )
    assumed = _no_zone(series.name) if schema.zoned and is_naive else ()
    return Column(series.name, DATE, micros.to_numpy() / 1e6, read_by=schema, assumed=assumed)


def _no_zone(name: str) -> tuple[str, ...]:
    return (f"Took the times with no zone in {name} to be in UTC.",)


def _with_century(column: Column) -> Column:
    """Should new rows have two-digit years, they are those nearest to these."""
    if not len(column.present):
        return column
    first, last = (1970 + int(end // _YEAR) for end in (column.present.min(), column.present.max()))
    last_year = max((first + last) // 2 + 50, last)
    return replace(column, read_by=replace(column.schema, last_year=last_year))


def _century(years: Array) -> tuple[int, int]:
    """The first and last of the shortest span that holds these sorted two-digit years."""
    gaps = np.diff(years, append=years[0] + 100)
    widest = int(np.argmax(gaps - np.abs(years - 30) / 1000))  # of equal gaps, the one near 2030
    last = _LAST_LIKELY_YEAR - (_LAST_LIKELY_YEAR - int(years[widest])) % 100
    return last - 100 + int(gaps[widest]), last


def _infer_order(text: pl.Series, fields: _Fields, usual: str | None) -> str | None:
    """The order that reads the most cells, or None if it makes no difference."""
    readings = {order: fields.seconds(order) for order in _ORDERS}
    most = max(map(_count, readings.values()))
    orders = [order for order in _ORDERS if _count(readings[order]) == most]
    differ = np.any([_differ(readings[orders[0]], readings[order]) for order in orders], axis=0)
    if len(orders) == len(_ORDERS) and not differ.any():
        return None
    if "year-first" in orders[1:] and not _may_start_with_year(fields):
        orders.remove("year-first")
    if usual in orders:
        return usual
    if len(orders) == 1 or not differ.any():
        return orders[0]
    parts = " or the ".join(order.removesuffix("-first") for order in orders)
    raise InputError(
        f"{text.filter(differ)[0]!r} could have the {parts} first; "
        f"give {' or '.join(f'--dates {order}' for order in orders)}"
    )


def _may_start_with_year(fields: _Fields) -> bool:
    """Every 15/03/24 is also a date in 2015. But a table has more days of the month than years."""
    short = fields["a_digits"] <= 2
    first, last = (len(np.unique(fields[name][short])) for name in "ac")
    return first < last or (first < 25 and bool((fields["dashed"][short] == 1).any()))


def _check_one_order(text: pl.Series, fields: _Fields) -> None:
    """Of a table merged from two sources, many cells would be read with day and month swapped."""
    if not (fields["b"] > 12).any():
        return
    by_day, by_month = (~np.isnan(fields.seconds(order)) for order in _ORDERS[:2])
    only = [text.filter(by_day & ~by_month), text.filter(by_month & ~by_day)]
    if min(map(len, only)) >= max(3, text.count() / 50):
        raise InputError(
            f"has day-first dates such as {only[0][0]!r} and month-first ones such as "
            f"{only[1][0]!r}; write them alike, or give --dates to read all in one order"
        )


def _check_order(text: pl.Series, fields: _Fields, order: str) -> None:
    """A stray is missing. But when many cells are strays, the rest are likely misread too."""
    unread = np.isnan(fields.seconds(order))
    if unread.sum() < 3:
        return
    for other in _ORDERS:
        strays = unread & ~np.isnan(fields.seconds(other))
        if strays.sum() >= max(3, text.count() / 3):
            raise InputError(
                f"has {strays.sum():,} dates such as {text.filter(strays)[0]!r}, and the training "
                f"table's were {order}; if all are {other}, give --dates {other}"
            )


def _differ(one: Array, other: Array) -> Array:
    return (one != other) & ~(np.isnan(one) & np.isnan(other))


def _count(seconds: Array) -> int:
    return int((~np.isnan(seconds)).sum())
