"""The best configurations' networks, and what each counts for in the model."""

import math
from collections.abc import Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from threadpoolctl import threadpool_limits

from hpsearch.core.errors import SearchError
from hpsearch.core.fingerprint import name_of
from hpsearch.core.network_spec import NetworkSpec, NetworkTrial
from hpsearch.core.problem import Array
from hpsearch.core.trial import COMPLETE, Record, Result, standing
from hpsearch.data.dataset import Dataset
from hpsearch.engine.network import Build
from hpsearch.model.model import Member, Model
from hpsearch.search.history import History
from hpsearch.search.workers.pool import Pool
from hpsearch.tabular.criterion import Criterion
from hpsearch.tabular.training import Fitted


@dataclass(frozen=True, eq=False)
class Finalist:
    trial: NetworkTrial  # on the search's kind of folds, where `result` and `fitted` come from
    result: Result
    fitted: Fitted
    members: tuple[Member, ...]  # its networks in the model
    rows: Array  # the tuning rows that its folds validate on
    outputs: Array  # for those, from networks that were not trained on them
    weight: float = 1.0

    @classmethod
    def of(cls, trial: NetworkTrial, result: Result, dataset: Dataset, build: Build | None) -> Self:
        """From a result that kept its networks."""
        problem, members, parts = dataset.problem, _members(trial, result.kept), []
        own = name_of(build) if build else None
        for fold, member in zip(trial.folds, members, strict=True):
            rows = problem.splits[fold].valid
            model = Model(dataset.encoding, (member,), network=own, build=build)
            parts.append((rows, model.outputs(problem.x[rows]), 1.0))
        return cls(trial, result, result.kept, members, *_mean_by_row(parts))

    @property
    def validated(self) -> tuple[Member, ...]:
        """One network for each of the trial's folds."""
        return _members(self.trial, self.fitted)


class Finalists:
    """`consider` each result of the search, `start` on the best, and `finish` to wait for them."""

    def __init__(self, pool: Pool, history: History, dataset: Dataset, count: int) -> None:
        assert isinstance(history.spec, NetworkSpec)
        self._pool, self._history, self._spec = pool, history, history.spec
        self._dataset, self._count = dataset, count
        self._kept: dict[int, Result] = {}
        self._running: dict[int, tuple[NetworkTrial, Future[Result]]] = {}

    def consider(self, result: Result) -> None:
        """Keep its networks while it is among the best. If they are lost, it can be repeated."""
        if result.kept and result.state == COMPLETE:
            goal = self._spec.goals[0]
            results = sorted([*self._kept.values(), result], key=lambda r: standing(r, goal))
            self._kept = {each.number: each for each in results[: self._count]}

    def start(self, best: Sequence[Record]) -> int:
        """Returns how many have to be trained again."""
        for rank, record in enumerate(best):
            trial, future = self._trial(record.number, rank), Future[Result]()
            if record.number in self._kept:
                future.set_result(self._kept[record.number])
            else:
                future = self._pool.submit(trial)
            self._running[record.number] = trial, future
        return len(self._running.keys() - self._kept.keys())

    def finish(self, build: Build | None) -> list[Finalist]:
        """Those that did not diverge this time, best first."""
        trials, futures = zip(*self._running.values(), strict=True)
        results = _results(futures)
        pairs = zip(trials, results, strict=True)
        with threadpool_limits(1):  # the rounding must not depend on the cores
            finalists = [Finalist.of(t, r, self._dataset, build) for t, r in pairs if r.kept]
        if finalists and self._spec.keeps_networks:
            criterion, rows = Criterion.of(self._spec, self._dataset), finalists[0].rows
            weights = criterion.shares(rows, [each.outputs for each in finalists])
            finalists = [replace(f, weight=w) for f, w in zip(finalists, weights, strict=True)]
        if self._dataset.is_ordered:
            finalists = self._up_to_date(finalists)
        if not (total := sum(finalist.weight for finalist in finalists)):
            remedy = "lower the learning rate, or raise --finalists"
            raise SearchError(
                results[0].error or f"every finalist diverged when retrained; {remedy}"
            )
        return [replace(each, weight=round(float(each.weight / total), 6)) for each in finalists]

    def _trial(self, number: int, rank: int) -> NetworkTrial:
        trial, spec = self._history.trial(number), self._spec
        assert isinstance(trial, NetworkTrial)
        if spec.keeps_networks:
            return trial
        folds = trial.folds
        if spec.folds == 1 and not self._dataset.is_ordered:
            # Each holds out another fifth, so that the model learns from every row.
            folds = (rank % len(self._dataset.problem.splits),)
        return replace(_unpruned(trial), seed=(*trial.seed, 7), folds=folds)

    def _up_to_date(self, finalists: list[Finalist]) -> list[Finalist]:
        """With networks that have learned from the latest rows too."""
        used = [finalist for finalist in finalists if finalist.weight]
        splits = range(self._spec.folds, len(self._dataset.problem.splits))
        # Between them, they use every split, and so every row.
        count = min(len(splits), max(self._spec.folds, math.ceil(len(splits) / (len(used) or 1))))
        futures = []
        for rank, finalist in enumerate(used):
            folds = tuple(splits[(rank * count + index) % len(splits)] for index in range(count))
            futures.append(self._pool.submit(replace(_unpruned(finalist.trial), folds=folds)))
        renewed = {
            each: replace(each, members=_members(each.trial, r.kept))
            for each, r in zip(used, _results(futures), strict=True)
            if r.kept
        }
        return [renewed.get(each) or replace(each, weight=0.0) for each in finalists]


def out_of_fold(finalists: Sequence[Finalist]) -> tuple[Array, Array]:
    """Tuning rows, and the model's outputs for each, from the networks not trained on it."""
    return _mean_by_row([(f.rows, f.outputs, f.weight) for f in finalists if f.weight])


def _mean_by_row(parts: Sequence[tuple[Array, Array, float]]) -> tuple[Array, Array]:
    """Each part is some rows, their outputs and its weight."""
    size = max(rows.max() for rows, _, _ in parts) + 1
    total, weights = np.zeros((size, parts[0][1].shape[1])), np.zeros((size, 1))
    for rows, outputs, weight in parts:
        total[rows] += weight * outputs
        weights[rows] += weight
    rows = np.flatnonzero(weights)
    return rows, total[rows] / weights[rows]


def _unpruned(trial: NetworkTrial) -> NetworkTrial:
    return replace(trial, cutoffs={}, leading_loss=math.inf, finalist=True)


def _results(futures: Sequence[Future[Result]]) -> list[Result]:
    # In short waits: once Polars has set its signal handler, an endless one misses Ctrl-C.
    while wait(futures, timeout=0.2).not_done:
        pass
    return [future.result() for future in futures]


def _members(trial: NetworkTrial, fitted: Fitted) -> tuple[Member, ...]:
    return tuple(Member(trial.config, weights) for weights in fitted.networks)
