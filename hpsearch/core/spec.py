"""A study's identity: all that decides which trials it holds and how they score."""

import json
from dataclasses import dataclass
from typing import Any

from hpsearch.core.config import OWN_NETWORK, Config, Params
from hpsearch.core.space import Space

_IDENTITY = (
    "data", "kind", "loss", "unscaled_target", "space", "network", "sampler", "folds", "pruner",
    "patience", "seed", "start_from",
)  # fmt: skip


@dataclass(frozen=True)
class Spec:
    data: str  # a digest of the tuning rows and their splits
    kind: str
    loss: str
    unscaled_target: bool
    space: Space
    network: str | None  # the name of the user's own
    sampler: str
    folds: int
    pruner: str
    patience: int
    seed: int
    start_from: str | None
    epochs: int  # where the space does not set them
    batch_size: int
    # Fixed when the study is created, and no part of its identity:
    window: int = 8  # the fewest trials that may be in flight at once
    starts: tuple[Params, ...] = ()  # the points to try first

    def config(self, params: Params) -> Config:
        defaults: Params = {"epochs": self.epochs, "batch_size": self.batch_size}
        return Config.of(defaults | params | ({"network": OWN_NETWORK} if self.network else {}))

    @property
    def most_epochs(self) -> int:
        epochs = self.space.dimensions.get("epochs")
        return int(epochs.at(1.0)) if epochs else self.epochs

    def differences(self, other: "Spec") -> list[str]:
        """In words, what makes `other` another study. Empty when it is the same."""
        mine, theirs = self._identity(), other._identity()
        changed = [key for key in mine | theirs if mine.get(key) != theirs.get(key)]
        if len(changed) > 1 and {"seed", "folds"} & set(changed):
            changed = [key for key in changed if key != "data"]  # these also alter the digest
        return [
            "other data or splits"
            if key == "data"
            else f"{key} {mine.get(key, 'by default')}, not {theirs.get(key, 'by default')}"
            for key in changed
        ]

    def to_json(self) -> str:
        return json.dumps(vars(self) | {"space": self.space.written()})

    @classmethod
    def from_json(cls, text: str) -> "Spec":
        stored = json.loads(text)
        space = Space.read(stored["space"], own_network=stored["network"] is not None)
        return cls(**stored | {"space": space, "starts": tuple(stored["starts"])})

    def _identity(self) -> dict[str, Any]:
        identity = {key: getattr(self, key) for key in _IDENTITY}
        space = identity.pop("space").written()
        return identity | {f"param {name}": given for name, given in space.items()}
