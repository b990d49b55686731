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

    from hpsearch.report import model_charts, search_charts
    from hpsearch.report.charts import label

    charts = [
        *search_charts.what_mattered(summary),
        *search_charts.fronts(summary),
        *search_charts.progress([summary]),
    ]
    if isinstance(summary, NetworkSummary):
        for section in (model_charts.columns, model_charts.overfitting, model_charts.mistakes):
            charts += section(summary)
    return {
        chart.title: Figure(chart.figure).update_layout(
            title=label(chart.title), template="plotly_white", height=420, margin_t=80
        )
        for chart in charts
    }
