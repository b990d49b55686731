"""Options, made from the settings' one declaration."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from hpsearch.core.settings import SETTINGS

Command = TypeVar("Command", bound=Callable[..., Any])

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, on one line.")
study = click.argument("study", required=False)


def output(help: str, **more: Any) -> Callable[[Command], Command]:
    return click.option("-o", "--output", type=Path, metavar="FILE", help=help, **more)


def settings(*wanted: str) -> Callable[[Command], Command]:
    """An option for each setting with one of these names or scopes. Those not given are None."""

    def decorate(command: Command) -> Command:
        for key, setting in reversed(SETTINGS.items()):
            if key in wanted or setting.metadata["scope"] in wanted:
                command = _option(key)(command)
        return command

    return decorate


def _option(key: str) -> Callable[[Command], Command]:
    default, declared = SETTINGS[key].default, SETTINGS[key].metadata
    shown = (
        "" if default is None or default == () or default is False else f"  [default: {default}]"
    )
    kind: dict[str, Any] = (
        {"is_flag": True, "default": None} if default is False else {"metavar": declared["metavar"]}
    )
    return click.option(
        f"--{key.replace('_', '-')}",
        key,
        multiple=declared.get("multiple", False),
        callback=lambda context, option, value: None if value == () else value,
        help=declared["help"] + shown,
        **kind,
    )
