"""The report as one HTML page that needs nothing from the network."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from hpsearch.core.metrics import LOSS
from hpsearch.core.request import command, with_paths
from hpsearch.core.verdict import measured
from hpsearch.report import model_charts, search_charts
from hpsearch.report.network_summary import BASELINES, NetworkSummary
from hpsearch.report.summary import Summary
from hpsearch.report.text import Rows, figure

_LEADERS, _MOST_COLUMNS = 10, 14


def render(summaries: Sequence[Summary]) -> str:
    """The first study in full, and all of them side by side."""
    summary = summaries[0]
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["figure"] = figure
    template = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
    return template.render(
        summary=summary,
        leaderboard=_fitted(summary.leaderboard(_LEADERS)) if summary.best else None,
        # The page is for sending on, and the folders of this machine are not.
        command=command(with_paths(summary.repeating_options(), lambda path: Path(path).name)),
        comparison=_comparison(summaries) if len(summaries) > 1 else None,
        same_data=len({repr(each.study.spec.subject()) for each in summaries}) == 1,
        mattered=list(search_charts.what_mattered(summary)),
        fronts=list(search_charts.fronts(summary)),
        progress=list(search_charts.progress(summaries)),
        model=_model(summary) if isinstance(summary, NetworkSummary) else None,
        plotly=files("plotly").joinpath("package_data", "plotly.min.js").read_text("utf-8"),
    )


def _fitted(rows: Rows) -> Rows:
    """On its side, if that is much narrower."""
    is_wide = len(rows[0]) > max(_MOST_COLUMNS, len(rows))
    return list(map(list, zip(*rows, strict=True))) if is_wide else rows


def _model(summary: NetworkSummary) -> dict[str, Any]:
    verdict = summary.verdict
    layers = [
        [x["layer"], " × ".join(map(str, x["shape"])), x["parameters"]]
        for x in verdict.get("layers", ())
    ]
    return {
        "layers": layers and [["layer", "weights", "parameters"], *layers],
        "baselines": {BASELINES[n]: text for n, text in verdict.get("baselines_are", {}).items()},
        "columns": list(model_charts.columns(summary)),
        "overfitting": list(model_charts.overfitting(summary)),
        "mistakes": list(model_charts.mistakes(summary)),
    }


def _comparison(summaries: Sequence[Summary]) -> Rows:
    rows: Rows = [["study", "sampler", "trials", "seconds", "measure", "best", "test"]]
    for each in summaries:
        seconds = float(sum(trial.seconds or 0 for trial in each.trials))
        test = each.verdict.get("test") if isinstance(each, NetworkSummary) else None
        tested = test and measured(test, getattr(each.study.spec, "metric", None) or LOSS)
        scores = each.measures[0], each.best[0].value if each.best else None, tested
        rows.append([each.study.name, each.study.spec.sampler, each.finished, seconds, *scores])
    return rows
