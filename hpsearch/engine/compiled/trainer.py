"""One network's buffers, and the calls that hand them to the compiled code."""

import ctypes
from itertools import accumulate

import numpy as np

from hpsearch.core.objective import Stop
from hpsearch.core.problem import Array, Weights
from hpsearch.core.roles import LEVEL_WIDTH
from hpsearch.engine import rules
from hpsearch.engine.compiled.code import advance_function
from hpsearch.engine.compiled.layout import BLOCK, JOB, RATES, SINE_PARAMETERS, padded
from hpsearch.engine.network import Epochs, FoldSetup

_LINE = 16  # floats in a cache line


class CompiledNetwork:
    def __init__(self, start: FoldSetup, stop: Stop) -> None:
        self._start, self._stop, self._shapes = start, stop, start.shapes
        config, roles = start.config, start.problem.roles
        self.parameters = config.parameters(roles, start.problem.outputs)
        self._numbers = len(roles.numbers) if config.sines else 0
        self._scales_at = sum(out * padded(inputs + 1) for out, inputs in self._shapes)
        self._sines_at = self._scales_at + padded(self._shapes[0][1] + 1) * bool(config.scale_lr)
        self._size = self._sines_at + self._numbers * config.sines * SINE_PARAMETERS
        self._buffers = _allocate(self._buffer_sizes())
        weights = self._buffers["weights"]
        weights[self._scales_at : self._sines_at] = 1  # the bias has a scale too, which stays
        views = self._named(weights, self._buffers["table"].reshape(-1, 3, LEVEL_WIDTH)[:-1, 0])
        for name, initial in start.weights().items():
            views[name][:] = initial
        fields = self._settings() | self._addresses()
        self._job = np.array(tuple(fields.get(name, 0) for name in JOB.names or ()), JOB)

    def advance(self, epochs: int) -> Epochs:
        losses, size = np.empty(epochs), self._size + self._start.problem.roles.levels * LEVEL_WIDTH
        history = np.empty((epochs if self._start.finalist else 0, size), np.float32)
        self._job["losses"] = losses.ctypes.data
        self._job["history"] = history.ctypes.data if history.size else 0
        advance_function()(self._job.ctypes.data, epochs)

        def weights(index: int) -> Weights:
            views = self._named(history[index, : self._size], history[index, self._size :])
            return {name: view.copy() for name, view in views.items()}

        return Epochs(losses, weights)

    def _named(self, vector: Array, table: Array) -> Weights:
        """Views of the weights in a flat parameter vector and a table of levels."""
        views, offset = {}, 0
        for layer, (out, inputs) in enumerate(self._shapes):
            matrix = vector[offset : offset + out * padded(inputs + 1)].reshape(out, -1)
            views[f"layers.{layer}.weight"] = matrix[:, :inputs]
            views[f"layers.{layer}.bias"] = matrix[:, inputs]
            offset += matrix.size
        if self._start.config.scale_lr:
            views["scales"] = vector[self._scales_at :][: self._shapes[0][1]]
        if self._numbers:
            sines = vector[self._sines_at :].reshape(self._numbers, -1, SINE_PARAMETERS)
            views |= {"sines.frequency": sines[..., 0], "sines.phase": sines[..., 1]}
            views["sines.mix"] = sines[..., 2:]
        return views | ({"levels": table.reshape(-1, LEVEL_WIDTH)} if len(table) else {})

    def _buffer_sizes(self) -> dict[str, int]:
        config, problem = self._start.config, self._start.problem
        inputs = [padded(inputs + 1) for _, inputs in self._shapes]
        vectors = ("weights", "gradients", "m", "v", *["average"] * bool(config.averaging))
        return {
            **dict.fromkeys(vectors, self._size),
            "table": (problem.roles.levels + 1) * 3 * LEVEL_WIDTH,
            **({"scaled": self._shapes[0][0] * inputs[0]} if config.scale_lr else {}),
            "activations": (sum(inputs) + problem.outputs) * BLOCK,
            "flipped": sum(inputs[:2]) * BLOCK,
            "deltas": 2 * max(config.units, problem.outputs) * BLOCK,
            "learned_deltas": problem.roles.learned_inputs(config.sines) * BLOCK,
            "targets": problem.outputs * BLOCK,
        }

    def _addresses(self) -> dict[str, float]:
        start, problem, split = self._start, self._start.problem, self._start.split
        # Kept, since threads that first ask for a cached array at once may each get their own.
        self._arrays = {"average": self._buffers["weights"], **self._buffers} | {
            "x": _checked(problem.dense, np.float32),
            "y": _checked(start.y, np.float32),
            "loss_weights": _checked(start.loss_weights, np.float64),
            "orders": _checked(split.orders, np.int32),
            "valid": _checked(split.valid, np.int32),
        }
        if problem.roles.levels:
            self._arrays["codes"] = _checked(problem.codes, np.int32)
            self._arrays["level_cuts"] = _checked(start.level_cuts, np.int64)
        given = {"row_weights": problem.row_weights, "ceiling": problem.training_ceiling}
        self._arrays |= {n: _checked(a, np.float32) for n, a in given.items() if a is not None}
        addresses = {name: array.ctypes.data for name, array in self._arrays.items()}
        return {**addresses, "stop": ctypes.addressof(self._stop)}

    def _settings(self) -> dict[str, float]:
        start, config, problem = self._start, self._start.config, self._start.problem
        return {name: getattr(config, name) for name in ("units", "depth", "sines", *RATES)} | {
            "inputs": self._shapes[0][1],
            "learned": problem.roles.learned_inputs(config.sines),
            "numbers": self._numbers,
            "lookups": len(problem.roles.lookups),
            "levels": problem.roles.levels,
            "outputs": problem.outputs,
            "size": self._size,
            "scales_at": self._scales_at,
            "sines_at": self._sines_at,
            "batch_size": start.batch_size,
            "steps": config.epochs * start.epoch_steps,
            "train_rows": len(start.split.train),
            "valid_rows": len(start.split.valid),
            "valid_weight": problem.total_weight(start.split.valid),
            "order_count": len(start.split.orders),
            "activation": list(rules.ACTIVATIONS).index(config.activation),
            "loss": list(rules.LOSSES).index(problem.criterion.family),
            "loss_parameter": problem.criterion.parameter,
            "optimizer": list(rules.OPTIMIZERS).index(config.optimizer),
            "key": start.key,
            "dropout_cut": start.dropout_cut,
            "keep": 1 - config.dropout,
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
