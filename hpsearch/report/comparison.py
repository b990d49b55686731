"""Several studies side by side: which got how good, and how soon."""

from collections.abc import Iterator, Sequence
from typing import Any

from hpsearch.core.trial import front, losses
from hpsearch.report import progress_charts, standings
from hpsearch.report.blocks import Block, Section, Table, Text
from hpsearch.report.network_summary import NetworkSummary
from hpsearch.report.scales import scales
from hpsearch.report.standings import Milestone, Standing
from hpsearch.report.summary import Summary
from hpsearch.report.text import Rows, counted, figure

Columns = dict[str, list[Any]]


def sections(summaries: Sequence[Summary]) -> list[Section]:
    groups = standings.groups(summaries)
    alike = [group for group in groups if len(group) > 1]
    found = [
        Section(f"Which of {_names(group)}?" if len(alike) > 1 else "Which study?", [*_rank(group)])
        for group in alike
    ]
    if len(groups) > 1:
        question = "Which cannot be compared?" if alike else "Which study?"
        found.append(Section(question, [*_set_apart(groups)]))
    return found


def _rank(group: list[Summary]) -> Iterator[Block]:
    ranking = sorted(map(Standing, group), key=lambda standing: standing.loss)
    scored = [standing for standing in ranking if standing.milestones]
    if not scored:
        yield Text(f"No trial of {_names(group)} is complete.", "verdict")
    elif len(group[0].measures) > 1:
        yield from _by_fronts(group)
    else:
        ahead = standings.contenders(scored)
        level = (ahead if len(ahead) > 1 else scored[:2])[-1]  # the best that a close rival got
        yield Text(f"{_how_good(scored, ahead)} {_how_soon(scored, level)}".strip(), "verdict")
        yield _table(ranking, level)
        yield from progress_charts.progress(group)


def _how_good(scored: list[Standing], ahead: list[Standing]) -> str:
    first, measure = scored[0], scored[0].scale.name
    if len(scored) == 1:
        return f"Only {first.name} has a complete trial, with {measure} {figure(first.best)}."
    against = f"{measure} {figure(first.best)} against {_bests(scored[1:])}"
    is_measured = any(standing.noise is not None for standing in scored)
    if len(ahead) > 1:
        values = f"{measure} {_and([figure(standing.best) for standing in ahead])}"
        said = f"{_and([standing.name for standing in ahead])} "
        said += f"are within noise of each other: {values}." if is_measured else f"tie: {values}."
        behind = [standing for standing in scored if standing not in ahead]
        return f"{said} Behind them: {_bests(behind)}." if behind else said
    if is_measured:
        return f"{first.name} did best, by more than noise: {against}."
    return (
        f"{first.name} is ahead: {against}. No study here measured its noise, so the "
        "gap may be chance."
    )


def _how_soon(scored: list[Standing], level: Standing) -> str:
    reached = {each.name: step for each in scored if (step := each.reached(level.loss))}
    if len(reached) < 2:
        return ""
    soonest = sorted(reached.items(), key=lambda item: item[1].trials)
    spent = [f"{name} took {_spent(step)}" for name, step in soonest]
    return f"To reach {figure(level.best)}, {_and(spent)}."


def _table(ranking: list[Standing], level: Standing) -> Table:
    reached, goal = [each.reached(level.loss) for each in ranking], figure(level.best)
    columns: Columns = {
        **_studies(ranking),
        f"best {level.scale.name}": [each.best if each.milestones else None for each in ranking],
        "standard error": [each.noise for each in ranking],
        f"trials to {goal}": [step.trials if step else "never" for step in reached],
        f"seconds to {goal}": [_rough(step.seconds) if step else "never" for step in reached],
    }
    caption = "Each study is one run of its sampler, and another seed may be quicker or slower."
    if any(each.noise is not None for each in ranking):
        caption += " A gap is noise unless it exceeds the two standard errors, added in squares."
    else:
        del columns["standard error"]
    scores = [s.headline_score for each in ranking if isinstance(s := each.summary, NetworkSummary)]
    if any(value is not None for _, value in scores):
        columns[f"test {scores[0][0]}"] = [value for _, value in scores]
        caption += (
            " The ranking is by each study's best trial. The test score is of its final model, "
            "and choosing by that would make it too hopeful."
        )
    return Table("", caption, _rows(columns))


def _by_fronts(group: list[Summary]) -> Iterator[Block]:
    owners = [each for each in group for _ in each.best]
    points = [losses(trial.values, each.study.spec.goals) for each in group for trial in each.best]
    joint = [owners[index] for index in front(points)]
    shares = _and([f"{each.study.name} has {joint.count(each):,}" for each in group])
    total = counted(len(joint), "trial")
    yield Text(f"Of the {total} that no trial of any study beats, {shares}.", "verdict")
    columns = _studies([*map(Standing, group)])
    for scale in scales(group[0]):
        bests = (min(each.best, key=scale.loss, default=None) for each in group)
        columns[f"best {scale.name}"] = [trial and scale.of(trial) for trial in bests]
    columns["on its own front"] = [len(each.best) for each in group]
    columns["on the joint front"] = [joint.count(each) for each in group]
    yield Table("", "With several objectives, no one number ranks studies.", _rows(columns))
    yield from progress_charts.fronts(*group)


def _set_apart(groups: list[list[Summary]]) -> Iterator[Block]:
    first, *others = groups
    reasons = [
        f"{_names(group)} cannot be ranked against {_names(first)}: they differ in "
        f"{_and(standings.differences(group[0], first[0]))}."
        for group in others
    ]
    yield Text(" ".join(reasons), "warning" if len(first) > 1 else "verdict")
    if alone := [Standing(group[0]) for group in groups if len(group) == 1]:
        columns: Columns = {
            **_studies(alone),
            "measure": [each.scale.name for each in alone],
            "best": [each.best if each.milestones else None for each in alone],
        }
        subjects = " ".join(f"{each.name}: {each.summary.subject}." for each in alone)
        yield Table("", f"Each value is on its study's own terms. {subjects}", _rows(columns))


def _studies(listed: list[Standing]) -> Columns:
    return {
        "study": [each.name for each in listed],
        "sampler": [each.summary.study.spec.sampler for each in listed],
        "trials": [each.summary.finished for each in listed],
        "seconds": [_rough(each.seconds) for each in listed],
    }


def _rows(columns: Columns) -> Rows:
    return [[*columns], *map(list, zip(*columns.values(), strict=True))]


def _spent(milestone: Milestone) -> str:
    return f"{counted(milestone.trials, 'trial')} ({figure(_rough(milestone.seconds))} s)"


def _rough(seconds: float) -> float:
    return float(f"{seconds:.2g}")


def _bests(listed: list[Standing]) -> str:
    return _and([f"{figure(each.best)} for {each.name}" for each in listed])


def _names(group: list[Summary]) -> str:
    return _and([each.study.name for each in group])


def _and(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
