"""Carrying out a command for each of several sources."""

from collections.abc import Callable
from typing import Any

from hpsearch.cli import console
from hpsearch.core.errors import HpsearchError
from hpsearch.core.settings import Settings, parse_settings


def check_once(given: dict[str, Any], sources: tuple[str, ...]) -> None:
    """So that a bad option is not told again for each source."""
    if len(sources) > 1:
        parse_settings(given, Settings(is_custom=True))


def for_each(sources: tuple[str, ...], act: Callable[[str], None]) -> int:
    """Go on past a failure, and give the worst exit status."""
    status = 0
    for source in sources:
        try:
            act(source)
        except HpsearchError as error:
            named = len(sources) == 1 or str(error).startswith(source)
            console.error(str(error) if named else f"{source}: {error}")
            status = max(status, error.exit_status)
    return status
