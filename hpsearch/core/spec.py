"""All that decides which trials a study holds and how they score.

A study stores its spec and goes on from that, whatever the running release's defaults are.
"""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

from hpsearch.core.dimensions import Params
from hpsearch.core.space import Space
from hpsearch.core.steering import Steering
from hpsearch.core.trial import Goal, Trial

Json = dict[str, Any]

DATA, CODE = "data", "code"  # keys of `differences`, beside those of settings


@dataclass(frozen=True, kw_only=True)
class Spec(ABC):
    """What every kind of objective has in common."""

    kind: str  # of objective or task
    space: Space
    sampler: str
    pruner: str
    seed: int
    start_from: str | None
    steering: Steering
    window: int  # how many of the latest trials' results a trial does without, at least
    code: str | None  # a digest of the user's, once it is known
    given: tuple[str, ...]  # what its first command set: settings, and `param NAME`
    starts: tuple[Params, ...] = ()  # the points to try first
    follows: str | None = None  # the id of a study that could not go on, and gave way to this

    @property
    @abstractmethod
    def goals(self) -> tuple[Goal, ...]: ...

    @property
    def curve_goal(self) -> Goal | None:
        """What a trial's curve follows. None if that is a loss of its own, and no goal."""
        return self.goals[0]

    @abstractmethod
    def trial(self, trial: Trial) -> Trial:
        """With whatever else its kind of objective needs."""

    @abstractmethod
    def subject(self) -> Json:
        """What is being tuned, as far as no setting says."""

    def settings(self) -> Json:
        """Those that the study owns, as options."""
        shared = {"sampler": self.sampler, "pruner": self.pruner, "seed": self.seed}
        return shared | {"from": self.start_from}

    def defaulted(self) -> Json:
        """The settings that its first command left out, with the values that they took."""
        return {key: value for key, value in self.settings().items() if key not in self.given}

    def differences(self, wanted: "Spec") -> dict[str, tuple[Any, Any]]:
        """What makes `wanted` another study: this one's value and that one's, by name."""
        if type(self) is not type(wanted):
            return {"kind": (self.kind, wanted.kind)}
        given = {*self.given, *wanted.given}
        mine, theirs = self._identity(given), wanted._identity(given)
        if not (self.code and wanted.code):
            del mine[CODE], theirs[CODE]
        if "window" not in wanted.given:
            del mine["window"], theirs["window"]
        pairs = {key: (mine.get(key), theirs.get(key)) for key in mine | theirs}
        return {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}

    def to_json(self) -> Json:
        plain = {field.name: getattr(self, field.name) for field in fields(self)}
        return plain | {"steering": asdict(self.steering), "space": self.space.to_json()}

    @classmethod
    def _from_json(cls, stored: Json, **parts: Any) -> Self:
        steering = stored["steering"] | {"rungs": tuple(stored["steering"]["rungs"])}
        lists = {key: tuple(value) for key, value in stored.items() if isinstance(value, list)}
        arguments: Json = stored | lists | parts | {"steering": Steering(**steering)}
        return cls(**arguments)

    def _identity(self, given: set[str]) -> Json:
        """Only the dimensions that a command gave count: the others are the study's own affair."""
        space = {f"param {name}": each.written() for name, each in self.space.dimensions.items()}
        chosen = {name: written for name, written in space.items() if name in given}
        facts = {CODE: self.code, "kind": self.kind, "window": self.window}
        return self.subject() | facts | self.settings() | chosen
