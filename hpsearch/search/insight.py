"""What the report says of how the model works. Only tuning rows are used."""

import math
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from hpsearch.core.config import OWN_NETWORK
from hpsearch.core.problem import Array
from hpsearch.data.dataset import Dataset
from hpsearch.engine.network import PROBE
from hpsearch.model.model import Member, Model
from hpsearch.search.metrics import row_losses

_MOST_COLUMNS = 100
_MULTIPLICATIONS = 3e9  # that measuring reliance may take


def layers(member: Member) -> list[dict[str, Any]]:
    """Each layer's name, weight shape and number of parameters."""
    grouped: dict[str, list[Array]] = {}
    for name, array in member.weights.items():
        if not name.endswith(("running_mean", "running_var", "num_batches_tracked", PROBE)):
            grouped.setdefault(name.rpartition(".")[0] or name, []).append(array)
    config, names = member.config, list(grouped)
    if config.network != OWN_NETWORK:
        kind = "conv1d" if config.network == "conv1d" else "dense"
        names = [f"{kind} {config.activation}"] * config.depth + ["output"]
    return [
        {"layer": name, "shape": list(arrays[0].shape), "parameters": sum(a.size for a in arrays)}
        for name, arrays in zip(names, grouped.values(), strict=True)
    ]


def own_linear_weights(model: Model) -> Array | None:
    """The model's weight on each input, if it is linear and has one output."""
    target, configs = model.encoding.target, [member.config for member in model.members]
    if target.outputs > 1 or any(c.depth or c.network == OWN_NETWORK for c in configs):
        return None
    weights = np.mean([member.weights["layers.0.weight"][0] for member in model.members], axis=0)
    return weights * (target.scale[0] if target.is_numeric else 1)


def reliance(model: Model, dataset: Dataset, rows: Array, seed: int) -> dict[str, float]:
    """By column: how much the loss on `rows` rises when that column is shuffled."""
    features = model.encoding.features
    spans = [
        slice(*at) for at in pairwise(accumulate((len(f.labels) for f in features), initial=0))
    ]
    candidates = _candidates(model, spans)
    size = sum(array.size for member in model.members for array in member.weights.values())
    rng = np.random.default_rng((seed, 0, 6))
    count = min(2000, max(50, math.ceil(_MULTIPLICATIONS / size / max(len(candidates), 1))))
    rows = np.resize(rng.permutation(rows), min(count, 5 * len(rows)))  # few rows go round again
    x, truth, order = dataset.problem.x[rows], dataset.truth[rows], rng.permutation(len(rows))

    def loss_with_shuffled(span: slice) -> float:
        changed = x.copy()
        changed[:, span] = x[order, span]
        return float(row_losses(dataset.problem.loss, truth, model.outputs(changed)).mean())

    intact = loss_with_shuffled(slice(0))
    return {features[i].name: loss_with_shuffled(spans[i]) - intact for i in candidates}


def _candidates(model: Model, spans: list[slice]) -> list[int]:
    """All columns; or of very many, those with the largest weights in an MLP's first layer."""
    if len(spans) <= _MOST_COLUMNS:
        return list(range(len(spans)))
    if any(member.config.network != "mlp" for member in model.members):
        return []
    pull = sum(np.square(member.weights["layers.0.weight"]).sum(axis=0) for member in model.members)
    by_pull = sorted(range(len(spans)), key=lambda i: -np.asarray(pull)[spans[i]].max())
    return by_pull[: _MOST_COLUMNS // 2]
