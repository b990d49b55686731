"""What optuna-dashboard shows of a study: its attributes and its Markdown note."""

from hpsearch.report import terminal
from hpsearch.report.network_summary import NetworkSummary
from hpsearch.report.summary import Summary
from hpsearch.report.text import figure, span


def attributes(summary: Summary) -> dict[str, str]:
    """With the study's id, these are the five that the dashboard has room for."""
    best = ", ".join(f"{n} {figure(v)}" for r in summary.best[:1] for n, v in r.params.items())
    if not isinstance(summary, NetworkSummary):
        return {"best": best, "objective": summary.subject}
    board = summary.scoreboard if "test" in summary.verdict else None
    score = board and f"{board.headline} (95% interval {span(board.interval(board.measure))})"
    tested = {"verdict": summary.sentence or "not tested", "test score": score or "not tested"}
    return tested | {"best": best, "data": summary.subject}


def markdown(summary: Summary) -> str:
    # Users' words appear only in the indented block, where Markdown and HTML have no effect.
    block = "\n".join(f"    {line}" for line in terminal.report(summary, top=5).splitlines())
    verdict = f"**{summary.sentence}**\n\n" if summary.sentence else ""
    return f"### Current summary\n\n{verdict}{block}\n"
