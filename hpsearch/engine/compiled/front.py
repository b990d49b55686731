"""What comes before the first layer, for Numba: embeddings of numbers and levels, and scales.

The first layer's inputs are the numbers' embeddings, the levels' vectors and the dense inputs.
"""

from typing import Any

import numpy as np

from hpsearch.core.roles import LEVEL_WIDTH, SINE_OUTPUTS
from hpsearch.engine import rules
from hpsearch.engine.compiled import sines
from hpsearch.engine.compiled.layout import SINE_PARAMETERS
from hpsearch.engine.compiled.products import column_products, scale_columns
from hpsearch.engine.compiled.scalars import copy_floats, inlined, kernel, pointer
from hpsearch.engine.compiled.views import floats, matrix

F = np.float32


@inlined
def _sines_of(job: Any, vector: int, number: int) -> Any:
    offset = job.sines_at + number * job.sines * SINE_PARAMETERS
    return floats(vector, offset, (job.sines, SINE_PARAMETERS))


@inlined
def _level(job: Any, row: int, lookup: int) -> int:
    """Its row of the table, or -1."""
    return pointer(job.codes, np.int32)[row * job.lookups + lookup]


@inlined
def _level_in_training(job: Any, row: int, lookup: int, place: int) -> int:
    """As `_level`, but -1 if dropout hides it from the row in this `place` of the batch."""
    level = _level(job, row, lookup)
    if level < 0:
        return level
    key = rules.unit_key(job.key, job.step, rules.LEVELS_LAYER, lookup)
    return level if rules.is_kept(key, place, pointer(job.level_cuts, np.int64)[level]) else -1


@inlined
def _state_of(job: Any, level: int) -> Any:
    """Its vector, gradient and Adagrad's sum. As one array, they are seen not to overlap."""
    return floats(job.table, level * 3 * LEVEL_WIDTH, (3, LEVEL_WIDTH))


@kernel
def look_up(job: Any, rows: Any, inputs: Any, first_row: int, training: bool) -> None:
    """Write the levels' vectors into `inputs`, (rows, inputs)."""
    for i in range(len(rows)):
        for lookup in range(job.lookups):
            level = (
                _level_in_training(job, rows[i], lookup, first_row + i)
                if training
                else _level(job, rows[i], lookup)
            )
            at = i * inputs.shape[1] + job.numbers * SINE_OUTPUTS + lookup * LEVEL_WIDTH
            vector = _state_of(job, job.levels if level < 0 else level)  # the spare one is zeros
            copy_floats(vector, floats(job.flipped, at, LEVEL_WIDTH), LEVEL_WIDTH)


@kernel
def embed(job: Any, vector: int, inputs: Any) -> None:
    """In place on (inputs, rows), with the parameters in `vector`."""
    for number in range(job.numbers):
        parameters = _sines_of(job, vector, number)
        sines.embed(parameters, inputs, job.learned + number, number * SINE_OUTPUTS)


@kernel
def add_gradients(job: Any, rows: Any, inputs: Any, deltas: Any, first_row: int) -> None:
    """Of the embeddings, from the first layer's inputs and the gradient at the learned ones."""
    for row in range(job.numbers * SINE_OUTPUTS):
        for i in range(len(rows), deltas.shape[1]):
            deltas[row, i] = 0
    for number in range(job.numbers):
        weights, gradients = (
            _sines_of(job, job.weights, number),
            _sines_of(job, job.gradients, number),
        )
        source, first = job.learned + number, number * SINE_OUTPUTS
        sines.add_gradients(weights, gradients, inputs, deltas, source, first)
    for lookup in range(job.lookups):
        at = job.numbers * SINE_OUTPUTS + lookup * LEVEL_WIDTH
        for i in range(len(rows)):
            level = _level_in_training(job, rows[i], lookup, first_row + i)
            if level >= 0:
                state = _state_of(job, level)
                for j in range(LEVEL_WIDTH):
                    state[1, j] += deltas[at + j, i]


@kernel
def update_levels(job: Any, rows: Any, lr: Any) -> None:
    """Only those of the batch's `rows`, so that a step costs the same for any number of levels."""
    for i in range(len(rows)):
        for lookup in range(job.lookups):
            state = _state_of(job, max(_level(job, rows[i], lookup), 0))
            for j in range(LEVEL_WIDTH):
                state[0, j], state[2, j] = rules.adagrad(state[0, j], state[1, j], state[2, j], lr)
                state[1, j] = 0


@kernel
def keep_levels(job: Any, kept: Any) -> None:
    for level in range(job.levels):
        copy_floats(_state_of(job, level), kept[level * LEVEL_WIDTH :], LEVEL_WIDTH)


@kernel
def apply_scales(job: Any, vector: int) -> None:
    """Scale the first layer's weights, not its inputs: plain inputs then need no gradient."""
    weights = matrix(job, vector, 0)
    scales = floats(vector, job.scales_at, (1, weights.shape[1]))
    scale_columns(weights, scales, matrix(job, job.scaled, 0))


@kernel
def split_scaled_gradient(job: Any) -> None:
    """From the gradient of the scaled weights, to those of the scales and of the weights."""
    weights, gradients = matrix(job, job.weights, 0), matrix(job, job.gradients, 0)
    row = (1, weights.shape[1])
    column_products(weights, gradients, floats(job.gradients, job.scales_at, row))
    scale_columns(gradients, floats(job.weights, job.scales_at, row), gradients)
