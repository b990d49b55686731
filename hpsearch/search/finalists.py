"""Retraining the best configurations, and averaging their networks into the model."""

from collections.abc import Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace

import numpy as np

from hpsearch.core.errors import SearchError
from hpsearch.core.problem import Array
from hpsearch.core.spec import Spec
from hpsearch.core.trial import Fitted, Record, Result, Trial
from hpsearch.data.dataset import Dataset
from hpsearch.model.model import Member, Model
from hpsearch.search.workers.pool import Pool


@dataclass(frozen=True, eq=False)
class Finalist:
    trial: Trial
    result: Result
    fitted: Fitted

    @property
    def members(self) -> tuple[Member, ...]:
        return tuple(Member(self.trial.config, weights) for weights in self.fitted.networks)


class Retraining:
    """Starts the finalists at once; `finalists` waits for them."""

    def __init__(self, pool: Pool, spec: Spec, dataset: Dataset, best: Sequence[Record]) -> None:
        self._running: list[tuple[Trial, Future[Result]]] = []
        for rank, record in enumerate(best):
            # With one split, each finalist holds out another fifth, so the model sees every row.
            folds = range(spec.folds) if spec.folds > 1 else [rank % len(dataset.problem.splits)]
            config, seed = spec.config(record.params), (spec.seed, record.number, 7)
            trial = Trial(record.number, config, seed, tuple(folds), spec.patience, finalist=True)
            self._running.append((trial, pool.submit(trial)))

    def finalists(self) -> list[Finalist]:
        """Those that did not diverge this time, best first."""
        # In short waits: once Polars has set its signal handler, an endless one misses Ctrl-C.
        while wait([future for _, future in self._running], timeout=0.2).not_done:
            pass
        results = [(trial, future.result()) for trial, future in self._running]
        if kept := [Finalist(trial, r, r.fitted) for trial, r in results if r.fitted]:
            return kept
        remedy = "lower the learning rate, or raise --finalists"
        raise SearchError(
            results[0][1].error or f"every finalist diverged when retrained; {remedy}"
        )


def out_of_fold(
    model: Model, finalists: Sequence[Finalist], dataset: Dataset
) -> tuple[Array, Array]:
    """Tuning rows, and for each the mean output of the networks that were not trained on it."""
    problem = dataset.problem
    total, count = np.zeros(problem.y.shape), np.zeros((len(problem.y), 1))
    for finalist in finalists:
        for fold, member in zip(finalist.trial.folds, finalist.members, strict=True):
            rows = problem.splits[fold].valid
            total[rows] += replace(model, members=(member,)).outputs(problem.x[rows])
            count[rows] += 1
    rows = np.flatnonzero(count)
    return rows, total[rows] / count[rows]
