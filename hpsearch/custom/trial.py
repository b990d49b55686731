"""The `trial` that the user's function is given. It has the methods of Optuna's."""

import json
import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from hpsearch.core.custom_spec import CustomTrial
from hpsearch.core.dimensions import Choice, Dimension, Params, Range, Value, labelled
from hpsearch.core.errors import InputError
from hpsearch.core.trial import Details, Goal
from hpsearch.custom.progress import Progress
from hpsearch.search.workers.processes import leave_word
from hpsearch.store.distributions import distribution_json

if TYPE_CHECKING:
    from optuna.distributions import BaseDistribution
    from optuna.study import StudyDirection

T = TypeVar("T")


@dataclass(frozen=True)
class StudyView:
    """What Optuna's pruning callbacks read of `trial.study`."""

    goals: tuple[Goal, ...]

    @property
    def directions(self) -> "list[StudyDirection]":
        from optuna.study import StudyDirection

        return [StudyDirection[goal.direction.upper()] for goal in self.goals]

    @property
    def direction(self) -> "StudyDirection":
        return self.directions[0]

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(
            f"trial.study has its directions, but no {name}: a trial may run where the database "
            "is out of reach. The result of tune has the whole study"
        )


class Trial:
    """Each value is the sampler's proposal; or, for a name that it does not know yet, a draw."""

    def __init__(self, trial: CustomTrial, progress: Progress) -> None:
        self.number, self.datetime_start = trial.number, datetime.now()
        self.study = StudyView(trial.goals)
        self._trial, self._progress = trial, progress
        self._used: Params = {}
        self._dimensions: dict[str, Dimension] = {}
        self._objects: dict[str, Any] = {}  # what the function got, where that is not plain data
        self._attributes: dict[str, Any] = {}

    @property
    def seed(self) -> int:
        """For the trial's own randomness. It is the same when the trial is retried."""
        return self._progress.seed

    @property
    def folder(self) -> Path:
        """The trial's own. What it holds is still there when the trial is retried."""
        return self._progress.folder()

    @property
    def params(self) -> dict[str, Any]:
        """Those given up front, and those suggested so far."""
        for name, dimension in self._trial.dimensions.items():
            self._suggest(name, dimension)
        return self._used | self._objects

    @property
    def distributions(self) -> "dict[str, BaseDistribution]":
        from optuna.distributions import json_to_distribution

        return {n: json_to_distribution(distribution_json(d)) for n, d in self._dimensions.items()}

    @property
    def user_attrs(self) -> dict[str, Any]:
        return dict(self._attributes)

    def suggest_float(
        self, name: str, low: float, high: float, *, step: float | None = None, log: bool = False
    ) -> float:
        return float(self._suggest(name, _range(name, float(low), float(high), log, step)))

    def suggest_int(self, name: str, low: int, high: int, step: int = 1, log: bool = False) -> int:
        asked = _range(name, int(low), int(high), log, None if step == 1 else int(step))
        value = self._suggest(name, asked)
        if not float(value).is_integer():  # to round it would store one value and try another
            raise ValueError(f"{name} is a whole number, but --param gives it {value}")
        return value if type(value) is int else int(float(value))

    def suggest_categorical(self, name: str, choices: Sequence[T]) -> T:
        labels = labelled(choices)
        if not labels:
            raise ValueError(f"{name} has no choices")
        value = self._suggest(name, Choice(tuple(labels)))
        # By spelling, since a command line cannot tell the choice "1" from 1, or "None" from None.
        spellings = {str(each).lower(): index for index, each in enumerate(labels)}
        index = labels.index(value) if value in labels else spellings.get(str(value).lower())
        self._objects[name] = value if index is None else choices[index]
        return self._objects[name]

    def suggest_uniform(self, name: str, low: float, high: float) -> float:
        return self.suggest_float(name, low, high)

    def suggest_loguniform(self, name: str, low: float, high: float) -> float:
        return self.suggest_float(name, low, high, log=True)

    def suggest_discrete_uniform(self, name: str, low: float, high: float, q: float) -> float:
        return self.suggest_float(name, low, high, step=q)

    def report(self, value: float, step: int) -> None:
        self._progress.report(float(value), int(step))

    def should_prune(self) -> bool:
        return self._progress.is_behind

    def set_user_attr(self, key: str, value: Any) -> None:
        """It is stored as JSON, which NumPy's values are converted to."""
        self._attributes[str(key)] = json.loads(
            json.dumps(value, default=_plain), parse_constant=lambda _: None
        )

    def details(self) -> Details:
        return Details(self._used, self._dimensions, (), self._attributes)

    def _suggest(self, name: str, asked: Dimension) -> Value:
        if name in self._used:
            return self._used[name]
        given, proposals = self._trial.dimensions.get(name), self._trial.params
        if given is None and not self._trial.is_open:
            raise InputError(f"a grid needs its values up front; give --param {name}=...")
        dimension = asked if given is None else _as_asked(given, asked)
        # Where a range depends on other params, clipping would pile proposals on its ends.
        may_clip = given is not None or self._trial.is_start
        if name in proposals and _suits(proposals[name], dimension, may_clip):
            value = dimension.nearest(proposals[name])
        else:
            rng = np.random.default_rng((*self._trial.seed, zlib.crc32(name.encode())))
            value = dimension.at(rng.random())
        self._used[name], self._dimensions[name] = value, dimension
        leave_word(self.number, self.details())
        return value


def _range(name: str, low: float, high: float, log: bool, step: float | None) -> Range:
    if not low <= high or not math.isfinite(high - low):
        raise ValueError(f"{name} goes from {low} to {high}, which is no range")
    if log and (low <= 0 or step):
        raise ValueError(f"{name} has a log scale, so it must start above 0 and have no step")
    if step is not None and step <= 0:
        raise ValueError(f"{name} has a step of {step}, which is not above 0")
    if step:  # as in Optuna, it ends at its last whole step
        high = type(low)(float(f"{low + (high - low + step * 1e-9) // step * step:.15g}"))
    return Range(low, high, log, isinstance(low, int), step)


def _as_asked(given: Dimension, asked: Dimension) -> Dimension:
    """A given `0..1` is of whole numbers only if that is what the function asks for."""
    if not isinstance(given, Range) or not isinstance(asked, Range) or given is asked:
        return given
    low, high = float(given.low), float(given.high)
    if asked.integer:
        low, high = math.ceil(given.low), math.floor(given.high)
    return Range(low, high, asked.log and low > 0, asked.integer) if low <= high else given


def _suits(proposal: Value, dimension: Dimension, may_clip: bool) -> bool:
    """A whole number was proposed for a float only because its range was thought to be whole."""
    if isinstance(dimension, Choice):
        return proposal in dimension
    if not may_clip and proposal not in dimension:
        return False
    return isinstance(proposal, int | float) and (dimension.integer or isinstance(proposal, float))


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
