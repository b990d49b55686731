"""A study of networks on a table: its checks, its pool, and the model that it ends with."""

import logging
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from threading import Thread

import numpy as np

from hpsearch.core.errors import InputError, listing, within
from hpsearch.core.machine import require_memory, usable_cores
from hpsearch.core.network_spec import NetworkSpec
from hpsearch.core.settings import Settings
from hpsearch.core.spec import Json
from hpsearch.core.trial import Record, Result
from hpsearch.data.dataset import Dataset
from hpsearch.engine.network import Build
from hpsearch.search.experiment import Conclusion
from hpsearch.search.history import History
from hpsearch.search.workers.pool import Pool
from hpsearch.store import records
from hpsearch.store.ledger import Ledger
from hpsearch.store.records import StoredModel
from hpsearch.store.studies import Study
from hpsearch.tabular.criterion import Criterion
from hpsearch.tabular.finalists import Finalists
from hpsearch.tabular.objective import open_networks
from hpsearch.tabular.verdict import with_threshold

_WAITING_SECONDS = 0.2  # between looks at whether another process has made the model
_SPINS, _FEW_SPINS = "GOMP_SPINCOUNT", "2000"

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class NetworkExperiment:
    spec: NetworkSpec
    loaded: Dataset
    settings: Settings
    build: Build | None

    @cached_property
    def dataset(self) -> Dataset:
        """Ready to train on."""
        is_linear = 1 in self.spec.space.dimensions.get("linear_path", ()) and not self.spec.network
        return self.loaded.with_linear_paths() if is_linear else self.loaded

    @property
    def usual_trials(self) -> int:
        return self.loaded.usual.trials

    def about(self) -> Json:
        return self.loaded.about()

    def check(self) -> None:
        for note in self.loaded.notes:
            log.info("%s", note)
        for warning in self.loaded.warnings:
            log.warning("%s", warning)
        spec, space, problem = self.spec, self.spec.space, self.loaded.problem
        if idle := [name for name, _ in self.settings.param if name not in space.dimensions]:
            log.warning(
                "%s has no effect on this table or this kind of network, and was left out",
                listing(idle),
            )
        validated = [split.valid for split in problem.splits[: spec.folds]]
        Criterion.of(spec, self.loaded).check(np.concatenate(validated))
        if not spec.network:
            largest = spec.config(space.params(space.at([1.0] * len(space.dimensions))))
            networks = spec.folds + (self.settings.jobs or usable_cores())
            needed = 20 * networks * largest.parameters(problem.roles, problem.outputs)
            require_memory(needed, "the largest network", "lower units, depth, --folds or --jobs")

    def open_pool(self) -> AbstractContextManager[Pool]:
        spec, dataset = self.spec, self.dataset
        metric = Criterion.of(spec, dataset) if spec.metric else None
        return open_networks(dataset.problem, spec.space, self.build, self.settings, metric)

    def conclusion(self, pool: Pool, history: History) -> Conclusion:
        return _ModelMaking(self, pool, history)


class _ModelMaking(Conclusion):
    def __init__(self, experiment: NetworkExperiment, pool: Pool, history: History) -> None:
        self._experiment, given = experiment, experiment.settings.finalists
        self._count = experiment.dataset.usual.finalists if given is None else given
        self._finalists = Finalists(pool, history, experiment.dataset, self._count)
        # If nothing has to be trained again, scikit-learn can load only while the search runs.
        self._loading = Thread(target=_load_baselines)

    def consider(self, result: Result) -> None:
        self._finalists.consider(result)
        if result.kept and self._count and not self._loading.ident:
            self._loading.start()

    def conclude(self, ledger: Ledger, best: Sequence[Record]) -> Iterator[str]:
        if self._count:
            yield from self._make_model(ledger, best[: self._count])
        rule = self._experiment.settings.threshold
        if rule and (model := records.final(ledger.database, ledger.study)) and model.rule != rule:
            ledger.store_model(thresholded(model, ledger.study, rule))

    def _make_model(self, ledger: Ledger, best: Sequence[Record]) -> Iterator[str]:
        """One process makes it while any others wait, and one of them takes over if it dies."""
        experiment, finalists = self._experiment, self._finalists
        spec, dataset, build = experiment.spec, experiment.dataset, experiment.build
        key = f"{[record.number for record in best]} {dataset.model_digest}"
        while not ledger.claim_model(key):
            if ledger.has_model(key):
                return
            time.sleep(_WAITING_SECONDS)
        if count := finalists.start(best):
            yield f"Retraining {count} finalist{'s' * (count > 1)} for the model."
        if self._loading.ident:
            self._loading.join()
        # scikit-learn loads, and fits the baselines, while the finalists train.
        _load_baselines()
        from hpsearch.tabular.assembly import assemble
        from hpsearch.tabular.baselines import fit_baselines

        threads = experiment.settings.jobs or usable_cores()
        baselines = fit_baselines(dataset, spec.seed, threads) if dataset.test else None
        model = assemble(key, spec, dataset, finalists.finish(build), baselines, build)
        earlier = records.final(ledger.database, ledger.study)
        try:
            rule = experiment.settings.threshold or (earlier.rule if earlier else spec.metric_rule)
            model = thresholded(model, ledger.study, rule)
        finally:  # a rule that cannot be followed must not cost the model
            ledger.store_model(model)


def _load_baselines() -> None:
    """OpenMP reads, as scikit-learn loads it, how long its threads spin while they wait.

    By default that is so long that boosting takes many times its time if a core has other work.
    """
    is_chosen = _SPINS in os.environ or "OMP_WAIT_POLICY" in os.environ
    if not is_chosen:
        os.environ[_SPINS] = _FEW_SPINS
    try:
        import_module("hpsearch.tabular.baselines")
    finally:
        if not is_chosen:
            os.environ.pop(_SPINS, None)


def thresholded(model: StoredModel, study: Study, rule: str | None) -> StoredModel:
    """`model` under the threshold `rule`, if there is one."""
    if rule is None or rule == model.rule:
        return model
    if not isinstance(study.spec, NetworkSpec) or study.spec.kind != "binary":
        raise InputError(f"--threshold does not apply to a {study.spec.kind} task; leave it out")
    with within(study.name):
        return with_threshold(model, study.spec, rule)
