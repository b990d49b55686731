"""Proposals by expected improvement, in spaces with steps, categories and branches.

Optuna's GP leaves out any dimension that a trial skipped, and needs PyTorch. This one scores only
points that a trial could run, with the dimensions that it would skip left out of account.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.special import ndtr
from threadpoolctl import ThreadpoolController

from hpsearch.core.dimensions import Params
from hpsearch.core.problem import Array
from hpsearch.core.trial import front
from hpsearch.search.coordinates import Coordinates
from hpsearch.search.history import History
from hpsearch.search.surrogate import Kernel, Surrogate, fitted_kernel, warped

_PARENTS = 5  # the best points, around which candidates are drawn
_REACHES = (0.3, 0.1, 0.03)  # of each round of candidates, as shares of a dimension
_DRAWS = 32  # of a candidate's losses, where there are several goals


class GpSampler:
    def __init__(self, history: History) -> None:
        self._history, self._steering = history, history.spec.steering
        self._threads = ThreadpoolController()
        self._coordinates = Coordinates(history.spec.space)
        # These only save work: each is a function of the space and the settled results.
        self._positions: dict[int, list[float]] = {}
        self._kernels: dict[int, list[Kernel]] = {}

    def suggest(self, number: int, rng: np.random.Generator) -> Iterator[Params]:
        """The most promising first."""
        if (space := self._history.space(number)) is not self._coordinates.space:
            self._coordinates, self._positions, self._kernels = Coordinates(space), {}, {}
        # More threads would be slower at this size, and would round differently.
        with self._threads.limit(limits=1, user_api="blas"):
            candidates = self._ranked(number, rng)
        return map(self._coordinates.point, candidates)

    def _ranked(self, number: int, rng: np.random.Generator) -> Array:
        history, coordinates = self._history, self._coordinates
        visible = history.visible(number)
        kernels = self._fitted_kernels(visible)
        positions, targets, columns_of = self._results(visible)
        running = [coordinates.positions(history.point(n)) for n in range(visible, number)]
        known, pending = map(columns_of, (positions, np.reshape(running, (-1, positions.shape[1]))))
        models = [Surrogate(k, known, t, pending) for k, t in zip(kernels, targets.T, strict=True)]
        smooths = self._steering.gp_smooths
        reached = np.transpose([model.means if smooths else model.targets for model in models])
        improvement, leaders = _improvement(models, reached, rng), _leaders(targets)
        cost = self._cost(visible, known, leaders)
        tried = {row.tobytes() for row in np.vstack([known, pending]).round(9)}

        def score(candidates: Array) -> Array:
            columns = columns_of(candidates)
            is_tried = [row.tobytes() in tried for row in columns.round(9)]
            return np.where(is_tried, -1, improvement(columns) / cost(columns))

        return self._search(score, positions[leaders], rng)

    def _search(
        self, score: Callable[[Array], Array], parents: Array, rng: np.random.Generator
    ) -> Array:
        """Anywhere and around the `parents` at first; then ever closer to the best so far."""
        count, coordinates = self._steering.gp_candidates, self._coordinates
        found, scores = np.empty((0, parents.shape[1])), np.empty(0)
        for reach in _REACHES:
            drawn = _near(rng.choice(parents, count), reach, coordinates.is_category, rng)
            if not len(found):
                drawn = np.vstack([drawn, rng.random(drawn.shape)])
            drawn = coordinates.snapped(drawn)
            found, scores = np.vstack([found, drawn]), np.append(scores, score(drawn))
            order = np.argsort(-scores, kind="stable")
            parents = found[order[:_PARENTS]]
        return found[order[: self._steering.gp_candidates // 8]]

    def _cost(self, visible: int, known: Array, leaders: Array) -> Callable[[Array], Array]:
        """1 up to the size of the leading trials, by a linear fit to the logarithms of sizes.

        A GP is drawn to the corners of its space, and the largest trials outlast all the rest.
        """
        sizes = np.array([self._history.sizes[n] for n in self._shown(visible)])
        logs = self._steering.gp_thrift * np.log1p(sizes / self._steering.free_parameters)
        slopes = np.linalg.lstsq(known - known.mean(axis=0), logs, rcond=1e-3)[0]
        usual = known[leaders].mean(axis=0)
        return lambda columns: np.exp(np.maximum((columns - usual) @ slopes, 0))

    def _shown(self, visible: int) -> list[int]:
        """The trials that the GP learns from."""
        kept = self._steering.gp_history
        cut = visible - visible % kept
        return [*self._history.selection(cut, kept), *range(cut, visible)]

    def _results(self, visible: int) -> tuple[Array, Array, Callable[[Array], Array]]:
        """Positions, targets by trial and then goal, and the way from positions to columns."""
        history, coordinates, numbers = self._history, self._coordinates, self._shown(visible)
        self._positions = {
            n: self._positions.get(n) or coordinates.positions(history.used(n)) for n in numbers
        }
        positions = np.array(list(self._positions.values()))
        losses = np.array([history.losses[n] for n in numbers])
        has_value = np.isfinite(losses[:, 0])  # a failure may have come before it asked for all
        is_pruned = np.array([n in history.pruned for n in numbers])
        if (is_complete := has_value & ~is_pruned).any():  # a lucky report must not lead
            share = self._steering.gp_pruned_share
            floor = np.quantile(losses[is_complete], share, axis=0, method="higher")
            losses[is_pruned] = np.maximum(losses[is_pruned], floor)
        targets = np.transpose([warped(each, self._steering) for each in losses.T])
        conditions = coordinates.conditions(positions[has_value])
        return positions, targets, partial(coordinates.columns, conditions=conditions)

    def _fitted_kernels(self, visible: int) -> list[Kernel]:
        """Fitting them is most of the cost, so they serve for a few results."""
        count = visible - visible % self._steering.gp_refit or visible
        if count not in self._kernels:
            positions, targets, columns_of = self._results(count)
            columns = columns_of(positions)
            self._kernels = {count: [fitted_kernel(columns, t, self._steering) for t in targets.T]}
        return self._kernels[count]


def _leaders(targets: Array) -> Array:
    if targets.shape[1] == 1:
        return np.argsort(targets[:, 0], kind="stable")[:_PARENTS]
    return np.array(front(list(map(tuple, targets))))


def _near(parents: Array, reach: float, is_category: Array, rng: np.random.Generator) -> Array:
    """Each with a few dimensions moved, and those that it skipped drawn afresh."""
    shape = parents.shape
    steps = reach * rng.random((len(parents), 1)) * rng.standard_normal(shape)
    moved = np.where(rng.random(shape) < max(0.5, 1 / shape[1]), parents + steps, parents)
    is_redrawn = np.isnan(parents) | (is_category & (rng.random(shape) < 1 / (shape[1] + 1)))
    return np.where(is_redrawn, rng.random(shape), moved)


def _improvement(
    models: list[Surrogate], reached: Array, rng: np.random.Generator
) -> Callable[[Array], Array]:
    """By how much candidates are expected to beat the best, or with several goals the front."""
    if len(models) == 1:
        return lambda columns: _expected_gain(*models[0].predict(columns), reached.min())
    best, noise = reached[_leaders(reached)], rng.standard_normal((_DRAWS, len(models), 1))

    def expected(columns: Array) -> Array:
        means, deviations = np.stack([model.predict(columns) for model in models], axis=1)
        drawn = means + deviations * noise  # by draw, goal and candidate
        margins = np.min([(point[:, None] - drawn).max(axis=1) for point in best], axis=0)
        # The second term ranks the candidates for which no draw gains.
        return np.maximum(margins, 0).mean(axis=0) + 1e-6 * margins.mean(axis=0)

    return expected


def _expected_gain(means: Array, deviations: Array, best: float) -> Array:
    z = (best - means) / np.maximum(deviations, 1e-9)
    return (best - means) * ndtr(z) + deviations * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
