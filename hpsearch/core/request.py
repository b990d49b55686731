"""What to run: a source of data and its settings, from options, a study file or the store."""

import os
import shlex
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hpsearch.core.errors import InputError, within
from hpsearch.core.network_space import check_names
from hpsearch.core.settings import (
    READING,
    STUDY,
    TABLE,
    TASKS,
    Settings,
    parse_settings,
    written,
)

IN_MEMORY = "<a table in memory>"
Options = dict[str, Any]


@dataclass(frozen=True)
class Request:
    source: Any  # a task's name, a path, or a table in memory
    settings: Settings
    name: str  # the study's, before any suffix that keeps it apart from others

    @property
    def network_name(self) -> str | None:
        network = self.settings.network
        if network is None or isinstance(network, str):
            return network
        named = network if hasattr(network, "__qualname__") else type(network)
        return f"{named.__module__}:{named.__qualname__}"

    @property
    def given(self) -> tuple[str, ...]:
        """What the user set, as a spec records it."""
        return (*sorted(self.settings.given), *(f"param {name}" for name, _ in self.settings.param))

    def options(self) -> Options:
        """Plain data from which `parse_options` makes this request again, on any machine."""
        settings = written(self.settings, STUDY, TABLE, READING, given=True)
        options = {"source": self.source, **settings}
        for key in {"source", "test"} & options.keys():
            is_path = isinstance(options[key], str | os.PathLike)
            options[key] = os.fspath(options[key]) if is_path else IN_MEMORY
        return options | ({"network": self.network_name} if self.network_name else {})


def parse_request(source: Any, options: Mapping[str, Any]) -> Request:
    """Check a run's source and options, which override those of a study file."""
    if not isinstance(source, str | os.PathLike) or Path(source).suffix.lower() != ".toml":
        return parse_options({"source": source}, options)
    path = Path(source)
    with within(path):
        in_file = with_paths(_read_toml(path), lambda named: str(path.parent / named))
        if "source" not in in_file:
            raise InputError('names no data; add source = "boston", or the path of a table')
        request = parse_options(in_file, options)
    return replace(request, name=request.settings.study or path.stem)


def parse_options(stored: Mapping[str, Any], overrides: Mapping[str, Any]) -> Request:
    source = stored["source"]
    base = parse_settings({key: value for key, value in stored.items() if key != "source"})
    settings = parse_settings(overrides, base)
    for key, path in (("source", source), ("test", settings.test)):
        if isinstance(path, str) and not path:
            raise InputError(f"{key} is empty; give the path of a table")
    check_names(dict(settings.param), own_network=settings.network is not None)
    if settings.network is not None and "network" in dict(settings.param):
        raise InputError("give either your own network or a built-in one, not both")
    stem = Path(source).stem if isinstance(source, str | os.PathLike) else "table"
    return Request(source, settings, settings.study or f"{stem}-{settings.sampler}")


def with_paths(options: Mapping[str, Any], change: Callable[[str], str]) -> Options:
    """The same options, with `change` applied to each path in them."""
    changed = dict(options)
    for key in ("source", "test"):
        if key in options and options[key] not in (*TASKS, IN_MEMORY, ""):
            changed[key] = change(str(options[key]))
    return changed


def study_file(options: Mapping[str, Any]) -> str:
    """The text of the study file that holds `options`."""
    import tomli_w

    keys = {key: value for key, value in options.items() if key not in ("space", "param")}
    space = ({"base": options["space"]} if "space" in options else {}) | options.get("param", {})
    return tomli_w.dumps(keys | ({"space": space} if space else {}))


def command(options: Mapping[str, Any]) -> str:
    """The shell command that holds `options`."""
    rest = {key: value for key, value in options.items() if key != "source"}
    return f"hpsearch run {shlex.quote(options['source'])} {flags(rest)}".rstrip()


def flags(options: Mapping[str, Any]) -> str:
    """Settings as they are typed in a shell."""
    words = []
    for key, value in options.items():
        if key in ("param", "column"):
            value = [f"{name}={_joined(given)}" for name, given in value.items()]
        for item in [] if value is False else value if isinstance(value, list) else [value]:
            words += [f"--{key.replace('_', '-')}"] + ([] if item is True else [str(item)])
    return shlex.join(words)


def _joined(given: Any) -> str:
    if not isinstance(given, list):
        return given
    return ",".join(str(item).lower() if isinstance(item, bool) else str(item) for item in given)


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError("is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"is not valid TOML: {error}; names and ranges need quotes") from None
    except (ValueError, RecursionError):
        raise InputError("has a number too long, or lists nested too deeply, to read") from None
