"""What a column means. It is inferred once, from the training table, and stored with the model."""

from dataclasses import dataclass

NUMBER, TEXT, DATE = "number", "text", "date"


@dataclass(frozen=True)
class Schema:
    """How to read one column's cells. A mark or an order is None if no training cell showed it."""

    kind: str
    boolean: bool = False  # true and false are the same cells as 1 and 0

    decimal: str | None = None  # point or comma
    whole: bool = False  # with no mark shown, whether every number was whole
    unit: str = ""  # such as kg, $ or %
    duration: bool = False  # whether the numbers are the seconds of a typed or written span
    odd_units: tuple[str, ...] = ()  # of the few training cells that were taken as missing

    date_order: str | None = None  # day-first, month-first or year-first
    last_year: int = 2069  # the latest that a two-digit year can stand for
    dotted_times: bool = False  # whether 18.05.00 is a time of day
    zoned: bool = False  # whether times were moved to UTC from another zone

    exact: bool = False  # whether levels that differ only in case or spaces stay apart
    words: tuple[str, ...] = ()  # levels that would otherwise mean missing, such as NA
    width: int = 0  # of codes with leading zeros, which other programs drop

    format_1: bool = False  # that format stored no marks or units, and ignored time zones
