"""What is predicted: the kind of task, and the target's values as the network sees them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hpsearch.core.errors import InputError, listing, unknown
from hpsearch.core.losses import Loss
from hpsearch.core.problem import Array
from hpsearch.data.column import DATE, NUMBER, Column, level_key

NUMERIC_KINDS = ("regression", "multitarget")
MOST_CLASSES = 1000

_YES = ("yes", "y", "true", "t", "positive", "pos")
_NO = ("no", "n", "false", "f", "negative", "neg")


@dataclass(frozen=True)
class Target:
    kind: str
    names: tuple[str, ...]
    classes: tuple[tuple[str, ...], ...] = ()  # for each name; of two, the second is the positive
    numbered: bool = False  # whether the classes are numbers
    center: tuple[float, ...] = ()
    scale: tuple[float, ...] = ()
    never_negative: tuple[bool, ...] = ()  # for each name: whether predictions stop at zero
    keys: tuple[tuple[str, ...], ...] = ()  # `classes` as cells are matched: 1 for 01
    types: tuple[str, ...] = ()  # for each name, of its classes in Python: str, int, float or bool
    # How predictions of it are judged:
    loss: str = "mse"
    metric: str | None = None
    costs: tuple[float, ...] = ()  # of a false alarm and of a miss

    @classmethod
    def learn(
        cls,
        kind: str,
        columns: Sequence[Column],
        positive: str | None = None,
        unscaled: bool = False,
        loss: str | None = None,
    ) -> "Target":
        names = tuple(column.name for column in columns)
        for column in columns:
            if len(column.tally[0]) < 2 and (kind != "multilabel" or not column.is_whole):
                raise InputError(f"the target {column.name} has one value in all tuning rows")
        if kind in NUMERIC_KINDS:
            return cls._numeric(kind, columns, unscaled, loss or usual_loss(kind))
        keys = tuple(
            tuple(map(c.label, c.tally[0])) if kind == "multiclass" else _two_classes(c, positive)
            for c in columns
        )
        classes = tuple(
            tuple(c.written(float(key)) if c.kind == NUMBER else key for key in labels)
            for c, labels in zip(columns, keys, strict=True)
        )
        numbered = all(column.kind == NUMBER for column in columns)
        types = tuple(column.label_type for column in columns)
        return cls(kind, names, classes, numbered, keys=keys, types=types, loss=usual_loss(kind))

    @classmethod
    def _numeric(cls, kind: str, columns: Sequence[Column], unscaled: bool, loss: str) -> "Target":
        link, floors = Loss.of(loss).link, tuple(bool(c.values.min() >= 0) for c in columns)
        if link != "identity" and not all(floors):
            column = columns[floors.index(False)]
            raise InputError(
                f"the target {column.name} goes down to {column.values.min():g}, but the {loss} "
                "loss needs values of 0 or more; use mse or mae, or give --missing for a code"
            )
        seen = [np.log1p(c.values) if link == "log1p" else c.values for c in columns]
        center = tuple(0.0 if unscaled or link == "log" else float(v.mean()) for v in seen)
        scale = tuple(
            1.0 if unscaled else float(v.mean() if link == "log" else v.std()) for v in seen
        )
        names = tuple(column.name for column in columns)
        return cls(kind, names, center=center, scale=scale, never_negative=floors, loss=loss)

    @property
    def link(self) -> str:
        return Loss.of(self.loss).link

    @property
    def floor(self) -> Array:
        """The least that is predicted, for each output of a numeric target."""
        return np.where(self.never_negative or [False] * self.outputs, 0.0, -np.inf)

    def labels(self, index: int) -> Array:
        """One target's classes, in the type that they came in."""
        written = np.array(self.classes[index])
        match self.types[index] if self.types else "str":
            case "bool":
                return np.char.lower(written) == "true"
            case "int":
                return np.array([int(label) for label in written])
            case "float":
                return written.astype(np.float64)
        return written

    @property
    def is_numeric(self) -> bool:
        return self.kind in NUMERIC_KINDS

    @property
    def outputs(self) -> int:
        return len(self.classes[0]) if self.kind == "multiclass" else len(self.names)

    def truth(self, columns: Sequence[Column]) -> Array:
        """(rows, outputs): numbers in their own units, 0 or 1, or one-hot. NaN where unknown."""
        if self.is_numeric:
            numbers = np.stack([column.values for column in columns], axis=1)
            return numbers if self.link == "identity" else np.where(numbers < 0, np.nan, numbers)
        pairs = zip(columns, self.keys or self.classes, strict=True)
        codes = np.stack([column.positions_in(classes) for column, classes in pairs], axis=1)
        hot = codes == np.arange(self.outputs) if self.kind == "multiclass" else codes == 1
        return np.where(codes < 0, np.float32(np.nan), hot)

    def scaled(self, truth: Array) -> Array:
        """What networks are trained on. Under the log link, they predict its logarithm."""
        if not self.is_numeric:
            return truth.astype(np.float32)
        seen = np.log1p(truth) if self.link == "log1p" else truth
        return ((seen - self.center) / self.scale).astype(np.float32)


