"""A model's column handling: raw rows in, the network's inputs out."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from hpsearch.core.errors import listing
from hpsearch.core.problem import Array
from hpsearch.data.column import Column
from hpsearch.data.features import Date, Feature, encode, feature_from
from hpsearch.data.target import Target

if TYPE_CHECKING:
    from hpsearch.data.reading.table import Table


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
