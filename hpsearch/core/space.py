"""The search space.

A sampler picks a *point*: one value for each dimension. The point's *params* are what a trial
trains with and what users see: the real learning rate, and nothing that has no effect.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any

from hpsearch.core import presets
from hpsearch.core.config import (
    BASE_LR,
    HYPERPARAMETERS,
    LR_MULTIPLE,
    OWN_NETWORK,
    SWITCHES,
    Params,
    Value,
    without_effect,
)
from hpsearch.core.dimensions import Choice, Dimension, Range
from hpsearch.core.errors import unknown


@dataclass(frozen=True)
class Space:
    dimensions: Mapping[str, Dimension]
    own_network: bool = False
    base_rates: Mapping[str, float] = field(default_factory=lambda: BASE_LR)  # by optimizer
    # By dimension: the positions, from 0 to 1, between which to look first.
    promising: Mapping[str, Sequence[float]] = field(default_factory=dict)

    @classmethod
    def build(
        cls, named: Mapping[str, Dimension], given: Mapping[str, Dimension], own: bool
    ) -> "Space":
        """A named space's dimensions, with the user's in their place."""
        dimensions = {**named, **given}
        if "lr" in given:
            del dimensions[LR_MULTIPLE]
        if own:
            used = (dimensions.keys() - {"filters", "kernel_size"}) | given.keys()
        else:
            used = {name for branch in cls(dimensions)._branches for name in branch}
        order = [LR_MULTIPLE if n == "lr" and n not in given else n for n in HYPERPARAMETERS]
        order += sorted(given.keys() - HYPERPARAMETERS)
        ours = (n for n in presets.PROMISING if dimensions.get(n) == presets.CORE[n])
        promising = {name: presets.PROMISING[name] for name in ours}
        return cls({n: dimensions[n] for n in order if n in used}, own, BASE_LR, promising)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Space":
        dimensions: dict[str, Dimension] = {
            name: Choice(tuple(each["values"])) if "values" in each else Range(**each)
            for name, each in stored["dimensions"].items()
        }
        return cls(**{**stored, "dimensions": dimensions})

    def gridded(self) -> "Space":
        dimensions = {name: dimension.gridded() for name, dimension in self.dimensions.items()}
        return replace(self, dimensions=dimensions)

    @property
    def networks(self) -> tuple[Value, ...]:
        if self.own_network:
            return (OWN_NETWORK,)
        return self.dimensions.get("network", Choice(("mlp",))).gridded().values

    @cached_property
    def varied(self) -> dict[str, Dimension]:
        """The dimensions with more than one value."""
        return {n: d for n, d in self.dimensions.items() if d.values is None or len(d.values) > 1}

    @cached_property
    def shown(self) -> dict[str, Dimension]:
        """The dimensions as params hold them: the learning rate spans every optimizer's."""
        shown = {"lr" if n == LR_MULTIPLE else n: d for n, d in self.dimensions.items()}
        if LR_MULTIPLE in self.dimensions:
            optimizers = self.dimensions["optimizer"].gridded().values
            multiples = self.dimensions[LR_MULTIPLE].gridded().values
            rates = [self._rate(*pair) for pair in product(optimizers, multiples)]
            shown["lr"] = Range(min(rates), max(rates), log=True)
        return shown

    def params(self, point: Params) -> Params:
        idle = without_effect(point.get("network", self.networks[0]), point)
        params = {
            "lr" if n == LR_MULTIPLE else n: point[n] for n in self.dimensions if n not in idle
        }
        if LR_MULTIPLE in point:
            params["lr"] = self._rate(point["optimizer"], point[LR_MULTIPLE])
        return params

    def nearest(self, params: Params) -> Params:
        """The point closest to another study's `params`, or to another space's point."""
        point = {n: _nearest(d, params.get(n)) for n, d in self.dimensions.items()}
        if LR_MULTIPLE in point and "lr" in params:
            point[LR_MULTIPLE] = _nearest(self.dimensions[LR_MULTIPLE], self.multiple(params))
        return point

    def distinct(self, configurations: Iterable[Params]) -> tuple[Params, ...]:
        """The `nearest` points, without repeats."""
        points = map(self.nearest, configurations)
        return tuple({repr(self.params(point)): point for point in points}.values())

    def multiple(self, params: Params) -> float:
        """The learning rate over its optimizer's base rate."""
        return float(params["lr"]) / self.base_rates[str(params["optimizer"])]

    def at(self, positions: Sequence[float]) -> Params:
        """The point at `positions`, one from 0 up to 1 for each dimension."""
        pairs = zip(self.dimensions.items(), positions, strict=True)
        return {name: dimension.at(position) for (name, dimension), position in pairs}

    @cached_property
    def size(self) -> float:
        """How many distinct params there are: infinite with a continuous range."""
        return sum(map(_size, self._branches))

    def enumerated(self, index: int) -> Params:
        """The point with this index, from 0 up to a finite `size`."""
        point = self.at([0.5] * len(self.dimensions))
        for branch in self._branches:
            if index < _size(branch):
                break
            index -= int(_size(branch))
        for name, options in branch.items():
            assert options is not None
            index, digit = divmod(index, len(options))
            point[name] = options[digit]
        return point

    def _rate(self, optimizer: Value, multiple: Value) -> float:
        # Rounded, so that a grid reads 0.0009 and not 0.00089999...
        return float(f"{self.base_rates[str(optimizer)] * float(multiple):.6g}")

    @cached_property
    def _branches(self) -> list[dict[str, Sequence[Value] | None]]:
        """For each setting of the switches, the values of the dimensions that take effect."""
        listed = {n: d.values for n in SWITCHES[1:] if (d := self.dimensions.get(n)) and d.values}
        branches = []
        for network, *values in product(self.networks, *listed.values()):
            point = {"network": network, **dict(zip(listed, values, strict=True))}
            idle, fixed = without_effect(network, point), {n: [v] for n, v in point.items()}
            active = (item for item in self.dimensions.items() if item[0] not in idle)
            if (branch := {name: fixed.get(name, d.values) for name, d in active}) not in branches:
                branches.append(branch)
        return branches


def check_names(given: Mapping[str, Dimension], own_network: bool) -> None:
    """Only the user's own network can take hyperparameters that hpsearch does not know."""
    for name in given:
        if name not in HYPERPARAMETERS and (not own_network or name == LR_MULTIPLE):
            raise unknown("hyperparameter", name, HYPERPARAMETERS)


def _size(branch: Mapping[str, Sequence[Value] | None]) -> float:
    return math.prod(math.inf if options is None else len(options) for options in branch.values())


def _nearest(dimension: Dimension, value: Value | None) -> Value:
    if value is None:
        return dimension.at(0.5)
    if isinstance(value, str) or (isinstance(dimension, Choice) and not dimension.ordered):
        return value if value in dimension else dimension.at(0.5)
    if isinstance(dimension, Range):
        return dimension.nearest(value)
    return min(dimension.values, key=lambda listed: abs(float(listed) - value))
