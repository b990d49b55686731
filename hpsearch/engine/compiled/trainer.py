"""One network's buffers, and the calls that hand them to the compiled code."""

import ctypes
from itertools import accumulate

import numpy as np

from hpsearch.core.problem import Array, Weights
from hpsearch.engine import rules
from hpsearch.engine.compiled.code import advance_function
from hpsearch.engine.compiled.layout import BLOCK, JOB, padded
from hpsearch.engine.network import Start, Stop, Stretch, named

_LINE = 16  # floats in a cache line


class CompiledNetwork:
    def __init__(self, start: Start, stop: Stop) -> None:
        self._start, self._stop, self._shapes = start, stop, start.shapes
        self.parameters = sum(out * (inputs + 1) for out, inputs in self._shapes)
        self._size = sum(out * padded(inputs + 1) for out, inputs in self._shapes)
        self._buffers = _allocate(self._buffer_sizes())
        layers = self._layers(self._buffers["weights"])
        for (weight, _), initial in zip(layers, start.weights(), strict=True):
            weight[:] = initial
        fields = self._settings() | self._addresses()
        self._job = np.array(tuple(fields.get(name, 0) for name in JOB.names or ()), JOB)

    def advance(self, epochs: int) -> Stretch:
        losses = np.empty(epochs)
        history = np.empty((epochs if self._start.finalist else 0, self._size), np.float32)
        self._job["losses"] = losses.ctypes.data
        self._job["history"] = history.ctypes.data if history.size else 0
        advance_function()(self._job.ctypes.data, epochs)

        def weights(index: int) -> Weights:
            return named(self._layers(history[index]))

        return Stretch(losses, weights)

    def _layers(self, vector: Array) -> list[tuple[Array, Array]]:
        """Views of each layer's (weight, bias) in a flat parameter vector."""
        layers, offset = [], 0
        for out, inputs in self._shapes:
            matrix = vector[offset : offset + out * padded(inputs + 1)].reshape(out, -1)
            layers.append((matrix[:, :inputs], matrix[:, inputs]))
            offset += matrix.size
        return layers

    def _buffer_sizes(self) -> dict[str, int]:
        inputs = [padded(inputs + 1) for _, inputs in self._shapes]
        outputs = self._start.problem.outputs
        return dict.fromkeys(("weights", "gradients", "m", "v"), self._size) | {
            "activations": (sum(inputs) + outputs) * BLOCK,
            "flipped": sum(inputs[:2]) * BLOCK,
            "deltas": 2 * max(self._start.config.units, outputs) * BLOCK,
            "targets": outputs * BLOCK,
        }

    def _addresses(self) -> dict[str, float]:
        problem, split = self._start.problem, self._start.split
        arrays = self._buffers | {
            "x": _checked(problem.x, np.float32),
            "y": _checked(problem.y, np.float32),
            "loss_weights": _checked(problem.loss_weights, np.float64),
            "orders": _checked(split.orders, np.int32),
            "valid": _checked(split.valid, np.int32),
        }
        addresses = {name: array.ctypes.data for name, array in arrays.items()}
        return {**addresses, "stop": ctypes.addressof(self._stop)}

    def _settings(self) -> dict[str, float]:
        start, config, problem = self._start, self._start.config, self._start.problem
        return {
            "inputs": problem.inputs,
            "units": config.units,
            "depth": config.depth,
            "outputs": problem.outputs,
            "size": self._size,
            "batch_size": start.batch_size,
            "train_rows": len(start.split.train),
            "valid_rows": len(start.split.valid),
            "order_count": len(start.split.orders),
            "activation": list(rules.ACTIVATIONS).index(config.activation),
            "loss": list(rules.LOSSES).index(problem.loss),
            "optimizer": list(rules.OPTIMIZERS).index(config.optimizer),
            "key": start.key,
            "dropout_cut": start.dropout_cut,
            "keep": 1 - config.dropout,
            "lr": config.lr,
            "lr_decay": config.lr_decay,
            "l1": config.l1,
            "l2": config.l2,
        }


def _checked(array: Array, dtype: type) -> Array:
    assert array.dtype == dtype and array.flags.c_contiguous, "the kernels read raw memory"
    return array


def _allocate(sizes: dict[str, int]) -> dict[str, Array]:
    """Zeroed float32 buffers, each starting on a cache line."""
    starts = [0, *accumulate(-(-size // _LINE) * _LINE for size in sizes.values())]
    arena = np.zeros(starts.pop() + _LINE, np.float32)
    arena = arena[-arena.ctypes.data // 4 % _LINE :]
    return {n: arena[at : at + size] for (n, size), at in zip(sizes.items(), starts, strict=True)}
