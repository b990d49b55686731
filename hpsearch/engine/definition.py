"""The multilayer perceptron on arrays. NumPy runs it to predict, and PyTorch to train and export.

Every array has a leading axis for members, so that one call can run many networks of one shape.
Values are (members, units, rows). A part is there if its weights are:

    levels         (levels, LEVEL_WIDTH)      a vector for each level of the large categories
    sines.*        (numbers, sines, ...)      an embedding of each number
    scales         (fan in,)                  a factor on each input to the first layer
    layers.N.*     (out, in) and (out,)       the dense layers
    linear.*       (outputs, inputs), ...     a least-squares fit, whose errors the rest learned
    CEILING        (outputs,)                 the most that an output can be
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from hpsearch.core.roles import LEVEL_WIDTH, SINE_OUTPUTS, Roles
from hpsearch.engine import rules
from hpsearch.engine.rules import X

CEILING = "hpsearch ceiling"  # the user's own networks have one too, and may use any plain name
INDICES = ("numbers", "dense", "linear", "lookups", "first_levels")  # the arrays of `Roles`


class Dropout(NamedTuple):
    """What is left out of a step of training."""

    units: Callable[[int, X], X]  # from a hidden layer's index and output, to what goes on
    levels: Callable[[X], X]  # from codes (members, categories, rows), to a mask of those kept


def logits(
    weights: Mapping[str, X], x: X, roles: Roles, activation: str, dropout: Dropout | None = None
) -> X:
    """From (members, inputs, rows) to (members, outputs, rows).

    `roles` may hold its indices as tensors on the device, as a CUDA graph needs.
    """
    depth = sum(name.startswith("layers.") for name in weights) // 2 - 1
    h = _first_inputs(weights, x, roles, dropout)
    for layer in range(depth + 1):
        matrix = weights[f"layers.{layer}.weight"]
        if layer == 0 and "scales" in weights:
            matrix = matrix * weights["scales"][:, None, :]
        h = matrix @ h + weights[f"layers.{layer}.bias"][:, :, None]
        if layer < depth:
            h = rules.ACTIVATIONS[activation].apply(h)
            h = dropout.units(layer, h) if dropout else h
    if "linear.weight" in weights:
        h = h + weights["linear.weight"] @ x[:, roles.linear] + weights["linear.bias"][:, :, None]
    return rules.capped(h, weights[CEILING][:, :, None]) if CEILING in weights else h


def _first_inputs(weights: Mapping[str, X], x: X, roles: Roles, dropout: Dropout | None) -> X:
    """The numbers' embeddings, the levels' vectors, the numbers, and the plain inputs."""
    if roles.are_plain:
        return x
    parts = [x[:, roles.dense]]
    if "levels" in weights:
        parts.insert(0, _looked_up(weights["levels"], x, roles, dropout))
    if "sines.mix" in weights:
        parts.insert(0, _embedded(weights, parts[-1][:, : len(roles.numbers)]))
    return rules.library(x).concatenate(parts, 1)


def _embedded(weights: Mapping[str, X], numbers: X) -> X:
    frequency, phase = (2 * math.pi * weights[f"sines.{name}"] for name in ("frequency", "phase"))
    angles = frequency[..., None] * numbers[:, :, None, :] + phase[..., None]
    mixed = weights["sines.mix"].swapaxes(2, 3) @ rules.library(angles).sin(angles)
    return mixed.reshape(mixed.shape[0], mixed.shape[1] * SINE_OUTPUTS, -1)


def _looked_up(table: X, x: X, roles: Roles, dropout: Dropout | None) -> X:
    """A level that is rare, new or missing has the code -1, and a vector of zeros."""
    library: Any = rules.library(x)
    codes = x[:, roles.lookups]
    known = codes >= 0
    rows = rules.as_indices(codes.clip(min=0)) + roles.first_levels[:, None]
    if dropout:
        known = known & dropout.levels(rows)
    members = library.arange(table.shape[0], device=table.device)[:, None, None]
    vectors = (table[members, rows] * known[..., None]).swapaxes(2, 3)
    return vectors.reshape(table.shape[0], codes.shape[1] * LEVEL_WIDTH, -1)
