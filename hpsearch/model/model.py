"""Predicting from raw rows."""

import logging
import os
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hpsearch.core import values
from hpsearch.core.config import Config
from hpsearch.core.errors import InputError, within
from hpsearch.core.files import replacing
from hpsearch.core.machine import usable_cores
from hpsearch.core.problem import Array, Weights
from hpsearch.core.roles import Roles
from hpsearch.core.settings import Settings
from hpsearch.data.encoding import Encoding
from hpsearch.data.target import Target
from hpsearch.engine import rules
from hpsearch.engine.forward import forward, log_softmax
from hpsearch.engine.network import Build
from hpsearch.model.intervals import Intervals, parse_coverage
from hpsearch.model.saving import to_bytes

if TYPE_CHECKING:
    from torch import nn

    from hpsearch.data.reading.table import Table

_FEW_ROWS, _MANY_ROWS = 128, 8192

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Member:
    config: Config
    weights: Weights
    share: float = 1.0  # of the model's average, relative to the other members'


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A weighted average of networks.

    `rows` is a DataFrame, an array, the path of a table, a list of records, or one record as a dict
    or a pandas Series.
    """

    encoding: Encoding
    members: tuple[Member, ...]
    threshold: float = 0.5
    network: str | None = None  # the name of the user's own
    table: str | None = None  # a digest of the file that it was trained on
    build: Build | None = None  # never stored: the user supplies it again
    intervals: tuple[Intervals, ...] = ()  # one for each numeric target

    def __repr__(self) -> str:
        target = self.encoding.target
        networks = len(self.members)
        return f"<hpsearch {target.kind} model of {', '.join(target.names)}: {networks} networks>"

    @property
    def classes(self) -> Array:
        """In the order of `predict_proba`'s columns."""
        target = self._classifier()
        return np.array(target.names) if target.kind == "multilabel" else target.labels(0)

    def predict(self, rows: Any) -> Array:
        """Numbers or class labels: (rows,) for one target, else (rows, targets)."""
        decided = self.decide(self.outputs(self.encode(rows)))
        return decided[0] if len(decided) == 1 else np.stack(decided, axis=1)

    def predict_proba(self, rows: Any) -> Array:
        """(rows, classes)."""
        self._classifier()
        return self._by_class(self.outputs(self.encode(rows)))

    def predict_interval(self, rows: Any, coverage: float = 0.9) -> tuple[Array, Array]:
        """Lower and upper bounds that hold the true values of this share of rows like the model's.

        Each has the shape of `predict`'s result.
        """
        x = self.encode(rows)
        lower, upper = self._bounds(x, self.outputs(x), coverage)
        return (lower[0], upper[0]) if len(lower) == 1 else (lower.T, upper.T)

    def predict_frame(
        self, rows: Any, *, keep: str | Sequence[str] = (), interval: float | None = None
    ) -> Any:
        """The table that `hpsearch predict` writes, with classes and copies in their own types.

        `keep` names more columns to copy through, and `interval` adds bounds of that coverage.
        pandas gives pandas, with the same index. Anything else gives a Polars DataFrame.
        """
        from hpsearch.data.writing import frame_like

        table = self.encoding.read(rows, Settings())
        copied = self._copied(table, keep)
        columns = self._results(table, self.decide, interval)
        return frame_like(rows, table, _headings(copied, columns), columns)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the .safetensors file that `hpsearch.load` and `hpsearch predict` read."""
        if Path(path).suffix.lower() != ".safetensors":
            raise InputError(f"{path} is not a name for a model; end it with .safetensors")
        with replacing(Path(path)) as scratch:
            scratch.write_bytes(to_bytes(self))

    def encode(self, rows: Any) -> Array:
        """(rows, inputs) in float32: what `to_torch()` and exported graphs take."""
        return self._inputs(self.encoding.read(rows, Settings()))

    def to_torch(self) -> "nn.Module":
        """A module from `encode(rows)` to numbers in the target's units, or to probabilities."""
        from hpsearch.model.ensemble import Ensemble

        return Ensemble(self).eval()

    def scored(
        self, rows: Any, reading: Settings, keep: Sequence[str] = (), interval: float | None = None
    ) -> dict[str, Any]:
        """The columns that `hpsearch predict` writes."""
        table = self.encoding.read(rows, reading)
        copied = self._copied(table, keep)
        columns = self._results(table, self._written, interval)
        return {to: table.text(name) for to, name in _headings(copied, columns).items()} | columns

    def outputs(self, x: Array) -> Array:
        """(rows, outputs) from encoded rows: numbers in the target's units, or probabilities."""
        if len(x) <= _FEW_ROWS and not self.network:
            x = x.astype(np.float64)  # costs nothing, and float32 rounds by a row's position
        target = self.encoding.target
        mean = self._mean(x) if len(x) <= _MANY_ROWS or self.network else self._mean_on_threads(x)
        return np.maximum(mean, target.floor) if target.is_numeric else mean

    def decide(self, outputs: Array) -> list[Array]:
        """One prediction for each row, for each target."""
        target = self.encoding.target
        if target.is_numeric:
            return list(outputs.T)
        return [target.labels(i)[chosen] for i, chosen in enumerate(self._chosen(outputs))]

    @property
    def sizes(self) -> tuple[Roles, int]:
        """What each network's inputs are, and how many outputs it has."""
        return self.encoding.roles, self.encoding.target.outputs

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_functions"}

    @cached_property
    def _functions(self) -> list[Callable[[Array], Array]]:
        sizes = self.sizes
        return [forward(m.config, m.weights, *sizes, self.build) for m in self.members]

    def _mean(self, x: Array) -> Array:
        total = np.zeros((len(x), self.encoding.target.outputs))
        for run, member in zip(self._functions, self.members, strict=True):
            total += member.share * linked(self.encoding.target, run(x))
        return total / sum(member.share for member in self.members)

    def _mean_on_threads(self, x: Array) -> Array:
        from threadpoolctl import threadpool_limits

        pieces = np.split(x, range(_MANY_ROWS, len(x), _MANY_ROWS))
        with threadpool_limits(1), ThreadPoolExecutor(usable_cores()) as threads:
            return np.concatenate(list(threads.map(self._mean, pieces)))

    def _chosen(self, outputs: Array) -> Array:
        """(targets, rows): the index of each predicted class."""
        if self.encoding.target.kind == "multiclass":
            return outputs.argmax(axis=1)[None]
        return (self.threshold <= outputs.T).astype(int)

    def _written(self, outputs: Array) -> list[Array]:
        """As `decide`, with classes spelled as the training table spelled them."""
        target = self.encoding.target
        if not target.keys:  # numbers, or a model that stored no spellings
            return self.decide(outputs)
        pairs = zip(target.classes, self._chosen(outputs), strict=True)
        return [np.array(classes)[chosen] for classes, chosen in pairs]

    def _results(
        self, table: "Table", decide: Callable[[Array], list[Array]], interval: float | None
    ) -> dict[str, Array]:
        target, x = self.encoding.target, self._inputs(table)
        outputs = self.outputs(x)
        kinds: dict[str, Any] = {"prediction": decide(outputs)}
        if interval is not None:
            kinds["lower"], kinds["upper"] = self._bounds(x, outputs, interval)
        columns = {
            f"{kind}_{name}" if len(target.names) > 1 else kind: by_target[index]
            for index, name in enumerate(target.names)
            for kind, by_target in kinds.items()
        }
        if not target.is_numeric:
            labels = target.names if target.kind == "multilabel" else target.classes[0]
            chances = self._by_class(outputs).T.astype(np.float32)
            columns |= {f"p_{label}": p for label, p in zip(labels, chances, strict=True)}
        return columns

    def _bounds(self, x: Array, outputs: Array, coverage: float) -> Array:
        """(2, targets, rows)."""
        if not self.encoding.target.is_numeric:
            raise InputError(
                "this model predicts classes, and intervals are for numbers; its probabilities "
                "(the p_ columns, or predict_proba) say how sure it is"
            )
        if not self.intervals:
            raise InputError(
                "this model was stored without intervals; run its table again under a new --study "
                "name, and use that model"
            )
        with within("the interval"):
            coverage = parse_coverage(coverage)
        pairs = zip(self.intervals, outputs.T, strict=True)
        bounds = np.stack([each.bounds(x, predicted, coverage) for each, predicted in pairs], 1)
        return np.maximum(bounds, self.encoding.target.floor[:, None])

    def _copied(self, table: "Table", keep: str | Sequence[str]) -> list[str]:
        """The table's columns that go through to the predictions."""
        usual = filter(None, (*self.encoding.ids, self.encoding.group, self.encoding.time))
        with within("keep"):
            wanted = values.texts([keep] if isinstance(keep, str) else list(keep))
        names = [*filter(None, map(table.named, usual)), *table.find("--keep", wanted)]
        return list(dict.fromkeys(names))

    def _inputs(self, table: "Table") -> Array:
        x, warnings = self.encoding.inputs(table)
        for warning in warnings:
            log.warning("%s", warning)
        return x

    def _by_class(self, outputs: Array) -> Array:
        return (
            np.hstack([1 - outputs, outputs]) if self.encoding.target.kind == "binary" else outputs
        )

    def _classifier(self) -> Target:
        if self.encoding.target.is_numeric:
            raise InputError("this model predicts numbers, so it has no classes; use predict")
        return self.encoding.target


def _headings(copied: Sequence[str], taken: Collection[str]) -> dict[str, str]:
    """The copied columns by their headings, which give way to those that are `taken`."""
    names: dict[str, str] = {}
    for name in copied:
        heading = name
        while heading in taken or heading in names:
            heading = f"input_{heading}"
        names[heading] = name
    return names


def linked(target: Target, logits: Array) -> Array:
    """One network's logits as numbers in the target's units, or as probabilities."""
    z = logits.astype(np.float64)
    if target.is_numeric:
        return rules.unlinked(target.link, z, np.array(target.center), np.array(target.scale))
    return np.exp(log_softmax(z)) if target.kind == "multiclass" else rules.sigmoid(z)
