"""All that is known of a stored study. The terminal, JSON, note and page are views of this."""

from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

from hpsearch.core.errors import SearchError
from hpsearch.core.request import Options
from hpsearch.core.settings import SETTINGS
from hpsearch.core.space import Space
from hpsearch.core.spec import Json
from hpsearch.core.trial import UNFINISHED, Record, ranked
from hpsearch.report import advice
from hpsearch.report.text import Rows, counted
from hpsearch.store import studies
from hpsearch.store.database import Database
from hpsearch.store.location import Location


@dataclass(frozen=True, eq=False)
class Summary(ABC):
    """What every kind of study has."""

    states: ClassVar[tuple[str, ...]]  # that are counted even if no trial is in them

    study: studies.Study
    trials: list[Record]
    location: Location  # of its database
    successor: str | None = None  # the name of the study that has taken its place

    @property
    @abstractmethod
    def subject(self) -> str:
        """A line on what was tuned."""

    @property
    @abstractmethod
    def measures(self) -> list[str]:
        """What to call each goal's value."""

    @abstractmethod
    def trial_json(self, record: Record) -> Json: ...

    @abstractmethod
    def columns(self) -> dict[str, list[Any]]:
        """Every trial's facts but its params, by column."""

    def refreshed(self, database: Database) -> Self:
        """With the study's name and status as they are now."""
        stored = studies.all_studies(database)
        now = next((study for study in stored if study.id == self.study.id), self.study)
        later = studies.successor(now, stored)
        return replace(self, study=now, successor=later.name if later else None)

    @property
    def space(self) -> Space:
        return self.study.spec.space

    @cached_property
    def best(self) -> list[Record]:
        return ranked(self.trials, self.study.spec.goals)

    def leaders(self, top: int) -> list[Record]:
        """A Pareto front has no top, so it is given whole."""
        return self.best[: top if len(self.measures) == 1 else None]

    @cached_property
    def counts(self) -> dict[str, int]:
        states = Counter(trial.state for trial in self.trials if trial.state != UNFINISHED)
        return dict.fromkeys(self.states, 0) | states

    @property
    def finished(self) -> int:
        return sum(self.counts.values())

    @property
    def headline(self) -> str:
        states = ", ".join(f"{count:,} {state}" for state, count in self.counts.items() if count)
        of = f" of {self.study.budget:,}" if self.finished < self.study.budget else ""
        return f"{counted(self.finished, 'trial')}{of}" + (f": {states}" if states else "")

    @property
    def sentence(self) -> str | None:
        """The study's conclusion."""
        return None

    @property
    def superseded(self) -> str | None:
        return self.successor and (
            f"{self.study.name} has been superseded by {self.successor}, which the same command "
            "made after its data or code had changed."
        )

    @property
    def errors(self) -> list[str]:
        """Each way in which trials failed, once."""
        tally = Counter(trial.error for trial in self.trials if trial.error)
        return [
            f"{counted(count, 'trial')} failed: {error}" for error, count in tally.most_common(3)
        ]

    def require_a_result(self) -> None:
        if self.best:
            return
        reason = "; ".join(self.errors) or self._why_none_is_complete()
        tracebacks = (trial.details.traceback for trial in self.trials if trial.details)
        shown = next((f"\n{text}" for text in tracebacks if text), "")
        raise SearchError(f"{self.study.name} has no result: {reason}{shown}")

    def to_json(self, top: int) -> Json:
        return {
            "study": self.study.name,
            "kind": self.study.spec.kind,
            "trials": self.counts,
            "best": [self.trial_json(record) for record in self.leaders(top)],
            "edges": self.edges,
            "still_improving": self._still_improving,
        }

    def repeating_options(self) -> Options:
        """The source and settings that give this study again."""
        options = {key: value for key, value in self.study.options.items() if key != "time"}
        for key, value in self.study.spec.defaulted().items():
            if value != SETTINGS[key].default:  # which may be another by now, or left to the data
                options[key] = value
        ended = self.study.status == studies.DONE
        return options | {"trials": self.finished if ended else self.study.budget}

    def leaderboard(self, top: int) -> Rows:
        """With a header row."""
        best = self.leaders(top)
        names = [name for name in self.space.shown if any(name in r.params for r in best)]
        columns = [
            ("trial", [record.number for record in best]),
            *self._facts(best).items(),
            *((name, [record.params.get(name) for record in best]) for name in names),
        ]
        return list(map(list, zip(*([name, *cells] for name, cells in columns), strict=True)))

    def remarks(self) -> list[str]:
        remarks = [*self.errors, *filter(None, [self.superseded])]
        if self.study.status == studies.STOPPED:
            remarks.append("The study was stopped; the same command resumes it.")
        if self.finished and not (self.best or self.errors):
            remarks.append(f"There is no result: {self._why_none_is_complete()}.")
        if self.edges:
            where = ", ".join(f"{name} ({end})" for name, end in self.edges.items())
            remarks.append(
                f"The best trials are at the edge of a range: {where}. --param can widen it."
            )
        if self.finished >= self.space.size:
            remarks.append("Every configuration in the space was tried.")
        elif self._still_improving is not None:
            remarks.append(
                "The search was still improving; a larger --trials extends it."
                if self._still_improving
                else "The search had levelled off: the last quarter of its trials gained under 1%."
            )
        return remarks

    @property
    def edges(self) -> dict[str, str]:
        return advice.edges(self.space, self.best) if len(self.measures) == 1 else {}

    @property
    def _still_improving(self) -> bool | None:
        return advice.still_improving(self.best, self.finished) if len(self.measures) == 1 else None

    def _facts(self, records: list[Record]) -> dict[str, list[Any]]:
        """The leaderboard's columns before the params."""
        return {name: [r.values[i] for r in records] for i, name in enumerate(self.measures)}

    def _why_none_is_complete(self) -> str:
        return f"none of its {counted(self.finished, 'trial')} is complete"
