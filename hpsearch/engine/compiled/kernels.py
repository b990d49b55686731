"""Training a multilayer perceptron, for Numba. `views` explains the terms.

Constants are passed as NumPy scalars, since Numba compiles a function once more for each literal.
"""

from typing import Any

import numpy as np
from numba import carray

from hpsearch.core.roles import LEVEL_WIDTH
from hpsearch.engine import rules
from hpsearch.engine.compiled import front, loops
from hpsearch.engine.compiled.layout import BLOCK, padded
from hpsearch.engine.compiled.products import multiply, transpose
from hpsearch.engine.compiled.scalars import (
    flush_denormals,
    inlined,
    is_set,
    kernel,
    pointer,
    swap_float_mode,
)
from hpsearch.engine.compiled.views import (
    delta_of,
    fan_in_of,
    flat,
    flipped_input_of,
    floats,
    input_of,
    matrix,
    output_of,
)

F = np.float32
_RELU = list(rules.ACTIVATIONS).index("relu")
_CROSS_ENTROPY = list(rules.LOSSES).index("cross_entropy")


@kernel
def _gather(job: Any, rows: Any, first_row: int, training: bool) -> None:
    width = padded(len(rows))
    inputs, targets = flipped_input_of(job, 0, width), floats(job.targets, 0, (job.outputs, width))
    dense = job.inputs - job.learned
    for i in range(len(rows)):
        x = floats(job.x, rows[i] * dense, dense)
        row = floats(job.flipped, i * inputs.shape[1] + job.learned, dense + 1)
        for j in range(len(x)):
            row[j] = x[j]
        row[len(x)] = 1
    for j in range(job.outputs):
        for i in range(len(rows)):
            targets[j, i] = pointer(job.y, np.float32)[rows[i] * job.outputs + j]
    if job.lookups:
        front.look_up(job, rows, inputs, first_row, training)
    transpose(inputs, input_of(job, 0, width))


@inlined
def _weights_of(job: Any, vector: int, layer: int) -> Any:
    return matrix(job, job.scaled if layer == 0 and job.scaled else vector, layer)


@kernel
def _forward(job: Any, vector: int, rows: Any, first_row: int, training: bool) -> None:
    """With the parameters in `vector`, whose scales have been applied."""
    _gather(job, rows, first_row, training)
    width = padded(len(rows))
    front.embed(job, vector, input_of(job, 0, width))
    for layer in range(job.depth + 1):
        weights, fan_in = _weights_of(job, vector, layer), fan_in_of(job, layer)
        inputs, z = input_of(job, layer, width), output_of(job, layer, width)
        for row in range(width):
            inputs[fan_in, row] = 1
        multiply(weights, inputs, z, len(z), fan_in + 1, np.bool_(False))
        if layer < job.depth:
            loops.activate(job.activation, flat(z, job.units))
            if training and job.dropout_cut:
                loops.drop(job, layer, z, first_row)
        elif job.loss == _CROSS_ENTROPY:
            loops.log_softmax(z, floats(job.deltas, 0, width), floats(job.deltas, width, width))
        elif job.ceiling:
            loops.cap(z, pointer(job.ceiling, np.float32))


@kernel
def _score(job: Any, rule: int, rows: Any, factor: Any) -> Any:
    """(outputs, rows): a rule of the loss, weighted, where the last layer's gradient belongs."""
    width = padded(len(rows))
    z, y = output_of(job, job.depth, width), floats(job.targets, 0, job.outputs * width)
    out = delta_of(job, job.depth, width)
    loops.score(
        rule, flat(z, job.outputs), y, F(job.loss_parameter), flat(out, job.outputs), factor
    )
    if job.row_weights:
        loops.weigh(out, pointer(job.row_weights, np.float32), rows)
    return out


@kernel
def _backward(job: Any, rows: Any, first_row: int, batch_rows: int) -> None:
    """Add one block's share to the batch's gradients."""
    width = padded(len(rows))
    terms = batch_rows * (1 if job.loss == _CROSS_ENTROPY else job.outputs)
    _score(job, 2 * job.loss + 1, rows, F(1 / terms))
    for layer in range(job.depth, -1, -1):
        delta, flipped = delta_of(job, layer, width), flipped_input_of(job, layer, width)
        inputs, weights = input_of(job, layer, width), _weights_of(job, job.weights, layer)
        if layer > 0:
            below = delta_of(job, layer - 1, width)
            multiply(weights.T, delta, below, job.units, len(delta), np.bool_(False))
            _through_activation(job, layer - 1, inputs, below, first_row)
        elif job.learned:
            below = floats(job.learned_deltas, 0, (job.learned, width))
            multiply(weights.T, delta, below, job.learned, len(delta), np.bool_(False))
            front.add_gradients(job, rows, inputs, below, first_row)
        if layer > 0 or job.numbers:
            transpose(inputs, flipped)
        gradients = matrix(job, job.gradients, layer)
        multiply(delta, flipped, gradients, len(delta), len(rows), first_row > 0)


