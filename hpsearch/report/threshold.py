"""For two classes: what each threshold would flag, as a control and as curves."""

import shlex
from collections.abc import Iterator

import numpy as np

from hpsearch.report import charts
from hpsearch.report.blocks import Block, Chart, Json, ThresholdControl
from hpsearch.report.charts import axis, chart
from hpsearch.report.network_summary import NetworkSummary
from hpsearch.report.text import figure
from hpsearch.tabular.thresholds import Cuts

# Every number of three significant digits, down to a millionth. The control offers no others.
_STEPS = [float(f"{digits}e{power}") for power in range(-8, -2) for digits in range(100, 1000)]
_CURVE_POINTS = 400


def choice(summary: NetworkSummary) -> Iterator[Block]:
    if not (threshold := summary.verdict.get("threshold")):
        return
    evidence, name = summary.evidence, summary.study.name
    cuts = {"tuning": evidence.cuts()}
    if "test" in summary.verdict:
        cuts["test"] = evidence.test().cuts
    words = ["hpsearch", "threshold", *["--"] * name.startswith("-"), name]
    yield ThresholdControl(
        {
            "value": threshold["value"],
            "costs": threshold.get("costs") or [1, 1],
            "classes": summary.study.about["classes"],
            "command": shlex.join(words),
            "steps": {rows: _steps(each, threshold["value"]) for rows, each in cuts.items()},
        }
    )
    rows, shown = [*cuts.items()][-1]
    if shown.hits[-1] and shown.false_alarms[-1]:
        yield from _curves(shown, rows, threshold["value"])


def _steps(cuts: Cuts, stored: float) -> list[list[float]]:
    """A threshold, and the false alarms and hits from there up, wherever those change."""
    thresholds = np.unique([0, *_STEPS, 1, stored])
    counts = np.stack(cuts.at(thresholds), axis=1)
    changes = np.append(np.diff(counts, axis=0).any(axis=1), True)
    changes[0] = True  # which holds the totals
    return np.column_stack([thresholds, counts.round(6)])[changes].tolist()


def _curves(cuts: Cuts, rows: str, stored: float) -> Iterator[Chart]:
    picks = np.linspace(0, len(cuts.thresholds) - 1, _CURVE_POINTS).astype(int)
    thresholds = np.append(cuts.thresholds[np.unique(picks)], stored)
    alarms, hits = cuts.at(thresholds)
    rates = {
        "false-positive rate": alarms / cuts.false_alarms[-1],
        "recall": hits / cuts.hits[-1],
        "precision": hits / np.where(hits + alarms > 0, hits + alarms, np.nan),
    }
    texts = [f"threshold {figure(value)}" for value in thresholds.tolist()]
    caption = f"On the {rows} rows. The dot is the threshold above."
    for title, across, up, guides in (
        ("ROC curve", "false-positive rate", "recall", [charts.guide([0, 1], [0, 1])]),
        ("Precision and recall", "recall", "precision", []),
    ):
        x, y = (
            [None if np.isnan(v) else round(v, 5) for v in rates[n].tolist()] for n in (across, up)
        )
        hover: Json = {"hoverinfo": "text+x+y", "showlegend": False}
        curve = charts.line("", x[:-1], y[:-1], charts.color(0)) | hover | {"text": texts[:-1]}
        mark = charts.dots("", x[-1:], y[-1:], charts.color(1), size=12, opacity=1)
        mark |= hover | {"meta": {"follows": [across, up]}}
        ends: Json = {"range": [-0.03, 1.03]}
        yield chart(title, caption, [*guides, curve, mark], axis(across, **ends), axis(up, **ends))
