"""Why the model says what it says, and what became of the table's columns."""

from collections.abc import Iterator

from hpsearch.report import charts
from hpsearch.report.blocks import Block, Text
from hpsearch.report.network_summary import NetworkSummary


def effects(summary: NetworkSummary) -> Iterator[Block]:
    if reliance := summary.verdict.get("reliance"):
        caption = (
            "How much the best finalist's loss on validation rows rises when a column is shuffled."
        )
        yield charts.bars(
            "Columns that the model relies on", caption, reliance, f"rise in {summary.loss}"
        )
    if linear := summary.verdict.get("linear_weights"):
        title = (
            "The model's weights" if linear["of"] == "model" else "The linear baseline's weights"
        )
        yield charts.bars(
            title,
            "Numbers are standardised, so sizes can be compared.",
            linear["weights"],
            "weight",
        )


def treatments(summary: NetworkSummary) -> Iterator[Block]:
    about = summary.study.about
    yield from (Text(f"Warning: {warning}.", "warning") for warning in about["warnings"])
    yield from map(Text, about["notes"])