@inlined
def _through_activation(job: Any, layer: int, outputs: Any, delta: Any, first_row: int) -> None:
    gain = F(1 / job.keep)
    if job.dropout_cut and job.activation != _RELU:  # which has no slope at a dropped unit's zero
        loops.drop(job, layer, delta, first_row)
        gain = F(1)
    h, g = flat(outputs, job.units), flat(delta, job.units)
    loops.apply_slope(job.activation, h, g, F(job.keep), gain)


@kernel
def _update(job: Any, rows: Any) -> None:
    if job.scaled:
        front.split_scaled_gradient(job)
    if job.l1 or job.l2:
        for layer in range(job.depth + 1):
            weights, gradients = matrix(job, job.weights, layer), matrix(job, job.gradients, layer)
            loops.penalize(weights, gradients, fan_in_of(job, layer), F(job.l1), F(job.l2))
    job.step += 1
    pace = rules.pace(np.float64(job.step), job.steps, job.warmup, job.cooldown)
    lr = rules.decayed_rate(job.lr, job.lr_decay, job.epoch) * pace
    _step(job, 0, job.scales_at, lr, 1 - lr * job.weight_decay)
    if job.scaled:
        _step(job, job.scales_at, job.inputs, lr * job.scale_lr, np.float64(1))
        scales = floats(job.weights, job.scales_at, job.inputs)
        loops.shrink(scales, F(lr * job.scale_lr * job.sparsity))
    if job.numbers:
        _step(job, job.sines_at, job.size - job.sines_at, lr * job.sine_lr, np.float64(1))
        loops.clear(floats(job.gradients, job.sines_at, job.size - job.sines_at))
    if job.lookups:
        front.update_levels(job, rows, F(job.level_lr * pace))
    if job.average != job.weights:
        rate = F(rules.averaging_rate(job.step, job.averaging))
        loops.approach(floats(job.average, 0, job.size), floats(job.weights, 0, job.size), rate)


@kernel
def _step(job: Any, first: int, count: int, lr: float, kept: float) -> None:
    """The optimizer's step for some of the parameters, after decaying them to the share `kept`."""
    c1, c2 = rules.corrections(np.float64(job.step), job.beta2)
    w, g = floats(job.weights, first, count), floats(job.gradients, first, count)
    m, v = floats(job.m, first, count), floats(job.v, first, count)
    loops.update(job.optimizer, w, g, m, v, F(kept), F(lr), F(c1), F(c2), F(1 - job.beta2))


@inlined
def _row_numbers(address: int, start: int, count: int) -> Any:
    return carray(pointer(address + 4 * start, np.int32), count)


@kernel
def _train_epoch(job: Any) -> None:
    start = (job.key + job.epoch) % job.order_count * job.train_rows
    end = start + job.train_rows
    while start < end and not is_set(job.stop):
        batch_rows, done = min(job.batch_size, end - start), np.int64(0)
        if job.scaled:
            front.apply_scales(job, job.weights)
        while done < batch_rows and not is_set(job.stop):
            rows = _row_numbers(job.orders, start + done, _next_block(batch_rows - done))
            _forward(job, job.weights, rows, done, np.bool_(True))
            _backward(job, rows, done, batch_rows)
            done += len(rows)
        _update(job, _row_numbers(job.orders, start, batch_rows))
        start += batch_rows
    job.epoch += 1


@inlined
def _next_block(rows: int) -> int:
    """How many of `rows` to take so that the blocks come out even."""
    blocks = (rows + BLOCK - 1) // BLOCK
    return min(rows, padded((rows + blocks - 1) // blocks))


@kernel
def _validation_loss(job: Any) -> float:
    loss_weights = carray(pointer(job.loss_weights, np.float64), job.outputs)
    total, done = 0.0, np.int64(0)
    if job.scaled:
        front.apply_scales(job, job.average)
    while done < job.valid_rows and not is_set(job.stop):
        rows = _row_numbers(job.valid, done, _next_block(job.valid_rows - done))
        _forward(job, job.average, rows, done, np.bool_(False))
        losses = _score(job, 2 * job.loss, rows, F(1))
        for k in range(job.outputs):
            part = 0.0
            for i in range(len(rows)):
                part += losses[k, i]
            total += loss_weights[k] * part
        done += len(rows)
    return total / job.valid_weight


def advance(jobs: Any, epochs: int) -> None:
    """The one entry point: train for `epochs`, recording each one's validation loss."""
    job = carray(jobs, 1)[0]
    mode = flush_denormals()
    for epoch in range(epochs):
        _train_epoch(job)
        pointer(job.losses, np.float64)[epoch] = _validation_loss(job)
        if job.history:
            table = job.levels * LEVEL_WIDTH
            kept = floats(job.history, epoch * (job.size + table), job.size + table)
            loops.copy(floats(job.average, 0, job.size), kept)
            front.keep_levels(job, kept[job.size :])
    swap_float_mode(0, mode)
