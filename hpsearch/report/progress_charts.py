"""How the best value improved, and the front of several goals: for one study, or a few alike."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from hpsearch.core.trial import COMPLETE, Record
from hpsearch.report import charts, marks
from hpsearch.report.blocks import Chart, Json
from hpsearch.report.scales import Scale, scales
from hpsearch.report.standings import Milestone, Standing
from hpsearch.report.summary import Summary

_MOST_BEHIND = 1000


def progress(summaries: Sequence[Summary]) -> Iterator[Chart]:
    """The studies must be of one of the `standings.groups`."""
    tinted = [(Standing(each), charts.color(n)) for n, each in enumerate(summaries) if each.best]
    if sum(standing.summary.finished for standing, _ in tinted) < 2:
        return
    standings, scale = [standing for standing, _ in tinted], tinted[0][0].scale
    limit = _worst_shown(standings)
    by_trials, by_time = [], []
    for standing, tint in tinted:
        shown = [m for m in standing.milestones if scale.loss(m.trial) <= limit]
        shown.append(Milestone(shown[-1].trial, standing.summary.finished, standing.seconds))
        by_trials.append(_steps(standing, shown, [m.trials for m in shown], tint))
        by_time.append(_steps(standing, shown, [m.seconds for m in shown], tint))
    y = marks.value_axis(f"best {scale.name}", scale, [v for line in by_trials for v in line["y"]])
    is_cut = any(scale.loss(standing.milestones[0].trial) > limit for standing in standings)
    caption = "Early trials that were far worse are left out." * is_cut
    counts = [standing.summary.finished for standing in standings]
    x = marks.count_axis("trials", max(counts)) | {"rangemode": "tozero"}
    x = charts.axis("trials", log=True) if max(counts) > 10 * min(counts) else x
    yield charts.chart("The best against trials", caption, by_trials, x, y)
    times = [seconds for line in by_time for seconds in line["x"]]
    x = charts.axis("seconds", log=0 < 10 * min(times) < max(times), rangemode="tozero")
    caption = "Seconds spent on trials, summed over cores."
    yield charts.chart("The best against time", caption, by_time, x, y)


def _worst_shown(standings: Sequence[Standing]) -> float:
    """A loss: thrice as far from the best as any study was, once it was under way."""
    best, settled = min(standing.loss for standing in standings), []
    for standing in standings:
        start = max(3, standing.milestones[0].trials + 2, min(standing.summary.finished // 10, 20))
        early = [milestone for milestone in standing.milestones if milestone.trials <= start]
        settled.append(standing.scale.loss(early[-1].trial))
    return best + 3 * (max(settled) - best) if max(settled) > best else float("inf")


def _steps(standing: Standing, shown: list[Milestone], x: Sequence[float], tint: str) -> Json:
    """With a mark for each new best. The last point only carries the line to the study's end."""
    trials = [milestone.trial for milestone in shown]
    line = charts.line(standing.name, x, [*map(standing.scale.of, trials)], tint, shape="hv")
    marker = {"color": tint, "size": [6] * (len(x) - 1) + [0], "opacity": 1}
    dotted = {"mode": "lines+markers", "marker": marker}
    return line | dotted | marks.named(trials, scales(standing.summary))


def fronts(*summaries: Summary) -> Iterator[Chart]:
    """For each pair of goals: a study's front and its other trials, or several fronts."""
    groups = [(each.study.name, each.best, charts.color(n)) for n, each in enumerate(summaries)]
    first, goals = summaries[0], scales(summaries[0])
    caption = ""
    if len(summaries) == 1:
        ahead = {trial.number for trial in first.best}
        behind = [t for t in first.trials if t.state == COMPLETE and t.number not in ahead]
        some = behind[:: len(behind) // _MOST_BEHIND + 1]
        caption = f"{len(some):,} of the {len(behind):,} others are drawn." * (some != behind)
        groups = [
            ("other trials", some, charts.GREY),
            ("Pareto front", first.best, charts.color(0)),
        ]
    for across, up in combinations(goals, 2):
        traces = [_pairs(*group, across, up) | marks.named(group[1], goals) for group in groups]
        x, y = charts.axis(across.name), charts.axis(up.name)
        yield charts.chart(f"{up.name.capitalize()} against {across.name}", caption, traces, x, y)


def _pairs(name: str, trials: list[Record], tint: str, across: Scale, up: Scale) -> Json:
    return charts.dots(name, [*map(across.of, trials)], [*map(up.of, trials)], tint)
