"""Optuna's TPE and GP samplers, shown a bounded history in memory.

Trials inside the window are shown as running, so that proposals do not bunch.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution
from optuna.trial import FrozenTrial, TrialState

from hpsearch.core.config import Params, Value
from hpsearch.core.dimensions import Dimension, Range
from hpsearch.search.history import History
from hpsearch.store.optuna_studies import study_in_memory


class Guide:
    def __init__(self, history: History) -> None:
        self._history, self._space = history, history.spec.space
        self._is_tpe, self._steering = history.spec.sampler == "tpe", history.spec.steering
        self._kept = self._steering.tpe_history if self._is_tpe else self._steering.gp_history
        self._distributions = {name: _distribution(d) for name, d in self._space.varied.items()}
        self._study = study_in_memory()
        self._cut = self._shown = 0  # it holds a selection below `_cut`, and all up to `_shown`
        self._running: dict[int, tuple[Params, int]] = {}  # each one's point and Optuna's number

    def suggest(self, number: int, seed: int) -> Params:
        horizon = self._history.horizon(number)
        show = self._show_scores if self._is_tpe else self._show_ranks
        show(horizon - horizon % self._kept, horizon, number)
        with self._sampler(seed) as self._study.sampler:
            trial = self._study.ask(self._distributions)
        self._study.tell(trial, state=TrialState.FAIL)  # which no sampler looks at
        drawn = trial.params
        point = self._space.at([0.5] * len(self._space.dimensions))
        return point | {n: _from_optuna(self._space.varied[n], value) for n, value in drawn.items()}

    @contextmanager
    def _sampler(self, seed: int) -> Iterator[optuna.samplers.BaseSampler]:
        if self._is_tpe:
            yield optuna.samplers.TPESampler(
                seed=seed,
                n_startup_trials=0,
                n_ei_candidates=self._steering.candidates,
                constant_liar=True,
            )
            return
        from hpsearch.engine.modules import one_thread

        sampler = optuna.samplers.GPSampler(seed=seed, n_startup_trials=0)
        # Optuna polishes ten starts from 2,048 points, which takes longer than a trial does here.
        sampler._n_local_search, sampler._n_preliminary_samples = 2, 512
        with one_thread():
            yield sampler

    def _show_scores(self, cut: int, horizon: int, number: int) -> None:
        history = self._history
        was_taken_back = number < self._shown or any(
            point != history.point(n) for n, (point, _) in self._running.items()
        )
        if cut != self._cut or was_taken_back:
            selection = self._selection(cut)
            self._start_over(selection, [history.scores[n] for n in selection])
            self._cut = self._shown = cut
        for n in range(self._shown, number):
            point = history.point(n)
            self._study.add_trial(self._frozen(point, None))
            self._running[n] = point, self._study.get_trials(deepcopy=False)[-1].number
        self._shown = number
        for n in [n for n in self._running if n < horizon]:
            self._study.tell(self._running.pop(n)[1], history.scores[n])

    def _show_ranks(self, cut: int, horizon: int, number: int) -> None:
        history = self._history
        numbers = [*self._selection(cut), *range(cut, horizon)]
        self._start_over(numbers, _log_ranks([history.scores[n] for n in numbers]))
        self._study.add_trials(self._frozen(history.point(n), None) for n in range(horizon, number))

    def _selection(self, cut: int) -> list[int]:
        best = sorted(range(cut), key=self._history.scores.__getitem__)[: self._kept // 4]
        return sorted({*best, *range(cut)[-self._kept * 3 // 4 :]})

    def _start_over(self, numbers: list[int], values: list[float]) -> None:
        self._study, self._running = study_in_memory(), {}
        self._study.add_trials(map(self._frozen, map(self._history.point, numbers), values))

    def _frozen(self, point: Params, value: float | None) -> FrozenTrial:
        params = {name: _to_optuna(d, point[name]) for name, d in self._space.varied.items()}
        state = TrialState.RUNNING if value is None else TrialState.COMPLETE
        return optuna.trial.create_trial(
            state=state, params=params, distributions=self._distributions, value=value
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
