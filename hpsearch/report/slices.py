"""The results against one hyperparameter: a table of its values, and a chart of its trials."""

from collections.abc import Sequence
from itertools import product

from hpsearch.core.dimensions import Range
from hpsearch.core.trial import COMPLETE, Record
from hpsearch.report import charts, marks
from hpsearch.report.blocks import Chart, Json, Table
from hpsearch.report.factors import Factor, Tally, tallies
from hpsearch.report.scales import Scale
from hpsearch.report.text import Rows, counted, figure

_MOST_ROWS = 25
_FAR = 4  # times as far from the best as three quarters of the trials are


def table(factor: Factor, ordered: dict[Scale, list[Record]]) -> Table:
    """`ordered` has the trials for each goal, best first."""
    goals = {scale: tallies(trials, factor) for scale, trials in ordered.items()}
    first = next(iter(goals.values()))
    states = [s for s in marks.STYLES if s != COMPLETE and any(t.states[s] for t in first.values())]
    header = [cell for scale in goals for cell in (f"best {scale.name}", "in trial")]
    rows: Rows = [[factor.title, *header, "trials", *states]]
    for key in sorted([*first][:_MOST_ROWS]):
        bests = [cell for scale, each in goals.items() for cell in _best(each[key], scale)]
        counts = first[key].states
        rows.append([factor.labels[key[0]], *bests, counts.total(), *(counts[s] for s in states)])
    caption = f"The best {_MOST_ROWS} of {len(first):,} values." * (len(first) > _MOST_ROWS)
    return Table(f"The best by {factor.name}", caption, rows)


def _best(tally: Tally, scale: Scale) -> tuple[float | str | None, int | None]:
    leader, pruned, _ = tally
    if not leader.values:
        return None, None
    if pruned and pruned.values and (pruned is leader or scale.loss(pruned) < scale.loss(leader)):
        early = f"pruned at {figure(scale.of(pruned))}"
        return (
            early if pruned is leader else f"{figure(scale.of(leader))} (one {early})",
            leader.number,
        )
    return scale.of(leader), leader.number


def chart(
    factor: Factor, ordered: list[Record], scale: Scale, scales: Sequence[Scale], most: int
) -> Chart:
    """Trials without a value, or with one that would flatten the rest, get a strip of their own."""
    tried = [trial for trial in ordered if trial.number in factor.values]
    leaders = [tally.leader for tally in tallies(tried, factor).values()][:most]
    trials = [*{t.number: t for t in [*leaders, *marks.thinned(tried, most)]}.values()]
    heights = _heights(trials, scale)
    traces = _traces(factor, trials, heights, scales)
    x, y, strip = _axis(factor), marks.value_axis(scale.name, scale, [*heights.values()]), {}
    if len(heights) < len(trials):
        main, edge = ([0, 0.88], [0.92, 1]) if scale.sign > 0 else ([0.12, 1], [0, 0.08])
        ticks = {"tickvals": [0], "ticktext": ["off scale"], "range": [-1, 1]}
        x, y = x | {"anchor": "free", "position": 0}, y | {"domain": main}
        strip = {"yaxis2": charts.axis("", domain=edge) | ticks}
    sampled = f"{len(trials):,} of {counted(len(tried), 'trial')} are drawn, the best among them."
    caption = " ".join(filter(None, [factor.note, sampled * (len(trials) < len(tried))]))
    title = "Results" if len(scales) == 1 else scale.name.capitalize()
    return charts.chart(f"{title} against {factor.name}", caption, traces, x, y, **strip)


def _traces(
    factor: Factor, trials: list[Record], heights: dict[int, float], scales: Sequence[Scale]
) -> list[Json]:
    def dots(name: str, some: list[Record], tint: str, **style: object) -> Json:
        x, y = [_place(factor, t) for t in some], [heights.get(t.number, 0) for t in some]
        strip = {} if some[0].number in heights else {"yaxis": "y2"}
        return charts.dots(name, x, y, tint, **style) | marks.named(some, scales) | strip

    traces: list[Json] = []
    for (state, (tint, symbol)), is_placed in product(marks.STYLES.items(), (True, False)):
        if some := [t for t in trials if t.state == state and (t.number in heights) == is_placed]:
            legend = {"showlegend": all(t["name"] != state for t in traces), "legendgroup": state}
            traces.append(dots(state, some, tint, symbol=symbol) | legend)
    if (best := trials[0]).state == COMPLETE and best.number in heights:
        traces.append(dots("best", [best], charts.color(1), symbol="star", size=13, opacity=1))
        if isinstance(whole := factor.dimension, Range) and not factor.listed:
            traces.insert(0, charts.guide([whole.low, whole.high], [heights[best.number]] * 2))
    return traces


def _heights(trials: list[Record], scale: Scale) -> dict[int, float]:
    """By number, the values that belong on the axis."""
    values = {trial.number: scale.of(trial) for trial in trials if trial.values}
    if not (losses := sorted(scale.sign * value for value in values.values())):
        return values
    usual = losses[len(losses) * 3 // 4]
    limit = losses[0] + _FAR * (usual - losses[0]) if usual > losses[0] else losses[-1]
    return {number: value for number, value in values.items() if scale.sign * value <= limit}


def _place(factor: Factor, trial: Record) -> float:
    if not factor.listed:
        return float(factor.values[trial.number])
    return round(factor.levels[trial.number] + (trial.number * 0.618 % 1 - 0.5) * 0.4, 3)  # spread


def _axis(factor: Factor) -> Json:
    if factor.listed:
        return marks.level_axis(factor)
    return charts.axis(factor.title, getattr(factor.dimension, "log", False))