def usual_loss(kind: str) -> str:
    if kind in NUMERIC_KINDS:
        return "mse"
    return "cross_entropy" if kind == "multiclass" else "binary_cross_entropy"


def infer_kind(columns: Sequence[Column], given: str | None, is_amount: bool = False) -> str:
    """The kind of task, or an error if the target columns cannot be of the `given` kind.

    A target that `is_amount` is not taken for classes because it has few values.
    """
    if dated := [column.name for column in columns if column.kind == DATE]:
        raise InputError(
            f"the target {listing(dated)} holds dates; predict a number or a class, "
            f"or give --column {dated[0]}=category"
        )
    most = max(len(column.tally[0]) for column in columns)
    numeric, one = all(column.kind == NUMBER for column in columns), len(columns) == 1
    if given is None and is_amount and numeric:
        return NUMERIC_KINDS[not one]
    possible = {  # in order of preference
        "binary": one and most <= 2,
        "multilabel": not one and most <= 2,
        "regression": one and numeric and not (given is None and _are_class_codes(columns[0])),
        "multitarget": not one and numeric,
        "multiclass": one
        and most <= MOST_CLASSES
        and (most <= 20 or most < len(columns[0].present) / 2),
    }
    kinds = [kind for kind, fits in possible.items() if fits]
    if given in kinds or (kinds and given is None):
        return given or kinds[0]
    names, cells = listing(column.name for column in columns), "numbers" if numeric else "text"
    remedy = f"try --kind {kinds[0]}" if kinds else "choose another --target"
    raise InputError(
        f"the target {names} holds {cells} with {most:,} distinct values, which does not suit "
        f"{given or 'any kind of task'}; {remedy}"
    )


def _are_class_codes(column: Column) -> bool:
    """A few whole numbers; or more, if they run in steps of one and none is rare."""
    values, counts = column.tally
    if column.is_amount or not column.is_whole or counts.mean() < 5:
        return False
    running = values[0] in (0, 1) and np.ptp(values) == len(values) - 1
    return len(values) <= 10 or (running and len(values) <= 40 and counts.min() * 2 >= counts.max())


def _two_classes(column: Column, positive: str | None) -> tuple[str, ...]:
    values, counts = column.tally
    labels = tuple(map(column.label, values)) if len(values) == 2 else ("0", "1")
    keys = [level_key(label) for label in labels]
    if positive is not None:
        written = tuple(map(column.written, values)) if len(values) == 2 else labels
        found = [label == positive for label in written]
        if not any(found):
            found = [level_key(positive) == key for key in keys]
        if not any(found):
            raise unknown("--positive class", positive, written)
        second = found[1]
    elif column.kind == NUMBER or keys[1] in _YES or keys[0] in _NO:
        second = True
    else:
        second = keys[0] not in _YES and keys[1] not in _NO and counts[1] <= counts[0]
    return labels if second else labels[::-1]
