"""What is known of a study of the user's own function or command."""

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, ClassVar

from hpsearch.core.errors import listing
from hpsearch.core.request import IN_MEMORY, Options
from hpsearch.core.space import Space
from hpsearch.core.spec import Json
from hpsearch.core.trial import COMPLETE, FAILED, PRUNED, Record
from hpsearch.report.summary import Summary
from hpsearch.report.text import Rows, counted, figure


@dataclass(frozen=True, eq=False)
class CustomSummary(Summary):
    states: ClassVar[tuple[str, ...]] = (COMPLETE, PRUNED, FAILED)

    @cached_property
    def space(self) -> Space:
        """With all that its trials asked for."""
        asked = (trial.details.dimensions for trial in self.trials if trial.details)
        return reduce(Space.widened, asked, self.study.spec.space)

    @property
    def subject(self) -> str:
        ((kind, objective),) = self.study.spec.subject().items()
        aims = (f"{goal.direction} {goal.name}" for goal in self.study.spec.goals)
        return f"{kind.capitalize()} {objective}; {', '.join(aims)}"

    @property
    def measures(self) -> list[str]:
        return [goal.name for goal in self.study.spec.goals]

    @property
    def sentence(self) -> str | None:
        if not self.best:
            return None
        if len(self.measures) > 1:
            return f"The Pareto front has {counted(len(self.best), 'trial')}."
        return f"The best value is {figure(self.best[0].value)}, of trial {self.best[0].number}."

    def trial_json(self, record: Record) -> Json:
        names = ["number", "state", "value", *["values"] * (len(self.measures) > 1)]
        names += ["params", "seconds", "user_attrs", *["error"] * bool(record.error)]
        return {name: getattr(record, name) for name in names}

    def columns(self) -> dict[str, list[Any]]:
        trials = self.trials
        values = {
            name.replace(" ", "_"): [t.values[index] if t.values else None for t in trials]
            for index, name in enumerate(self.measures)
        }
        first = {name: [getattr(t, name) for t in trials] for name in ("number", "state")}
        last = ["seconds", *["error"] * bool(self.errors)]
        return first | values | {name: [getattr(t, name) for t in trials] for name in last}

    def to_json(self, top: int) -> Json:
        directions = [goal.direction for goal in self.study.spec.goals]
        return super().to_json(top) | self.study.spec.subject() | {"directions": directions}

    def repeating_options(self) -> Options:
        options = super().repeating_options()
        is_unnamed = options.get("objective") == IN_MEMORY
        return options | ({"objective": "FILE.py:FUNCTION"} if is_unnamed else {})

    def leaderboard(self, top: int) -> Rows:
        """A choice of None must not look like a param that a trial did not ask for."""
        header, *rows = super().leaderboard(top)
        for row, record in zip(rows, self.leaders(top), strict=True):
            for index, name in enumerate(header):
                if row[index] is None and name in record.params:
                    row[index] = "None"
        return [header, *rows]

    def remarks(self) -> list[str]:
        used = {name for trial in self.trials if trial.details for name in trial.details.dimensions}
        idle = [name for name in self.study.spec.space.dimensions if name not in used]
        unused = f"No trial used {listing(idle)}; check that the function asks for that name."
        return [unused] * bool(idle and self.best) + super().remarks()
