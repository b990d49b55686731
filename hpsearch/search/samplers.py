"""Choosing the next point. No sampler keeps state that the history cannot rebuild."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice
from typing import TYPE_CHECKING

import numpy as np

from hpsearch.core.config import Params
from hpsearch.core.problem import Array
from hpsearch.search.history import History

if TYPE_CHECKING:
    from hpsearch.search.guided import Guide

_LARGEST_SHUFFLE = 10**7  # a larger space is sampled, and then repeats are rare
_TRIES = 20  # at a new random point, before looking through a finite space in order


class Sampler:
    def __init__(self, history: History) -> None:
        self._history, self._spec, self._space = history, history.spec, history.spec.space

    def propose(self) -> Params:
        """The point of the next trial. Its params differ from those of every earlier one."""
        return next(filter(self._history.is_new, self._candidates(len(self._history))))

    def _candidates(self, number: int) -> Iterator[Params]:
        spec, rng = self._spec, np.random.default_rng((self._spec.seed, number))
        yield from spec.starts[number : number + 1]
        if spec.sampler in ("tpe", "gp") and self._space.varied:
            if self._history.horizon(number) >= spec.steering.first_results:
                yield from (self._guide.suggest(number, int(rng.integers(2**32))) for _ in range(3))
            else:
                yield self._first_point(number - len(spec.starts))
        if self._space.size <= _LARGEST_SHUFFLE:
            yield from islice(self._random_points(rng), 0 if spec.sampler == "grid" else _TRIES)
            start = max(0, number - len(spec.starts))
            for index in chain(self._shuffled[start:], self._shuffled[:start]):
                yield self._space.enumerated(int(index))
        else:
            yield from self._random_points(rng)

    def _random_points(self, rng: np.random.Generator) -> Iterator[Params]:
        while True:
            yield self._space.at(rng.random(len(self._space.dimensions)).tolist())

    def _first_point(self, index: int) -> Params:
        """Latin hypercubes cover the promising part of the space evenly."""
        count, promising = self._spec.steering.first_results, self._space.promising
        block, row = divmod(max(index, 0), count)
        rng = np.random.default_rng((self._spec.seed, block, 1))
        strata = np.tile(np.arange(count), (len(self._space.dimensions), 1))
        positions = (rng.permuted(strata, axis=1) + rng.random(strata.shape)) / count
        low, high = np.transpose([promising.get(name, (0, 1)) for name in self._space.dimensions])
        return self._space.at((low + positions[:, row] * (high - low)).tolist())

    @cached_property
    def _shuffled(self) -> Array:
        return np.random.default_rng(self._spec.seed).permutation(int(self._space.size))

    @cached_property
    def _guide(self) -> "Guide":
        from hpsearch.search.guided import Guide  # Optuna loads while the first trials train

        return Guide(self._history)
