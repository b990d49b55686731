"""Predicting from raw rows."""

import logging
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from hpsearch.core.config import Config
from hpsearch.core.errors import InputError
from hpsearch.core.machine import usable_cores
from hpsearch.core.problem import Array, Weights
from hpsearch.core.roles import Roles
from hpsearch.core.settings import Settings
from hpsearch.data.encoding import Encoding
from hpsearch.data.target import Target
from hpsearch.engine import rules
from hpsearch.engine.forward import forward, log_softmax
from hpsearch.engine.network import Build
from hpsearch.model.intervals import Intervals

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
    """A weighted average of networks. `rows` is a DataFrame, an array or the path of a table."""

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
        """The lower and upper bounds, each shaped as `predict`'s result."""
        x = self.encode(rows)
        pairs = zip(self.intervals, self.outputs(x).T, strict=True)
        bounds = np.stack([each.bounds(x, predicted, coverage) for each, predicted in pairs], 2)
        lower, upper = np.maximum(bounds, self.encoding.target.floor)
        return (lower[:, 0], upper[:, 0]) if len(self.intervals) == 1 else (lower, upper)

    def encode(self, rows: Any) -> Array:
        """(rows, inputs) in float32: what `to_torch()` and exported graphs take."""
        return self._inputs(self.encoding.read(rows, Settings()))

    def to_torch(self) -> "nn.Module":
        """A module from `encode(rows)` to numbers in the target's units, or to probabilities."""
        from hpsearch.model.ensemble import Ensemble

        return Ensemble(self).eval()

    def scored(self, rows: Any, reading: Settings) -> dict[str, Any]:
        """The columns that `hpsearch predict` writes."""
        table, target = self.encoding.read(rows, reading), self.encoding.target
        outputs = self.outputs(self._inputs(table))
        names = (
            [f"prediction_{name}" for name in target.names]
            if len(target.names) > 1
            else ["prediction"]
        )
        columns: dict[str, Any] = dict(zip(names, self._written(outputs), strict=True))
        if not target.is_numeric:
            labels = target.names if target.kind == "multilabel" else target.classes[0]
            chances = self._by_class(outputs).T.astype(np.float32)
            columns |= {f"p_{label}": p for label, p in zip(labels, chances, strict=True)}
        return self._ids(table, taken=columns) | columns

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

    def _ids(self, table: "Table", taken: Collection[str]) -> dict[str, Any]:
        ids: dict[str, Any] = {}
        for found in dict.fromkeys(filter(None, map(table.named, self.encoding.ids))):
            heading = found
            while heading in taken or heading in ids:
                heading = f"input_{heading}"
            ids[heading] = table.text(found)
        return ids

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


def linked(target: Target, logits: Array) -> Array:
    """One network's logits as numbers in the target's units, or as probabilities."""
    z = logits.astype(np.float64)
    if target.is_numeric:
        return rules.unlinked(target.link, z, np.array(target.center), np.array(target.scale))
    return np.exp(log_softmax(z)) if target.kind == "multiclass" else rules.sigmoid(z)
