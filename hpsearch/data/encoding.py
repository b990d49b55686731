"""A model's column handling: raw rows in, the network's inputs out."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hpsearch.core.errors import InputError, listing
from hpsearch.core.problem import Array
from hpsearch.core.settings import Settings
from hpsearch.data.column import NUMBER, TEXT, Column
from hpsearch.data.features import Date, Feature, encode, feature_from
from hpsearch.data.target import Target

if TYPE_CHECKING:
    from hpsearch.data.reading.table import Table


class Labelled(NamedTuple):
    table: "Table"  # aligned
    x: Array
    truth: Array  # NaN where the target is missing, or is an unknown class
    warnings: list[str]


@dataclass(frozen=True)
class Encoding:
    features: tuple[Feature, ...]
    target: Target
    columns: tuple[str, ...]  # all of the training table's, in order, for rows with no header
    ids: tuple[str, ...] = ()  # copied through to predictions
    missing: tuple[str, ...] = ()  # declared by the user

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @property
    def labels(self) -> list[str]:
        """One for each input."""
        return [label for feature in self.features for label in feature.labels]

    def align(self, table: "Table", also: Sequence[str] = ()) -> "Table":
        unlabelled = [name for name in self.columns if name not in self.target.names]
        layouts = [self.columns] if also else [self.columns, unlabelled, self.names]
        return table.aligned([*self.names, *also], layouts)

    def inputs(self, table: "Table") -> tuple[Array, list[str]]:
        """The inputs for an aligned table, and one warning for each kind of oddity in it."""
        columns = [
            table.column(f.name, f.kind, f.order if isinstance(f, Date) else None)
            for f in self.features
        ]
        places: dict[str, list[str]] = {}
        for feature, column in zip(self.features, columns, strict=True):
            for what, count, example in [*unreadable(column), *feature.oddities(column)]:
                places.setdefault(what, []).append(f"{column.name} ({count}, such as {example!r})")
        warnings = [
            f"{table.name} has {what} in {listing(where, 5)}" for what, where in places.items()
        ]
        return encode(self.features, columns), [*table.warnings, *warnings]

    def labelled(self, source: Any, settings: Settings) -> "Labelled":
        """A table with the target as well, read as the training table was."""
        from hpsearch.data.reading.sources import read_table

        target = self.target
        table = read_table(source, settings, [*target.names, *self.names])
        table = self.align(table, also=target.names)
        x, warnings = self.inputs(table)
        kind = NUMBER if target.is_numeric or target.numbered else TEXT
        truth = target.truth([table.column(name, kind) for name in target.names])
        if np.isnan(truth).any(axis=1).all():
            raise InputError(f"{table.name} has no row with a usable {listing(target.names)}")
        return Labelled(table, x, truth, warnings)

    def to_json(self) -> dict[str, Any]:
        features = [asdict(feature) | {"kind": feature.kind} for feature in self.features]
        return vars(self) | {"features": features, "target": asdict(self.target)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Encoding":
        target = Target(**{key: _frozen(value) for key, value in stored["target"].items()})
        names = (tuple(stored[key]) for key in ("columns", "ids", "missing"))
        return cls(tuple(map(feature_from, stored["features"])), target, *names)


def unreadable(column: Column) -> list[tuple[str, int, str]]:
    what = f"unreadable {column.kind}s, taken as missing,"
    return [(what, len(column.unreadable), column.unreadable[0][:40])] if column.unreadable else []


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
