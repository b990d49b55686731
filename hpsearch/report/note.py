"""What optuna-dashboard shows of a study: its attributes and its Markdown note."""

from hpsearch.report import terminal
from hpsearch.report.summary import Summary
from hpsearch.report.text import figure, span


def attributes(summary: Summary) -> dict[str, str]:
    """With the study's id, these are the five that the dashboard has room for."""
    test, best = summary.verdict.get("test"), summary.best[:1]
    score = (
        test and f"{summary.loss} {figure(test['loss'])} (95% interval {span(test['interval'])})"
    )
    return {
        "verdict": summary.sentence or "not tested",
        "test score": score or "not tested",
        "best": ", ".join(f"{n} {figure(v)}" for record in best for n, v in record.params.items()),
        "data": summary.data,
    }


def markdown(summary: Summary) -> str:
    # Users' words appear only in the indented block, where Markdown and HTML have no effect.
    block = "\n".join(f"    {line}" for line in terminal.report(summary, top=5).splitlines())
    return f"**{summary.sentence or 'Summary'}**\n\n{block}\n"
