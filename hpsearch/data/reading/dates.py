"""Cells of text to dates and times of day, as seconds since 1970."""

import polars as pl

from hpsearch.core.errors import InputError

_TIME = (
    r"(?i)(?:^|[ T,]+)(?<hour>\d\d?)[:.](?<minute>\d\d)(?:[:.](?<second>\d\d(?:\.\d+)?))?"
    r" ?(?<half>[ap]m)? ?(?:Z|UTC|[-+]\d\d:?\d\d)?$"
)
# By the shape of the date, once its separators are dashes. Two formats are day- and month-first.
_FORMATS = {
    r"^\d{4}-\d\d?-\d\d?$": ["%Y-%m-%d"],
    r"^\d\d?-\d\d?-\d{4}$": ["%d-%m-%Y", "%m-%d-%Y"],
    r"^\d\d?-\d\d?-\d\d$": ["%d-%m-%y", "%m-%d-%y"],
    r"^\d\d?-[A-Za-z]{3,9}-\d{4}$": ["%d-%B-%Y"],
    r"^\d\d?-[A-Za-z]{3,9}-\d\d$": ["%d-%B-%y"],
    r"^[A-Za-z]{3,9}-\d\d?-\d{4}$": ["%B-%d-%Y"],
}
_ORDERS = ("day-first", "month-first")
_DAY = 86_400


def looks_like_dates(cells: pl.Series) -> bool:
    sample = cells.drop_nulls().head(200)
    readable = max(_read(sample, order).count() for order in range(2))
    return readable > 0.9 * len(sample)


def read_dates(
    cells: pl.Series, given: str | None, usual: str | None
) -> tuple[pl.Series, str | None]:
    """The seconds, null where unreadable, and the order of day and month if that mattered."""
    if given:
        return _read(cells, _ORDERS.index(given)), given
    readings = [_read(cells, order) for order in range(2)]
    if readings[0].equals(readings[1]):
        return readings[0], None
    if readings[0].count() != readings[1].count():
        order = int(readings[1].count() > readings[0].count())
        return readings[order], _ORDERS[order]
    if usual:
        return readings[_ORDERS.index(usual)], usual
    example = cells.filter(readings[0].ne_missing(readings[1]))[0]
    raise InputError(
        f"{example!r} could have the day or the month first; "
        "give --dates day-first or --dates month-first"
    )


def _read(cells: pl.Series, order: int) -> pl.Series:
    """A time zone is ignored: the hour on the local clock is the more telling feature."""
    cell = pl.lit(cells)
    whole_day = _days(cell, order)  # first, or 01.02.24 would pass for a time
    day_text = cell.str.replace(_TIME, "")
    day = pl.when(day_text == "").then(0).otherwise(_days(day_text, order))
    time = cell.str.extract_groups(_TIME)
    hour, minute, second = (time.struct[n].cast(pl.Float64) for n in ("hour", "minute", "second"))
    half = time.struct["half"].str.to_lowercase()
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    seconds = pl.when(hour < 24, minute < 60).then(hour * 3600 + minute * 60 + second.fill_null(0))
    return pl.select(pl.coalesce(whole_day * _DAY, day * _DAY + seconds)).to_series()


def _days(cell: pl.Expr, order: int) -> pl.Expr:
    dashed = cell.str.replace_all(r"[-/., ]+", "-")
    dates = [
        pl.when(dashed.str.contains(shape)).then(dashed).str.to_date(formats[-order], strict=False)
        for shape, formats in _FORMATS.items()
    ]
    return pl.coalesce(dates).cast(pl.Int32).cast(pl.Float64)
