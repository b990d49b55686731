"""From a request to all that a study needs, with every check made before anything is stored."""

import logging
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from hpsearch.core.config import Params
from hpsearch.core.errors import InputError, listing
from hpsearch.core.machine import require_memory, usable_cores
from hpsearch.core.request import Request
from hpsearch.core.spec import Spec
from hpsearch.core.trial import ranked
from hpsearch.data.dataset import Dataset
from hpsearch.search.drafting import Drafter
from hpsearch.search.matching import Change, candidates, with_stored_options
from hpsearch.store import records, studies
from hpsearch.store.database import Database

_LARGEST_WHOLE_GRID = 100_000
_STARTS = 5  # configurations that a study takes from another

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Plan:
    request: Request
    dataset: Dataset
    spec: Spec
    resumes: studies.Study | None = None
    change: Change | None = None  # from the latest study of this name, if it is not resumed

    @classmethod
    def of(
        cls,
        request: Request,
        stored: Sequence[studies.Study] = (),
        code: str | None = None,
        queued: bool = False,
    ) -> "Plan":
        """Resume the one of the `stored` studies that the request describes, or plan a new one.

        `code` is the digest of the user's own network. A `queued` request comes from the store.
        """
        is_named = request.settings.study is not None
        if queued:
            earlier = [study for study in stored if study.name == request.name]
        else:
            earlier = candidates(request, stored)
            request = with_stored_options(request, earlier[0]) if earlier and is_named else request
        plan = cls._matched(request, earlier, Drafter(request, code))
        if plan.change and (is_named or queued):
            plan.change.require_a_successor(queued)
        plan._check()
        if 1 in plan.spec.space.dimensions.get("linear_path", ()) and not plan.spec.network:
            return replace(plan, dataset=plan.dataset.with_linear_paths())
        return plan

    @classmethod
    def _matched(cls, request: Request, earlier: list[studies.Study], drafter: Drafter) -> "Plan":
        (dataset, fresh), changes = drafter.draft(), []
        for study in earlier:
            wanted = fresh
            with suppress(InputError):  # its settings need not suit this table
                wanted = drafter.draft(like=study.spec)[1]
                if not study.spec.differences(wanted):
                    return cls(request, *drafter.resume(study.spec), resumes=study)
            changes.append(Change(study, wanted, request.options(), dataset.about()))
        nearest = min(changes, key=lambda change: len(change.settings), default=None)
        return cls(request, dataset, fresh, change=nearest)

    @property
    def budget(self) -> int:
        spec, trials = self.spec, self.request.settings.trials
        if trials is None and self.resumes:
            return self.resumes.budget
        usual = math.inf if spec.sampler == "grid" else self.dataset.usual.trials
        return int(min(spec.space.size, trials or usual))

    @property
    def finalists(self) -> int:
        given = self.request.settings.finalists
        return self.dataset.usual.finalists if given is None else given

    def enter(self, database: Database, queued: bool = False) -> studies.Study:
        """Open the study, creating it if it is new. A `queued` one keeps its budget and status."""
        if queued and self.resumes:
            return studies.adopt(database, self.resumes, self.spec)
        settings, change, spec = self.request.settings, self.change, self.spec
        starts: list[Params] = []
        if settings.from_ and not self.resumes:
            starts = _best_params(database, studies.find(database, settings.from_))
            if not starts:
                raise InputError(
                    f"--from {settings.from_}: that study has no complete trial yet; run it first"
                )
        is_successor = queued or (change is not None and change.is_our_doing)
        if change and is_successor:
            starts += _best_params(database, change.study)
            spec = replace(spec, follows=change.study.id)
        if starts:
            spec = replace(spec, starts=spec.space.distinct([*starts, *spec.starts]))
        draft = studies.Draft(
            name=change.study.stem if change and is_successor else self.request.name,
            exact_name=settings.study is not None and not change,
            resumes=self.resumes.id if self.resumes else None,
            spec=spec,
            options=self.request.options(),
            about=self.dataset.about(),
            budget=self.budget,
            exact_budget=settings.trials is not None,
        )
        study = studies.enter(database, draft)
        if change:
            level = logging.INFO if change.settings else logging.WARNING
            log.log(level, "%s.", change.announcement(study, bool(starts and is_successor)))
            if is_successor:
                studies.pause(database, change.study)  # or workers would take it up for ever
        return study

    def _check(self) -> None:
        for note in self.dataset.notes:
            log.info("%s", note)
        for warning in self.dataset.warnings:
            log.warning("%s", warning)
        spec, settings, problem = self.spec, self.request.settings, self.dataset.problem
        if idle := [name for name, _ in settings.param if name not in spec.space.dimensions]:
            log.warning(
                "%s has no effect on this table or this kind of network, and was left out",
                listing(idle),
            )
        if settings.trials is None and self.budget > _LARGEST_WHOLE_GRID and not self.resumes:
            raise InputError(
                f"the grid has {self.budget:,} points; narrow it, or give --trials for a sample"
            )
        if not spec.network:
            space = spec.space
            largest = spec.config(space.params(space.at([1.0] * len(space.dimensions))))
            networks = spec.folds + (settings.jobs or usable_cores())
            needed = 20 * networks * largest.parameters(problem.roles, problem.outputs)
            require_memory(needed, "the largest network", "lower units, depth, --folds or --jobs")


def _best_params(database: Database, study: studies.Study) -> list[Params]:
    return [record.params for record in ranked(records.records(database, study))[:_STARTS]]
