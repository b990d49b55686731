"""Any program as an objective. It gets its params as arguments, and prints `value=0.31`."""

import errno
import math
import os
import re
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from hpsearch.core.custom_spec import CustomTrial
from hpsearch.core.dimensions import Params
from hpsearch.core.errors import MachineError
from hpsearch.core.objective import SingleRun, Stop
from hpsearch.core.trial import Details, Result
from hpsearch.custom import sources
from hpsearch.custom.progress import Progress
from hpsearch.search.workers.groups import Groups, cause_of_death, is_shutdown
from hpsearch.search.workers.processes import timed_out

_POLL_SECONDS = 0.02
_VALUE_LINE = re.compile(rb"^[ \t]*value[ \t]*=(.*)", re.MULTILINE)
_TAIL_BYTES, _TAIL_LINES = 4000, 20


@dataclass
class CommandObjective:
    command: Sequence[str]
    directory: Path
    root: Path  # of the trials' folders
    code: str | None  # the study's digest of it
    timeout: float | None

    @contextmanager
    def opened(self) -> Iterator[None]:
        with closing(Groups()) as self._groups:
            yield

    def start(self, trial: CustomTrial, stop: Stop) -> SingleRun:
        return SingleRun(partial(self._run, trial, stop))

    def _run(self, trial: CustomTrial, stop: Stop) -> Result | None:
        sources.require_unedited(sources.of_command(self.command, self.directory), self.code)
        progress = Progress(trial, self.root)
        try:
            attempt = _Attempt(self, trial, progress)
        except OSError as error:
            if self._is_the_trials_fault(error, trial):
                details = Details(trial.params, trial.dimensions)
                return progress.failed(f"it could not be started: {error}", details)
            raise MachineError(f"cannot run a trial: {error}") from None
        self._groups.add(attempt.process.pid)
        try:
            return attempt.follow(stop)
        finally:
            self._groups.end(attempt.process.pid, gently=attempt.process.poll() is None)
            attempt.close()

    def _is_the_trials_fault(self, error: OSError, trial: CustomTrial) -> bool:
        """Or else it is this machine's, and another might run it."""
        program = filled(self.command[0], trial.params)
        is_chosen = program != self.command[0] and error.filename == program
        return is_chosen or error.errno in (errno.ENOEXEC, errno.E2BIG)


class _Attempt:
    """One start of the program. Its output is added to that of any earlier attempt."""

    def __init__(self, objective: CommandObjective, trial: CustomTrial, progress: Progress) -> None:
        self._timeout, self._progress = objective.timeout or math.inf, progress
        self._details, folder = Details(trial.params, trial.dimensions), progress.folder()
        self._reports, self._last = 0, b""
        told = {"TRIAL": trial.number, "SEED": progress.seed, "TRIAL_DIR": folder}
        environment = {f"HPSEARCH_{name}": str(value) for name, value in told.items()}
        with ExitStack() as writers, ExitStack() as readers:
            logs = folder / "stdout.log", folder / "stderr.log"
            out, errors = (writers.enter_context(log.open("ab")) for log in logs)
            # Opened now, since the program may clear its folder.
            self._output, self._errors = (readers.enter_context(log.open("rb")) for log in logs)
            self._output.seek(0, os.SEEK_END)
            self._earlier_errors = self._errors.seek(0, os.SEEK_END)
            self.process = subprocess.Popen(
                [filled(argument, trial.params) for argument in objective.command],
                cwd=objective.directory,
                env={"PYTHONUNBUFFERED": "1", **os.environ, **environment},
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=errors,
                start_new_session=True,
            )
            self._readers = readers.pop_all()

    def follow(self, stop: Stop) -> Result | None:
        deadline, unread = time.monotonic() + self._timeout, b""
        while not stop.value:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(_POLL_SECONDS)
            status = self.process.returncode
            text = unread + self._output.read().replace(b"\r", b"\n") + b"\n" * (status is not None)
            lines, _, unread = text.rpartition(b"\n")
            for match in _VALUE_LINE.finditer(lines):
                # Only now is it certain that the last value was not the trial's result.
                if self._progress.is_behind:
                    return self._progress.pruned(self._details)
                self._take(match[1])
            if status is not None:
                return None if status and is_shutdown(status, stop) else self._ended(status)
            if time.monotonic() > deadline:
                return self._failed(timed_out(self._timeout))
        return None

    def close(self) -> None:
        self.process.wait()
        self._readers.close()

    def _take(self, text: bytes) -> None:
        self._reports, self._last = self._reports + 1, text
        with suppress(ValueError):
            self._progress.report(float(text.partition(b",")[0]), self._reports)

    def _ended(self, status: int) -> Result:
        if status:
            last = self._tail()[-1:]
            return self._failed(": ".join([f"it {cause_of_death(status)}", *last])[:300])
        if not self._reports:
            return self._failed("it printed no line such as value=0.31 on its standard output")
        values = self._last.decode(errors="replace").strip().split(",")
        return self._progress.complete(values, self._details)

    def _failed(self, error: str) -> Result:
        return self._progress.failed(
            error, replace(self._details, traceback="\n".join(self._tail()))
        )

    def _tail(self) -> list[str]:
        end = self._errors.seek(0, os.SEEK_END)
        self._errors.seek(max(self._earlier_errors, end - _TAIL_BYTES))
        return self._errors.read().decode(errors="replace").strip().splitlines()[-_TAIL_LINES:]


def filled(argument: str, params: Params) -> str:
    """With each `{name}` of a param replaced by its value. Other braces are left as they are."""

    def value(match: re.Match[str]) -> str:
        found = params.get(match[1], match[0])
        return str(found).lower() if isinstance(found, bool) else str(found)

    return re.sub(r"\{([^{}]+)\}", value, argument)
