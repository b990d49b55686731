"""Charts of how much the model relies on each column, and how its prediction moves with it."""

from collections.abc import Iterator

from hpsearch.core.verdict import Effect, Effects, Point
from hpsearch.report import charts
from hpsearch.report.blocks import Chart, Json
from hpsearch.report.charts import axis, chart, label
from hpsearch.report.text import counted, figure

_MOST_BARS = 15
_ROOM = 36  # characters along an axis, on a phone
_DAY = 86_400
_PLACES = {_DAY: "time of day", 7 * _DAY: "place in the week"}


def reliance(
    rises: dict[str, float], errors: dict[str, float] | None, columns: int, loss: str
) -> Chart:
    useful = sorted((name for name in rises if rises[name] > 0), key=lambda name: -rises[name])
    shown = useful[:_MOST_BARS]
    bars: Json = {
        "type": "bar",
        "orientation": "h",
        "x": [rises[name] for name in shown],
        "y": list(range(len(shown))),
        "marker": {"color": charts.color(0)},
        "hovertext": list(map(label, shown)),
        "hoverinfo": "x+text",
    }
    whose = "the finalists'" if errors else "the best finalist's"
    caption = f"How much {whose} loss on validation rows rises when a column is shuffled."
    if errors:
        reach = [1.96 * errors[name] for name in shown]
        bars["error_x"] = {"array": reach, "color": "#20262d", "thickness": 1, "width": 2}
        pairs = zip(bars["x"], reach, strict=True)
        bars["marker"]["opacity"] = [1 if rise > doubt else 0.4 for rise, doubt in pairs]
        caption += " Whiskers are 95% intervals, and a pale bar may be chance."
    caption += " Columns that can stand in for each other each show less."
    hidden = {
        "with a smaller rise": len(useful) - len(shown),
        "with no rise": len(rises) - len(useful),
        "that looked less likely to matter and went unmeasured": columns - len(rises),
    }
    if parts := [f"{counted(count, 'column')} {why}" for why, count in hidden.items() if count]:
        caption += f" Not shown: {'; '.join(parts)}."
    x, y = axis(f"rise in {loss}"), charts.named_axis("", shown, autorange="reversed")
    height = max(240, 60 + _height_of(y))
    return chart("Columns that the model relies on", caption, [bars], x, y, height=height)


def dependence(effects: Effects, is_numeric: bool) -> Iterator[Chart]:
    """Probabilities share a chart. Targets have units of their own, so the reader picks one."""
    outputs = list(enumerate(effects["outputs"]))
    for effect in effects["columns"]:
        if is_numeric and len(outputs) > 1:
            choices = {name: list(_traces(effect, index, name, 1)) for index, name in outputs}
            yield _chart(effect, [], axis("predicted value"))._replace(choices=choices)
        else:
            traces = [t for at, name in outputs for t in _traces(effect, at, name, len(outputs))]
            yield _chart(effect, traces, _shared_axis(effects, is_numeric))


def _shared_axis(effects: Effects, is_numeric: bool) -> Json:
    """One range for all columns, so that a small effect looks small."""
    (name, *others), plain = effects["outputs"], "prediction" if is_numeric else "probability"
    title = f"predicted {name}" if is_numeric else f"probability of {name}"
    shared = axis(plain if others or len(title) > _ROOM else title)
    heights = [y for each in effects["columns"] for p in _points(each) for y in p["prediction"]]
    if margin := 0.08 * (max(heights) - min(heights)):
        shared["range"] = [min(heights) - margin, max(heights) + margin]
    return shared if is_numeric else shared | {"tickformat": ".3~%"}


def _chart(effect: Effect, traces: list[Json], predictions: Json) -> Chart:
    x, y, height = _value_axis(effect), predictions, 280
    if _is_sideways(effect):
        x, y = y, x | {"range": x["range"][::-1], "showgrid": True}
        height = max(height, 80 + _height_of(y))
    height += 20 * sum(trace.get("showlegend", True) for trace in traces[1:])
    title = f"Prediction by {effect['column']}"
    return chart(title, " ".join(_notes(effect)), traces, x, y, height=height)


def _value_axis(effect: Effect) -> Json:
    if effect["kind"] == "category":
        return charts.named_axis("", _names(effect), range=[-0.5, len(_points(effect)) - 0.5])
    name = f"{effect['column']} ({effect['unit']})" if effect["unit"] else effect["column"]
    title = name if len(name) <= _ROOM else effect["unit"]  # the heading has the name
    if effect["kind"] == "date":
        return axis(title, type="date")
    values = [point["value"] for point in effect["points"]]
    return axis(title, tickvals=values) if len(values) <= 4 else axis(title)


def _notes(effect: Effect) -> Iterator[str]:
    if effect["kind"] == "category":
        if (rest := 1 - sum(point["share"] for point in _points(effect))) > 1e-5:
            yield f"Less common levels, with {percent(rest)} of the rows, are not shown."
    elif missing := effect["missing"]:
        yield f"Dashed: where it is missing, in {percent(missing['share'])} of the tuning rows."
    if cycle := effect["cycle"]:
        yield f"Each row keeps its own {_PLACES.get(int(cycle), 'time of year')}."


def _is_sideways(effect: Effect) -> bool:
    """Whether its levels' names would not fit side by side."""
    names = _names(effect)
    return effect["kind"] == "category" and len(names) * max(map(len, names)) > _ROOM


def _height_of(names: Json) -> int:
    lines = max(text.count("<br>") + 1 for text in names["ticktext"])
    return len(names["ticktext"]) * (6 + 14 * lines)


def _traces(effect: Effect, output: int, name: str, lines: int) -> Iterator[Json]:
    is_named, tint = effect["kind"] == "category", charts.color(output)
    points = _points(effect) if is_named else effect["points"]
    x = list(range(len(points))) if is_named else [point["value"] for point in points]
    y = [point["prediction"][output] for point in points]
    said = _names(effect) if is_named else [f"{value} {effect['unit']}".strip() for value in x]
    sizes = [4 + (24 if lines == 1 else 14) * point["share"] ** 0.5 for point in points]
    hovers = [
        label(f"{name}: {figure(height)} at {value} ({percent(point['share'])} of rows)")
        for height, value, point in zip(y, said, points, strict=True)
    ]
    group = {"legendgroup": str(output), "hoverinfo": "text"}
    marker = {"color": tint, "size": sizes, "opacity": 0.85}
    style = {"mode": "markers" if is_named else "lines+markers", "marker": marker}
    across, up = (y, x) if _is_sideways(effect) else (x, y)
    yield charts.line(name, across, up, tint) | group | style | {"hovertext": hovers}
    if not is_named and (missing := effect["missing"]):
        level = [missing["prediction"][output]] * 2
        line = charts.line("missing", [x[0], x[-1]], level, tint, dash="dash", width=1)
        yield (
            line
            | group
            | {"showlegend": False, "hovertext": label(f"{name}: {figure(level[0])} where missing")}
        )


def _points(effect: Effect) -> list[Point]:
    return [*effect["points"], *filter(None, (effect["rare"], effect["missing"]))]


def _names(effect: Effect) -> list[str]:
    others = ["(rare levels)"] * bool(effect["rare"]) + ["(missing)"] * bool(effect["missing"])
    return [str(point["value"]) for point in effect["points"]] + others


def percent(share: float) -> str:
    """Never 0% for some, or 100% for not all."""
    if 0 < share < 0.001 or 0.995 <= share < 1:
        return "under 0.1%" if share < 0.5 else "over 99%"
    return f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}"
