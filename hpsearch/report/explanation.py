"""Why the model says what it says, and what became of the table's columns."""

import re
from collections.abc import Iterator, Sequence

from hpsearch.core.errors import listing
from hpsearch.core.verdict import Effects
from hpsearch.report import charts, effect_charts
from hpsearch.report.blocks import Block, Json, Table, Text
from hpsearch.report.effect_charts import percent
from hpsearch.report.network_summary import NetworkSummary
from hpsearch.report.text import counted

_MOST_ROWS = 100
_DETAILS = re.compile(r" \([^;]*\)")  # counts and examples, which would set each column apart


def effects(summary: NetworkSummary) -> Iterator[Block]:
    verdict = summary.verdict
    rises = verdict.get("reliance") or {}
    if any(rise > 0 for rise in rises.values()):
        errors, columns = verdict.get("reliance_errors"), summary.study.about["columns"]
        yield effect_charts.reliance(rises, errors, columns, summary.loss)
    elif rises:
        yield Text("Shuffling a column never made the loss worse: the model found none of use.")
    if (found := verdict.get("effects")) and found["columns"]:
        yield Text(_how_to_read(found, summary))
        is_numeric = summary.spec.kind in ("regression", "multitarget")
        yield from effect_charts.dependence(found, is_numeric)
    if linear := verdict.get("linear_weights"):
        whose = "The model's" if linear["of"] == "model" else "The linear baseline's"
        caption = "Numbers are standardised, so sizes can be compared."
        yield charts.bars(f"{whose} weights", caption, linear["weights"], "weight")


def _how_to_read(found: Effects, summary: NetworkSummary) -> str:
    about = summary.study.about
    weighted = f", weighted by {about['weight']}" if about.get("weight") else ""
    said = (
        f"Below is the model's average prediction of {listing(about['target'], 3)} if every row "
        "had the value shown and kept its other columns. "
        f"It is estimated from {found['rows']:,} draws of tuning rows{weighted}. "
        "A larger dot has more rows at or near it. This is how the model behaves, and need not be "
        "cause and effect."
    )
    if (count := len(found["outputs"])) < about["outputs"]:
        said += f" Of {about['outputs']:,} outputs, the {count} that move most are shown."
    return said


def treatments(summary: NetworkSummary) -> Iterator[Block]:
    about = summary.study.about
    yield from (Text(f"Warning: {warning}.", "warning") for warning in about["warnings"])
    yield from map(Text, about.get("other_notes", about["notes"]))
    if not (entries := about.get("table")):
        return
    groups, caption = [[entry] for entry in entries], ""
    if len(entries) > _MOST_ROWS:
        groups = _alike(entries)
        caption = (
            f"Of the {len(entries):,} columns, those treated alike share a row. "
            "hpsearch best --json lists each, under data.table."
        )
    yield Table(
        "", caption, [["column", "role", "kind", "missing", "treatment"], *map(_row, groups)]
    )


def _alike(entries: Sequence[Json]) -> list[list[Json]]:
    groups: dict[tuple[str, ...], list[Json]] = {}
    for entry in entries:
        treatment = _DETAILS.sub("", entry["treatment"])
        key = entry["role"], entry.get("kind", ""), treatment
        groups.setdefault(key, []).append(entry | {"treatment": treatment})
    return list(groups.values())


def _row(group: Sequence[Json]) -> list[str]:
    first, names = group[0], listing(entry["column"] for entry in group)
    shares = sorted(entry["missing"] for entry in group if "missing" in entry)
    return [
        f"{counted(len(group), 'column')}: {names}" if len(group) > 1 else first["column"],
        first["role"],
        first.get("kind", ""),
        " to ".join(dict.fromkeys(map(percent, shares[:1] + shares[-1:]))),
        first["treatment"],
    ]
