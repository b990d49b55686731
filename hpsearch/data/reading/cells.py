"""Cells as text: which are blank, and the parts of one that holds a number."""

from collections.abc import Collection

import polars as pl

NO_TEXT = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "?"})
NO_NUMBER = NO_TEXT | {"none", "-", "--", "–", "—", ".", "\\n", "inf", "-inf", "#div/0!", "#value!"}

_CURRENCIES = (
    "USD|EUR|GBP|JPY|CNY|INR|CHF|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|RUB|BRL|MXN|ZAR|HKD|SGD|KRW|"
    r"RMB|IDR|MYR|THB|AED|NGN|PKR|zł|Kč|(?:Rs|Rp|kr)\.?"
)
SIGN = rf"(?:[A-Z]{{0,2}}[$¢£¥₠-₿฿]|{_CURRENCIES}|%)"
EITHER = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"

_EXPONENT = r"(?:[eE][-+]?[0-9]+)?"
_STYLES = {
    "point": r"(?:[1-9]\d{0,2}(?:,\d\d)*(?:,\d{3})+|\d+)(?:\.\d*)?|\.\d+",
    "comma": r"(?:[1-9]\d{0,2}(?:\.\d{3})+|\d+)(?:,\d+)?|,\d+",
}
_BARE = rf"^[-+]?[0-9.,]+{_EXPONENT}$"
_AMOUNT = (
    rf"^'?(?<lead>[-+(]?)\s*(?<before>{SIGN}?)\s*(?<sign>[-+(]?)"
    rf"(?<digits>[0-9.,](?:[0-9.,]|[\s'’][0-9]{{3}})*{_EXPONENT})(?<trail>[-)]?)"  # noqa: RUF001
    r"\s*(?<after>(?:(?:m[23]|[\pL\p{Sc}%‰°])(?:m[23]|/100|[\pL\p{Sc}%°²³/. ])*)?)"
    r"(?<close>\)?)$"
)
_SPAN = (
    r"^(?:(?<days>-?[0-9]+) days?)?(?:,? \+?)?"
    r"(?:(?<hours>[0-9]+):(?<minutes>[0-9]{2}):(?<seconds>[0-9]{2}(?:\.[0-9]+)?))?$"
)
_WIDE = {chr(code + 0xFEE0): chr(code) for code in range(0x21, 0x7F)} | {
    "−": "-",
    "–": "-",
    "￥": "¥",
}


def as_text(series: pl.Series) -> pl.Series:
    if series.dtype == pl.Boolean:
        return series.cast(pl.String).str.to_titlecase()
    if series.dtype == pl.Duration:
        series = series.dt.total_microseconds() / 1e6
    text = series.cast(pl.String)
    # A column of whole numbers turns to floats as soon as one of them is missing.
    return text.str.strip_suffix(".0") if series.dtype.is_float() else text


def trimmed(series: pl.Series, missing: Collection[str]) -> pl.Series:
    """Text without spaces around it, and null where it is empty or declared `missing`."""
    text = as_text(series).str.strip_chars()
    return text.set(text.is_in(["", *missing]).fill_null(False), None)


def blanked(text: pl.Series, blanks: Collection[str], but: Collection[str] = ()) -> pl.Series:
    is_blank = text.str.to_lowercase().is_in(list(blanks))
    return text.set((is_blank & ~text.is_in(list(but)) if but else is_blank).fill_null(False), None)


def narrow(text: pl.Series) -> pl.Series:
    """With full-width digits and signs as ASCII ones."""
    return text.str.replace_many(_WIDE) if text.str.contains("[！-￥−–]").any() else text  # noqa: RUF001


def amounts(text: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Each cell's signed digits and its unit, which is empty if it has none. Else two nulls."""
    if text.str.contains(_BARE).all():
        return text, pl.repeat("", len(text), eager=True)
    parts = narrow(text).str.extract_groups(_AMOUNT).struct.unnest()
    sign = pl.concat_str("lead", "sign", "trail", "close")
    digits = pl.col("digits").str.replace_all(r"[^-+0-9.,eE]", "")
    signed = pl.when(sign.is_in(["-", "()"])).then("-" + digits).when(sign.is_in(["", "+"]))
    unit = pl.concat_str("before", "after").str.strip_chars(" .")
    found = parts.select(digits=signed.then(digits), unit=unit)
    return found["digits"], found["unit"]


def spans(text: pl.Series) -> pl.Series:
    """The seconds in durations as pandas and Python write them, such as 1 days 02:00:00."""
    parts = text.str.extract_groups(_SPAN).struct.unnest().cast(pl.Float64)
    sizes = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}
    total = pl.sum_horizontal(pl.col(name) * size for name, size in sizes.items())
    return parts.select(pl.when(pl.any_horizontal(pl.all().is_not_null())).then(total)).to_series()


def showing(digits: pl.Series) -> dict[str, pl.Series]:
    """By decimal mark, the cells that can be read with no other: 2,5 shows one, 1,234 does not."""
    point, comma = (digits.str.contains(_style(mark)) for mark in _STYLES)
    return {"point": digits.filter(point & ~comma), "comma": digits.filter(comma & ~point)}


def decimal_mark(digits: pl.Series) -> str | None:
    points, commas = map(len, showing(digits).values())
    return None if points == commas else "point" if points > commas else "comma"


def numbers(digits: pl.Series, mark: str) -> pl.Series:
    """Float64, null where unreadable. The `mark` settles the cells that could have either."""
    cell = pl.lit(digits)
    readings = {
        "point": cell.str.replace_all(",", "", literal=True),
        "comma": cell.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True),
    }
    choices = [
        pl.when(cell.str.contains(_style(style))).then(readings[style])
        for style in sorted(readings, key=lambda style: style != mark)
    ]
    return pl.select(pl.coalesce(choices).cast(pl.Float64, strict=False)).to_series()


def _style(mark: str) -> str:
    return rf"^[-+]?(?:{_STYLES[mark]}){_EXPONENT}$".replace(r"\d", "[0-9]")
