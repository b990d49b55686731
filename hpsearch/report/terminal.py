"""A study as plain text that fits one screen."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from hpsearch.core.verdict import Evaluation, Verdict
from hpsearch.report.network_summary import NetworkSummary
from hpsearch.report.scoreboard import OUTCOMES, Scoreboard
from hpsearch.report.summary import Summary
from hpsearch.report.text import aligned, counted, figure, printable

if TYPE_CHECKING:
    from hpsearch.model.model import Model

_WIDTH, _TRIALS_ABREAST = 100, 7
_MOST_CLASSES, _MOST_WEIGHTS = 4, 12


def report(summary: Summary, top: int) -> str:
    about = summary.study.about
    warnings = (f"Warning: {warning}." for warning in about.get("warnings", ()))
    heading = [f"{summary.study.name}, {summary.headline}", summary.subject]
    sections = [_wrapped(*heading, " ".join(about.get("notes", ())), *warnings)]
    if summary.best:
        sections.append(_leaders(summary, top))
    if isinstance(summary, NetworkSummary):
        sections[-1] += _wrapped(summary.ensemble or "", *_structure(summary.verdict))
        if "test" in summary.verdict:
            sections.append(_scores(summary.scoreboard, "test row", summary.study.about["classes"]))
            sections[-1] += _wrapped(" ".join(summary.score_notes()))
    sections.append(_wrapped(summary.sentence or "", *summary.remarks()))
    return printable("\n\n".join("\n".join(lines) for lines in sections if lines))


def evaluation(scores: Evaluation, models: Mapping[str, "Model"]) -> str:
    """`models` are by name: the one that was scored, and any that it was compared with."""
    (name, model), *others = models.items()
    target, weight = model.encoding.target, model.encoding.weight
    rivals = {rival: scores["against"] for rival, _ in others}
    differences = dict.fromkeys(rivals, scores.get("comparisons", {}))
    board = Scoreboard(target.loss, target.metric, scores, rivals, differences)
    notes = [board.legend, f"Rows are weighted by {weight}, if the table has it." * bool(weight)]
    if target.kind == "binary":
        notes += (f"The threshold of {n} is {figure(m.threshold)}." for n, m in models.items())
    if target.costs:
        notes.append("A false alarm costs {}, and a miss {}.".format(*map(figure, target.costs)))
    lines = _scores(board, "row", (target.classes or [()])[0]) + _wrapped(" ".join(notes).strip())
    for rival, other in others:
        outcome = OUTCOMES[scores["comparisons"][board.measure]["outcome"]]
        terms = {
            (e.target.loss, e.target.metric, e.target.costs, e.weight)
            for e in (model.encoding, other.encoding)
        }
        whose = f"They were made for different goals, and both are scored by those of {name}."
        lines += _wrapped(
            f"{name} {outcome} {rival}: {board.against(rival)}.", whose * (len(terms) > 1)
        )
    return printable("\n".join(lines))


def trial_columns(summary: Summary) -> dict[str, list[Any]]:
    """Every trial, by column. A hyperparameter cannot take a fixed column's name."""
    columns = summary.columns()
    for name in summary.space.shown:
        heading = f"param_{name}" if name in columns else name
        columns[heading] = [trial.params.get(name) for trial in summary.trials]
    return columns


def _leaders(summary: Summary, top: int) -> list[str]:
    """A row for each trial; or, where that is too wide, a column, in as many tables as it takes."""
    header, *rows = summary.leaderboard(top)
    if len((lines := aligned([header, *rows]))[0]) <= _WIDTH + 20:
        return lines
    fixed = summary.space.dimensions.keys() - summary.space.varied.keys()
    lines = []
    for first in range(0, len(rows), _TRIALS_ABREAST):
        table = zip(header, *rows[first : first + _TRIALS_ABREAST], strict=True)
        lines += ["", *aligned([row for row in table if row[0] not in fixed], left=1)]
    values = (f"{n} {figure(v)}" for n, v in summary.best[0].params.items() if n in fixed)
    return lines[1:] + (_wrapped(f"In every trial: {', '.join(values)}.") if fixed else [])


def _structure(verdict: Verdict) -> list[str]:
    if not verdict:
        return []
    layers = (
        f"{x['layer']} {'×'.join(map(str, x['shape']))} ({x['parameters']:,})"
        for x in verdict["layers"]
    )
    total = sum(layer["parameters"] for layer in verdict["layers"])
    lines = [
        f"Trial {verdict['finalists'][0]['number']} has {total:,} parameters: {', '.join(layers)}"
    ]
    if (linear := verdict["linear_weights"]) and linear["of"] == "model":
        largest = sorted(linear["weights"].items(), key=lambda item: -abs(item[1]))[:_MOST_WEIGHTS]
        lines.append(
            "Weights on standardised inputs: " + ", ".join(f"{n} {figure(w)}" for n, w in largest)
        )
    return lines


def _scores(board: Scoreboard, noun: str, classes: Sequence[str] | None) -> list[str]:
    """With the confusion matrix of a few classes. The page and the JSON hold it for any number."""
    table = aligned(board.rows(f"On {counted(board.test['rows'], noun)}"), left=1)
    matrix, names = board.test["metrics"].get("confusion", ()), [c[:10] for c in classes or ()]
    if not 2 < len(matrix) <= _MOST_CLASSES:
        return table
    rows = ([name, *counts] for name, counts in zip(names, matrix, strict=True))
    return _beside(table, aligned([["actual \\ predicted", *names], *rows], left=1))


def _beside(left: list[str], right: list[str]) -> list[str]:
    width = max(map(len, left))
    if width + 4 + max(map(len, right), default=0) > _WIDTH + 20:
        return left + right
    return [
        f"{a:{width}}    {b}".rstrip() for a, b in zip(left, right + [""] * len(left), strict=False)
    ]


def _wrapped(*paragraphs: str) -> list[str]:
    return [
        line for text in paragraphs for line in textwrap.wrap(text, _WIDTH, break_on_hyphens=False)
    ]
