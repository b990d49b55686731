"""How a trial looks in any chart, and the axis that its value is read from."""

from collections.abc import Sequence

from hpsearch.core.trial import COMPLETE, DIVERGED, FAILED, PRUNED, Record
from hpsearch.report import charts
from hpsearch.report.blocks import Json
from hpsearch.report.factors import Factor, written
from hpsearch.report.scales import Scale
from hpsearch.report.text import figure

STYLES = {  # in the order of drawing
    PRUNED: (charts.GREY, "circle-open"),
    COMPLETE: (charts.color(0), "circle"),
    DIVERGED: (charts.color(3), "x"),
    FAILED: (charts.color(5), "square"),
}
_LINE = 40  # characters of a hover label that fit on a phone


def outcome(trial: Record, scales: Sequence[Scale]) -> str:
    if not trial.values:
        return trial.state
    values = ", ".join(f"{scale.name} {figure(scale.of(trial))}" for scale in scales)
    return values if trial.state == COMPLETE else f"{trial.state} at {values}"


def hover(trial: Record, scales: Sequence[Scale]) -> str:
    lines = [f"trial {trial.number}: {outcome(trial, scales)}"]
    for name, value in trial.params.items():
        param = f"{name} {written(value)}"
        if len(lines) > 1 and len(lines[-1]) + len(param) < _LINE:
            lines[-1] += f", {param}"
        else:
            lines.append(param)
    return "<br>".join(map(charts.label, lines))


def named(trials: Sequence[Record], scales: Sequence[Scale]) -> Json:
    """What to add to a trace that has a mark for each trial."""
    return {"hovertext": [hover(trial, scales) for trial in trials], "hoverinfo": "text"}


def thinned(ordered: Sequence[Record], most: int) -> list[Record]:
    """About so many, in order: the first few, an even sample, and some of each state."""
    step = -(-len(ordered) // most)
    return [
        trial
        for place, trial in enumerate(ordered)
        if place < most // 10 or place % step == 0 or trial.state != ordered[place - 1].state
    ]


def is_logarithmic(scale: Scale, values: Sequence[float]) -> bool:
    """A log scale spreads out low values, so it suits only those that are minimised."""
    return scale.sign > 0 and 0 < 4 * min(values, default=0) < max(values)


def value_axis(title: str, scale: Scale, values: Sequence[float]) -> Json:
    if is_logarithmic(scale, values):
        return charts.axis(title, log=True)
    low, high = min(values, default=0), max(values, default=0)
    if low == high != 0:  # Plotly would pad it by 1, whatever its size
        return charts.axis(title, range=sorted([0.95 * low, 1.05 * low]))
    return charts.axis(title, rangemode="nonnegative" if low == high == 0 else "normal")


def level_axis(factor: Factor) -> Json:
    """Names that must slant do so to the left: to the right, the last would be left out."""
    ends = [-0.5, len(factor.labels) - 0.5]
    return charts.named_axis(factor.title, factor.labels, range=ends)


def count_axis(title: str, most: float) -> Json:
    """Of whole numbers."""
    return charts.axis(title) | ({"dtick": 1} if most <= 8 else {})
