"""The predictions behind a verdict. They are stored, so that another threshold trains nothing."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from hpsearch.core import sealed
from hpsearch.core.network_spec import NetworkSpec
from hpsearch.core.problem import Array
from hpsearch.tabular.metrics import Predictions
from hpsearch.tabular.thresholds import Cuts

MODEL, SINGLE = "model", "single"  # the others that predict are baselines


@dataclass(frozen=True, eq=False)
class Evidence:
    """Arrays by name. Those that are not the model's have a slash and their owner after it.

    The test rows have `truth`, `outputs`, `units`, `weights` and `unseen`. Tuning rows that the
    owner was not trained on have `tuning_truth`, `tuning_chances` and `tuning_weights`.
    """

    spec: NetworkSpec
    arrays: Mapping[str, Array]

    @classmethod
    def from_bytes(cls, spec: NetworkSpec, stored: bytes) -> "Evidence":
        return cls(spec, sealed.load(stored)[0])

    def to_bytes(self) -> bytes:
        """Only two classes have a threshold, and so a later use for the rivals' predictions."""
        is_binary = self.spec.kind == "binary"
        return sealed.save({k: v for k, v in self.arrays.items() if is_binary or "/" not in k}, {})

    def adding(self, owner: str = MODEL, **arrays: Array | None) -> "Evidence":
        added = {_key(name, owner): v.copy() for name, v in arrays.items() if v is not None}
        return replace(self, arrays={**self.arrays, **added})

    @property
    def rivals(self) -> Iterator[str]:
        return (key.partition("/")[2] for key in self.arrays if key.startswith("outputs/"))

    def test(self, owner: str = MODEL, rows: Array | slice = slice(None)) -> Predictions:
        truth, outputs = self.arrays["truth"], self.arrays[_key("outputs", owner)]
        weights = self.arrays["weights"][rows] if "weights" in self.arrays else None
        return Predictions(self.spec.kind, self.spec.loss, truth[rows], outputs[rows], weights)

    def cuts(self, owner: str = MODEL) -> Cuts:
        truth, chances = (self.arrays[_key(f"tuning_{n}", owner)] for n in ("truth", "chances"))
        return Cuts.of(truth, chances, self.arrays.get(_key("tuning_weights", owner)))


def _key(name: str, owner: str) -> str:
    return name if owner == MODEL else f"{name}/{owner}"
