"""Scores of predictions. `truth` and `outputs` are (rows, outputs), as `Model.outputs` gives."""

import math
import warnings
from typing import Any

import numpy as np
from sklearn import metrics

from hpsearch.core.problem import Array


def measure(kind: str, truth: Array, outputs: Array, threshold: float) -> dict[str, Any]:
    """A metric that these rows leave undefined, such as AUC with one class, is None."""
    with warnings.catch_warnings(action="ignore"):
        if kind == "binary":
            scores = _binary(truth[:, 0], outputs[:, 0], threshold)
        elif kind == "multiclass":
            scores = _classes(truth.argmax(axis=1), outputs.argmax(axis=1), truth.shape[1])
        elif kind == "multilabel":
            scores = _labels(truth, outputs >= threshold)
        else:
            scores = _numeric(truth, outputs)
    return {name: _plain(score) for name, score in scores.items()}


def choose_threshold(rule: str, truth: Array, chances: Array) -> float:
    """The probability from which to predict the positive class. Both arrays are (rows,)."""
    name, _, argument = rule.partition("=")
    if name not in ("f1", "recall", "cost"):
        return float(rule)
    _, false_alarms, misses, hits, cuts = metrics.confusion_matrix_at_thresholds(truth, chances)
    if name == "f1":
        return float(cuts[np.argmax(2 * hits / (2 * hits + false_alarms + misses))])
    if name == "recall":  # the cuts fall, so this is the highest that is enough
        return float(cuts[np.argmax(hits >= float(argument) * (hits + misses))])
    alarm_cost, miss_cost = map(float, argument.split(":"))
    costs = alarm_cost * false_alarms + miss_cost * misses
    return float(cuts[np.argmin(costs)]) if costs.min() < miss_cost * truth.sum() else 1.0


def curves(truth: Array, chances: Array) -> dict[str, Any] | None:
    """The ROC and precision-recall curves, thinned for drawing; None without both classes."""
    if len(np.unique(truth)) < 2:
        return None
    fpr, tpr, _ = metrics.roc_curve(truth, chances)
    precision, recall, _ = metrics.precision_recall_curve(truth, chances, drop_intermediate=True)
    lines = {"fpr": fpr, "tpr": tpr, "precision": precision, "recall": recall}
    return {name: _thinned(line) for name, line in lines.items()} | {"auc": metrics.auc(fpr, tpr)}


def _numeric(truth: Array, outputs: Array) -> dict[str, Any]:
    mse = metrics.mean_squared_error(truth, outputs)
    mae, r2 = metrics.mean_absolute_error(truth, outputs), metrics.r2_score(truth, outputs)
    return {"mse": mse, "rmse": math.sqrt(mse), "mae": mae, "r2": r2}


def _binary(truth: Array, chances: Array, threshold: float) -> dict[str, Any]:
    decided = chances >= threshold
    scores = _classes(truth, decided, 2)
    negatives = scores["confusion"][0]
    return scores | {
        "precision": metrics.precision_score(truth, decided, zero_division=np.nan),
        "recall": metrics.recall_score(truth, decided, zero_division=np.nan),
        "fpr": negatives[1] / negatives.sum(),
        "auc": metrics.roc_auc_score(truth, chances),
        "average_precision": metrics.average_precision_score(truth, chances),
    }


def _classes(truth: Array, decided: Array, count: int) -> dict[str, Any]:
    confusion = metrics.confusion_matrix(truth, decided, labels=range(count))
    return {"accuracy": metrics.accuracy_score(truth, decided), "confusion": confusion}


def _labels(truth: Array, decided: Array) -> dict[str, Any]:
    return {
        "accuracy": 1 - metrics.hamming_loss(truth, decided),
        "exact_match": metrics.accuracy_score(truth, decided),
        "f1": metrics.f1_score(truth, decided, average="micro"),
    }


def _plain(score: Any) -> Any:
    if isinstance(score, np.ndarray):
        return score.tolist()
    return float(score) if math.isfinite(score) else None


def _thinned(line: Array, most: int = 300) -> list[float]:
    return line[np.linspace(0, len(line) - 1, min(most, len(line))).astype(int)].round(5).tolist()
