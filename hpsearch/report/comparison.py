"""Several studies side by side: which got how good, and how soon."""

from collections.abc import Sequence

from hpsearch.core.metrics import LOSS
from hpsearch.core.verdict import measured
from hpsearch.report import search_charts
from hpsearch.report.blocks import Section, Table
from hpsearch.report.network_summary import NetworkSummary
from hpsearch.report.summary import Summary
from hpsearch.report.text import Rows


def sections(summaries: Sequence[Summary]) -> list[Section]:
    rows: Rows = [["study", "sampler", "trials", "seconds", "measure", "best", "test"]]
    for each in summaries:
        seconds = float(sum(trial.seconds or 0 for trial in each.trials))
        test = each.verdict.get("test") if isinstance(each, NetworkSummary) else None
        tested = test and measured(test, getattr(each.study.spec, "metric", None) or LOSS)
        scores = each.measures[0], each.best[0].value if each.best else None, tested
        rows.append([each.study.name, each.study.spec.sampler, each.finished, seconds, *scores])
    return [Section("Which study?", [Table("", "", rows), *search_charts.progress(summaries)])]
