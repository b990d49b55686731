"""One dimension of a search space: listed values or a range."""

import math
import re
import sys
from collections.abc import Iterable, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Integral, Number, Real
from typing import Any, NamedTuple

from hpsearch.core import values
from hpsearch.core.errors import InputError

Value = int | float | str | bool
Params = dict[str, Value]

GRID_POINTS = 4


class Hyperparameter(NamedTuple):
    parse: values.Parser
    scale: str = "none"  # how a range is searched: "log" or "linear"; "none" takes no range


@dataclass(frozen=True)
class Choice:
    values: tuple[Value, ...]

    def __contains__(self, value: Value) -> bool:
        return value in self.values

    def at(self, position: float) -> Value:
        """The value `position` of the way along, from 0 up to 1."""
        return self.values[min(int(position * len(self.values)), len(self.values) - 1)]

    def nearest(self, value: Value) -> Value:
        if isinstance(value, int | float) and self.ordered:
            return min(self.values, key=lambda listed: abs(float(listed) - value))
        return value if value in self else self.at(0.5)

    def gridded(self) -> "Choice":
        return self

    def written(self) -> Any:
        """As a study file gives it."""
        return list(self.values)

    @property
    def ordered(self) -> bool:
        """Whether it lists numbers, in rising order."""
        is_numeric = all(type(value) in (int, float) for value in self.values)
        return is_numeric and list(self.values) == sorted(self.values)


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    log: bool = False
    integer: bool = False
    step: float | None = None  # between its values, counting from `low`

    @property
    def values(self) -> Sequence[Value] | None:
        """Every value, or None for a continuous range, or one that is as good as that."""
        if self.high - self.low >= sys.maxsize * (self.step or 1):
            return None
        if self.integer:
            return range(int(self.low), int(self.high) + 1, int(self.step or 1))
        if self.low == self.high:
            return [self.low]
        return _Steps(self, self.step) if self.step else None

    @property
    def margin(self) -> float:
        """How far past each end to draw, so that the ends are as likely as their neighbours."""
        return (self.step or self.integer) / 2

    def __contains__(self, value: Value) -> bool:
        return isinstance(value, int | float) and self.low <= value <= self.high

    def at(self, position: float) -> Value:
        """The value `position` of the way along, from 0 up to 1."""
        return self.nearest(
            self._between(self.low - self.margin, self.high + self.margin, position)
        )

    def nearest(self, value: Value) -> Value:
        if not isinstance(value, int | float):
            return self.at(0.5)
        if self.step:  # rounded, so that steps of 0.1 give 0.3 and not 0.30000000000000004
            value = float(f"{self.low + round((value - self.low) / self.step) * self.step:.15g}")
        inside = min(max(value, self.low), self.high)
        return round(inside) if self.integer else float(inside)

    def gridded(self) -> Choice:
        steps = (step / (GRID_POINTS - 1) for step in range(GRID_POINTS))
        points = (float(f"{self._between(self.low, self.high, step):.6g}") for step in steps)
        return Choice(tuple(dict.fromkeys(map(self.nearest, points))))

    def written(self) -> Any:
        """As a study file gives it."""
        return f"{self.low!r}..{self.high!r}"

    def _between(self, low: float, high: float, position: float) -> float:
        if self.log:
            return low * math.exp(position * math.log(high / low))
        return low + position * (high - low)


@dataclass(frozen=True)
class _Steps(Sequence[Value]):
    """Made on demand, since a fine step gives billions."""

    whole: Range
    step: float

    def __len__(self) -> int:
        return round((self.whole.high - self.whole.low) / self.step) + 1

    def __getitem__(self, index: Any) -> Any:
        return self.whole.nearest(self.whole.low + range(len(self))[index] * self.step)


Dimension = Choice | Range


def dimension_from(stored: dict[str, Any]) -> Dimension:
    """The inverse of `asdict`."""
    return Choice(tuple(stored["values"])) if "values" in stored else Range(**stored)


def labelled(choices: Iterable[Any]) -> list[Any]:
    """Each as plain data: itself if it is that already, and otherwise a lasting name of its own."""
    labels: list[Any] = []
    for choice in choices:
        name = _label(choice)
        if isinstance(name, str):
            is_taken = not isinstance(choice, str) and name in labels
        else:  # Python takes 1, 1.0 and True for equal, but a model may not
            is_taken = any(name == label and type(name) is not type(label) for label in labels)
        labels.append(f"{name} ({len(labels)})" if is_taken else name)
    return labels


def _label(choice: Any) -> Any:
    plain = choice.item() if getattr(choice, "ndim", None) == 0 else choice
    if plain is None or type(plain) in (bool, int, str):
        return plain
    if isinstance(plain, float) and math.isfinite(plain):
        return float(plain)
    return getattr(plain, "__name__", None) or re.sub(
        r" at 0x\w+", "", " ".join(repr(plain).split())
    )


