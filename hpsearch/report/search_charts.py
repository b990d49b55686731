"""Charts of the search: what mattered, and whether more of it would help."""

import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, combinations

import numpy as np
import optuna

from hpsearch.core.dimensions import Choice, Dimension
from hpsearch.core.trial import COMPLETE, PRUNED, UNFINISHED, Goal, Record
from hpsearch.report import charts
from hpsearch.report.charts import Chart, Json, axis, chart
from hpsearch.report.network_summary import NetworkSummary
from hpsearch.report.summary import Summary
from hpsearch.report.text import figure
from hpsearch.store.distributions import distribution_json
from hpsearch.store.optuna_studies import study_in_memory

_MOST_TICKS = 10
_FEWEST_FOR_IMPORTANCE, _MOST_FOR_IMPORTANCE = 10, 2000


def what_mattered(summary: Summary) -> Iterator[Chart]:
    scored = [trial for trial in summary.trials if trial.values]
    space = summary.space.shown
    varied = {
        n: d for n, d in space.items() if len({t.params[n] for t in scored if n in t.params}) > 1
    }
    if len(varied) > 1 and len(scored) >= _FEWEST_FOR_IMPORTANCE:
        caption = "Optuna's PED-ANOVA: how much each sets the best trials apart from the rest."
        caption += " It is of value 1." * (len(summary.measures) > 1)
        yield charts.bars(
            "Hyperparameter importance",
            caption,
            _importances(scored, varied, summary.study.spec.goals[0].sign),
            "importance",
        )
    is_grid = summary.study.spec.sampler == "grid" and {"units", "lr"} <= varied.keys()
    if is_grid and isinstance(summary, NetworkSummary):
        yield _grid_map(summary, scored)
    for name, dimension in varied.items():
        yield _slice(
            summary, [trial for trial in scored if _has(trial, name, dimension)], name, dimension
        )


def fronts(summary: Summary) -> Iterator[Chart]:
    """For several goals: each pair of them."""
    ahead = {trial.number for trial in summary.best}
    behind = [t for t in summary.trials if t.state == COMPLETE and t.number not in ahead]
    groups = ("other trials", behind, charts.GREY), ("Pareto front", summary.best, charts.color(0))
    for (i, across), (j, up) in combinations(enumerate(summary.measures), 2):
        traces = [
            charts.dots(name, [t.values[i] for t in some], [t.values[j] for t in some], tint)
            | {"text": [f"trial {t.number}" for t in some], "hoverinfo": "text+x+y"}
            for name, some, tint in groups
        ]
        yield chart(f"{up.capitalize()} against {across}", "", traces, axis(across), axis(up))


def progress(summaries: Sequence[Summary]) -> Iterator[Chart]:
    """Studies with one first goal share a pair of charts."""
    for goal in dict.fromkeys(summary.study.spec.goals[0] for summary in summaries):
        lines: tuple[list[Json], list[Json]] = [], []
        for index, summary in enumerate(summaries):
            if summary.study.spec.goals[0] == goal and summary.best:
                *axes, values = _records_broken(summary)
                title, name = f"best {summary.measures[0]}", summary.study.name
                for traces, x in zip(lines, axes, strict=True):
                    traces.append(charts.line(name, x, values, charts.color(index), shape="hv"))
        if lines[0]:
            y = _value_axis(title, goal, [value for trace in lines[0] for value in trace["y"]])
            yield chart("The best against trials", "", lines[0], axis("trials"), y)
            caption = "Seconds spent on trials, summed over cores."
            yield chart("The best against time", caption, lines[1], axis("seconds", log=True), y)


def _has(trial: Record, name: str, dimension: Dimension) -> bool:
    return name in trial.params and trial.params[name] in dimension


def _records_broken(summary: Summary) -> tuple[list[float], list[float], list[float]]:
    """Trials and seconds so far, and the best loss, at each new best and at the end."""
    finished = [trial for trial in summary.trials if trial.state != UNFINISHED]
    seconds = list(accumulate(trial.seconds or 0 for trial in finished))
    sign = summary.study.spec.goals[0].sign
    losses = [sign * t.values[0] if t.state == COMPLETE else math.inf for t in finished]
    best = np.minimum.accumulate(np.array(losses))
    points = sorted(
        {*np.flatnonzero(best < np.append(math.inf, best[:-1])).tolist(), len(best) - 1}
    )
    return [n + 1 for n in points], [seconds[n] for n in points], (sign * best[points]).tolist()


