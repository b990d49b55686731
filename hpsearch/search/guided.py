"""Optuna's TPE and GP samplers, shown a bounded history in memory."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from hpsearch.core.config import Params, Value
from hpsearch.core.dimensions import Dimension, Range
from hpsearch.search.history import History

# Left alone, a sampler drifts to the widest networks for gains that are mostly noise. It is shown
# the loss raised by this much for each doubling of size. The real loss is stored and ranked.
_SIZE_CHARGE = 0.03
_FREE_PARAMETERS = 1000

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
        with self._sampler(seed) as sampler:
            drawn = sampler.sample_relative(study, study.get_trials(False)[0], self._distributions)
        point = self._space.at([0.5] * len(self._space.dimensions))
        return point | {n: _from_optuna(self._space.varied[n], value) for n, value in drawn.items()}

    @contextmanager
    def _sampler(self, seed: int) -> Iterator[optuna.samplers.BaseSampler]:
        if self._is_tpe:
            yield optuna.samplers.TPESampler(seed=seed, n_startup_trials=0, constant_liar=False)
            return
        from hpsearch.engine.modules import one_thread

        with one_thread():
            yield optuna.samplers.GPSampler(seed=seed, n_startup_trials=0)

    def _study_below(self, horizon: int) -> optuna.Study:
        cut = horizon - horizon % self._kept
        # GP sees ranks, which all change as results come in.
        if self._study is None or cut != self._cut or horizon < self._shown or not self._is_tpe:
            self._study = _empty_study()
            by_score = sorted(range(cut), key=self._score)
            numbers = sorted({*by_score[: self._kept // 4], *range(cut)[-self._kept * 3 // 4 :]})
            self._cut = self._shown = cut
        else:
            numbers = []
        numbers += range(self._shown, horizon)
        scores = [self._score(number) for number in numbers]
        for number, score in zip(
            numbers, scores if self._is_tpe else _log_ranks(scores), strict=True
        ):
            self._study.add_trial(self._finished(number, score))
        self._shown = horizon
        return self._study

    def _score(self, number: int) -> float:
        """A trial that diverged or failed is the worst of results, not a missing one."""
        loss, _, parameters = self._history.outcomes[number]
        if loss is None:
            return math.inf
        return loss * (1 + _SIZE_CHARGE) ** math.log2(1 + parameters / _FREE_PARAMETERS)

    def _finished(self, number: int, score: float) -> optuna.trial.FrozenTrial:
        point = self._history.point(number)
        params = {name: _to_optuna(d, point[name]) for name, d in self._space.varied.items()}
        return optuna.trial.create_trial(
            params=params, distributions=self._distributions, value=score
        )


def _empty_study() -> optuna.Study:
    # A sampler may write notes on the trial that it is asked about, which must be unfinished.
    storage = optuna.storages.InMemoryStorage()
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        study = optuna.create_study(storage=storage, sampler=optuna.samplers.RandomSampler())
    finally:
        optuna.logging.set_verbosity(verbosity)
    study.ask()
    return study


def _log_ranks(scores: list[float]) -> list[float]:
    """Losses span orders of magnitude; this scale gives a GP detail where the good ones are."""
    ordered = sorted(scores)
    return [math.log(ordered.index(score) + 3) for score in scores]


# Listed values go to Optuna as their index, so that listed numbers keep their order.


def _distribution(dimension: Dimension) -> BaseDistribution:
    if isinstance(dimension, Range) and dimension.integer:
        return IntDistribution(int(dimension.low), int(dimension.high), log=dimension.log)
    if isinstance(dimension, Range):
        return FloatDistribution(dimension.low, dimension.high, log=dimension.log)
    count = len(dimension.values)
    return (
        IntDistribution(0, count - 1)
        if dimension.ordered
        else CategoricalDistribution(range(count))
    )


def _to_optuna(dimension: Dimension, value: Value) -> Value:
    return value if isinstance(dimension, Range) else dimension.values.index(value)


def _from_optuna(dimension: Dimension, value: Any) -> Value:
    return dimension.nearest(value) if isinstance(dimension, Range) else dimension.values[value]
