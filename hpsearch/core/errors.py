"""The failures that users are told about. Anything else is a bug, left to surface."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class HpsearchError(Exception):
    """A failure whose message gives the place, the value and the remedy."""

    exit_status = 1


class InputError(HpsearchError, ValueError):
    """Bad options or data."""

    exit_status = 2


class StorageError(HpsearchError):
    """The database cannot be read or written."""


class SearchError(HpsearchError):
    """The search has no usable result."""


class MachineError(HpsearchError):
    """This machine or its cluster cannot train. The study is not at fault."""


def listing(names: Iterable[object], most: int = 12) -> str:
    """Names joined by commas, cut short when there are many."""
    words = [str(name) for name in names]
    rest = f" and {len(words) - most} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest


def unknown(what: str, name: object, valid: Iterable[str]) -> InputError:
    """The error for a misspelt name, offering the nearest valid one."""
    names = list(valid)
    near = get_close_matches(str(name).lower(), names, n=1)
    remedy = f"did you mean {near[0]!r}?" if near else f"choose from {listing(names, 40)}"
    return InputError(f"unknown {what} {name!r}; {remedy}")


def missing_extra(feature: str, extra: str) -> InputError:
    return InputError(
        f"{feature} needs hpsearch's '{extra}' extra; in a clone, run pip install '.[{extra}]'"
    )


@contextmanager
def within(place: object) -> Iterator[None]:
    """Put `place` in front of any input error raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
