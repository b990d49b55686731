"""Choosing the next point. No sampler keeps state that the history cannot rebuild."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice
from typing import TYPE_CHECKING

import numpy as np

from hpsearch.core.dimensions import Params
from hpsearch.core.problem import Array
from hpsearch.core.space import Space
from hpsearch.search.coordinates import width
from hpsearch.search.history import History

if TYPE_CHECKING:
    from hpsearch.search.gp_sampler import GpSampler
    from hpsearch.search.optuna_sampler import OptunaSampler

_LARGEST_SHUFFLE = 10**7  # a larger space is sampled, and then repeats are rare
_TRIES = 20  # at a new random point, before looking through a finite space in order


class Sampler:
    def __init__(self, history: History) -> None:
        self._history, self._spec = history, history.spec

    def propose(self) -> Params:
        """The point of the next trial. Its params differ from those of every earlier one.

        An open space is never known to be exhausted, so there a repeat is the last resort.
        """
        space = self._history.space(number := len(self._history))
        for point in self._candidates(number, space):
            if self._history.is_new(point):
                break
        return point

    def _candidates(self, number: int, space: Space) -> Iterator[Params]:
        spec, rng = self._spec, np.random.default_rng((self._spec.seed, number))
        yield from spec.starts[number : number + 1]
        if spec.sampler not in ("grid", "random") and space.varied:
            if self._history.visible(number) >= spec.steering.first_results:
                yield from self._suggestions(number, space, rng)
            else:
                yield self._first_point(number - len(spec.starts), space)
        if space.size <= _LARGEST_SHUFFLE:
            yield from islice(_random_points(space, rng), 0 if spec.sampler == "grid" else _TRIES)
            start = max(0, number - len(spec.starts))
            for index in chain(self._shuffled[start:], self._shuffled[:start]):
                yield space.enumerated(int(index))
        else:
            yield from islice(_random_points(space, rng), _TRIES if space.is_open else None)

    def _suggestions(self, number: int, space: Space, rng: np.random.Generator) -> Iterator[Params]:
        if self._is_for_gp(number, space):
            return self._gp.suggest(number, rng)
        return (self._optuna.suggest(number, int(rng.integers(2**32))) for _ in range(3))

    def _is_for_gp(self, number: int, space: Space) -> bool:
        """A GP needs the fewest trials. TPE costs less, and takes any number of columns."""
        sampler, steering = self._spec.sampler, self._spec.steering
        if sampler == "auto":
            return number < steering.gp_trials and width(space) <= steering.gp_columns
        return sampler == "gp" and steering.gp_candidates > 0

    def _first_point(self, index: int, space: Space) -> Params:
        """Latin hypercubes cover the promising part of the space evenly."""
        count = self._spec.steering.first_results
        block, row = divmod(max(index, 0), count)
        rng = np.random.default_rng((self._spec.seed, block, 1))
        strata = np.tile(np.arange(count), (len(space.dimensions), 1))
        positions = (rng.permuted(strata, axis=1) + rng.random(strata.shape)) / count
        low, high = np.transpose([space.promising.get(name, (0, 1)) for name in space.dimensions])
        return space.at((low + positions[:, row] * (high - low)).tolist())

    @cached_property
    def _shuffled(self) -> Array:
        return np.random.default_rng(self._spec.seed).permutation(int(self._spec.space.size))

    @cached_property
    def _gp(self) -> "GpSampler":
        from hpsearch.search.gp_sampler import GpSampler

        return GpSampler(self._history)

    @cached_property
    def _optuna(self) -> "OptunaSampler":
        # Optuna loads while the first trials run.
        from hpsearch.search.optuna_sampler import OptunaSampler

        return OptunaSampler(self._history)


def _random_points(space: Space, rng: np.random.Generator) -> Iterator[Params]:
    while True:
        yield space.at(rng.random(len(space.dimensions)).tolist())
