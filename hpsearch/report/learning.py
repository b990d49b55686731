"""Charts of how the networks learned, epoch by epoch."""

from collections.abc import Iterator

from hpsearch.core.verdict import FinalistFacts
from hpsearch.report import charts
from hpsearch.report.charts import Chart, axis, chart
from hpsearch.report.network_summary import NetworkSummary
from hpsearch.report.text import figure

_MOST_CURVES = 7


def overfitting(summary: NetworkSummary) -> Iterator[Chart]:
    if not (finalists := summary.verdict.get("finalists")):
        return
    traces = []
    for index, finalist in enumerate(finalists[:_MOST_CURVES]):
        name, tint = _name(finalist), charts.color(index)
        group = {"legendgroup": name, "hoverlabel": {"namelength": -1}}
        (epochs, losses), (checks, trained) = finalist["validation"], finalist["training"]
        traces.append(charts.line(name, epochs, losses, tint, width=1.5) | group)
        training = charts.line(f"{name}, training", checks, trained, tint, dash="dot")
        traces.append(training | group | {"showlegend": False})
    x, y = axis("epoch"), axis(summary.loss, log=True)
    yield chart("The finalists' learning curves", _caption(summary), traces, x, y, height=400)
    if stages := summary.verdict.get("roc_by_epoch"):
        lines = [
            charts.line(
                f"epoch {s['epoch']} (AUC {s['auc']:.3f})", s["fpr"], s["tpr"], charts.color(i)
            )
            for i, s in enumerate(stages)
        ]
        caption = f"The best finalist, {_name(finalists[0])}, on a sample of validation rows."
        x, y = axis("false-positive rate", log=True), axis("true-positive rate")
        yield chart("The ROC curve over the epochs", caption, lines, x, y, height=400)


def _name(finalist: FinalistFacts) -> str:
    return f"trial {finalist['number']}" + "'s recheck" * (finalist["recheck"] is not None)


def _caption(summary: NetworkSummary) -> str:
    finalists, folds = summary.verdict["finalists"], summary.spec.folds
    best, mean = finalists[0], f", as means over {folds} folds" * (folds > 1)
    said = [f"Solid is the loss on validation rows, and dotted on training rows{mean}."]
    if best["recheck"] is None:
        said.append("Each curve is the trial's own, from the search.")
    else:
        own = next(trial.val_loss for trial in summary.trials if trial.number == best["number"])
        # Under a metric, the recheck is no loss.
        lowest = min(best["validation"][1]) if summary.spec.metric else best["recheck"]
        said.append(
            "Each curve is a recheck: the trial's configuration, trained again for the model. "
            f"Trial {best['number']}'s reaches {figure(lowest)}, where the trial itself "
            f"reached {figure(own)}."
        )
    if len(finalists) > _MOST_CURVES:
        said.append(f"These are the best {_MOST_CURVES} of {len(finalists)} finalists.")
    said.append(
        "A solid curve that rises while its dotted one falls is overfitting, "
        "so each network is kept as it was near its curve's lowest point."
    )
    return " ".join(said)
