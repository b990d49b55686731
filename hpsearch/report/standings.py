"""Which studies can be ranked against each other, and how each stands."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from hpsearch.core.trial import COMPLETE, UNFINISHED, Record
from hpsearch.report.network_summary import NetworkSummary
from hpsearch.report.scales import Scale, scales
from hpsearch.report.summary import Summary

_ROWS, _CODE = "rows, columns or splits", "code or data"  # known only by their digests


class Milestone(NamedTuple):
    """A new best trial, and what had been spent by then."""

    trial: Record
    trials: int
    seconds: float


@dataclass(frozen=True, eq=False)
class Standing:
    """By the study's first goal."""

    summary: Summary

    @property
    def name(self) -> str:
        return self.summary.study.name

    @cached_property
    def scale(self) -> Scale:
        return scales(self.summary)[0]

    @cached_property
    def seconds(self) -> float:
        return float(sum(trial.seconds or 0 for trial in self.summary.trials))

    @cached_property
    def milestones(self) -> list[Milestone]:
        found, seconds, best = [], 0.0, math.inf
        finished = (trial for trial in self.summary.trials if trial.state != UNFINISHED)
        for count, trial in enumerate(finished, 1):
            seconds += trial.seconds or 0
            if trial.state == COMPLETE and (loss := self.scale.loss(trial)) < best:
                found.append(Milestone(trial, count, seconds))
                best = loss
        return found

    @property
    def loss(self) -> float:
        return self.scale.loss(self.milestones[-1].trial) if self.milestones else math.inf

    @property
    def best(self) -> float:
        return self.scale.sign * self.loss

    @property
    def noise(self) -> float | None:
        """The standard error of `best`, if the study measured one."""
        summary = self.summary
        noise = summary.verdict.get("noise") if isinstance(summary, NetworkSummary) else None
        return noise / (2 * self.best) if noise and self.scale.is_root and self.best else noise

    def reached(self, loss: float) -> Milestone | None:
        return next((m for m in self.milestones if self.scale.loss(m.trial) <= loss), None)


def groups(summaries: Sequence[Summary]) -> list[list[Summary]]:
    """Of studies whose values mean the same, the largest first."""
    found: dict[str, list[Summary]] = {}
    for summary in summaries:
        found.setdefault(repr(_terms(summary)), []).append(summary)
    return sorted(found.values(), key=len, reverse=True)


def differences(one: Summary, other: Summary) -> list[str]:
    """What keeps two studies from being ranked."""
    mine, theirs = _terms(one), _terms(other)
    if mine.keys() != theirs.keys():
        return ["objective"]
    names = [name for name in mine if mine[name] != theirs[name]]
    if "objective" in names:
        return ["objective"]
    # A digest changes with the terms that it covers, which say more than it can.
    is_explained = {"target", "weights", "folds"} & {*names}
    return [
        name if name in (_ROWS, _CODE) else f"{name} ({mine[name]} against {theirs[name]})"
        for name in names
        if not (name == _ROWS and is_explained)
    ]


def _terms(summary: Summary) -> dict[str, Any]:
    spec, about = summary.study.spec, summary.study.about
    if not isinstance(summary, NetworkSummary):
        directions = spec.settings()["direction"]
        return {"objective": spec.subject(), _CODE: spec.code, "direction": directions}
    metric, rule = summary.spec.metric or "none", summary.spec.metric_rule
    return {
        "target": ", ".join(about["target"]),
        _ROWS: summary.spec.inputs.digest,
        "weights": about.get("weight") or "none",
        "folds": summary.spec.folds,
        "loss": summary.spec.loss,
        "metric": f"{metric} at the threshold {rule}" if rule else metric,
    }


def contenders(ranking: Sequence[Standing]) -> list[Standing]:
    """The first, and those behind it by no more than the standard error of their difference.

    A study that measured no error is taken to have the largest of the others'.
    """
    usual = max(standing.noise or 0 for standing in ranking)
    errors = [usual if standing.noise is None else standing.noise for standing in ranking]
    return [
        standing
        for standing, error in zip(ranking, errors, strict=True)
        if standing.loss - ranking[0].loss <= math.hypot(error, errors[0])
    ]
