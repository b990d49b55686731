"""What the report says of a model's weights."""

import numpy as np

from hpsearch.core.config import CUSTOM_NETWORK
from hpsearch.core.problem import Array
from hpsearch.core.verdict import Layer
from hpsearch.engine.definition import CEILING
from hpsearch.engine.network import PROBE
from hpsearch.model.model import Member, Model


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
