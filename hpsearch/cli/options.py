"""Options, made from the settings' one declaration."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from hpsearch.core.settings import SETTINGS, described, settings_of

Command = TypeVar("Command", bound=Callable[..., Any])

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, on one line.")
study = click.argument("study", required=False)


def output(help: str, **more: Any) -> Callable[[Command], Command]:
    return click.option("-o", "--output", type=Path, metavar="FILE", help=help, **more)


def settings(*wanted: str, but: str = "") -> Callable[[Command], Command]:
    """An option for each of these settings, scopes or commands' settings. Unset, it is None."""

    def decorate(command: Command) -> Command:
        for key in reversed(settings_of(*wanted)):
            if key != but:
                command = _option(key)(command)
        return command

    return decorate


def _option(key: str) -> Callable[[Command], Command]:
    default, declared = SETTINGS[key].default, SETTINGS[key].metadata
    kind: dict[str, Any] = (
        {"is_flag": True, "default": None} if default is False else {"metavar": declared["metavar"]}
    )
    return click.option(
        f"--{key.replace('_', '-')}",
        key,
        multiple=declared.get("multiple", False),
        callback=lambda context, option, value: None if value == () else value,
        help=described(SETTINGS[key]),
        **kind,
    )
