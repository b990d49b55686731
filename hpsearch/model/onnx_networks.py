"""A model of MLPs as ONNX nodes, which PyTorch's exporter takes many seconds to arrive at.

It follows `engine.definition` and `Model.outputs`. Values are (networks, units, rows).
"""

import math
from collections.abc import Iterator
from itertools import groupby

import numpy as np

from hpsearch.core.problem import Weights
from hpsearch.core.roles import LEVEL_WIDTH, SINE_OUTPUTS, Roles
from hpsearch.data.target import Target
from hpsearch.engine.definition import CEILING
from hpsearch.engine.rules import ONE, ZERO, F
from hpsearch.model.model import Model
from hpsearch.model.nodes import Tensor, node

_ACTIVATIONS = {"relu": "Relu", "sigmoid": "Sigmoid", "tanh": "Tanh", "linear": "Identity"}
_LARGEST_LOG = F(87)  # that has a finite exponential


def outputs(model: Model, x: Tensor) -> Tensor:
    """From (rows, inputs) to (rows, outputs)."""
    target, roles, stacks = model.encoding.target, model.encoding.roles, []
    x = x.then("Transpose")
    for config, group in groupby(model.members, lambda member: member.config):
        networks = [member.weights for member in group]
        weights = {name: np.stack([each[name] for each in networks]) for name in networks[0]}
        stacks.append(_logits(weights, x, roles, config.depth, config.activation))
    shares = np.array([[[member.share]] for member in model.members])
    weighted = _linked(target, node("Concat", *stacks, axis=0)) * (shares / shares.sum()).astype(F)
    mean = weighted.then("ReduceSum", [0], keepdims=0).then("Transpose")
    return mean.then("Max", target.floor.astype(F)) if target.is_numeric else mean


def _logits(weights: Weights, x: Tensor, roles: Roles, depth: int, activation: str) -> Tensor:
    h = node("Concat", *_first_inputs(weights, x, roles), axis=1)
    for layer in range(depth + 1):
        matrix = weights[f"layers.{layer}.weight"]
        if layer == 0 and "scales" in weights:
            matrix = matrix * weights["scales"][:, None, :]
        h = node("MatMul", matrix, h) + weights[f"layers.{layer}.bias"][:, :, None]
        h = h.then(_ACTIVATIONS[activation]) if layer < depth else h
    if "linear.weight" in weights:
        fit = node("MatMul", weights["linear.weight"], x.then("Gather", roles.linear))
        h = h + fit + weights["linear.bias"][:, :, None]
    return h.then("Min", weights[CEILING][:, :, None]) if CEILING in weights else h


def _first_inputs(weights: Weights, x: Tensor, roles: Roles) -> Iterator[Tensor]:
    count = len(weights["layers.0.weight"])
    if "sines.mix" in weights:
        frequency, phase = (2 * math.pi * weights[f"sines.{n}"] for n in ("frequency", "phase"))
        numbers = x.then("Gather", roles.numbers[:, None])
        sines = (numbers * frequency[..., None] + phase[..., None]).then("Sin")
        mixed = node("MatMul", weights["sines.mix"].swapaxes(2, 3), sines)
        yield mixed.then("Reshape", [count, len(roles.numbers) * SINE_OUTPUTS, -1])
    if "levels" in weights:
        codes = x.then("Gather", roles.lookups)
        rows = (codes >= ZERO).where(codes.cast(np.int64) + roles.first_levels[:, None], -1)
        table = np.pad(weights["levels"], ((0, 0), (0, 1), (0, 0)))  # the last is for other levels
        vectors = node("Gather", table, rows, axis=1).then("Transpose", perm=[0, 1, 3, 2])
        yield vectors.then("Reshape", [count, len(roles.lookups) * LEVEL_WIDTH, -1])
    yield (x if roles.are_plain else x.then("Gather", roles.dense)).then("Expand", [count, 1, 1])


def _linked(target: Target, z: Tensor) -> Tensor:
    if not target.is_numeric:
        return z.then("Softmax", axis=1) if target.kind == "multiclass" else z.then("Sigmoid")
    center, scale = (np.array(each, F)[:, None] for each in (target.center, target.scale))
    if target.link == "log":
        return _exp(z) * scale
    return _exp(z * scale + center) - ONE if target.link == "log1p" else z * scale + center


def _exp(z: Tensor) -> Tensor:
    return z.then("Min", _LARGEST_LOG).then("Exp")
