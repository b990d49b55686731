"""A model's column handling: raw rows in, the network's inputs out."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hpsearch.core.errors import InputError, listing
from hpsearch.core.problem import Array
from hpsearch.core.roles import Roles
from hpsearch.core.settings import Settings
from hpsearch.data.column import NUMBER, TEXT, Column
from hpsearch.data.features import Category, Date, Feature, Number, encode
from hpsearch.data.robust import CentredCategory, EmbeddedDate, Lookup, RobustNumber
from hpsearch.data.schema import Schema
from hpsearch.data.target import Target, usual_loss

if TYPE_CHECKING:
    from hpsearch.data.reading.table import Table


_FEATURES = (Number, Category, Date, RobustNumber, CentredCategory, EmbeddedDate, Lookup)


class Labelled(NamedTuple):
    table: "Table"  # aligned
    columns: list[Column]  # one for each feature
    truth: Array  # NaN where the target is missing, or is an unknown class
    warnings: list[str]


@dataclass(frozen=True)
class Encoding:
    features: tuple[Feature, ...]
    target: Target
    columns: tuple[str, ...]  # all of the training table's, in order, for rows with no header
    ids: tuple[str, ...] = ()  # copied through to predictions
    missing: tuple[str, ...] = ()  # declared by the user
    schema: Mapping[str, Schema] = field(default_factory=dict)  # of the columns in use, by name
    text_encoding: str = "utf-8"  # of the training file
    # The columns of --group, --order-by and --weight:
    group: str | None = None
    time: str | None = None
    weight: str | None = None

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @property
    def labels(self) -> list[str]:
        """One for each input."""
        return [label for feature in self.features for label in feature.labels]

    @property
    def roles(self) -> Roles:
        return Roles.of([role for feature in self.features for role in feature.roles])

    def judged_by(self, **how: Any) -> "Encoding":
        """With another `metric` or other `costs` in its target."""
        return replace(self, target=replace(self.target, **how))

    def read(self, source: Any, settings: Settings, also: Sequence[str] = ()) -> "Table":
        """New rows, with the inputs and the columns in `also` named as they were in training."""
        from hpsearch.data.reading.sources import Trained, read_rows

        settings = replace(settings, missing=settings.missing + self.missing)
        needed, everything = {*self.names, *also}, set(self.columns)
        inputs = [name for name in self.columns if name in needed]
        table = read_rows(source, settings, Trained(self.columns, inputs, self.text_encoding))
        unlabelled = everything - set(self.target.names) | needed
        choices = (everything, unlabelled, needed | set(self.ids), needed)
        return table.aligned(inputs, ([n for n in self.columns if n in c] for c in choices))

    def inputs(self, table: "Table") -> tuple[Array, list[str]]:
        """The inputs for a table from `read`, and one warning for each kind of oddity in it."""
        columns, warnings = self._columns(table)
        return encode(self.features, columns), warnings

    def _columns(self, table: "Table") -> tuple[list[Column], list[str]]:
        columns = table.apply({f.name: self._schema_of(f.name, f.kind) for f in self.features})
        places: dict[str, list[str]] = {}
        for feature, column in zip(self.features, columns, strict=True):
            for what, count, example in [*unreadable(column), *feature.oddities(column)]:
                places.setdefault(what, []).append(f"{column.name} ({count}, such as {example!r})")
        warnings = [
            f"{table.name} has {what} in {listing(where, 5)}" for what, where in places.items()
        ]
        warnings += [f"{table.name}: {said}" for column in columns for said in column.assumed]
        return columns, [*table.warnings, *warnings]

    def labelled(self, source: Any, settings: Settings) -> "Labelled":
        """A table with the target as well, read as the training table was."""
        target = self.target
        table = self.read(source, settings, also=target.names)
        inputs, warnings = self._columns(table)
        kind = NUMBER if target.is_numeric else TEXT
        columns = table.apply({name: self._schema_of(name, kind) for name in target.names})
        warnings += [f"{table.name}: {said}" for column in columns for said in column.assumed]
        truth = target.truth(columns)
        if np.isnan(truth).any(axis=1).all():
            raise self._unusable(table, int(np.isnan(truth).sum(axis=0).argmax()))
        if len(target.classes) == 1 and (strangers := _strangers(columns[0], truth)):
            said = f"{table.name} has classes that the model lacks: {listing(strangers, 5)}"
            if len(np.unique(truth[~np.isnan(truth[:, 0])], axis=0)) < 2:
                raise InputError(f"{said}; write them as {listing(map(repr, target.classes[0]))}")
            warnings.append(said)
        return Labelled(table, inputs, truth, warnings)

    def to_json(self) -> dict[str, Any]:
        features = [asdict(feature) | {"type": type(feature).__name__} for feature in self.features]
        schema = {name: _stated(column) for name, column in self.schema.items()}
        return vars(self) | {"features": features, "target": asdict(self.target), "schema": schema}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Encoding":
        return cls(
            tuple(map(feature_from, stored["features"])),
            Target(
                **_frozen_fields({"loss": usual_loss(stored["target"]["kind"])} | stored["target"])
            ),
            tuple(stored["columns"]),
            tuple(stored["ids"]),
            tuple(stored["missing"]),
            {name: Schema(**_frozen_fields(one)) for name, one in stored["schema"].items()},
            stored["text_encoding"],
            *map(stored.get, ("group", "time", "weight")),
        )

    def _schema_of(self, name: str, kind: str) -> Schema:
        return self.schema.get(name) or Schema(kind)  # the built-in tasks come from no table

    def _unusable(self, table: "Table", index: int) -> InputError:
        target = self.target
        name = target.names[index]
        theirs = [repr(cell[:40]) for cell in table.text(name).drop_nulls().head(1)]
        ours = "numbers" if target.is_numeric else listing(map(repr, target.classes[index]), 3)
        return InputError(
            f"{table.name} has no row with a usable target: its column {name} holds "
            f"{listing(theirs) or 'nothing'}, and the training table's holds {ours}; "
            "write them alike"
        )


def feature_from(stored: dict[str, Any]) -> Feature:
    """One of the features in `Encoding.to_json`. A feature holds no others but numbers."""
    fields: Any = {k: Number(**v) if isinstance(v, dict) else _frozen(v) for k, v in stored.items()}
    return {kind.__name__: kind for kind in _FEATURES}[fields.pop("type")](**fields)


def unreadable(column: Column) -> list[tuple[str, int, str]]:
    what = f"unreadable {column.kind}s, taken as missing,"
    return [(what, len(column.unreadable), column.unreadable[0][:40])] if column.unreadable else []


def _strangers(labels: Column, truth: Array) -> list[str]:
    unknown = labels.take(np.isnan(truth[:, 0]))
    return [repr(unknown.label(value)[:40]) for value in unknown.tally[0]]


def _stated(schema: Schema) -> dict[str, Any]:
    """Without the defaults, which would be most of a wide table's model."""
    return {k: v for k, v in vars(schema).items() if k == "kind" or v != getattr(Schema, k)}


def _frozen_fields(stored: dict[str, Any]) -> dict[str, Any]:
    return {key: _frozen(value) for key, value in stored.items()}


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