def _importances(scored: list[Record], varied: dict[str, Dimension], sign: int) -> dict[str, float]:
    known = {
        name: optuna.distributions.json_to_distribution(
            distribution_json(_covering(name, d, scored))
        )
        for name, d in varied.items()
    }
    study = study_in_memory()
    for trial in scored[:: len(scored) // _MOST_FOR_IMPORTANCE + 1]:
        params = {
            name: trial.params[name]
            for name, dimension in varied.items()
            if _has(trial, name, dimension)
        }
        spaces = {name: known[name] for name in params}
        study.add_trial(
            optuna.trial.create_trial(
                params=params, distributions=spaces, value=sign * trial.values[0]
            )
        )
    with warnings.catch_warnings(action="ignore"):
        evaluator = optuna.importance.PedAnovaImportanceEvaluator()
        return optuna.importance.get_param_importances(study, evaluator=evaluator)


def _covering(name: str, dimension: Dimension, trials: list[Record]) -> Dimension:
    """A function may ask for one name in other ways in other trials."""
    if isinstance(dimension, Choice):
        return dimension
    is_whole = not any(isinstance(trial.params.get(name), float) for trial in trials)
    return replace(dimension, step=None, integer=dimension.integer and is_whole)


def _slice(summary: Summary, trials: list[Record], name: str, dimension: Dimension) -> Chart:
    values = dimension.values or ()
    is_few = len(values) <= _MOST_TICKS and all(trial.params[name] in values for trial in trials)
    listed = values if isinstance(dimension, Choice) or is_few else ()

    def place(trial: Record) -> float:
        if not listed:
            return float(trial.params[name])
        return (
            listed.index(trial.params[name]) + (trial.number * 0.618 % 1 - 0.5) * 0.4
        )  # spread out

    traces = []
    for state, tint, symbol in (
        (PRUNED, charts.GREY, "x-thin-open"),
        (COMPLETE, charts.color(0), "circle"),
    ):
        if some := [trial for trial in trials if trial.state == state]:
            dots = charts.dots(
                state, [place(t) for t in some], [t.value for t in some], tint, symbol=symbol
            )
            traces.append(
                dots | {"text": [f"trial {t.number}" for t in some], "hoverinfo": "text+y"}
            )
    x = (
        charts.named_axis(name, ["None" if v is None else figure(v) for v in listed])
        if listed
        else axis(name, getattr(dimension, "log", False))
    )
    y = _value_axis(
        summary.measures[0], summary.study.spec.goals[0], [trial.values[0] for trial in trials]
    )
    return chart(f"Results against {name}", "", traces, x, y)


def _grid_map(summary: NetworkSummary, scored: list[Record]) -> Chart:
    worst_first = sorted(
        (t for t in scored if "units" in t.params), key=lambda t: -(t.val_loss or 0)
    )
    best = {(trial.params["units"], trial.params["lr"]): trial for trial in worst_first}
    units, rates = (sorted({key[part] for key in best}) for part in range(2))
    cells = [[best.get((width, rate)) for width in units] for rate in rates]
    depths = [[t and math.log(t.val_loss or 1e-30) for t in row] for row in cells]
    texts = [
        [f"{figure(t.val_loss)}{'*' * (t.state == PRUNED)}" if t else "" for t in row]
        for row in cells
    ]
    x, y = (
        charts.named_axis(n, [figure(v) for v in vs]) for n, vs in (("units", units), ("lr", rates))
    )
    caption = f"The lowest validation {summary.loss} at each point. Darker is better; * was pruned."
    heat = charts.heat_map(depths, texts, dark_is_high=False)
    return chart(
        "Units by learning rate", caption, [heat], x, y, height=max(320, 20 * len(rates) + 60)
    )


def _value_axis(title: str, goal: Goal, values: list[float]) -> Json:
    """A log scale spreads out low values, so it suits only those that are minimised."""
    is_wide = bool(values) and min(values) > 0 and max(values) > 4 * min(values)
    return axis(title, log=is_wide and goal.sign > 0)
