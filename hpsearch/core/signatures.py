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
        signature = inspect.signature(function)
        settings = [SETTINGS[key] for key in settings_of(command)]
        *own, _ = signature.parameters.values()
        parameters = [*own, *map(_parameter, settings)]
        function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        function.__doc__ = "\n".join([inspect.getdoc(function) or "", *map(_entry, settings)])
        return function

    return decorate


def _parameter(setting: Field[Any]) -> inspect.Parameter:
    """None leaves the setting out."""
    kind, accepted = inspect.Parameter.KEYWORD_ONLY, setting.metadata.get("takes", setting.type)
    return inspect.Parameter(setting.name, kind, default=None, annotation=accepted | None)


def _entry(setting: Field[Any]) -> str:
    words = f"{setting.name}: {described(setting)} {setting.metadata.get('in_python', '')}".split()
    return textwrap.fill(" ".join(words), 92, initial_indent=" " * 4, subsequent_indent=" " * 8)
