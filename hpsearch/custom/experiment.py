"""The spec and the pool that a request for the user's own objective describes."""

import logging
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from hpsearch.core import machine
from hpsearch.core.custom_spec import COMMAND, FUNCTION, CustomSpec
from hpsearch.core.errors import InputError, listing
from hpsearch.core.fingerprint import fingerprint, name_of
from hpsearch.core.objective import Objective
from hpsearch.core.request import IN_MEMORY, Request
from hpsearch.core.settings import DEFAULT_WINDOW, Settings, parse_settings
from hpsearch.core.space import Space
from hpsearch.core.spec import Json, Spec
from hpsearch.core.steering import Steering
from hpsearch.core.trial import Record
from hpsearch.custom import sources
from hpsearch.custom.command import CommandObjective
from hpsearch.custom.function import FunctionObjective
from hpsearch.search.experiment import Conclusion
from hpsearch.search.history import History
from hpsearch.search.workers.inline import InlinePool
from hpsearch.search.workers.pool import Pool, open_pool
from hpsearch.search.workers.processes import Isolated
from hpsearch.store.ledger import Ledger
from hpsearch.store.location import Location

TRIALS_FOLDER = "hpsearch-trials"
_STEERING = Steering(
    rungs=tuple(2**n for n in range(18)),  # in reports, of which nobody knows the number beforehand
    first_share=0.8,
    later_share=0.7,
    fewest_peers=5,
    spared=3,
    size_penalty=0,
    gp_history=100,
    gp_candidates=256,
    gp_trials=200,
    widest_window=0,  # these trials are dear: the window stays
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CustomExperiment:
    spec: CustomSpec
    request: Request
    usual_trials: int = 100

    def about(self) -> Json:
        return {}

    def check(self) -> None:
        spec, jobs = self.spec, self.request.settings.jobs or 1
        if not spec.space.dimensions and not spec.space.is_open:
            needs = "a grid" if spec.kind == FUNCTION else "a command"
            raise InputError(f"{needs} needs its space up front; give --param NAME=VALUES")
        if spec.kind == COMMAND:
            _check_command(self.request.source, list(spec.space.dimensions), self.request.directory)
        is_blind = spec.sampler in ("grid", "random") and spec.pruner == "none"
        if jobs > spec.window + 1 and not is_blind:
            log.warning(
                "this study began with fewer --jobs, and runs only %d at a time; "
                "for more, start another from it with --study and --from",
                spec.window + 1,
            )

    @contextmanager
    def open_pool(self) -> Iterator[Pool]:
        source, settings = self.request.source, self.request.settings
        database = Location.of(settings.storage).path
        places = (
            self.request.directory,
            (database.parent if database else Path.cwd()) / TRIALS_FOLDER,
        )
        machine.release_blas()
        objective: Objective
        if self.spec.kind == COMMAND:
            objective = CommandObjective(source, *places, self.spec.code, settings.timeout)
        else:
            objective = FunctionObjective(source, *places, self.spec.code)
            if callable(source) and not (
                (settings.jobs or 1) > 1 or settings.timeout or settings.cluster
            ):
                with objective.opened():
                    yield InlinePool(objective)
                return
            objective = Isolated(objective, settings.timeout)
        with open_pool(objective, settings.jobs or 1, settings.cluster) as pool:
            yield pool

    def conclusion(self, pool: Pool, history: History) -> Conclusion:
        return Conclusion() if callable(self.request.source) else _EditWarning(self)


@dataclass
class _EditWarning(Conclusion):
    """No process starts on edited code, but one that is running may import a module late."""

    experiment: CustomExperiment

    def conclude(self, ledger: Ledger, best: Sequence[Record]) -> Iterator[str]:
        with suppress(InputError, OSError):  # the files have gone
            if _code_of(self.experiment.request) != self.experiment.spec.code:
                log.warning(
                    "the code was edited during the run, so running it again starts a new study"
                )
        yield from ()


class CustomDrafter:
    def __init__(self, request: Request) -> None:
        if request.source == IN_MEMORY:
            raise InputError(
                "its function was given in Python, so it can be resumed only from there"
            )
        self._request = request

    def draft(self, like: Spec | None = None) -> CustomExperiment:
        settings = self._request.settings
        if isinstance(like, CustomSpec):
            left_out = {k: v for k, v in like.defaulted().items() if k not in settings.given}
            settings = parse_settings(left_out, settings)
        return CustomExperiment(self._spec(settings), self._request)

    def resume(self, stored: Spec) -> CustomExperiment:
        assert isinstance(stored, CustomSpec)
        return CustomExperiment(stored, self._request)

    def _spec(self, settings: Settings) -> CustomSpec:
        source, directions = self._request.source, tuple(settings.direction.split(","))
        is_command, is_grid = isinstance(source, tuple), settings.sampler == "grid"
        if len(directions) > 1 and settings.pruner == "asha":
            raise InputError("--pruner asha needs one objective; leave it out")
        space = Space(dict(sorted(settings.param)), is_open=not is_command and not is_grid)
        window = _window(settings)
        stem = re.sub(r"[^\w-]+", "_", self._request.name)[:60]
        return CustomSpec(
            kind=COMMAND if is_command else FUNCTION,
            objective=shlex.join(source) if is_command else name_of(source),
            code=self._code,
            directions=directions,
            space=space.gridded() if is_grid else space,
            sampler=settings.sampler,
            pruner=settings.pruner or ("none" if is_grid or len(directions) > 1 else "asha"),
            seed=settings.seed,
            start_from=settings.from_,
            steering=_STEERING,
            window=window,
            given=self._request.given,
            folder=f"{stem}-{os.urandom(4).hex()}",
        )

    @cached_property
    def _code(self) -> str:
        return _code_of(self._request)


def _code_of(request: Request) -> str:
    source, directory = request.source, request.directory
    if isinstance(source, tuple):
        return sources.of_command(source, directory)
    return fingerprint(source) if callable(source) else sources.of_function(source, directory)


def _check_command(words: Sequence[str], names: list[str], directory: Path) -> None:
    if idle := [name for name in names if not any(f"{{{name}}}" in word for word in words)]:
        raise InputError(f"the command has no place for {listing(idle)}; add {{{idle[0]}}}")
    program = words[0]
    if shutil.which(directory / program if os.sep in program else program):
        return
    if " " in program:
        raise InputError(f"no shell splits the command, so give {program!r} as separate words")
    if "{" not in program:
        raise InputError(f"the command's program, {program}, is not found or cannot be run")


def _window(settings: Settings) -> int:
    """With one job, a trial sees every earlier result. More have room to overtake a slow one."""
    if settings.window:
        return settings.window
    return (
        DEFAULT_WINDOW if settings.cluster and not settings.jobs else 2 * ((settings.jobs or 1) - 1)
    )
