"""A study as a notebook shows it: a short report in HTML, and Plotly figures."""

from typing import Any

from hpsearch.report.markup import element, paragraphs, table
from hpsearch.report.network_summary import NetworkSummary
from hpsearch.report.summary import Summary
from hpsearch.report.text import counted


def report(summary: Summary, top: int) -> str:
    about = summary.study.about
    warnings = (f"Warning: {warning}." for warning in about.get("warnings", ()))
    parts = [
        element("h4", f"{summary.study.name}, {summary.headline}"),
        paragraphs(summary.subject, " ".join(about.get("notes", ())), *warnings),
        table(summary.leaderboard(top)) if summary.best else "",
    ]
    if isinstance(summary, NetworkSummary):
        parts.append(paragraphs(summary.ensemble))
        if "test" in summary.verdict:
            board = summary.scoreboard
            parts.append(table(board.rows(f"On {counted(board.test['rows'], 'test row')}")))
            parts.append(paragraphs(" ".join(summary.score_notes())))
    return "".join([*parts, paragraphs(summary.sentence, *summary.remarks())])


def figures(summary: Summary) -> dict[str, Any]:
    """The page's charts, by title."""
    from plotly.graph_objects import Figure

    from hpsearch.report.blocks import Chart
    from hpsearch.report.charts import label
    from hpsearch.report.sections import sections

    charts = (b for each in sections(summary) for b in each.blocks if isinstance(b, Chart))
    return {
        chart.title: Figure(chart.figure)
        .add_traces(next(iter((chart.choices or {}).values()), []))
        .update_layout(title=label(chart.title), template="plotly_white", height=420, margin_t=80)
        for chart in charts
    }
