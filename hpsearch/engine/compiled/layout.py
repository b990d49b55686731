"""The memory that Python and the compiled code share.

Activations are stored (units, batch rows), so vectors run along the batch: a layer of 4 units or
of 1 fills them as well as a wide one. A layer's weights are (out, padded(in + 1)); its bias is the
weight of an extra input that is always 1. Padding holds garbage that never reaches a real value.

A parameter vector holds the layers, then any scales, then any sines. The scale of the bias is 1.
"""

import numpy as np
from llvmlite import binding

from hpsearch.core.roles import SINE_OUTPUTS

CPU_FEATURES = binding.get_host_cpu_features().flatten()
LANES = 16 if "+avx512f" in CPU_FEATURES else 8  # floats a vector
BLOCK = 15 * LANES  # rows at a time: large batches are summed in blocks that stay in cache
SINE_PARAMETERS = 2 + SINE_OUTPUTS

_ADDRESSES = (
    "x", "codes", "y", "orders", "valid", "loss_weights", "level_cuts", "stop",  # read
    "row_weights", "ceiling",  # read, or 0
    "weights", "gradients", "m", "v",  # the flat parameter vector, and three like it
    "average",  # the one that is validated and kept; it may be `weights`
    "scaled",  # the first layer times its scales; 0 without those
    "table",  # (levels + 1, 3, LEVEL_WIDTH): each level's vector, gradient and optimizer state
    "activations", "flipped", "deltas", "learned_deltas", "targets",  # scratch
    "losses", "history",  # written after each epoch; history may be 0
)  # fmt: skip
_COUNTS = (
    "inputs", "units", "depth", "outputs", "size", "batch_size", "train_rows", "valid_rows",
    "order_count", "activation", "loss", "optimizer", "key", "dropout_cut", "epoch", "step",
    "numbers", "sines", "lookups", "levels",  # `numbers` counts those that are embedded
    "learned",  # how many of the first layer's `inputs` are embeddings
    "scales_at", "sines_at",  # offsets in the parameter vector
    "steps",  # in all the epochs
)  # fmt: skip
RATES = (  # as a configuration names them
    "lr", "lr_decay", "l1", "l2", "weight_decay", "beta2", "warmup", "cooldown", "averaging",
    "scale_lr", "sparsity", "sine_lr", "level_lr",
)  # fmt: skip

JOB = np.dtype(
    [(name, np.int64) for name in _ADDRESSES + _COUNTS]
    + [(name, np.float64) for name in (*RATES, "keep", "loss_parameter", "valid_weight")],
    align=True,
)


def padded(count: int) -> int:
    return (count + LANES - 1) // LANES * LANES
