"""The spec of a study of the user's own function or command, and its trials."""

from dataclasses import dataclass
from typing import Self

from hpsearch.core.dimensions import Dimension
from hpsearch.core.space import Space
from hpsearch.core.spec import Json, Spec
from hpsearch.core.trial import Goal, Trial

FUNCTION, COMMAND = "function", "command"


@dataclass(frozen=True, kw_only=True)
class CustomTrial(Trial):
    goals: tuple[Goal, ...]
    dimensions: dict[str, Dimension]  # those given up front
    is_open: bool  # whether it may ask for others
    is_start: bool  # whether its params are another study's
    folder: str  # relative to that of all trials


@dataclass(frozen=True, kw_only=True)
class CustomSpec(Spec):
    objective: str  # the function's name, or the command line
    directions: tuple[str, ...]
    folder: str  # of its trials. No other study has had it, so it holds no stale checkpoint

    @property
    def goals(self) -> tuple[Goal, ...]:
        if len(self.directions) == 1:
            return (Goal("value", *self.directions),)
        return tuple(Goal(f"value {n}", each) for n, each in enumerate(self.directions, 1))

    def trial(self, trial: Trial) -> CustomTrial:
        return CustomTrial(
            **vars(trial),
            goals=self.goals,
            dimensions=dict(self.space.dimensions),
            is_open=self.space.is_open,
            is_start=trial.number < len(self.starts),
            folder=f"{self.folder}/{trial.number}",
        )

    def subject(self) -> Json:
        return {self.kind: self.objective}

    def settings(self) -> Json:
        return super().settings() | {"direction": ",".join(self.directions)}

    @classmethod
    def from_json(cls, stored: Json) -> Self:
        return cls._from_json(stored, space=Space.from_json(stored["space"]))
