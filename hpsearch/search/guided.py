"""Optuna's TPE and GP samplers, shown a bounded history in memory."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution

from hpsearch.core.config import Params, Value
from hpsearch.core.dimensions import Dimension, Range
from hpsearch.search.history import History
from hpsearch.store.optuna_studies import study_in_memory

# Left alone, a sampler drifts to the widest networks for gains that are mostly noise. It is shown
# the loss raised by this much for each doubling of size. The real loss is stored and ranked.
_SIZE_CHARGE = 0.015
_FREE_PARAMETERS = 1000

_CANDIDATES = 48  # for each TPE proposal: twice the default costs little, and found lower losses

# Each time this many more results are in, the history is cut back to the best and the latest.
_KEPT = {"tpe": 100, "gp": 50}


class Guide:
    def __init__(self, history: History) -> None:
        self._history, self._space = history, history.spec.space
        self._is_tpe, self._kept = history.spec.sampler == "tpe", _KEPT[history.spec.sampler]
        self._distributions = {name: _distribution(d) for name, d in self._space.varied.items()}
        self._study: optuna.Study | None = None
        self._cut = self._shown = 0  # it holds a selection below `_cut`, and all up to `_shown`

    def suggest(self, number: int, seed: int) -> Params:
        study = self._study_below(self._history.horizon(number))
        with self._sampler(seed) as study.sampler:
            trial = study.ask(self._distributions)
        study.tell(trial, state=optuna.trial.TrialState.FAIL)  # which no sampler looks at
        drawn = trial.params
        point = self._space.at([0.5] * len(self._space.dimensions))
        return point | {n: _from_optuna(self._space.varied[n], value) for n, value in drawn.items()}

    @contextmanager
    def _sampler(self, seed: int) -> Iterator[optuna.samplers.BaseSampler]:
        if self._is_tpe:
            yield optuna.samplers.TPESampler(
                seed=seed, n_startup_trials=0, n_ei_candidates=_CANDIDATES, constant_liar=False
            )
            return
        from hpsearch.engine.modules import one_thread

        with one_thread():
            yield optuna.samplers.GPSampler(seed=seed, n_startup_trials=0)

    def _study_below(self, horizon: int) -> optuna.Study:
        cut, numbers = horizon - horizon % self._kept, []
        # GP is shown ranks, which all change as results come in.
        if self._study is None or cut != self._cut or horizon < self._shown or not self._is_tpe:
            self._study, self._cut, self._shown = study_in_memory(), cut, cut
            best = sorted(range(cut), key=self._score)[: self._kept // 4]
            numbers = sorted({*best, *range(cut)[-self._kept * 3 // 4 :]})
        numbers += range(self._shown, horizon)
        scores = [self._score(number) for number in numbers]
        for number, score in zip(
            numbers, scores if self._is_tpe else _log_ranks(scores), strict=True
        ):
            self._study.add_trial(self._finished(self._history.point(number), score))
        self._shown = horizon
        return self._study

    def _score(self, number: int) -> float:
        """A trial that diverged or failed is the worst of results, not a missing one."""
        loss, parameters = self._history.outcomes[number]
        if loss is None:
            return math.inf
        return loss * (1 + _SIZE_CHARGE) ** math.log2(1 + parameters / _FREE_PARAMETERS)

    def _finished(self, point: Params, score: float) -> optuna.trial.FrozenTrial:
        params = {name: _to_optuna(d, point[name]) for name, d in self._space.varied.items()}
        return optuna.trial.create_trial(
            params=params, distributions=self._distributions, value=score
        )


def _log_ranks(scores: list[float]) -> list[float]:
    """Losses span orders of magnitude; this scale gives a GP detail where the good ones are."""
    ordered = sorted(scores)
    return [math.log(ordered.index(score) + 3) for score in scores]


# Listed values go to Optuna as their index, so that listed numbers keep their order. Whole numbers
# go as floats, to be rounded on the way back, which is faster for both samplers.


def _distribution(dimension: Dimension) -> BaseDistribution:
    if isinstance(dimension, Range):
        margin = 0.5 if dimension.integer else 0
        return FloatDistribution(dimension.low - margin, dimension.high + margin, dimension.log)
    if dimension.ordered:
        return FloatDistribution(-0.5, len(dimension.values) - 0.5)
    return CategoricalDistribution(range(len(dimension.values)))


def _to_optuna(dimension: Dimension, value: Value) -> Value:
    return value if isinstance(dimension, Range) else dimension.values.index(value)


def _from_optuna(dimension: Dimension, value: Any) -> Value:
    if isinstance(dimension, Range):
        return dimension.nearest(value)
    return dimension.at((value + 0.5) / len(dimension.values))
