"""From a request to all that a study needs, with every check made before anything is stored."""

import logging
import math
from dataclasses import dataclass, replace
from pathlib import Path

from hpsearch.core.config import Params
from hpsearch.core.errors import InputError, listing, unknown
from hpsearch.core.machine import require_memory, usable_cores
from hpsearch.core.request import IN_MEMORY, Request
from hpsearch.core.settings import TASKS, Settings
from hpsearch.core.space import Space
from hpsearch.core.spec import Spec
from hpsearch.core.trial import ranked
from hpsearch.data.dataset import Dataset
from hpsearch.search.history import WIDEST_GUIDED_WINDOW
from hpsearch.store import records, studies
from hpsearch.store.database import Database

_DEFAULT_TRIALS, _LARGEST_WHOLE_GRID = 100, 100_000
_STARTS = 5  # configurations that --from takes

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Plan:
    request: Request
    dataset: Dataset
    spec: Spec
    budget: int

    @classmethod
    def of(cls, request: Request) -> "Plan":
        settings, dataset = request.settings, _load(request)
        for note in dataset.notes:
            log.info("%s", note)
        for warning in dataset.warnings:
            log.warning("%s", warning)
        schedule = dataset.epochs, dataset.batch_size
        space = Space.build(settings.space, dict(settings.param), *schedule, bool(settings.network))
        spec = Spec(
            data=dataset.digest,
            kind=dataset.encoding.target.kind,
            loss=dataset.problem.loss,
            unscaled_target=settings.unscaled_target,
            space=space.gridded() if settings.sampler == "grid" else space,
            network=request.network_name,
            sampler=settings.sampler,
            folds=dataset.folds,
            pruner=settings.pruner,
            patience=settings.patience,
            seed=settings.seed,
            start_from=settings.from_,
            epochs=dataset.epochs,
            batch_size=dataset.batch_size,
        )
        _check_fit(spec, dataset, settings)
        return cls(request, dataset, spec, _budget(spec, settings.trials))

    def enter(self, database: Database, width: int) -> studies.Study:
        """Find or create the study. `width` is how many trials will train at once."""
        request, settings = self.request, self.request.settings
        if self.spec.sampler in ("tpe", "gp"):
            width = min(width, WIDEST_GUIDED_WINDOW)
        draft = studies.Draft(
            name=request.name,
            exact_name=settings.study is not None,
            spec=replace(self.spec, window=max(self.spec.window, width)),
            options=request.options(),
            about=self.dataset.about(),
            budget=self.budget,
            exact_budget=settings.trials is not None,
        )
        if settings.from_ and not studies.is_stored(database, draft):
            starts = _best_points(database, settings.from_, self.spec.space)
            draft = replace(draft, spec=replace(draft.spec, starts=starts))
        return studies.enter(database, draft)

    def queued(self, database: Database) -> studies.Study:
        """The stored study that this plan was rebuilt from."""
        study = studies.find(database, self.request.name)
        if study.spec.differences(self.spec):
            raise InputError("its data has changed since it was submitted; submit it again")
        return study


def _load(request: Request) -> Dataset:
    source, settings = request.source, request.settings
    as_signal = "conv1d" in dict(settings.param).get("network", ())
    if any(isinstance(table, str) and table == IN_MEMORY for table in (source, settings.test)):
        raise InputError("its data was a table in memory; resume it from Python")
    if isinstance(source, str) and source in TASKS:
        from hpsearch.data.tasks import load_task

        return load_task(source, settings, as_signal)
    if isinstance(source, str) and source.isalpha() and not Path(source).exists():
        raise unknown("task or file", source, TASKS)
    from hpsearch.data.tables import load_table

    return load_table(source, settings, as_signal)


def _budget(spec: Spec, trials: int | None) -> int:
    size = spec.space.size
    if trials is None and spec.sampler == "grid" and size > _LARGEST_WHOLE_GRID:
        raise InputError(f"the grid has {size:,} points; narrow it, or give --trials for a sample")
    return int(min(size, trials or (math.inf if spec.sampler == "grid" else _DEFAULT_TRIALS)))


def _check_fit(spec: Spec, dataset: Dataset, settings: Settings) -> None:
    space, problem = spec.space, dataset.problem
    if idle := [name for name, _ in settings.param if name not in space.dimensions]:
        log.warning(
            "%s has no effect on this kind and depth of network, and was left out", listing(idle)
        )
    if not spec.network:
        largest = spec.config(space.params(space.at([1.0] * len(space.dimensions))))
        networks = spec.folds + (settings.jobs or usable_cores())
        needed = 20 * networks * largest.parameters(problem.inputs, problem.outputs)
        require_memory(needed, "the largest network", "lower units, depth, --folds or --jobs")


def _best_points(database: Database, name: str, space: Space) -> tuple[Params, ...]:
    best = ranked(records.records(database, studies.find(database, name)))[:_STARTS]
    if not best:
        raise InputError(f"--from {name}: that study has no complete trial yet; run it first")
    points = [space.nearest(record.params) for record in best]
    return tuple({repr(space.params(point)): point for point in points}.values())
