"""Options, made from the settings' one declaration."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from hpsearch.core.settings import SETTINGS, described, settings_of

Command = TypeVar("Command", bound=Callable[..., Any])

_PURPOSES = {
    "What to predict": "target kind positive metric loss threshold weight unscaled_target",
    "Your objective": "direction timeout directory",
    "Which columns to use": "drop column all_columns",
    "How to split the rows": "test holdout group order_by folds",
    "How to read the file": "missing encoding separator header decimal dates sheet",
    "What to search": "space param network sampler from",
    "How long to search": "trials time pruner patience finalists",
    "Which study": "study seed window storage",
    "Where to run": "jobs engine device cluster",
}

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, on one line.")
study = click.argument("study", required=False)


class WithPurposes(click.Command):
    """A command with so many options that its help groups them."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        left = {param.name: param.get_help_record(ctx) for param in self.get_params(ctx)}
        groups = {
            purpose: [left.pop(name, None) for name in names.split()]
            for purpose, names in _PURPOSES.items()
        }
        for purpose, records in (groups | {"Other options": list(left.values())}).items():
            if shown := [record for record in records if record]:
                with formatter.section(purpose):
                    formatter.write_dl(shown)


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
