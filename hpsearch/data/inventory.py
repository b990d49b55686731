"""What became of each column of a table, in plain words."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, NotRequired, TypedDict

from hpsearch.core.errors import listing
from hpsearch.data.column import DATE, TEXT, Column
from hpsearch.data.encoding import Encoding
from hpsearch.data.schema import Schema
from hpsearch.data.target import Target

if TYPE_CHECKING:
    from hpsearch.data.selection import Selection

_ASIDE = {
    "group": "rows that share a value stay on one side of each split",
    "time": "orders the rows, so that later ones are validated and tested on",
    "weight": "says how much each row counts",
}


class Entry(TypedDict):
    column: str
    role: str  # input, target, group, time, weight, dropped or left out; or two, as "time, input"
    kind: NotRequired[str]  # a column that was never read has no kind, and no share
    missing: NotRequired[float]  # the share of the table's rows
    treatment: str


class Inventory(NamedTuple):
    entries: Sequence[Entry] = ()  # in the table's order
    in_brief: Sequence[str] = ()  # the notes that say no more than the entries do


def of_table(
    table: "Selection",
    encoding: Encoding,
    inputs: Sequence[Column],
    left_out: Mapping[str, str],
    telling: Collection[str],
) -> list[Entry]:
    """`inputs` have the tuning rows, `left_out` has reasons, and `telling` look like ids."""
    aside = filter(None, (table.groups, table.weights, table.times))
    read = {column.name: column for column in (*aside, *table.columns, *table.targets)}
    uses = _uses(encoding)
    for name, why in left_out.items():
        uses.setdefault(name, {"left out": [why]})
    for column in inputs:
        if table.missing[column.name] and len(column.present) == len(column.values):
            uses[column.name]["input"].append("never missing in the tuning rows")
    for name in telling:
        uses[name]["input"].insert(0, "like an id, but kept since the target follows it")
    return [
        _entry(name, uses.get(name), read.get(name), table.missing.get(name, 0))
        for name in table.all_names
    ]


def of_task(encoding: Encoding, columns: Collection[Column]) -> Inventory:
    uses = _uses(encoding)
    return Inventory([_entry(column.name, uses[column.name], column, 0) for column in columns])


def unit_of(schema: Schema) -> str:
    return "seconds" if schema.duration else schema.unit


def merges(column: Column, most: int = 5) -> str:
    return listing((" = ".join(repr(s[:40]) for s in same[:4]) for same in column.merged), most)


def _uses(encoding: Encoding) -> dict[str, dict[str, list[str]]]:
    """By column, and then by role: what is done."""
    uses: dict[str, dict[str, list[str]]] = {}
    for index, name in enumerate(encoding.target.names):
        uses[name] = {"target": [_predicted(encoding.target, index)]}
    for role, said in _ASIDE.items():
        if name := getattr(encoding, role):
            uses.setdefault(name, {})[role] = [said]
    for feature in encoding.features:
        uses.setdefault(feature.name, {})["input"] = [each.words for each in feature.treatments]
    return uses


def _predicted(target: Target, index: int) -> str:
    if target.is_numeric:
        return "predicted as a number" + ", never below 0" * bool(target.floor[index] == 0)
    classes = target.classes[index]
    if target.kind == "multiclass":
        return f"predicted as one of {len(classes):,} classes: {listing(classes, 10)}"
    return f"predicted as the probability of {classes[1]}, against {classes[0]}"


def _entry(
    name: str, uses: Mapping[str, list[str]] | None, column: Column | None, missing: float
) -> Entry:
    uses = uses or {"dropped": ["named in --drop"]}
    done = [step for steps in uses.values() for step in steps]
    entry: Entry = {"column": name, "role": ", ".join(uses), "treatment": "; ".join(done)}
    if column is None:
        return entry
    if "left out" not in uses:
        entry["treatment"] = "; ".join([*_reading(column), *done])
    return entry | {"kind": _kind(column), "missing": float(f"{missing:.4g}")}


def _reading(column: Column) -> list[str]:
    unreadable = len(column.unreadable)
    return [
        *[f"unreadable cells taken as missing ({unreadable:,})"] * bool(unreadable),
        *[f"spellings merged ({merges(column, 1)})"] * bool(column.merged),
        *["moved to UTC"] * column.schema.zoned,
    ]


def _kind(column: Column) -> str:
    schema = column.schema
    if column.kind == TEXT:
        return "category"
    details = [unit_of(schema), "decimal comma" * (schema.decimal == "comma")]
    detail = schema.date_order if column.kind == DATE else ", ".join(filter(None, details))
    return f"{column.kind} ({detail})" if detail else column.kind
