"""What the report says of how the model works. Only tuning rows are used."""

import math
from itertools import accumulate, pairwise

import numpy as np

from hpsearch.core.config import CUSTOM_NETWORK
from hpsearch.core.problem import Array
from hpsearch.core.verdict import Layer
from hpsearch.data.dataset import Dataset
from hpsearch.engine.definition import CEILING
from hpsearch.engine.network import PROBE
from hpsearch.model.model import Member, Model
from hpsearch.tabular.losses import row_losses

_MOST_COLUMNS = 100
_MULTIPLICATIONS = 3e9  # that measuring reliance may take


def layers(member: Member) -> list[Layer]:
    """Each layer's name, weight shape and number of parameters."""
    grouped: dict[str, list[Array]] = {}
    for name, array in member.weights.items():
        if not name.endswith(
            ("running_mean", "running_var", "num_batches_tracked", PROBE, CEILING)
        ):
            grouped.setdefault(name.rpartition(".")[0] or name, []).append(array)
    config, names = member.config, {name: name for name in grouped}
    if config.network != CUSTOM_NETWORK:
        hidden = f"{'conv1d' if config.network == 'conv1d' else 'dense'} {config.activation}"
        names = {"sines": "sines", "levels": "level vectors", "scales": "input scales"}
        names |= {f"layers.{index}": hidden for index in range(config.depth)}
        names |= {f"layers.{config.depth}": "output", "linear": "linear path"}
    return [
        {"layer": name, "shape": list(arrays[0].shape), "parameters": sum(a.size for a in arrays)}
        for key, name in names.items()
        if (arrays := grouped.get(key))
    ]


def own_linear_weights(model: Model) -> dict[str, float] | None:
    """The model's weight on each input, if it is linear and has one output."""
    encoding, configs = model.encoding, [member.config for member in model.members]
    if encoding.target.link != "identity":
        return None
    if encoding.target.outputs > 1 or any(c.depth or c.network == CUSTOM_NETWORK for c in configs):
        return None
    dense, labels = encoding.roles.dense, encoding.labels
    rows = [member.weights["layers.0.weight"][0] for member in model.members]
    weights = np.average(rows, axis=0, weights=[member.share for member in model.members])
    weights = weights[len(weights) - len(dense) :] * (encoding.target.scale or (1,))[0]
    return {labels[index]: float(weight) for index, weight in zip(dense, weights, strict=True)}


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
    weights = dataset.problem.row_weights

    def loss_with_shuffled(span: slice) -> float:
        changed = x.copy()
        changed[:, span] = x[order, span]
        losses = row_losses(dataset.problem.loss, truth, model.outputs(changed))
        return float(np.average(losses, weights=None if weights is None else weights[rows]))

    intact = loss_with_shuffled(slice(0))
    return {features[i].name: loss_with_shuffled(spans[i]) - intact for i in candidates}


def _candidates(model: Model, spans: list[slice]) -> list[int]:
    """All columns; or of very many, those with the largest weights in an MLP's first layer."""
    if len(spans) <= _MOST_COLUMNS:
        return list(range(len(spans)))
    if any(member.config.network != "mlp" for member in model.members):
        return []
    roles = model.encoding.roles
    pull = np.zeros(roles.inputs)
    pull[roles.lookups] = np.inf
    for member in model.members:
        first = member.weights["layers.0.weight"] * member.weights.get("scales", 1)
        pull[roles.dense] += np.square(first).sum(axis=0)[first.shape[1] - len(roles.dense) :]
    by_pull = sorted(range(len(spans)), key=lambda i: -pull[spans[i]].max())
    return by_pull[: _MOST_COLUMNS // 2]
