"""A function of a trial, as written for Optuna, as an objective."""

import os
import pkgutil
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

from hpsearch.core.custom_spec import CustomTrial
from hpsearch.core.errors import InputError
from hpsearch.core.objective import SingleRun, Stop
from hpsearch.core.trial import Result
from hpsearch.custom import sources
from hpsearch.custom.progress import Progress
from hpsearch.custom.trial import Trial

Function = Callable[[Trial], Any]


@dataclass
class FunctionObjective:
    """One that is given by name is imported only in a worker process."""

    function: Function | str
    directory: Path
    root: Path  # of the trials' folders
    code: str | None  # the study's digest of it

    @contextmanager
    def opened(self) -> Iterator[None]:
        named = self.function
        if isinstance(named, str):  # a worker that starts late reads the files again
            sources.require_unedited(sources.of_function(named, self.directory), self.code)
        self._function = _imported(named, self.directory) if isinstance(named, str) else named
        yield

    def start(self, trial: CustomTrial, stop: Stop) -> SingleRun:
        return SingleRun(partial(self._run, trial))

    def _run(self, assigned: CustomTrial) -> Result:
        progress = Progress(assigned, self.root)
        trial = Trial(assigned, progress)
        try:
            returned = self._function(trial)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # such as sys.exit, or a cancelled coroutine
            if _is_pruning(error):
                return progress.pruned(trial.details())
            return progress.failed(_line(error), replace(trial.details(), traceback=_trace(error)))
        return progress.complete(returned, trial.details())


def _imported(name: str, directory: Path) -> Function:
    """As Python would run the file in that folder, but not as `__main__`."""
    where, _, attribute = name.rpartition(":")
    os.chdir(directory)
    sys.argv, sys.dont_write_bytecode = [where], True  # bytecode misses an edit within a second
    try:
        if where.endswith(".py"):
            where = _run_file(Path(where).resolve())
        else:
            sys.path.insert(0, str(directory))
        function = pkgutil.resolve_name(f"{where}:{attribute}")
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot import {name}: {_line(error)}\n{_trace(error)}") from None
    if not callable(function):
        raise InputError(f"{name} is not a function of a trial")
    return function


def _run_file(path: Path) -> str:
    """Returns the name of its module."""
    sys.path.insert(0, str(path.parent))
    name = path.stem if path.stem.isidentifier() and path.stem not in sys.modules else "_objective"
    spec = spec_from_file_location(name, path)
    assert spec and spec.loader
    sys.modules[name] = module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
    return name


def _is_pruning(error: BaseException) -> bool:
    optuna = sys.modules.get("optuna")  # whoever raises it has imported that
    return isinstance(error, getattr(optuna, "TrialPruned", ()))


def _line(error: BaseException) -> str:
    first = str(error).strip().partition("\n")[0][:300]
    return f"{type(error).__name__}: {first}".removesuffix(": ")


def _trace(error: BaseException) -> str:
    """From the user's own code on."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__") in (__name__, "pkgutil"):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames, limit=-20)).rstrip()
