"""What to run: a source of data and its settings, from options, a study file or the store."""

import os
import re
import shlex
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hpsearch.core.errors import InputError, within
from hpsearch.core.fingerprint import name_of
from hpsearch.core.network_space import check_names
from hpsearch.core.settings import (
    CUSTOM,
    NETWORKS_ONLY,
    READING,
    STUDY,
    TABLE,
    TASKS,
    Settings,
    parse_settings,
    written,
)

IN_MEMORY = "<a table in memory>"  # a function that was given in Python is stored as this too
_SUBJECTS = {"source", "objective", "command"}
Options = dict[str, Any]


@dataclass(frozen=True)
class Request:
    # A task's name, a path or a table in memory; or a function, its name, or a command's words.
    source: Any
    settings: Settings
    name: str  # the study's, before any suffix that keeps it apart from others
    is_named_in_file: bool = False  # such a name stands for a job, which new data may repeat

    def name_for(self, targets: Sequence[str]) -> str | None:
        """A table in memory has no name to give its study, so its targets give theirs."""
        if self.settings.study or self.options().get("source") != IN_MEMORY:
            return None
        words = re.findall(r"\w+", " ".join(targets).lower()[:40])
        return "-".join([*words, self.settings.sampler]) if words else None

    @property
    def network_name(self) -> str | None:
        return name_of(self.settings.network) if self.settings.network else None

    @property
    def directory(self) -> Path:
        """Where the user's own objective runs."""
        return Path(self.settings.directory or ".").resolve()

    @property
    def given(self) -> tuple[str, ...]:
        """What the user set, as a spec records it."""
        return (*sorted(self.settings.given), *(f"param {name}" for name, _ in self.settings.param))

    def options(self) -> Options:
        """Plain data from which `parse_options` makes this request again, on any machine."""
        settings = written(self.settings, STUDY, NETWORKS_ONLY, CUSTOM, TABLE, READING, given=True)
        if isinstance(self.source, tuple) and self.settings.is_custom:
            return {"command": list(self.source), **settings, "directory": str(self.directory)}
        if self.settings.is_custom:
            objective = IN_MEMORY if callable(self.source) else self.source
            return {"objective": objective, **settings, "directory": str(self.directory)}
        options = {"source": self.source, **settings}
        for key in {"source", "test"} & options.keys():
            is_path = isinstance(options[key], str | os.PathLike)
            options[key] = os.fspath(options[key]) if is_path else IN_MEMORY
        return options | ({"network": self.network_name} if self.network_name else {})


def parse_request(source: Any, options: Mapping[str, Any], key: str = "source") -> Request:
    """Check a source and its options, which override those of a study file.

    `key` says what the source is if it is no study file: data, an `objective` or a `command`.
    """
    if not isinstance(source, str | os.PathLike) or Path(source).suffix.lower() != ".toml":
        is_function = isinstance(source, str) and re.fullmatch(r".+\.py:\w+", source)
        return parse_options({"objective" if is_function else key: source}, options)
    path = Path(source)
    with within(path):
        in_file = _read_toml(path)
        if len(in_file.keys() & _SUBJECTS) != 1:
            raise InputError(
                'names no data, or more than one thing to tune; give one of source = "boston" or '
                'the path of a table, objective = "train.py:objective", and command = [...]'
            )
        in_file = ({} if "source" in in_file else {"directory": "."}) | in_file
        request = parse_options(with_paths(in_file, lambda p: str(path.parent / p)), options)
    is_named = "study" in in_file and options.get("study") is None
    return replace(request, name=request.settings.study or path.stem, is_named_in_file=is_named)


def parse_options(stored: Mapping[str, Any], overrides: Mapping[str, Any]) -> Request:
    if "source" not in stored:
        return _custom_request(stored, overrides)
    source = stored["source"]
    base = parse_settings({key: value for key, value in stored.items() if key != "source"})
    settings = parse_settings(overrides, base)
    _refuse(settings, "is for your own objective; see hpsearch tune", CUSTOM)
    if settings.sampler == "auto":
        raise InputError("--sampler auto is for your own objective; networks use tpe by default")
    for key, path in (("source", source), ("test", settings.test)):
        if isinstance(path, str) and not path:
            raise InputError(f"{key} is empty; give the path of a table")
    check_names(dict(settings.param), own_network=settings.network is not None)
    if settings.network is not None and "network" in dict(settings.param):
        raise InputError("give either your own network or a built-in one, not both")
    stem = Path(source).stem if isinstance(source, str | os.PathLike) else "table"
    return Request(source, settings, settings.study or f"{stem}-{settings.sampler}")


def _custom_request(stored: Mapping[str, Any], overrides: Mapping[str, Any]) -> Request:
    rest = {key: value for key, value in stored.items() if key not in _SUBJECTS}
    base = parse_settings(rest, Settings(sampler="auto", is_custom=True))
    settings = parse_settings(overrides, base)
    _refuse(settings, "is for networks, not for your own objective", NETWORKS_ONLY, TABLE, READING)
    if not Path(settings.directory or ".").is_dir():
        raise InputError(f"directory: there is no folder {settings.directory}")
    if "command" in stored:
        words = stored["command"]
        if not isinstance(words, list | tuple) or not words or any("\0" in str(w) for w in words):
            raise InputError('command is a list of words, such as ["python", "train.py", "{lr}"]')
        source: Any = tuple(map(str, words))
        stem = Path(
            next((w for w in source if re.fullmatch(r"[^-{]\S*\.[a-zA-Z]+", w)), source[0])
        ).stem
    elif callable(source := stored["objective"]):
        stem = re.sub(r"\W", "", name_of(source).replace(":", ".").rpartition(".")[2])
    elif source == IN_MEMORY or re.fullmatch(r"(.+\.py|[\w.]+):[\w.]+", str(source)):
        where, _, name = source.rpartition(":")
        module = re.split(r"[./\\]", where.removesuffix(".py"))[-1]
        stem = module if name == "objective" else f"{module}-{name}"
    else:
        raise InputError(
            f"{source!r} is not a function; give train.py:objective or package.module:function, "
            "or put a command after --"
        )
    return Request(source, settings, settings.study or f"{stem or 'objective'}-{settings.sampler}")


def _refuse(settings: Settings, reason: str, *scopes: str) -> None:
    for key in written(settings, *scopes, given=True):
        raise InputError(f"--{key.replace('_', '-')} {reason}")


def with_paths(options: Mapping[str, Any], change: Callable[[str], str]) -> Options:
    """The same options, with `change` applied to each path in them."""
    changed = dict(options)
    for key in ("source", "test", "directory"):
        if key in options and options[key] not in (*TASKS, IN_MEMORY, ""):
            changed[key] = change(str(options[key]))
    return changed


def study_file(options: Mapping[str, Any]) -> str:
    """The text of the study file that holds `options`."""
    import tomli_w

    keys = {key: value for key, value in options.items() if key not in ("space", "param")}
    space = ({"base": options["space"]} if "space" in options else {}) | options.get("param", {})
    try:
        return tomli_w.dumps(keys | ({"space": space} if space else {}))
    except TypeError:
        raise InputError("a study file cannot hold None, which this space lists") from None


def command(options: Mapping[str, Any]) -> str:
    """The shell command that holds `options`."""
    rest = flags({k: v for k, v in options.items() if k not in (*_SUBJECTS, "directory")})
    if "command" in options:
        return f"hpsearch tune {rest} -- {shlex.join(options['command'])}"
    verb, key = ("run", "source") if "source" in options else ("tune", "objective")
    return f"hpsearch {verb} {shlex.quote(options[key])} {rest}".rstrip()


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
