"""A job's buffers as arrays, for Numba. `job` is a record of `layout.JOB`.

Layer 0 takes the inputs and layer `depth` gives the outputs. `width` is a block's rows, padded.
"""

from typing import Any

import numpy as np
from numba import carray

from hpsearch.engine.compiled.layout import padded
from hpsearch.engine.compiled.scalars import inlined, pointer, share

share(padded)


@inlined
def floats(address: int, offset: int, shape: Any) -> Any:
    return carray(pointer(address + 4 * offset, np.float32), shape)


@inlined
def flat(matrix: Any, rows: int) -> Any:
    return floats(np.int64(matrix.ctypes.data), 0, rows * matrix.shape[1])


@inlined
def fan_in_of(job: Any, layer: int) -> int:
    return job.inputs if layer == 0 else job.units


@inlined
def fan_out_of(job: Any, layer: int) -> int:
    return job.outputs if layer == job.depth else job.units


@inlined
def rows_before(job: Any, layer: int) -> int:
    """The padded inputs of all earlier layers."""
    return 0 if layer == 0 else padded(job.inputs + 1) + (layer - 1) * padded(job.units + 1)


@inlined
def matrix(job: Any, vector: int, layer: int) -> Any:
    """One layer's part of the weights or the gradients."""
    shape = (fan_out_of(job, layer), padded(fan_in_of(job, layer) + 1))
    return floats(vector, job.units * rows_before(job, layer), shape)


@inlined
def input_of(job: Any, layer: int, width: int) -> Any:
    shape = (padded(fan_in_of(job, layer) + 1), width)
    return floats(job.activations, rows_before(job, layer) * width, shape)


@inlined
def output_of(job: Any, layer: int, width: int) -> Any:
    offset = rows_before(job, layer + 1) * width
    return floats(job.activations, offset, (fan_out_of(job, layer), width))


@inlined
def flipped_input_of(job: Any, layer: int, width: int) -> Any:
    """A layer's input as (rows, units). Hidden layers share one buffer."""
    shape = (width, padded(fan_in_of(job, layer) + 1))
    return floats(job.flipped, rows_before(job, min(layer, 1)) * width, shape)


@inlined
def delta_of(job: Any, layer: int, width: int) -> Any:
    """The gradient at a layer's output. Alternate layers share a buffer."""
    offset = (layer % 2) * max(job.units, job.outputs) * width
    return floats(job.deltas, offset, (fan_out_of(job, layer), width))
