"""Optuna's TPE and GP samplers, shown a bounded history in memory.

Trials inside the window are shown as running, so that proposals do not bunch.
"""

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, Self

import optuna
from optuna._gp.thread_limiting import limit_threads_in_optimization
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution
from optuna.trial import FrozenTrial, TrialState

from hpsearch.core.dimensions import Dimension, Params, Range, Value
from hpsearch.core.space import Space
from hpsearch.search.history import History
from hpsearch.store.optuna_studies import study_in_memory


class OptunaSampler:
    def __init__(self, history: History) -> None:
        self._history, self._spec, self._steering = history, history.spec, history.spec.steering
        self._space, self._distributions = Space({}), dict[str, BaseDistribution]()
        self._study = study_in_memory()
        self._cut = self._shown = -1  # it holds a selection below `_cut`, and all up to `_shown`
        self._running: dict[int, tuple[Params, int]] = {}  # each one's point and Optuna's number

    def suggest(self, number: int, seed: int) -> Params:
        if (space := self._history.space(number)) is not self._space:
            self._space, self._cut = space, -1
            self._distributions = {name: _distribution(d) for name, d in space.varied.items()}
        self._is_tpe = self._spec.sampler in ("tpe", "auto")
        self._kept = self._steering.tpe_history if self._is_tpe else self._steering.gp_history
        visible = self._history.visible(number)
        show = (
            self._show_losses if self._is_tpe and len(self._spec.goals) == 1 else self._show_ranks
        )
        show(visible - visible % self._kept, visible, number)
        with self._sampler(seed) as self._study.sampler:
            trial = self._study.ask(self._distributions)
        self._study.tell(trial, state=TrialState.FAIL)  # which no sampler looks at
        drawn, point = trial.params, space.at([0.5] * len(space.dimensions))
        return point | {name: _from_optuna(space.varied[name], v) for name, v in drawn.items()}

    @contextmanager
    def _sampler(self, seed: int) -> Iterator[optuna.samplers.BaseSampler]:
        if self._is_tpe:
            yield self._tpe(seed)
            return
        sampler = optuna.samplers.GPSampler(seed=seed, n_startup_trials=0)
        # Optuna polishes ten starts from 2,048 points, which takes longer than a trial does here.
        sampler._n_local_search, sampler._n_preliminary_samples = 2, 512
        with limit_threads_in_optimization():  # trials run beside it, on the other cores
            yield sampler

    def _tpe(self, seed: int) -> optuna.samplers.TPESampler:
        """Without groups, it would draw each dimension of a branch apart from the others."""
        is_grouped = self._space.is_open and len(self._spec.goals) == 1
        with warnings.catch_warnings(action="ignore") if is_grouped else nullcontext():
            return optuna.samplers.TPESampler(
                seed=seed,
                n_startup_trials=0,
                n_ei_candidates=self._steering.candidates,
                constant_liar=True,
                group=is_grouped,  # which warns that it is experimental
            )

    def _show_losses(self, cut: int, visible: int, number: int) -> None:
        """Adds only what is new since the last proposal, where that gives the same study."""
        history = self._history
        was_taken_back = number < self._shown or any(
            point != history.point(n) for n, (point, _) in self._running.items()
        )
        if cut != self._cut or was_taken_back:
            selection = history.selection(cut, self._kept)
            self._start_over(selection, [history.losses[n] for n in selection])
            self._cut = self._shown = cut
        if self._space.is_open:  # a result may belong to another point than the one proposed
            self._shown = min([self._shown, *self._running])
            while self._running:
                self._study.tell(self._running.popitem()[1][1], state=TrialState.FAIL)
        for n in range(self._shown, number):
            if n < visible:
                self._study.add_trial(self._frozen(history.used(n), history.losses[n]))
                continue
            self._study.add_trial(self._frozen(history.point(n), None))
            self._running[n] = history.point(n), self._study.get_trials(deepcopy=False)[-1].number
        self._shown = number
        for n in [n for n in self._running if n < visible]:
            self._study.tell(self._running.pop(n)[1], history.losses[n])

    def _show_ranks(self, cut: int, visible: int, number: int) -> None:
        history = self._history
        numbers = [*history.selection(cut, self._kept), *range(cut, visible)]
        by_goal = map(_log_ranks, zip(*(history.losses[n] for n in numbers), strict=True))
        self._start_over(numbers, list(zip(*by_goal, strict=True)))
        self._study.add_trials(self._frozen(history.point(n), None) for n in range(visible, number))
        self._cut = -1

    def _start_over(self, numbers: list[int], values: list[tuple[float, ...]]) -> None:
        self._study, self._running = study_in_memory(len(self._spec.goals)), {}
        self._study.add_trials(map(self._frozen, map(self._history.used, numbers), values))

    def _frozen(self, point: Params, values: Sequence[float] | None) -> FrozenTrial:
        known = {n: d for n, d in self._space.varied.items() if n in point and point[n] in d}
        return optuna.trial.create_trial(
            state=TrialState.RUNNING if values is None else TrialState.COMPLETE,
            params={name: _to_optuna(dimension, point[name]) for name, dimension in known.items()},
            distributions={name: self._distributions[name] for name in known},
            values=values,
        )


def _log_ranks(scores: Sequence[float]) -> list[float]:
    """Losses span orders of magnitude; this scale gives a GP detail where the good ones are."""
    ordered = sorted(scores)
    return [math.log(ordered.index(score) + 3) for score in scores]


class _Shared:
    """One object serves every trial. Optuna would otherwise compare and copy it for each."""

    def __eq__(self, other: object) -> bool:
        return self is other

    __hash__ = object.__hash__

    def __deepcopy__(self, memo: object) -> Self:
        return self


class _Floats(_Shared, FloatDistribution):
    pass


class _Categories(_Shared, CategoricalDistribution):
    pass


# Listed values go to Optuna as their index, so that listed numbers keep their order. Whole numbers
# go as floats, to be rounded on the way back, which is faster for both samplers.


def _distribution(dimension: Dimension) -> BaseDistribution:
    if isinstance(dimension, Range):
        margin = dimension.margin
        return _Floats(dimension.low - margin, dimension.high + margin, dimension.log)
    if dimension.ordered:
        return _Floats(-0.5, len(dimension.values) - 0.5)
    return _Categories(range(len(dimension.values)))


def _to_optuna(dimension: Dimension, value: Value) -> Value:
    return value if isinstance(dimension, Range) else dimension.values.index(value)


def _from_optuna(dimension: Dimension, value: Any) -> Value:
    if isinstance(dimension, Range):
        return dimension.nearest(value)
    return dimension.at((value + 0.5) / len(dimension.values))
