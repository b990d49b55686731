"""Plotly figures as plain data. Plotly reads some HTML in its labels, so each is escaped."""

import math
import textwrap
from collections.abc import Sequence
from html import escape
from typing import Any

from hpsearch.report.blocks import Chart as Chart
from hpsearch.report.blocks import Json as Json

COLORS = ("#1f6fb2", "#d9730d", "#2a9461", "#b83b5e", "#7a5cb8", "#8a6d3b", "#17909e")
GREY = "#77818c"
_NAME_WIDTH, _LONGEST_NAME = 24, 72
_LEAST_LOG_SPAN = 0.35  # powers of ten


def label(text: object) -> str:
    # A brace could open a placeholder in a hover template.
    return escape(str(text), quote=False).replace("{", "&#123;")


def color(index: int) -> str:
    return COLORS[index % len(COLORS)]


def axis(title: str, log: bool = False, **more: Any) -> Json:
    plain = {
        "title": {"text": label(title)},
        "automargin": True,
        "fixedrange": True,
        "zeroline": False,
    }
    return plain | {"type": "log" if log else "linear", "ticklabelstandoff": 4} | more


def line(name: str, x: Sequence[Any], y: Sequence[Any], tint: str, **style: Any) -> Json:
    trace = {"type": "scatter", "mode": "lines" if len(x) > 1 else "markers", "name": label(name)}
    return trace | {"x": x, "y": y, "line": {"color": tint, "width": 2} | style}


def dots(name: str, x: Sequence[Any], y: Sequence[Any], tint: str, **style: Any) -> Json:
    marker = {"color": tint, "size": 7 if len(x) < 500 else 4, "opacity": 0.75} | style
    return {
        "type": "scatter",
        "mode": "markers",
        "name": label(name),
        "x": x,
        "y": y,
        "marker": marker,
    }


def guide(x: Sequence[float], y: Sequence[float]) -> Json:
    """A faint line to judge the others by."""
    return line("", x, y, GREY, dash="dot", width=1) | {"showlegend": False, "hoverinfo": "skip"}


def chart(title: str, caption: str, traces: list[Json], x: Json, y: Json, **more: Any) -> Chart:
    layout = {
        "xaxis": _ticked(x, traces, "x"),
        "yaxis": _ticked(y, traces, "y"),
        "height": 320,
        "dragmode": False,  # so that a swipe scrolls the page
        "margin": {"l": 10, "r": 14, "t": 10, "b": 10},
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#20262d"},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "showlegend": sum(trace.get("showlegend", True) for trace in traces) > 1,
    }
    return Chart(title, caption, {"data": traces, "layout": layout | more})


def bars(title: str, caption: str, sizes: dict[str, float], x_title: str, most: int = 15) -> Chart:
    """The largest in size, at the top."""
    shown = dict(sorted(sizes.items(), key=lambda item: abs(item[1]))[-most:])
    trace = {"type": "bar", "orientation": "h", "x": [*shown.values()], "y": [*range(len(shown))]}
    hover = {"hovertext": list(map(label, shown)), "hoverinfo": "x+text"}
    names = named_axis("", list(shown))
    lines = max((text.count("<br>") + 1 for text in names["ticktext"]), default=1)
    if len(sizes) > most:
        caption = f"{caption} These are the largest {most} of {len(sizes):,}.".lstrip()
    traces = [trace | hover | {"marker": {"color": COLORS[0]}}]
    height = max(240, 60 + len(shown) * (5 + 14 * lines))
    return chart(title, caption, traces, axis(x_title), names, height=height)


def heat_map(cells: Sequence[Sequence[Any]], texts: Any, dark_is_high: bool) -> Json:
    trace = {"type": "heatmap", "z": cells, "text": texts, "hoverinfo": "text", "showscale": False}
    colors = {"colorscale": [[0, "#f1f6fb"], [1, COLORS[0]]], "reversescale": not dark_is_high}
    written = {"texttemplate": "%{text}"} if len(cells[0]) <= 12 else {}
    return trace | colors | written | {"xgap": 1, "ygap": 1}


def named_axis(title: str, names: Sequence[str], **more: Any) -> Json:
    """For values 0, 1, 2 and so on that stand for `names`."""
    texts = list(map(_wrapped, names))
    texts = [f"{text} ({n})" if texts.count(text) > 1 else text for n, text in enumerate(texts, 1)]
    more = {"autotickangles": [0, -45, -90]} | more
    return axis(title, showgrid=False, tickvals=list(range(len(names))), ticktext=texts, **more)


def _ticked(axis: Json, traces: list[Json], along: str) -> Json:
    """A log axis with a few plain labels: Plotly's own crowd each other."""
    if axis["type"] != "log":
        return axis
    powers = [
        math.log10(value) for trace in traces for value in trace[along] if value and value > 0
    ] or [0]
    low, high = math.floor(min(powers)), math.ceil(max(powers))
    span = max(powers) - min(powers)
    if span < _LEAST_LOG_SPAN:  # it would have one label, or none
        return axis | {"type": "linear"}
    steps = (1,) if span > 2.5 else (1, 2, 5) if span > 0.7 else (1, 1.5, 2, 3, 4, 6, 8)
    ticks = [step * 10.0**power for power in range(low, high + 1) for step in steps]
    return axis | {"tickvals": ticks, "ticktext": [f"{tick:g}" for tick in ticks]}


def _wrapped(name: str) -> str:
    """On a few lines. A name too long even for those keeps both its ends."""
    if len(name) > _LONGEST_NAME:
        name = f"{name[: _LONGEST_NAME // 2]}…{name[-_LONGEST_NAME // 2 + 1 :]}"
    return "<br>".join(map(label, textwrap.wrap(name, _NAME_WIDTH)))
