"""Any trial's curve, for the reader to pick, beside that of the best."""

import math
from collections.abc import Iterator

from hpsearch.core.problem import Array
from hpsearch.core.trial import COMPLETE, Record
from hpsearch.report import charts, marks
from hpsearch.report.blocks import Chart, Json
from hpsearch.report.loading import load_curves
from hpsearch.report.network_summary import NetworkSummary
from hpsearch.report.scales import Scale, curve_scale, scales
from hpsearch.report.summary import Summary

_POINTS = 30_000  # shared among the trials
_FEWEST_POINTS, _MOST_POINTS = 5, 200
_IN_FULL = 20  # of the best trials, however many others there are
_MOST_DESCRIBED = 2000  # trials whose params are given on hover


def picker(summary: Summary, ordered: list[Record]) -> Iterator[Chart]:
    """`ordered` has the best trial first."""
    curves = load_curves(summary)
    trials = [trial for trial in ordered if trial.number in curves]
    if not any(len(curve) > 1 for curve in curves.values()) or not trials:
        return
    scale, goals = curve_scale(summary), scales(summary)
    most = min(max(_POINTS // len(trials), _FEWEST_POINTS), _MOST_POINTS)
    lines = [
        _line(trial, curves[trial.number], scale, _MOST_POINTS if place < _IN_FULL else most)
        for place, trial in enumerate(trials)
    ]
    for line, trial in zip(lines[:_MOST_DESCRIBED], trials, strict=False):
        line["hovertext"] = marks.hover(trial, goals)
    best = lines[0] | _style(charts.GREY, 1) | {"name": f"best: {lines[0]['name']}"}
    shown = [best] * (trials[0] is ordered[0] and trials[0].state == COMPLETE and len(trials) > 1)
    step = "epoch" if isinstance(summary, NetworkSummary) else "step"
    x = marks.count_axis(step, max(lines[0]["x"], default=0))
    is_positive = all(min(line["y"], default=1) > 0 for line in lines)
    is_log = is_positive and marks.is_logarithmic(scale, lines[0]["y"])
    y = charts.axis(scale.name, is_log, exponentformat="e")
    if is_log and max(lines[0]["y"]) < 100 * min(lines[0]["y"]):
        y |= {"dtick": "D2", "minorloglabels": "complete"}  # at 1, 2 and 5
    caption = f"As it ran in the search, {step} by {step}. The list has the best first."
    if max(map(len, curves.values())) > most:
        caption += " Long curves are thinned, and keep their best and last points."
    # A template says once what thousands of traces would each repeat.
    layout = {"showlegend": True, "template": {"data": {"scatter": [_style(charts.color(0), 2)]}}}
    drawn = charts.chart("The curve of any trial", caption, shown, x, y, **layout)
    drawn.figure["layout"]["yaxis"] = y  # ticks made for one curve would not suit the next
    labels = (f"trial {trial.number}: {marks.outcome(trial, goals)}" for trial in trials)
    yield drawn._replace(choices={name: [line] for name, line in zip(labels, lines, strict=True)})


def _style(tint: str, width: int) -> Json:
    marker = {"color": tint, "size": width + 2}
    return {"mode": "lines+markers", "line": {"color": tint, "width": width}, "marker": marker}


def _line(trial: Record, curve: Array, scale: Scale, most: int) -> Json:
    steps = (trial.details and trial.details.steps) or range(1, len(curve) + 1)
    values = curve.tolist()
    kept = [index for index, value in enumerate(values) if math.isfinite(value)]
    if len(kept) > most:
        best = (min if scale.sign > 0 else max)(kept, key=values.__getitem__)
        kept = sorted({*kept[:: -(-len(kept) // (most - 2))], best, kept[-1]})
    return {
        "name": f"trial {trial.number}",
        "x": [steps[index] for index in kept],
        "y": [float(f"{scale.shown(values[index]):.5g}") for index in kept],
    }
