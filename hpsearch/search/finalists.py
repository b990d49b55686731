"""Retraining the best configurations, and averaging their networks into the model."""

import math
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
    trial: Trial  # on the search's kind of folds, where `result` and `fitted` come from
    result: Result
    fitted: Fitted
    members: tuple[Member, ...]  # its networks in the model

    @property
    def validated(self) -> tuple[Member, ...]:
        """One network for each of the trial's folds."""
        return _members(self.trial, self.fitted)


class Retraining:
    """Starts the finalists at once; `finalists` waits for them."""

    def __init__(self, pool: Pool, spec: Spec, dataset: Dataset, best: Sequence[Record]) -> None:
        self._running: list[tuple[Trial, list[Future[Result]]]] = []
        splits = range(len(dataset.problem.splits))
        for rank, record in enumerate(best):
            config, seed = spec.config(record.params), (spec.seed, record.number, 7)
            trial = Trial(record.number, config, seed, (), spec.patience, finalist=True)
            folds = [tuple(splits[: spec.folds])]
            if dataset.is_ordered:  # networks that have seen only the past are for the recheck
                folds.append(_share(splits[spec.folds :], rank, len(best), spec.folds))
            elif spec.folds == 1:  # each holds out another fifth, so the model sees every row
                folds = [(splits[rank % len(splits)],)]
            trials = [replace(trial, folds=each, steering=spec.steering) for each in folds]
            self._running.append((trials[0], [pool.submit(each) for each in trials]))

    def finalists(self) -> list[Finalist]:
        """Those that did not diverge this time, best first."""
        # In short waits: once Polars has set its signal handler, an endless one misses Ctrl-C.
        while wait([f for _, futures in self._running for f in futures], timeout=0.2).not_done:
            pass
        results = [(trial, [f.result() for f in futures]) for trial, futures in self._running]
        if kept := [
            Finalist(trial, runs[0], runs[0].fitted, _members(trial, runs[-1].fitted))
            for trial, runs in results
            if runs[0].fitted and runs[-1].fitted
        ]:
            return kept
        remedy = "lower the learning rate, or raise --finalists"
        raise SearchError(
            results[0][1][0].error or f"every finalist diverged when retrained; {remedy}"
        )


def _share(splits: range, rank: int, finalists: int, folds: int) -> tuple[int, ...]:
    """One finalist's part of the splits. Between them, all finalists use every one."""
    count = min(len(splits), max(folds, math.ceil(len(splits) / finalists)))
    return tuple(splits[(rank * count + index) % len(splits)] for index in range(count))


def _members(trial: Trial, fitted: Fitted) -> tuple[Member, ...]:
    return tuple(Member(trial.config, weights) for weights in fitted.networks)


def out_of_fold(
    model: Model, finalists: Sequence[Finalist], dataset: Dataset
) -> tuple[Array, Array]:
    """Tuning rows, and for each the mean output of the networks that were not trained on it."""
    problem = dataset.problem
    total, count = np.zeros(problem.y.shape), np.zeros((len(problem.y), 1))
    for finalist in finalists:
        for fold, member in zip(finalist.trial.folds, finalist.validated, strict=True):
            rows = problem.splits[fold].valid
            total[rows] += replace(model, members=(member,)).outputs(problem.x[rows])
            count[rows] += 1
    rows = np.flatnonzero(count)
    return rows, total[rows] / count[rows]
