"""From a request to all that a study needs, with every check made before anything is stored."""

import logging
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from hpsearch.core.dimensions import Params
from hpsearch.core.errors import InputError
from hpsearch.core.request import Request
from hpsearch.core.spec import Spec
from hpsearch.core.trial import ranked
from hpsearch.search.experiment import Drafter, Experiment
from hpsearch.store import foreign, records, studies
from hpsearch.store.database import Database
from hpsearch.study.matching import Change, candidates, with_stored_options

_LARGEST_WHOLE_GRID = 100_000
_STARTS = 5  # configurations that a study takes from another

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Plan:
    request: Request
    experiment: Experiment
    resumes: studies.Study | None = None
    change: Change | None = None  # from the latest study of this name, if it is not resumed

    @classmethod
    def of(
        cls,
        request: Request,
        drafter: Callable[[Request], Drafter],
        stored: Sequence[studies.Study] = (),
        queued: bool = False,
    ) -> "Plan":
        """Resume the one of the `stored` studies that the request describes, or plan a new one.

        A `queued` request is one that was made from a stored study.
        """
        is_named = request.settings.study is not None
        if queued:
            earlier = [study for study in stored if study.name == request.name]
        else:
            earlier = candidates(request, stored)
            request = with_stored_options(request, earlier[0]) if earlier and is_named else request
        plan = cls._matched(request, earlier, drafter(request))
        if plan.change and (is_named or queued):
            plan.change.require_a_successor(queued, request.is_named_in_file)
        plan.experiment.check()
        if (
            request.settings.trials is None
            and plan.budget > _LARGEST_WHOLE_GRID
            and not plan.resumes
        ):
            raise InputError(
                f"the grid has {plan.budget:,} points; narrow it, or give --trials for a sample"
            )
        return plan

    @classmethod
    def _matched(cls, request: Request, earlier: list[studies.Study], drafter: Drafter) -> "Plan":
        fresh, changes = drafter.draft(), []
        for study in earlier:
            wanted = fresh.spec
            with suppress(InputError):  # its settings need not suit this data
                wanted = drafter.draft(like=study.spec).spec
                if not study.spec.differences(wanted):
                    return cls(request, drafter.resume(study.spec), resumes=study)
            changes.append(Change(study, wanted, request.options(), fresh.about()))
        nearest = min(changes, key=lambda change: len(change.settings), default=None)
        if nearest and nearest.is_our_doing:  # its successor keeps its settings
            fresh = drafter.draft(like=nearest.study.spec)
        return cls(request, fresh, change=nearest)

    @property
    def spec(self) -> Spec:
        return self.experiment.spec

    @property
    def budget(self) -> int:
        spec, trials = self.spec, self.request.settings.trials
        if trials is None and self.resumes:
            return self.resumes.budget
        usual = math.inf if spec.sampler == "grid" else self.experiment.usual_trials
        return int(min(spec.space.size, trials or usual))

    def enter(self, database: Database, queued: bool = False) -> studies.Study:
        """Open the study, creating it if it is new. A `queued` one keeps its budget and status."""
        if self.resumes:
            self._refuse_foreign_trials(database, self.resumes)
        if queued and self.resumes:
            return studies.adopt(database, self.resumes, self.spec)
        change = self.change
        is_continued = queued or (change is not None and change.is_our_doing)
        starts = self._starts_from(database)
        # New data takes none from the last study: the rows that chose them may now be test rows.
        if change and is_continued:
            starts += _best_params(database, change.study)
        follows = change.study if change and (is_continued or self.request.settings.study) else None
        study = studies.enter(database, self._draft(starts, follows))
        if change:
            level = logging.INFO if change.settings else logging.WARNING
            log.log(level, "%s.", change.announcement(study, bool(starts and is_continued)))
            if is_continued:
                studies.pause(database, change.study)  # or workers would take it up for ever
        return study

    def _refuse_foreign_trials(self, database: Database, study: studies.Study) -> None:
        goes_on = self.budget > study.budget or study.status != studies.DONE
        if complaint := foreign.clear_queue(database, study):
            raise InputError(complaint)
        if goes_on and (complaint := foreign.obstacle(database, study)):
            raise InputError(complaint)

    def _starts_from(self, database: Database) -> list[Params]:
        if self.resumes or not (name := self.request.settings.from_):
            return []
        if not (starts := _best_params(database, studies.find(database, name))):
            raise InputError(f"--from {name}: that study has no complete trial yet; run it first")
        return starts

    def _draft(self, starts: list[Params], follows: studies.Study | None) -> studies.Draft:
        request, spec, about = self.request, self.spec, self.experiment.about()
        if follows:
            spec = replace(spec, follows=follows.id)
        if starts:
            spec = replace(spec, starts=spec.space.distinct([*starts, *spec.starts]))
        stem = follows.stem if follows else request.name
        return studies.Draft(
            name=request.name_for(about.get("target", ())) or stem,
            stem=stem,
            exact_name=request.settings.study is not None and not self.change,
            resumes=self.resumes.id if self.resumes else None,
            spec=spec,
            options=request.options(),
            about=about,
            budget=self.budget,
            exact_budget=request.settings.trials is not None,
        )


def _best_params(database: Database, study: studies.Study) -> list[Params]:
    best = ranked(records.records(database, study), study.spec.goals)
    return [record.params for record in best[:_STARTS]]
