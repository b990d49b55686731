"""What a page says of one study's search: which values did best, and what mattered."""

from collections.abc import Iterator

from hpsearch.core.trial import PRUNED, Record
from hpsearch.report import charts, slices, trial_curves
from hpsearch.report.blocks import Block, Chart, Table, Text
from hpsearch.report.factors import Factor, best_first, factors, importance
from hpsearch.report.network_summary import NetworkSummary
from hpsearch.report.progress_charts import fronts as fronts
from hpsearch.report.progress_charts import progress as progress
from hpsearch.report.rate_map import rate_map
from hpsearch.report.scales import Scale, scales
from hpsearch.report.summary import Summary
from hpsearch.report.text import counted

_FEWEST_TO_GENERALISE = 20  # trials
_MOST_UNSCORED = 10
_MARKS, _FEWEST_MARKS = 2500, 100  # shared among the charts, and for each


def what_mattered(summary: Summary) -> Iterator[Block]:
    goals = scales(summary)
    ordered = {scale: best_first(summary.trials, scale) for scale in goals}
    if any(trial.values for trial in summary.trials):
        yield from _by_value(summary, ordered)
    elif summary.finished:
        yield _without_values(ordered[goals[0]])
    yield from trial_curves.picker(summary, ordered[goals[0]])


def _by_value(summary: Summary, ordered: dict[Scale, list[Record]]) -> Iterator[Block]:
    goals, varied, edges = [*ordered], factors(summary), summary.edges
    if listed := [factor for factor in varied if factor.listed]:
        yield Text(_terms(summary), "warning" if _is_pruned_grid(summary) else "quiet")
        yield from (slices.table(factor, ordered) for factor in listed)
    is_ample = summary.finished >= _FEWEST_TO_GENERALISE
    if isinstance(summary, NetworkSummary) and (is_ample or summary.spec.sampler == "grid"):
        yield from rate_map(varied, ordered[goals[0]], goals[0])
    most = max(_MARKS // (len(varied) * len(goals) or 1), _FEWEST_MARKS)
    for scale, trials in ordered.items():
        if is_ample and len(varied) > 1:
            yield from _importances(varied, trials, scale)
        for factor in varied:
            chart = slices.chart(factor, trials, scale, goals, most)
            if end := edges.get(factor.name):
                edge = f"The best trials are at the {end} edge of the range. {chart.caption}"
                chart = chart._replace(caption=edge.strip())
            yield chart


def _without_values(trials: list[Record]) -> Table:
    shown = trials[:_MOST_UNSCORED]
    names = [*dict.fromkeys(name for trial in shown for name in trial.params)]
    rows = [[trial.number, trial.state, *map(trial.params.get, names)] for trial in shown]
    caption = "No trial has a value." + f" These are {len(shown)} of them." * (shown != trials)
    return Table("What was tried", caption, [["trial", "state", *names], *rows])


def _is_pruned_grid(summary: Summary) -> bool:
    return summary.study.spec.sampler == "grid" and bool(summary.counts[PRUNED])


def _terms(summary: Summary) -> str:
    """How far the tables' rows can be compared."""
    if summary.finished >= summary.space.size:
        said = "Every configuration was tried, so each value met the same settings of the others."
    else:
        said = (
            "Values were tried unequally often and with different settings of the rest, so a small "
            "gap says little. A whole grid (--sampler grid) compares them on equal terms."
        )
    if pruned := summary.counts[PRUNED]:
        said += (
            f" Pruning ended {counted(pruned, 'trial')} early, which might have gone on to do "
            "better than these bests; --pruner none runs each to its end."
        )
    return said


def _importances(varied: list[Factor], ordered: list[Record], scale: Scale) -> Iterator[Chart]:
    shares = {factor.name: importance(ordered, factor, scale) for factor in varied}
    if any(shares.values()):
        caption = (
            f"How much of the trials' ranking by {scale.name} each explains alone, beyond "
            "chance. One with no bar showed no clear effect. Pruned and diverged trials rank last."
        )
        yield charts.bars("Hyperparameter importance", caption, shares, "share of variance in rank")
