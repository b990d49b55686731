"""The hyperparameters that a study varied, and how the trials of each value did."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hpsearch.core.config import LR_MULTIPLE
from hpsearch.core.dimensions import Choice, Dimension, Range, Value
from hpsearch.core.problem import Array
from hpsearch.core.trial import COMPLETE, DIVERGED, PRUNED, UNFINISHED, Record
from hpsearch.report.network_summary import NetworkSummary
from hpsearch.report.scales import Scale
from hpsearch.report.summary import Summary
from hpsearch.report.text import figure

_MOST_LISTED, _BANDS = 10, 5
_ORDER = {COMPLETE: 0, PRUNED: 1, DIVERGED: 2}  # and then those that failed


@dataclass(frozen=True, eq=False)
class Factor:
    """Its *levels* are its values if they are listed or few, and otherwise bands of its range."""

    name: str
    dimension: Dimension
    values: dict[int, Value]  # by number, of the finished trials that it took effect in
    note: str = ""  # for values that are multiples: of what

    @property
    def title(self) -> str:
        return f"{self.name} ÷ base rate" if self.note else self.name

    @cached_property
    def listed(self) -> Sequence[Value]:
        """Empty for a range of many values."""
        values = self.dimension.values or ()
        if isinstance(self.dimension, Choice):
            return values
        is_few = len(values) <= _MOST_LISTED and set(self.values.values()) <= set(values)
        return values if is_few else ()

    @cached_property
    def labels(self) -> list[str]:
        if self.listed:
            return [written(value) for value in self.listed]
        if getattr(self.dimension, "integer", False):
            ends = [*np.ceil(self._ends[:-1]), self._ends[-1] + 1]
            return [f"{a:.0f}" + f" to {b - 1:.0f}" * bool(b - 1 > a) for a, b in pairwise(ends)]
        digits = next(
            (n for n in range(3, 17) if len({f"{e:.{n}g}" for e in self._ends}) > _BANDS), 17
        )
        return [f"{low:.{digits}g} to {high:.{digits}g}" for low, high in pairwise(self._ends)]

    @cached_property
    def levels(self) -> dict[int, int]:
        """By trial number, an index into `labels`."""
        if self.listed:
            index = {value: level for level, value in enumerate(self.listed)}
            return {number: index[value] for number, value in self.values.items()}
        bands = np.digitize(np.array([*self.values.values()], float), self._ends[1:-1])
        return dict(zip(self.values, bands.tolist(), strict=True))

    @cached_property
    def _ends(self) -> Array:
        whole = self.dimension
        assert isinstance(whole, Range)
        ends = (np.geomspace if whole.log else np.linspace)(whole.low, whole.high, _BANDS + 1)
        return np.append(np.unique(ends[:-1].round()), whole.high) if whole.integer else ends


class Tally(NamedTuple):
    """Of some trials."""

    leader: Record  # the best that is complete, or failing that, the best that was pruned
    pruned: Record | None  # the best of those
    states: Counter[str]


def written(value: Value | None) -> str:
    return "None" if value is None else figure(value)


def factors(summary: Summary) -> list[Factor]:
    finished = [trial for trial in summary.trials if trial.state != UNFINISHED]
    found = []
    for name, dimension in summary.space.shown.items():
        values = {t.number: t.params[name] for t in finished if name in t.params}
        if name == "lr" and (multiples := _multiples(summary, finished)):
            found.append(multiples)
        elif name == "lr" and isinstance(summary, NetworkSummary) and _is_gridded(summary):
            found.append(Factor(name, Choice(tuple(sorted({*values.values()}))), values))
        else:  # a function may ask for one name in other ways in other trials
            found.append(
                Factor(name, dimension, {n: v for n, v in values.items() if v in dimension})
            )
    return [factor for factor in found if len({*factor.values.values()}) > 1]


def _is_gridded(summary: NetworkSummary) -> bool:
    return isinstance(summary.space.dimensions.get(LR_MULTIPLE), Choice)


def _multiples(summary: Summary, trials: list[Record]) -> Factor | None:
    """The learning rate as it was searched, where optimizers' rates cannot share an axis."""
    if not isinstance(summary, NetworkSummary):
        return None
    space = summary.spec.space
    if LR_MULTIPLE not in space.dimensions or "optimizer" not in space.varied:
        return None
    dimension, optimizers = space.dimensions[LR_MULTIPLE], space.dimensions["optimizer"].values
    values = {t.number: dimension.nearest(space.point(t.params)[LR_MULTIPLE]) for t in trials}
    bases = ", ".join(f"{name} {space.base_rates[str(name)]:g}" for name in optimizers or ())
    note = f"lr was searched as a multiple of each optimizer's base rate: {bases}."
    return Factor("lr", dimension, values, note)


def best_first(trials: Iterable[Record], scale: Scale) -> list[Record]:
    """A pruned trial's value is an early one, so it comes after every complete trial."""

    def standing(trial: Record) -> tuple[int, float, float]:
        loss = scale.loss(trial) if trial.values else math.inf
        tied = trial.val_loss if trial.details else 0
        return _ORDER.get(trial.state, len(_ORDER)), loss, tied if isinstance(tied, float) else 0

    return sorted((trial for trial in trials if trial.state != UNFINISHED), key=standing)


def tallies(ordered: Sequence[Record], *by: Factor) -> dict[tuple[int, ...], Tally]:
    """For each combination of levels that was tried, best first. `ordered` is `best_first`."""
    groups = defaultdict(list)
    columns = ([factor.levels.get(trial.number, -1) for trial in ordered] for factor in by)
    for trial, levels in zip(ordered, zip(*columns, strict=True), strict=True):
        groups[levels].append(trial)
    return {
        levels: Tally(
            trials[0],
            next((t for t in trials if t.state == PRUNED), None),
            Counter(trial.state for trial in trials),
        )
        for levels, trials in groups.items()
        if -1 not in levels
    }


def importance(ordered: Sequence[Record], factor: Factor, scale: Scale) -> float:
    """The share of the variance in the trials' ranks that its levels explain, beyond chance."""
    tried = [t for t in ordered if t.state in _ORDER and t.number in factor.levels]
    keys = [(trial.state, trial.values and trial.values[scale.goal]) for trial in tried]
    if not tried:
        return 0.0
    ties = np.cumsum([0, *(a != b for a, b in pairwise(keys))])
    _, levels = np.unique([factor.levels[trial.number] for trial in tried], return_inverse=True)
    sizes = np.bincount(levels)
    if not ties[-1] or len(tried) < 2 * len(sizes):
        return 0.0
    ranks = (np.bincount(ties, np.arange(len(tried))) / np.bincount(ties))[ties]
    within = ranks - (np.bincount(levels, ranks) / sizes)[levels]
    # Kruskal and Wallis's H. By chance, it has this mean, and twice that as its variance.
    statistic, chance = len(tried) - 1 - within @ within / ranks.var(ddof=1), len(sizes) - 1
    is_real = statistic > chance + 2 * math.sqrt(2 * chance) and chance > 0
    return float((statistic - chance) / (len(tried) - len(sizes))) if is_real else 0.0
