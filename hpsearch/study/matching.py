"""Which stored studies a command could mean, and how it differs from one that it does not."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from hpsearch.core.errors import InputError
from hpsearch.core.network_spec import NetworkSpec
from hpsearch.core.request import Options, Request, flags
from hpsearch.core.settings import READING, SETTINGS, TABLE, TASKS, parse_settings
from hpsearch.core.spec import CODE, DATA, Spec
from hpsearch.store.studies import Study

# These say what one command is to do. And code runs only when the command itself names it.
_NEVER_INHERITED = {"source", "trials", "time", "finalists", "threshold"}
_NEVER_INHERITED |= {"network", "objective", "command", "directory"}
_OF_THE_TABLE = {k for k, s in SETTINGS.items() if s.metadata["scope"] in (TABLE, READING)}

log = logging.getLogger(__name__)


def candidates(request: Request, stored: Sequence[Study]) -> list[Study]:
    """The latest first. A name given with --study means that study, and those that replaced it."""
    if request.settings.study is None:
        return [study for study in stored if request.name in (study.name, study.stem)][::-1]
    line: list[Study] = []
    for study in stored:
        if study.name == request.name or study.spec.follows in [each.id for each in line]:
            line.insert(0, study)
    return line


def with_stored_options(request: Request, study: Study) -> Request:
    """A command that names its study need not repeat the study's options."""
    given, is_task = request.options(), str(request.source) in TASKS
    skipped = _NEVER_INHERITED | given.keys() | (_OF_THE_TABLE if is_task else set())
    inherited = {key: value for key, value in study.options.items() if key not in skipped}
    dimensions = study.options.get("param", {})
    if left_out := {n: d for n, d in dimensions.items() if n not in given.get("param", ())}:
        inherited["param"] = left_out
    if inherited:
        log.info("Taken from the study %s: %s", study.name, flags(inherited))
    return replace(request, settings=parse_settings(inherited, request.settings))


@dataclass(frozen=True)
class Change:
    """How the study that a command wants differs from a stored one."""

    study: Study
    wanted: Spec
    options: Options
    about: Mapping[str, Any]

    @cached_property
    def settings(self) -> dict[str, tuple[Any, Any]]:
        """The stored value and the wanted one, for each setting that differs."""
        changed = {k: pair for k, pair in self._differences.items() if k not in (DATA, CODE)}
        if DATA not in self._differences:
            return changed
        before, now = self.study.options, self.options
        if "positive" in now:  # which an exported study file spells out
            before = {"positive": (self.study.about.get("classes") or [None])[-1]} | before
        pairs = {key: (before.get(key), now.get(key)) for key in sorted(_OF_THE_TABLE - {"test"})}
        if ("test" in before) != ("test" in now):
            pairs["test"] = before.get("test"), now.get("test")
        return changed | {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}

    @property
    def is_our_doing(self) -> bool:
        """Whether the same command and file may now be read or split in another way."""
        file = _file(self.study.spec)
        is_same_file = file is None or (file and file == _file(self.wanted))
        return bool(is_same_file and self._differences.keys() == {DATA} and not self.settings)

    def require_a_successor(self, queued: bool, takes_new_data: bool) -> None:
        """A study that was asked for by name gives way to a new one only where it cannot go on."""
        is_refreshed = takes_new_data and self._differences.keys() == {DATA} and not self.settings
        if self.is_our_doing or is_refreshed or (queued and self._differences.keys() == {CODE}):
            return
        if queued:
            raise InputError("its data has changed since it was submitted; submit it again")
        raise InputError(
            f"study {self.study.name} has {'; '.join(self._reasons())}. "
            "Repeat its settings, or choose another --study"
        )

    def announcement(self, new: Study, takes_its_best: bool) -> str:
        starts = " that starts from its best" if takes_its_best else ""
        reasons = "; ".join(self._reasons())
        return f"{self.study.name} has {reasons}. It is kept, and {new.name} is a new study{starts}"

    @cached_property
    def _differences(self) -> dict[str, tuple[Any, Any]]:
        return self.study.spec.differences(self.wanted)

    def _reasons(self) -> Iterator[str]:
        for key, (stored, wanted) in self.settings.items():
            name = key.replace("_", "-")
            if stored is None:
                yield f"no {name}, where this command has {_shown(wanted)}"
            else:
                theirs = "which this command lacks" if wanted is None else f"not {_shown(wanted)}"
                yield f"{name} {_shown(stored)}, {theirs}"
        if CODE in self._differences:
            whose = "network" if isinstance(self.wanted, NetworkSpec) else self.wanted.kind
            yield f"other code for its {whose}, or other values that the code refers to"
        if DATA in self._differences and not self.settings:
            yield f"other data: {self._what_became_of_the_table()}"

    def _what_became_of_the_table(self) -> str:
        name = Path(self.options["source"]).name if _file(self.wanted) else "the table"
        if self.is_our_doing:
            unless = ", or it has changed" * (_file(self.study.spec) is None)
            return f"this release reads or splits {name} differently{unless}"
        sizes = (
            f", from {self.study.about[key]:,} to {self.about[key]:,} {key.replace('_', ' ')}"
            for key in ("tuning_rows", "columns")
            if self.study.about[key] != self.about[key]
        )
        return f"{name} has changed{''.join(sizes)}"


def _file(spec: Spec) -> str | None:
    return spec.inputs.file if isinstance(spec, NetworkSpec) else ""


def _shown(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)
