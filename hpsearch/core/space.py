"""The search space.

A sampler picks a *point*: one value for each dimension. The point's *params* are what a trial runs
with and what users see. They are the point itself, unless a kind of space says otherwise.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from hpsearch.core.dimensions import Dimension, Params, Value, dimension_from, joined

Branch = dict[str, Sequence[Value] | None]  # the values of the dimensions that take effect together


@dataclass(frozen=True)
class Space:
    dimensions: Mapping[str, Dimension]
    # By dimension: the positions, from 0 to 1, between which to look first.
    promising: Mapping[str, Sequence[float]] = field(default_factory=dict)
    is_open: bool = False  # whether trials may ask for other dimensions, and skip some of these

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        dimensions = {name: dimension_from(each) for name, each in stored["dimensions"].items()}
        return cls(**{**stored, "dimensions": dimensions})

    def gridded(self) -> Self:
        dimensions = {name: dimension.gridded() for name, dimension in self.dimensions.items()}
        return replace(self, dimensions=dimensions)

    def widened(self, asked: Mapping[str, Dimension]) -> Self:
        """With the dimensions that a trial asked for. It is the same object if it has them all."""
        known = self.dimensions
        changes = {n: joined(known.get(n, d), d) for n, d in asked.items() if known.get(n) != d}
        is_same = all(known.get(name) == dimension for name, dimension in changes.items())
        return self if is_same else replace(self, dimensions={**known, **changes})

    @cached_property
    def varied(self) -> dict[str, Dimension]:
        """The dimensions with more than one value."""
        return {n: d for n, d in self.dimensions.items() if d.values is None or len(d.values) > 1}

    @property
    def shown(self) -> Mapping[str, Dimension]:
        """The dimensions as params hold them."""
        return self.dimensions

    def params(self, point: Params) -> Params:
        return point

    def point(self, params: Params) -> Params:
        """The inverse of `params`, as far as they tell."""
        return params

    def nearest(self, params: Params) -> Params:
        """The point closest to another study's `params`, or to another space's point."""
        wanted = self.point(params)
        point = {
            name: dimension.nearest(wanted[name]) if name in wanted else dimension.at(0.5)
            for name, dimension in self.dimensions.items()
        }
        return wanted | point if self.is_open else point

    def distinct(self, configurations: Iterable[Params]) -> tuple[Params, ...]:
        """The `nearest` points, without repeats."""
        points = map(self.nearest, configurations)
        return tuple({repr(self.params(point)): point for point in points}.values())

    def at(self, positions: Sequence[float]) -> Params:
        """The point at `positions`, one from 0 up to 1 for each dimension."""
        pairs = zip(self.dimensions.items(), positions, strict=True)
        return {name: dimension.at(position) for (name, dimension), position in pairs}

    @cached_property
    def size(self) -> float:
        """How many distinct params there are: infinite if it is open or has a continuous range."""
        return math.inf if self.is_open else sum(map(_size, self.branches))

    def enumerated(self, index: int) -> Params:
        """The point with this index, from 0 up to a finite `size`."""
        point = self.at([0.5] * len(self.dimensions))
        for branch in self.branches:
            if index < _size(branch):
                break
            index -= int(_size(branch))
        for name, options in branch.items():
            assert options is not None
            index, digit = divmod(index, len(options))
            point[name] = options[digit]
        return point

    @cached_property
    def branches(self) -> list[Branch]:
        return [{name: dimension.values for name, dimension in self.dimensions.items()}]


def _size(branch: Branch) -> float:
    return math.prod(math.inf if options is None else len(options) for options in branch.values())
