"""Parsers for single values. Each takes command-line text or a TOML or Python value."""

import math
import os
import re
from collections.abc import Callable, Iterable
from numbers import Real
from typing import Any

from hpsearch.core.errors import InputError, unknown

Parser = Callable[[Any], Any]


def number(value: Any) -> float:
    try:
        parsed = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        parsed = math.nan
    if not math.isfinite(parsed):
        raise InputError(f"{value!r} is not a number")
    return parsed


def whole(low: int, high: int = 2**53) -> Callable[[Any], int]:
    def parse(value: Any) -> int:
        parsed = number(value)
        if not parsed.is_integer() or not low <= parsed <= high:
            limits = f"from {low} to {high:,}" if parsed > high else f"of at least {low}"
            raise InputError(f"{value!r} is not a whole number {limits}")
        return int(parsed)

    return parse


def positive(value: Any) -> float:
    if number(value) <= 0:
        raise InputError(f"{value!r} is not above 0")
    return number(value)


def non_negative(value: Any) -> float:
    if number(value) < 0:
        raise InputError(f"{value!r} is below 0")
    return number(value)


def share(value: Any) -> float:
    if not 0 <= number(value) < 1:
        raise InputError(f"{value!r} is not at least 0 and below 1")
    return number(value)


def fraction(value: Any) -> float:
    if not 0 <= number(value) <= 1:
        raise InputError(f"{value!r} is not from 0 to 1")
    return number(value)


def flag(value: Any) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"{value!r} is not true or false")
    return value


def text(value: Any) -> str:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if not isinstance(value, str | Real) or not str(value).strip():
        shown = repr(value) if isinstance(value, str) else f"this {type(value).__name__}"
        raise InputError(f"expected a name or other text, not {shown}")
    return str(value).strip()


def texts(value: Any) -> tuple[str, ...]:
    if getattr(value, "ndim", 0):
        raise InputError(
            f"takes a name or a list of names, and this is of type {type(value).__name__}"
        )
    return tuple(map(text, value if isinstance(value, list | tuple) else [value]))


def one_of(what: str, names: Iterable[str]) -> Callable[[Any], str]:
    valid = tuple(names)

    def parse(value: Any) -> str:
        name = str(value).strip().lower()
        if name not in valid:
            raise unknown(what, value, valid)
        return name

    return parse


def duration(value: Any) -> float:
    """Seconds, from `90`, `90s`, `5m` or `2h`."""
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) *(s|m|min|h|)", str(value).strip().lower())
    if not match or not float(match[1]):
        raise InputError(f"{value!r} is not a length of time; try 90s, 5m or 2h")
    return float(match[1]) * {"m": 60, "min": 60, "h": 3600}.get(match[2], 1)


def threshold_rule(value: Any) -> str:
    """A probability, `f1`, `recall=R`, `precision=P` or `cost=FP:FN`, in one spelling."""
    rule = str(value).lower().replace(" ", "")
    name, _, argument = rule.partition("=")
    try:
        if name in ("recall", "precision") and 0 < number(argument) <= 1:
            return f"{name}={number(argument)}"
        if name == "cost" and argument.count(":") == 1:
            return "cost=" + ":".join(str(positive(cost)) for cost in argument.split(":"))
        if rule == "f1":
            return rule
        if 0 <= number(rule) <= 1:
            return str(number(rule))
    except InputError:
        pass
    raise InputError(
        f"{value!r} is not a threshold; try 0.3, f1, recall=0.9, precision=0.9 or cost=1:5"
    )
