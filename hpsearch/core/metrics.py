"""The metrics that a study can be judged by. `tabular/metrics.py` computes them."""

from typing import NamedTuple

from hpsearch.core.losses import Loss

LOSS = "loss"  # a *measure* is this, or the name of a metric

_NUMBERS, _BINARY = ("regression", "multitarget"), ("binary",)
_CLASSES, _LABELS = ("binary", "multiclass"), ("multilabel",)


class Metric(NamedTuple):
    label: str
    kinds: tuple[str, ...]  # of task
    direction: str = "maximize"
    decides: bool = False  # whether it scores decisions, and so depends on a threshold
    loss: str | None = None  # that trains for it, where the usual loss does not


METRICS = {
    "rmse": Metric("RMSE", _NUMBERS, "minimize"),
    "mse": Metric("MSE", _NUMBERS, "minimize"),
    "mae": Metric("MAE", _NUMBERS, "minimize", loss="mae"),
    "rmsle": Metric("RMSLE", _NUMBERS, "minimize", loss="msle"),
    "r2": Metric("R²", _NUMBERS),
    "auc": Metric("AUC", _BINARY),
    "average_precision": Metric("average precision", _BINARY),
    "accuracy": Metric("accuracy", _CLASSES + _LABELS, decides=True),
    "precision": Metric("precision", _BINARY, decides=True),
    "recall": Metric("recall", _BINARY, decides=True),
    "f1": Metric("F1", _CLASSES + _LABELS, decides=True),
    "fpr": Metric("false-positive rate", _BINARY, "minimize", decides=True),
    "cost": Metric("cost per row", _BINARY, "minimize", decides=True),
    "exact_match": Metric("exact match", _LABELS, decides=True),
}

_LOSS_LABELS = {"mse": "MSE", "mae": "MAE", "msle": "MSLE", "poisson": "Poisson deviance"}
_LOSS_LABELS |= {"tweedie": "Tweedie deviance", "quantile": "pinball loss"}


def sign(measure: str) -> int:
    """A value times this is lower for the better model."""
    return -1 if measure != LOSS and METRICS[measure].direction == "maximize" else 1


def label(measure: str, loss: str) -> str:
    if measure != LOSS:
        return METRICS[measure].label
    return _LOSS_LABELS.get(Loss.of(loss).family, "cross-entropy")


def leading(loss: str, metric: str | None) -> str:
    """The measure that reports lead with. A root is in the target's units, and a square is not."""
    return metric or {"mse": "rmse", "mae": "mae", "msle": "rmsle"}.get(loss, LOSS)
