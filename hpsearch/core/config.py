"""One configuration of the hyperparameters, and the layers that it describes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from hpsearch.core import values
from hpsearch.core.dimensions import Hyperparameter, Params, Value

if TYPE_CHECKING:
    from hpsearch.core.roles import Roles

# The default learning rate is searched as a multiple of these.
BASE_LR = {
    "sgd": 0.03,
    "momentum": 0.003,
    "rmsprop": 0.001,
    "adadelta": 0.3,
    "adam": 0.001,
    "adamax": 0.002,
    "adamw": 0.001,
}
ACTIVATIONS = ("relu", "sigmoid", "tanh", "linear")
INITS = ("lecun_normal", "glorot_normal", "he_normal")
QUIET_INIT = "quiet"  # LeCun's, with an output that starts near the target's mean or base rates
NETWORKS = ("mlp", "conv1d")
CUSTOM_NETWORK = "own"
LR_MULTIPLE = "lr_multiple"  # a dimension that stands for `lr`, over its optimizer's base rate


HYPERPARAMETERS = {
    "network": Hyperparameter(values.one_of("network", NETWORKS)),
    "units": Hyperparameter(values.whole(1, 16_384), "log"),
    "filters": Hyperparameter(values.whole(1, 1024), "log"),
    "kernel_size": Hyperparameter(values.whole(1, 255), "linear"),
    "depth": Hyperparameter(values.whole(0, 64), "linear"),
    "lr": Hyperparameter(values.positive, "log"),
    "optimizer": Hyperparameter(values.one_of("optimizer", BASE_LR)),
    "activation": Hyperparameter(values.one_of("activation", ACTIVATIONS)),
    "init": Hyperparameter(values.one_of("initializer", (*INITS, QUIET_INIT))),
    "dropout": Hyperparameter(values.share, "linear"),
    "l1": Hyperparameter(values.non_negative, "log"),
    "l2": Hyperparameter(values.non_negative, "log"),
    "lr_decay": Hyperparameter(values.non_negative, "linear"),
    "batch_size": Hyperparameter(values.whole(1, 10**8), "log"),
    "epochs": Hyperparameter(values.whole(1, 100_000), "log"),
    "weight_decay": Hyperparameter(values.non_negative, "log"),
    "beta2": Hyperparameter(values.share, "linear"),
    "warmup": Hyperparameter(values.fraction, "linear"),
    "cooldown": Hyperparameter(values.fraction, "linear"),
    "averaging": Hyperparameter(values.fraction, "linear"),
    "sines": Hyperparameter(values.whole(0, 256), "linear"),
    "frequency": Hyperparameter(values.positive, "log"),
    "sine_gain": Hyperparameter(values.positive, "log"),
    "sine_lr": Hyperparameter(values.non_negative, "log"),
    "scale_lr": Hyperparameter(values.non_negative, "log"),
    "sparsity": Hyperparameter(values.non_negative, "log"),
    "level_lr": Hyperparameter(values.non_negative, "log"),
    "level_dropout": Hyperparameter(values.non_negative, "log"),
    "linear_path": Hyperparameter(values.whole(0, 1), "linear"),
}


SINES = {"sines", "frequency", "sine_gain", "sine_lr"}
LEVELS = {"level_lr", "level_dropout"}
SWITCHES = ("network", "depth", "sines", "scale_lr")  # they decide which others take effect
_MLP_PARTS = SINES | LEVELS | {"scale_lr", "sparsity", "linear_path"}


def without_effect(network: Value, point: Mapping[str, Value]) -> set[str]:
    """The hyperparameters that are ignored, given the `SWITCHES` that the point has."""
    if network == CUSTOM_NETWORK:
        return set()
    idle = _MLP_PARTS | {"units"} if network == "conv1d" else {"filters", "kernel_size"}
    if point["depth"] == 0:  # a linear model
        idle |= {"units", "filters", "kernel_size", "activation", "dropout"} | _MLP_PARTS - LEVELS
    if point.get("sines") == 0:
        idle |= SINES - {"sines"}
    return idle | ({"sparsity"} if point.get("scale_lr") == 0 else set())


@dataclass(frozen=True)
class Config:
    """Everything that an engine needs to know about one trial."""

    epochs: int
    batch_size: int
    network: str = "mlp"
    units: int = 0
    filters: int = 0
    kernel_size: int = 0
    depth: int = 0
    lr: float = 0.001
    optimizer: str = "adam"
    activation: str = "relu"
    init: str = "glorot_normal"
    dropout: float = 0.0
    l1: float = 0.0
    l2: float = 0.0
    lr_decay: float = 0.0
    weight_decay: float = 0.0
    beta2: float = 0.999
    warmup: float = 0.0
    cooldown: float = 0.0
    averaging: float = 0.0
    sines: int = 0
    frequency: float = 1.0
    sine_gain: float = 1.0
    sine_lr: float = 1.0
    scale_lr: float = 0.0
    sparsity: float = 0.0
    level_lr: float = 0.1
    level_dropout: float = 0.0
    linear_path: int = 0
    own: Params = field(default_factory=dict)  # hyperparameters of the user's own network

    @classmethod
    def of(cls, params: Mapping[str, Any]) -> "Config":
        known = {name: value for name, value in params.items() if name in HYPERPARAMETERS}
        return cls(**known, own={n: v for n, v in params.items() if n not in known})

    @property
    def params(self) -> Params:
        return {name: getattr(self, name) for name in HYPERPARAMETERS} | self.own

    def shapes(self, roles: "Roles", outputs: int) -> list[tuple[int, ...]]:
        """Each layer's weight shape: (out, in), or (out, in, kernel) for a convolution."""
        if self.network == "mlp":
            inputs = roles.learned_inputs(self.sines) + len(roles.dense)
            widths = [inputs, *[self.units] * self.depth, outputs]
            return list(zip(widths[1:], widths[:-1], strict=True))
        shapes: list[tuple[int, ...]] = []
        channels, length = 1, roles.inputs
        for _ in range(self.depth):
            shapes.append((self.filters, channels, self.kernel_size))
            # Padding keeps the length, and pooling halves it.
            channels, length = self.filters, math.ceil(length / 2)
        return [*shapes, (outputs, channels * length)]

    def parameters(self, roles: "Roles", outputs: int) -> int:
        """Those that training changes."""
        shapes = self.shapes(roles, outputs)
        scales = shapes[0][1] if self.scale_lr else 0
        layers = sum(math.prod(shape) + shape[0] for shape in shapes)
        return layers + scales + roles.embedding_parameters(self.sines)
