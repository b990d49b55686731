"""Charts of how the networks learned, epoch by epoch."""

from collections.abc import Iterator

from hpsearch.report import charts
from hpsearch.report.charts import Chart, axis, chart
from hpsearch.report.network_summary import NetworkSummary

_MOST_CURVES = 7


def overfitting(summary: NetworkSummary) -> Iterator[Chart]:
    traces = []
    for index, finalist in enumerate(summary.verdict.get("finalists", [])[:_MOST_CURVES]):
        name, tint = f"trial {finalist['number']}", charts.color(index)
        group = {"legendgroup": name}
        (epochs, losses), (checkpoints, training_losses) = (
            finalist["validation"],
            finalist["training"],
        )
        traces.append(charts.line(name, epochs, losses, tint, width=1.5) | group)
        training = charts.line(f"{name}, training", checkpoints, training_losses, tint, dash="dot")
        traces.append(training | group | {"showlegend": False})
    if traces:
        caption = "Solid is validation; dotted is training."
        yield chart(
            "The finalists' learning curves",
            caption,
            traces,
            axis("epoch"),
            axis(summary.loss, log=True),
            height=400,
        )
    if stages := summary.verdict.get("roc_by_epoch"):
        lines = [
            charts.line(
                f"epoch {s['epoch']} (AUC {s['auc']:.3f})", s["fpr"], s["tpr"], charts.color(i)
            )
            for i, s in enumerate(stages)
        ]
        caption = "The best finalist, on validation rows."
        yield chart(
            "The ROC curve over the epochs",
            caption,
            lines,
            axis("false-positive rate", log=True),
            axis("true-positive rate"),
            height=400,
        )