def joined(known: Dimension, asked: Dimension) -> Dimension:
    """One that covers both, if they are of one kind; or else the one `asked` for."""
    if isinstance(known, Choice) and isinstance(asked, Choice):
        return Choice((*known.values, *(value for value in asked.values if value not in known)))
    if isinstance(known, Range) and isinstance(asked, Range):
        low, high = min(known.low, asked.low), max(known.high, asked.high)
        if (known.log, known.integer) == (asked.log, asked.integer):
            apart = (asked.low - known.low) / (asked.step or 1)
            is_in_step = known.step == asked.step and math.isclose(
                apart, round(apart), abs_tol=1e-9
            )
            return replace(asked, low=low, high=high, step=asked.step if is_in_step else None)
    return asked


def parse_dimension(given: Any, kind: Hyperparameter | None = None) -> Dimension:
    """A dimension from `"1..3"`, `"10,20"`, a list or one value. Without a `kind`, of anything."""
    is_range = isinstance(given, str) and ".." in given and bool(kind or "/" not in given)
    kind = kind or Hyperparameter(
        _own_word if isinstance(given, str) else _own_value, "by its span"
    )
    if is_range:
        return _parse_range(kind, *given.split("..", 1))
    if isinstance(given, str):
        if re.match(r"\s*[\[(][^\])]*,", given):
            raise InputError(f"{given!r} would be split at its commas; write 1,2,3 or 1..3")
        given = [item for item in given.split(",") if item.strip()]
    if not (items := _listed(given)):
        raise InputError("has no values; give one, a list, or a range such as 1..3")
    distinct = tuple(dict.fromkeys(map(kind.parse, items)))
    is_numeric = all(type(value) in (int, float) for value in distinct)
    return Choice(tuple(sorted(distinct)) if is_numeric else distinct)


def refuse_a_pair(given: Any) -> None:
    """Other libraries write a range as `(1, 10)` or `(1e-4, 1e-1, "log-uniform")`."""
    if not isinstance(given, tuple) or len(given) < 2:
        return
    has_ends = all(isinstance(end, Real) and not isinstance(end, bool) for end in given[:2])
    if has_ends and all(isinstance(word, str) for word in given[2:]):
        low, high = given[:2]
        raise InputError(
            f'{given!r} could be a range or a list; write "{low}..{high}" or [{low}, {high}]'
        )


def _listed(given: Any) -> Sequence[Any]:
    refuse_a_pair(given)
    if hasattr(given, "rvs") or hasattr(given, "to_external_repr"):  # SciPy's, or Optuna's
        raise InputError('takes no distribution; write a range such as "1e-4..1e-1", or a list')
    if isinstance(given, Set):
        return sorted(given, key=repr)  # its own order differs between processes
    plain = given.tolist() if hasattr(given, "tolist") else given
    return plain if isinstance(plain, list | tuple | range) else [plain]


def _parse_range(kind: Hyperparameter, start: str, end: str) -> Dimension:
    if kind.scale == "none":
        raise InputError("takes a list of names, not a range")
    if kind.scale == "log" and values.number(start) <= 0:
        example = 1 if isinstance(kind.parse(end), int) else "1e-5"
        raise InputError(
            f"starts at {start.strip()}, but a log range must be positive; try {example}"
        )
    low, high = kind.parse(start), kind.parse(end)
    if isinstance(low, str) or isinstance(high, str):
        raise InputError(f"the range {start}..{end} needs a plain number at each end")
    if values.number(low) > values.number(high):
        raise InputError(f"the range {start}..{end} is empty; try {end}..{start}")
    if low == high:
        return Choice((low,))
    log = kind.scale == "log" or (kind.scale == "by its span" and 0 < low * 10 <= high)
    integer = isinstance(low, int) and isinstance(high, int)
    return Range(low, high, log, True) if integer else Range(float(low), float(high), log)


def _own_value(value: Any) -> Any:
    """Text in a list was quoted on purpose, so `["1.10"]` is not 1.1."""
    if isinstance(value, bool | str) or value is None:
        return value
    if not isinstance(value, Number):
        raise InputError(f"{value!r} is no number or text; choose it with suggest_categorical")
    number = values.number(value)  # which also refuses a whole number that no float can hold
    return int(value) if isinstance(value, Integral) else number


def _own_word(word: str) -> Any:
    word = word.strip()
    if not re.fullmatch(r"0\d+|.*_.*", word):  # Python would read 007 as 7, and 64_32 as 6432
        with suppress(InputError):
            number = values.number(word)
            with suppress(ValueError):
                return int(word)
            return number
    return {"true": True, "false": False}.get(word, word)
