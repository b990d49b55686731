"""All that decides which trials a study holds and how they score.

A study stores its spec and goes on from that, whatever the running release's defaults are.
"""

from dataclasses import asdict, dataclass, fields
from typing import Any

from hpsearch.core.config import Config, Params
from hpsearch.core.space import Space
from hpsearch.core.steering import Steering

Json = dict[str, Any]

DATA, CODE = "data", "code"  # keys of `differences`, beside those of settings

# The settings that a study owns, and the field that holds each.
_OWNED = {
    "space": "preset",
    "sampler": "sampler",
    "folds": "folds",
    "holdout": "holdout",
    "pruner": "pruner",
    "patience": "patience",
    "seed": "seed",
    "loss": "loss",
    "unscaled_target": "unscaled_target",
    "from": "start_from",
}


@dataclass(frozen=True)
class Inputs:
    """How a study's table became numbers."""

    digest: str  # of the tuning rows, as they were read, and their splits
    keeps_order: bool  # whether the inputs follow the table's columns, and not their contents
    # None where a format 1 study has yet to be resumed:
    labels: str | None = None  # a digest of the names of the columns and their levels
    features: list[Json] | None = None  # the fitted encoding
    file: str | None = None  # a digest of the table's file; empty for a task or a frame


@dataclass(frozen=True)
class Spec:
    inputs: Inputs
    kind: str
    loss: str
    unscaled_target: bool
    holdout: float
    folds: int
    preset: str  # the named space that `space` was made from
    space: Space
    defaults: Params  # of the hyperparameters that the space does not set
    network: str | None  # the name of the user's own
    code: str | None  # its digest, once a process has imported it
    sampler: str
    pruner: str
    patience: int
    seed: int
    start_from: str | None
    steering: Steering
    window: int  # the fewest trials that may be in flight at once
    given: tuple[str, ...]  # what its first command set: settings, and `param NAME`
    starts: tuple[Params, ...] = ()  # the points to try first
    # Whether the model is a weighted choice of the trials' own networks. If not, the finalists
    # are trained again from fresh seeds, and count equally.
    keeps_networks: bool = False
    follows: str | None = None  # the id of a study that could not go on, and gave way to this

    def config(self, params: Params) -> Config:
        return Config.of(self.defaults | params)

    def settings(self) -> Json:
        """Those that the study owns, as options."""
        owned = {key: getattr(self, name) for key, name in _OWNED.items()}
        return owned | ({} if self.loss in ("mse", "mae") else {"loss": None})

    def defaulted(self) -> Json:
        """The settings that its first command left out, with the values that they took."""
        return {key: value for key, value in self.settings().items() if key not in self.given}

    def differences(self, wanted: "Spec") -> dict[str, tuple[Any, Any]]:
        """What makes `wanted` another study: this one's value and that one's, by name."""
        given = {*self.given, *wanted.given}
        mine, theirs = self._identity(given), wanted._identity(given)
        if not (self.code and wanted.code):
            del mine[CODE], theirs[CODE]
        if "window" not in wanted.given:
            del mine["window"], theirs["window"]
        pairs = {key: (mine.get(key), theirs.get(key)) for key in mine | theirs}
        return {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}

    def to_json(self) -> Json:
        plain = {field.name: getattr(self, field.name) for field in fields(self)}
        parts = {"inputs": vars(self.inputs), "steering": asdict(self.steering)}
        return plain | parts | {"space": self.space.to_json()}

    @classmethod
    def from_json(cls, stored: Json) -> "Spec":
        steering = stored["steering"] | {"rungs": tuple(stored["steering"]["rungs"])}
        parts: Json = {
            "inputs": Inputs(**stored["inputs"]),
            "space": Space.from_json(stored["space"]),
            "steering": Steering(**steering),
            "given": tuple(stored["given"]),
            "starts": tuple(stored["starts"]),
        }
        return cls(**stored | parts)

    def _identity(self, given: set[str]) -> Json:
        """Only the dimensions that a command gave count: the others are the study's own affair."""
        space = {
            f"param {n}": dimension.written() for n, dimension in self.space.dimensions.items()
        }
        facts = {DATA: self.inputs.digest, CODE: self.code, "kind": self.kind}
        facts |= {"network": self.network}
        chosen = {name: written for name, written in space.items() if name in given}
        return facts | self.settings() | {"window": self.window} | chosen
