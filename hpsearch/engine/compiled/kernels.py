"""Training a multilayer perceptron, for Numba. `job` is a record of `layout.JOB`.

Layer 0 takes the inputs and layer `depth` gives the outputs. `width` is a block's rows, padded.
"""

from typing import Any

import numpy as np
from numba import carray

from hpsearch.engine import rules
from hpsearch.engine.compiled import loops
from hpsearch.engine.compiled.layout import BLOCK, padded
from hpsearch.engine.compiled.products import multiply, transpose
from hpsearch.engine.compiled.scalars import (
    flush_denormals,
    inlined,
    is_set,
    kernel,
    pointer,
    share,
    swap_float_mode,
)

share(padded)
F = np.float32
_CROSS_ENTROPY = list(rules.LOSSES).index("cross_entropy")


@inlined
def _floats(address: int, offset: int, shape: Any) -> Any:
    return carray(pointer(address + 4 * offset, np.float32), shape)


@inlined
def _flat(matrix: Any, rows: int) -> Any:
    return _floats(np.int64(matrix.ctypes.data), 0, rows * matrix.shape[1])


@inlined
def _fan_in(job: Any, layer: int) -> int:
    return job.inputs if layer == 0 else job.units


@inlined
def _fan_out(job: Any, layer: int) -> int:
    return job.outputs if layer == job.depth else job.units


@inlined
def _rows_before(job: Any, layer: int) -> int:
    """The padded inputs of all earlier layers."""
    return 0 if layer == 0 else padded(job.inputs + 1) + (layer - 1) * padded(job.units + 1)


@inlined
def _matrix(job: Any, vector: int, layer: int) -> Any:
    """One layer's part of the weights or the gradients."""
    shape = (_fan_out(job, layer), padded(_fan_in(job, layer) + 1))
    return _floats(vector, job.units * _rows_before(job, layer), shape)


@inlined
def _input_of(job: Any, layer: int, width: int) -> Any:
    shape = (padded(_fan_in(job, layer) + 1), width)
    return _floats(job.activations, _rows_before(job, layer) * width, shape)


@inlined
def _output_of(job: Any, layer: int, width: int) -> Any:
    offset = _rows_before(job, layer + 1) * width
    return _floats(job.activations, offset, (_fan_out(job, layer), width))


@inlined
def _flipped(job: Any, layer: int, width: int) -> Any:
    """A layer's input as (rows, units). Hidden layers share one buffer."""
    shape = (width, padded(_fan_in(job, layer) + 1))
    return _floats(job.flipped, _rows_before(job, min(layer, 1)) * width, shape)


@inlined
def _delta(job: Any, layer: int, width: int) -> Any:
    """The gradient at a layer's output. Alternate layers share a buffer."""
    offset = (layer % 2) * max(job.units, job.outputs) * width
    return _floats(job.deltas, offset, (_fan_out(job, layer), width))


@kernel
def _gather(job: Any, rows: Any) -> None:
    width = padded(len(rows))
    inputs, targets = _flipped(job, 0, width), _floats(job.targets, 0, (job.outputs, width))
    for i in range(len(rows)):
        x = _floats(job.x, rows[i] * job.inputs, job.inputs)
        for j in range(len(x)):
            inputs[i, j] = x[j]
        inputs[i, len(x)] = 1
    for j in range(job.outputs):
        for i in range(len(rows)):
            targets[j, i] = pointer(job.y, np.float32)[rows[i] * job.outputs + j]
    transpose(inputs, _input_of(job, 0, width))


@kernel
def _forward(job: Any, rows: Any, first_row: int, dropping: bool) -> None:
    _gather(job, rows)
    width = padded(len(rows))
    for layer in range(job.depth + 1):
        weights, fan_in = _matrix(job, job.weights, layer), _fan_in(job, layer)
        inputs, z = _input_of(job, layer, width), _output_of(job, layer, width)
        for row in range(width):
            inputs[fan_in, row] = 1
        multiply(weights, inputs, z, len(z), fan_in + 1, np.bool_(False))
        if layer < job.depth:
            loops.activate(job.activation, _flat(z, job.units))
            if dropping:
                loops.drop(job, layer, z, first_row)
        elif job.loss == _CROSS_ENTROPY:
            loops.log_softmax(z, _floats(job.deltas, 0, width), _floats(job.deltas, width, width))


