"""The questions that a page answers about one study. One that does not apply is left out."""

from collections.abc import Iterator
from pathlib import Path

from hpsearch.core.request import command, with_paths
from hpsearch.report import explanation, learning, model_charts, search_charts, threshold
from hpsearch.report.blocks import Block, Code, Section, Table, Text
from hpsearch.report.network_summary import BASELINES, NetworkSummary
from hpsearch.report.summary import Summary
from hpsearch.report.text import Rows, counted

_LEADERS, _MOST_COLUMNS = 10, 14


def sections(summary: Summary) -> list[Section]:
    answers = {
        "Which configuration?": _configurations(summary),
        "What mattered?": search_charts.what_mattered(summary),
        "Would more search help?": _more_search(summary),
    }
    if isinstance(summary, NetworkSummary):
        answers = {
            "How good is the model?": _quality(summary),
            "Which threshold?": threshold.choice(summary),
            "Where is it wrong?": model_charts.mistakes(summary),
            "Why does the model say that?": explanation.effects(summary),
            "What did it do to my table?": explanation.treatments(summary),
            **answers,
            "Is it overfitting?": learning.overfitting(summary),
        }
    listed = (Section(question, list(blocks)) for question, blocks in answers.items())
    return [section for section in listed if section.blocks]


def _quality(summary: NetworkSummary) -> Iterator[Block]:
    yield from (Text(said, "warning") for said in (summary.superseded, summary.outdated) if said)
    if not summary.sentence:
        yield Text(summary.why_untested, "quiet")
        return
    board, described = summary.scoreboard, summary.verdict.get("baselines_are", {})
    yield Text(summary.sentence, "verdict")
    if count := len(summary.study.about["warnings"]):
        where = 'Before you rely on this, see "What did it do to my table?" below'
        yield Text(f"{where}. It has {counted(count, 'warning')}.", "warning")
    rows = board.rows(f"On {counted(board.test['rows'], 'test row')}")
    yield Table("", " ".join(summary.score_notes()), rows)
    yield Text(
        "The test rows played no part in the search. The verdict is a tie unless the 95% interval "
        "of the paired difference leaves out zero. "
        + " ".join(
            f"{BASELINES[name].capitalize()} is {text}." for name, text in described.items()
        ),
        "quiet",
    )


def _configurations(summary: Summary) -> Iterator[Block]:
    if not summary.best:
        yield Text("No trial is complete.", "quiet")
    elif not isinstance(summary, NetworkSummary):
        yield Text(summary.sentence or "", "verdict")
        yield from search_charts.fronts(summary)
        yield Table("", "", _fitted(summary.leaderboard(_LEADERS)))
    else:
        yield Table("", _luck(summary), _fitted(summary.leaderboard(_LEADERS)))
        if layers := summary.verdict.get("layers"):
            rows = [[x["layer"], " × ".join(map(str, x["shape"])), x["parameters"]] for x in layers]
            title = f"The layers of trial {summary.verdict['finalists'][0]['number']}"
            yield Table(title, "", [["layer", "weights", "parameters"], *rows])
    # The page is for sending on, and the folders of this machine are not.
    options = with_paths(summary.repeating_options(), lambda path: Path(path).name)
    what = "the search, which makes no model" if options.get("finalists") == 0 else "the study"
    yield Code(f"To repeat {what}", command(options))


def _luck(summary: NetworkSummary) -> str:
    said = "The best of many validation scores is partly luck."
    if summary.ensemble:
        chosen = "The weights come from their predictions for rows that they were not trained on."
        return f"{said} {summary.ensemble} {chosen}"
    if not summary.verdict:
        return said
    is_moved = summary.spec.folds == 1 and not summary.study.about.get("ordered")
    where = ", each finalist on another 80/20 split" * is_moved
    return f"{said} The recheck is the same configuration, trained again with a fresh seed{where}."


def _more_search(summary: Summary) -> Iterator[Block]:
    yield from map(Text, summary.remarks())
    yield from search_charts.progress([summary])


def _fitted(rows: Rows) -> Rows:
    """On its side, if that is much narrower."""
    is_wide = len(rows[0]) > max(_MOST_COLUMNS, len(rows))
    return list(map(list, zip(*rows, strict=True))) if is_wide else rows
