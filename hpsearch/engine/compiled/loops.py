"""The shared rules as vectorised loops. The first argument of a switch picks the rule."""

import math
from functools import cache
from typing import Any

import numpy as np

from hpsearch.engine import rules
from hpsearch.engine.compiled.scalars import kernel, switch


def _activating(rule: Any) -> Any:
    def loop(z: Any) -> None:
        for i in range(len(z)):
            z[i] = rule(z[i])

    return kernel(loop)


def _sloping(rule: Any) -> Any:
    def loop(h: Any, g: Any, keep: Any, gain: Any) -> None:
        for i in range(len(g)):
            g[i] = rule(h[i] * keep, g[i] * gain)  # `keep` undoes dropout's scaling of `h`

    return kernel(loop)


@cache  # two losses may share a rule
def _scoring(rule: Any) -> Any:
    def loop(z: Any, y: Any, p: Any, out: Any, factor: Any) -> None:
        for i in range(len(out)):
            out[i] = rule(z[i], y[i], p) * factor

    return kernel(loop)


def _updating(rule: Any, slots: int) -> Any:
    def loop(
        w: Any, g: Any, m: Any, v: Any, kept: Any, lr: Any, c1: Any, c2: Any, fade: Any
    ) -> None:
        for i in range(len(w)):
            w[i], first, second = rule(w[i] * kept, g[i], m[i], v[i], lr, c1, c2, fade)
            if slots > 0:
                m[i] = first
            if slots > 1:
                v[i] = second

    return kernel(loop)


activate = switch([_activating(rule.apply) for rule in rules.ACTIVATIONS.values()])
apply_slope = switch([_sloping(rule.slope) for rule in rules.ACTIVATIONS.values()])
# Each loss's value, and then its gradient.
score = switch([_scoring(rule) for loss in rules.LOSSES.values() for rule in loss])
update = switch([_updating(*rule) for rule in rules.OPTIMIZERS.values()])


@kernel
def log_softmax(z: Any, top: Any, total: Any) -> None:
    """In place on (classes, rows). `top` and `total` are scratch rows."""
    for row in range(len(top)):
        top[row], total[row] = z[0, row], 0
    for k in range(len(z)):
        for row in range(len(top)):
            top[row] = z[k, row] if z[k, row] > top[row] else top[row]
    for k in range(len(z)):
        for row in range(len(top)):
            z[k, row] -= top[row]
            total[row] += rules.exp(z[k, row])
    for row in range(len(top)):
        total[row] = math.log(total[row])
    for k in range(len(z)):
        for row in range(len(top)):
            z[k, row] -= total[row]


@kernel
def cap(z: Any, ceiling: Any) -> None:
    """In place on (outputs, rows)."""
    for k in range(len(z)):
        top = ceiling[k]
        for row in range(z.shape[1]):
            z[k, row] = rules.capped(z[k, row], top)


@kernel
def weigh(values: Any, row_weights: Any, rows: Any) -> None:
    """In place on (outputs, rows)."""
    for k in range(len(values)):
        for i in range(len(rows)):
            values[k, i] *= row_weights[rows[i]]


@kernel
def drop(job: Any, layer: int, values: Any, first_row: int) -> None:
    """Apply a hidden layer's dropout mask to (units, rows), which start at `first_row`."""
    gain, cut = np.float32(1 / job.keep), np.uint32(job.dropout_cut)
    for unit in range(job.units):
        key = rules.unit_key(job.key, job.step, layer, unit)
        for row in range(values.shape[1]):
            kept = rules.is_kept(key, first_row + row, cut)
            values[unit, row] *= gain if kept else np.float32(0)


@kernel
def penalize(weights: Any, gradients: Any, inputs: int, l1: Any, l2: Any) -> None:
    """Add the penalties' gradient to every weight but the bias."""
    for unit in range(len(weights)):
        for i in range(inputs):
            gradients[unit, i] += rules.penalty_gradient(weights[unit, i], l1, l2)


@kernel
def shrink(values: Any, amount: Any) -> None:
    for i in range(len(values)):
        values[i] = rules.shrunk(values[i], amount)


@kernel
def approach(average: Any, values: Any, rate: Any) -> None:
    for i in range(len(values)):
        average[i] += rate * (values[i] - average[i])


@kernel
def copy(source: Any, target: Any) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@kernel
def clear(values: Any) -> None:
    for i in range(len(values)):
        values[i] = 0