@kernel
def _backward(job: Any, count: int, first_row: int, batch_rows: int) -> None:
    """Add one block's share to the batch's gradients."""
    width = padded(count)
    terms = batch_rows * (1 if job.loss == _CROSS_ENTROPY else job.outputs)
    z, y = _output_of(job, job.depth, width), _floats(job.targets, 0, job.outputs * width)
    g = _flat(_delta(job, job.depth, width), job.outputs)
    loops.loss_gradient(job.loss, _flat(z, job.outputs), y, g, F(1 / terms))
    for layer in range(job.depth, -1, -1):
        delta, flipped = _delta(job, layer, width), _flipped(job, layer, width)
        if layer > 0:
            inputs, below = _input_of(job, layer, width), _delta(job, layer - 1, width)
            weights = _matrix(job, job.weights, layer)
            multiply(weights.T, delta, below, job.units, len(delta), np.bool_(False))
            if job.dropout_cut:
                loops.drop(job, layer - 1, below, first_row)
            h, g = _flat(inputs, job.units), _flat(below, job.units)
            loops.apply_slope(job.activation, h, g, F(job.keep))
            transpose(inputs, flipped)
        gradients = _matrix(job, job.gradients, layer)
        multiply(delta, flipped, gradients, len(delta), count, first_row > 0)


@kernel
def _update(job: Any) -> None:
    if job.l1 or job.l2:
        for layer in range(job.depth + 1):
            weights, gradients = (
                _matrix(job, job.weights, layer),
                _matrix(job, job.gradients, layer),
            )
            loops.penalize(weights, gradients, _fan_in(job, layer), F(job.l1), F(job.l2))
    job.step += 1
    c1, c2 = rules.corrections(np.float64(job.step))
    lr = rules.decayed_rate(job.lr, job.lr_decay, job.epoch)
    w, g = _floats(job.weights, 0, job.size), _floats(job.gradients, 0, job.size)
    m, v = _floats(job.m, 0, job.size), _floats(job.v, 0, job.size)
    loops.update(job.optimizer, w, g, m, v, F(lr), F(c1), F(c2))


@inlined
def _row_numbers(address: int, start: int, count: int) -> Any:
    return carray(pointer(address + 4 * start, np.int32), count)


@kernel
def _train_epoch(job: Any) -> None:
    start = (job.key + job.epoch) % job.order_count * job.train_rows
    end = start + job.train_rows
    while start < end and not is_set(job.stop):
        batch_rows, done = min(job.batch_size, end - start), 0
        while done < batch_rows and not is_set(job.stop):
            count = _next_block(batch_rows - done)
            _forward(job, _row_numbers(job.orders, start + done, count), done, job.dropout_cut > 0)
            _backward(job, count, done, batch_rows)
            done += count
        _update(job)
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
    total, done = 0.0, 0
    while done < job.valid_rows and not is_set(job.stop):
        count = _next_block(job.valid_rows - done)
        _forward(job, _row_numbers(job.valid, done, count), done, np.bool_(False))
        width = padded(count)
        for k in range(job.outputs):
            z = _floats(job.activations, (_rows_before(job, job.depth + 1) + k) * width, count)
            y = _floats(job.targets, k * width, count)
            total += loss_weights[k] * loops.total_loss(job.loss, z, y)
        done += count
    return total / job.valid_rows


def advance(jobs: Any, epochs: int) -> None:
    """The one entry point: train for `epochs`, recording each one's validation loss."""
    job = carray(jobs, 1)[0]
    mode = flush_denormals()
    for epoch in range(epochs):
        _train_epoch(job)
        pointer(job.losses, np.float64)[epoch] = _validation_loss(job)
        if job.history:
            kept = _floats(job.history, epoch * job.size, job.size)
            weights = _floats(job.weights, 0, job.size)
            for i in range(len(kept)):
                kept[i] = weights[i]
    swap_float_mode(0, mode)
