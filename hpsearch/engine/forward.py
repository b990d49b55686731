"""Running a trained network. The built-in ones need NumPy alone."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hpsearch.core.config import CUSTOM_NETWORK, Config
from hpsearch.core.problem import Array, Problem, Weights
from hpsearch.core.roles import Roles
from hpsearch.engine import definition, rules
from hpsearch.engine.network import Build

_CELLS_AT_ONCE = 2**17  # of the widest layer's output, so that it stays in cache


def forward(
    config: Config, weights: Weights, roles: Roles, outputs: int, build: Build | None
) -> Callable[[Array], Array]:
    """The network as a function from (rows, inputs) to logits, (rows, outputs)."""
    if config.network == CUSTOM_NETWORK:
        from hpsearch.engine.modules import numpy_function, restored

        run = numpy_function(restored(config, weights, roles, outputs, build))
    else:
        run = partial(_convolutions if config.network == "conv1d" else _mlp, config, weights, roles)
    widest = max(config.units, roles.inputs * config.filters, len(roles.numbers) * config.sines, 64)
    step = max(64, _CELLS_AT_ONCE // widest)

    def in_pieces(x: Array) -> Array:
        return np.concatenate([run(x[at : at + step]) for at in range(0, len(x) or 1, step)])

    return in_pieces


def mean_loss(problem: Problem, logits: Array, rows: Array) -> float:
    """The loss of `logits` on those rows of the problem, as validation measures it."""
    z = log_softmax(logits) if problem.loss == "cross_entropy" else logits
    family, parameter = problem.criterion
    losses = rules.LOSSES[family].value(z, problem.y[rows], rules.F(parameter)).astype(np.float64)
    return float(np.average(losses, 0, problem.weights_of(rows)) @ problem.loss_weights)


def log_softmax(logits: Array) -> Array:
    shifted = logits - logits.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def _mlp(config: Config, weights: Weights, roles: Roles, x: Array) -> Array:
    member = {name: array[None] for name, array in weights.items()}
    return definition.logits(member, x.T[None], roles, config.activation)[0].T


def _convolutions(config: Config, weights: Weights, roles: Roles, x: Array) -> Array:
    *hidden, (last_weight, last_bias) = [
        (weights[f"layers.{i}.weight"], weights[f"layers.{i}.bias"])
        for i in range(config.depth + 1)
    ]
    h, activation = x[:, None, :], rules.ACTIVATIONS[config.activation].apply
    for weight, bias in hidden:
        h = _halve(activation(_convolve(h, weight) + bias[:, None]))
    z = h.reshape(len(x), last_weight.shape[1]) @ last_weight.T + last_bias
    return rules.capped(z, weights.get(definition.CEILING, np.inf))


def _convolve(h: Array, weight: Array) -> Array:
    """(rows, in, length) by (out, in, kernel) to (rows, out, length)."""
    kernel = weight.shape[2]
    padded = np.pad(h, ((0, 0), (0, 0), ((kernel - 1) // 2, kernel // 2)))
    windows = sliding_window_view(padded, kernel, axis=2)
    return np.einsum("rilk,oik->rol", windows, weight, optimize=True)


def _halve(h: Array) -> Array:
    """The larger of each pair along the signal."""
    return np.maximum.reduceat(h, np.arange(0, h.shape[2], 2), axis=2)
