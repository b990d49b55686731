"""Charts of where the model is wrong."""

from collections.abc import Iterator

import numpy as np

from hpsearch.core.problem import Array
from hpsearch.report import charts
from hpsearch.report.charts import Chart, axis, chart
from hpsearch.report.network_summary import NetworkSummary
from hpsearch.report.text import counted, figure
from hpsearch.tabular.metrics import Predictions

_MOST_BINS, _FEWEST_IN_A_BIN = 10, 15
_MOST_POINTS, _MOST_TARGETS = 3000, 6


def mistakes(summary: NetworkSummary) -> Iterator[Chart]:
    if "test" not in summary.verdict:
        return
    test, kind, about = summary.evidence.test(), summary.spec.kind, summary.study.about
    truth, outputs, names = test.truth, test.outputs, about["target"]
    if kind == "multilabel":
        wrong = np.average((outputs >= 0.5) != truth, 0, test.weights).tolist()
        yield charts.bars(
            "Mistakes by label", "", dict(zip(names, wrong, strict=True)), "share of test rows"
        )
    elif kind in ("binary", "multiclass"):
        if kind == "multiclass":  # that of two classes follows the threshold
            yield _confusion(summary)
        yield _calibration(test, about["classes"][1])
    else:
        rows = slice(None, None, len(truth) // _MOST_POINTS + 1)
        for index, name in enumerate(names[:_MOST_TARGETS]):
            yield from _residuals(name, truth[rows, index], outputs[rows, index])


def _residuals(name: str, actual: Array, predicted: Array) -> Iterator[Chart]:
    def points(x: Array, y: Array) -> charts.Json:
        return charts.dots("test rows", x.tolist(), y.tolist(), charts.color(0), opacity=0.5)

    ends, said = [actual.min(), actual.max()], axis(f"predicted {name}")
    traces = [charts.guide(ends, ends), points(actual, predicted)]
    yield chart(
        "Predicted against actual",
        "Each dot is a test row. On the dotted line, the model is exact.",
        traces,
        axis(f"actual {name}"),
        said,
    )
    traces = [
        charts.guide([predicted.min(), predicted.max()], [0, 0]),
        points(predicted, actual - predicted),
    ]
    yield chart(
        "Residuals",
        "Above the dotted line, the model predicted too little.",
        traces,
        said,
        axis("actual less predicted"),
    )


def _calibration(test: Predictions, positive: str) -> Chart:
    """Of the positive class, or else of whichever class is predicted."""
    said = test.outputs.argmax(axis=1)
    chances, truth = (each[np.arange(len(said)), said] for each in (test.outputs, test.truth))
    weights = np.ones(len(truth)) if test.weights is None else test.weights
    count = int(np.clip(len(truth) // _FEWEST_IN_A_BIN, 1, _MOST_BINS))
    edges = np.unique(np.quantile(chances, np.arange(1, count) / count))
    bins = np.unique(np.searchsorted(edges, chances), return_inverse=True)[1]
    x, y = (np.bincount(bins, weights * v) / np.bincount(bins, weights) for v in (chances, truth))
    points = charts.line("", x.tolist(), y.tolist(), charts.color(0)) | {"mode": "lines+markers"}
    points |= {"text": [counted(n, "row") for n in np.bincount(bins)], "hoverinfo": "text+x+y"}
    top, what = max(x.max(), y.max()), positive if test.kind == "binary" else "the predicted class"
    caption = "Test rows, grouped by probability. On the dotted line, probabilities come true."
    traces = [charts.guide([0, top], [0, top]), points]
    return chart(
        "Calibration", caption, traces, axis(f"probability of {what}"), axis("actual share")
    )


def _confusion(summary: NetworkSummary) -> Chart:
    counts, classes = (
        np.array(summary.verdict["test"]["metrics"]["confusion"]),
        summary.study.about["classes"],
    )
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    heat = charts.heat_map(
        shares.round(3).tolist(),
        [[figure(n) for n in row] for row in counts.tolist()],
        dark_is_high=True,
    )
    x, y = (
        charts.named_axis("predicted", classes),
        charts.named_axis("actual", classes, autorange="reversed"),
    )
    caption = "Test rows, shaded by their share of the actual class."
    return chart(
        "Confusion matrix", caption, [heat], x, y, height=min(900, max(320, 18 * len(classes)))
    )
