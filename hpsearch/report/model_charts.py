"""Charts of where the model is wrong."""

from collections.abc import Iterator

import numpy as np

from hpsearch.core import sealed
from hpsearch.core.problem import Array
from hpsearch.report import charts
from hpsearch.report.charts import Chart, axis, chart
from hpsearch.report.network_summary import NetworkSummary

_MOST_POINTS, _MOST_TARGETS = 3000, 6
_DIAGONAL = charts.guide([0, 1], [0, 1])
_FPR, _TPR = axis("false-positive rate"), axis("true-positive rate")


def mistakes(summary: NetworkSummary) -> Iterator[Chart]:
    if summary.final is None or "test" not in summary.verdict:
        return
    evidence, kind = sealed.load(summary.final.evidence)[0], summary.study.spec.kind
    truth, outputs, names = evidence["truth"], evidence["outputs"], summary.study.about["target"]
    if kind == "multilabel":
        wrong = ((outputs >= 0.5) != truth).mean(axis=0).tolist()
        yield charts.bars(
            "Mistakes by label", "", dict(zip(names, wrong, strict=True)), "share of test rows"
        )
    elif kind in ("binary", "multiclass"):
        yield from _threshold_curves(summary)
        yield _confusion(summary)
    else:
        rows = slice(None, None, len(truth) // _MOST_POINTS + 1)
        for index, name in enumerate(names[:_MOST_TARGETS]):
            yield from _residuals(name, truth[rows, index], outputs[rows, index])


def _residuals(name: str, actual: Array, predicted: Array) -> Iterator[Chart]:
    def points(x: Array, y: Array) -> charts.Json:
        return charts.dots("test rows", x.tolist(), y.tolist(), charts.color(0), opacity=0.5)

    ends, said = [actual.min(), actual.max()], axis(f"predicted {name}")
    traces = [charts.guide(ends, ends), points(actual, predicted)]
    yield chart("Predicted against actual", "", traces, axis(f"actual {name}"), said)
    traces = [
        charts.guide([predicted.min(), predicted.max()], [0, 0]),
        points(predicted, actual - predicted),
    ]
    yield chart("Residuals", "", traces, said, axis("actual less predicted"))


def _threshold_curves(summary: NetworkSummary) -> Iterator[Chart]:
    if not (curves := summary.verdict["curves"]):
        return
    at, name = (
        summary.verdict["test"]["metrics"],
        f"threshold {summary.verdict['threshold']['value']:.3g}",
    )
    roc = charts.line(f"AUC {curves['auc']:.4g}", curves["fpr"], curves["tpr"], charts.color(0))
    mark = charts.dots(name, [at["fpr"]], [at["recall"]], charts.color(1), size=12, opacity=1)
    yield chart("ROC curve", "", [_DIAGONAL, roc, mark], _FPR, _TPR)
    average = f"average precision {at['average_precision']:.4g}"
    trade = charts.line(average, curves["recall"], curves["precision"], charts.color(0))
    mark = mark | {"x": [at["recall"]], "y": [at["precision"]]}
    yield chart("Precision and recall", "", [trade, mark], axis("recall"), axis("precision"))


def _confusion(summary: NetworkSummary) -> Chart:
    counts, classes = (
        np.array(summary.verdict["test"]["metrics"]["confusion"]),
        summary.study.about["classes"],
    )
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    heat = charts.heat_map(shares.round(3).tolist(), counts.tolist(), dark_is_high=True)
    x, y = (
        charts.named_axis("predicted", classes),
        charts.named_axis("actual", classes, autorange="reversed"),
    )
    caption = "Test rows, shaded by their share of the actual class."
    return chart(
        "Confusion matrix", caption, [heat], x, y, height=min(900, max(320, 18 * len(classes)))
    )
