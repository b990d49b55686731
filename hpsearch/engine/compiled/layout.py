"""The memory that Python and the compiled code share.

Activations are stored (units, batch rows), so vectors run along the batch: a layer of 4 units or
of 1 fills them as well as a wide one. A layer's weights are (out, padded(in + 1)); its bias is the
weight of an extra input that is always 1. Padding holds garbage that never reaches a real value.
"""

import numpy as np
from llvmlite import binding

CPU_FEATURES = binding.get_host_cpu_features().flatten()
LANES = 16 if "+avx512f" in CPU_FEATURES else 8  # floats a vector
BLOCK = 15 * LANES  # rows at a time: large batches are summed in blocks that stay in cache

_ADDRESSES = (
    "x", "y", "orders", "valid", "loss_weights", "stop",  # read
    "weights", "gradients", "m", "v",  # the flat parameter vector, and three like it
    "activations", "flipped", "deltas", "targets",  # scratch
    "losses", "history",  # written after each epoch; history may be 0
)  # fmt: skip
_COUNTS = (
    "inputs", "units", "depth", "outputs", "size", "batch_size", "train_rows", "valid_rows",
    "order_count", "activation", "loss", "optimizer", "key", "dropout_cut", "epoch", "step",
)  # fmt: skip
_RATES = ("lr", "lr_decay", "l1", "l2", "keep")

JOB = np.dtype(
    [(name, np.int64) for name in _ADDRESSES + _COUNTS] + [(name, np.float64) for name in _RATES],
    align=True,
)


def padded(count: int) -> int:
    return (count + LANES - 1) // LANES * LANES
