"""The search space of networks. A point's params have the real learning rate, and nothing idle."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

from hpsearch.core import presets
from hpsearch.core.config import (
    BASE_LR,
    CUSTOM_NETWORK,
    HYPERPARAMETERS,
    LR_MULTIPLE,
    SWITCHES,
    without_effect,
)
from hpsearch.core.dimensions import Choice, Dimension, Params, Range, Value
from hpsearch.core.errors import unknown
from hpsearch.core.space import Branch, Space


@dataclass(frozen=True)
class NetworkSpace(Space):
    own_network: bool = False
    base_rates: Mapping[str, float] = field(default_factory=lambda: BASE_LR)  # by optimizer

    @classmethod
    def build(
        cls, named: Mapping[str, Dimension], given: Mapping[str, Dimension], own: bool
    ) -> "NetworkSpace":
        """A named space's dimensions, with the user's in their place."""
        dimensions = {**named, **given}
        if "lr" in given:
            del dimensions[LR_MULTIPLE]
        if own:
            used = (dimensions.keys() - {"filters", "kernel_size"}) | given.keys()
        else:
            used = {name for branch in cls(dimensions).branches for name in branch}
        order = [LR_MULTIPLE if n == "lr" and n not in given else n for n in HYPERPARAMETERS]
        order += sorted(given.keys() - HYPERPARAMETERS)
        ours = (n for n in presets.PROMISING if dimensions.get(n) == presets.CORE[n])
        promising = {name: presets.PROMISING[name] for name in ours}
        return cls({n: dimensions[n] for n in order if n in used}, promising, own_network=own)

    @property
    def networks(self) -> tuple[Value, ...]:
        if self.own_network:
            return (CUSTOM_NETWORK,)
        return self.dimensions.get("network", Choice(("mlp",))).gridded().values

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

    def point(self, params: Params) -> Params:
        if "lr" not in params:
            return params
        return params | {
            LR_MULTIPLE: float(params["lr"]) / self.base_rates[str(params["optimizer"])]
        }

    def _rate(self, optimizer: Value, multiple: Value) -> float:
        # Rounded, so that a grid reads 0.0009 and not 0.00089999...
        return float(f"{self.base_rates[str(optimizer)] * float(multiple):.6g}")

    @cached_property
    def branches(self) -> list[Branch]:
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
