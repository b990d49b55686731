"""The settings as the keywords of Python functions, for `help` and a notebook's completion."""

import inspect
import textwrap
from collections.abc import Callable
from dataclasses import Field
from typing import Any, TypeVar

from hpsearch.core.settings import SETTINGS, described, settings_of

Function = TypeVar("Function", bound=Callable[..., Any])


def taking(command: str) -> Callable[[Function], Function]:
    """Spell out a function's `**options` as the command's. Its docstring must end with `Args`."""

    def decorate(function: Function) -> Function:
        signature, settings = (
            inspect.signature(function),
            [SETTINGS[key] for key in settings_of(command)],
        )
        *own, _ = signature.parameters.values()
        parameters = [*own, *map(_parameter, settings)]
        function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        function.__doc__ = "\n".join([inspect.getdoc(function) or "", *map(_entry, settings)])
        return function

    return decorate


def accepted(setting: Field[Any]) -> Any:
    """The type that a caller may give. None leaves the setting out."""
    return setting.metadata.get("takes", setting.type) | None


def explained(setting: Field[Any]) -> str:
    return " ".join(f"{described(setting)} {setting.metadata.get('in_python', '')}".split())


def _parameter(setting: Field[Any]) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(setting.name, kind, default=None, annotation=accepted(setting))


def _entry(setting: Field[Any]) -> str:
    text = f"{setting.name}: {explained(setting)}"
    return textwrap.fill(text, 92, initial_indent=" " * 4, subsequent_indent=" " * 8)
