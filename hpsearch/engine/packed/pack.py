"""Networks of one shape, stacked along a leading axis of slots.

Every operation is elementwise or a batched product, so no slot reads another's numbers and a NaN
stays where it arose. A step reads and writes fixed tensors only, so a CUDA graph can replay it.
"""

import math
from collections.abc import Mapping
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from hpsearch.core.problem import Array, Problem, Weights
from hpsearch.engine import rules
from hpsearch.engine.network import Start

_VALIDATION_ROWS = 512  # at a time


class Shape(NamedTuple):
    """What the members of a pack have in common."""

    depth: int
    width: int  # units, rounded up
    activation: str
    batch_size: int
    steps: int  # in an epoch
    dropping: bool
    penalized: bool

    @classmethod
    def of(cls, start: Start) -> "Shape":
        config = start.config
        width = max(16, 1 << (config.units - 1).bit_length()) if config.depth else 0
        steps = math.ceil(len(start.split.train) / start.batch_size)
        flags = config.dropout > 0, config.l1 + config.l2 > 0
        return cls(config.depth, width, config.activation, start.batch_size, steps, *flags)

    def layers(self, problem: Problem) -> list[tuple[int, int]]:
        """Each layer's (in, out)."""
        return list(pairwise([problem.inputs, *[self.width] * self.depth, problem.outputs]))

    def slot_bytes(self, problem: Problem) -> int:
        """Four parameter vectors and an update's temporaries; activations and their gradients."""
        layers = self.layers(problem)
        parameters = sum((n + 1) * out for n, out in layers)
        cells = sum(n + out for n, out in layers) * max(self.batch_size, _VALIDATION_ROWS)
        return 4 * (10 * parameters + 4 * cells)


class Data:
    """The problem on the device. Lists of rows are padded with -1."""

    def __init__(self, problem: Problem, device: str) -> None:
        self.problem, self.device = problem, device
        self.x, self.y = self.tensor(problem.x), self.tensor(problem.y)
        self.loss_weights = self.tensor(problem.loss_weights)
        splits = problem.splits
        self.orders = self._padded([order for split in splits for order in split.orders])
        self.first_order = [0, *accumulate(len(split.orders) for split in splits)]
        self.valid = self._padded([split.valid for split in splits])

    def tensor(self, array: Array) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def _padded(self, lists: list[Array]) -> Tensor:
        table = np.full((len(lists), max(map(len, lists)) + 1), -1, np.int32)
        for row, numbers in zip(table, lists, strict=True):
            row[: len(numbers)] = numbers
        return self.tensor(table)


# What each slot holds besides its parameters. Both are (slots, fields).
_COUNTS = ("units", "fold", "first_order", "order_count", "key", "dropout_cut", "epoch", "step")
_RATES = ("lr", "lr_decay", "l1", "l2", "dropout")


class Pack:
    """`sections` gives each optimizer a run of slots, so its update is applied to a plain slice."""

    def __init__(self, data: Data, shape: Shape, sections: Mapping[str, int]) -> None:
        self.shape, self._data = shape, data
        ends = list(accumulate(sections.values(), initial=0))
        self.sections = {
            name: range(*at) for name, at in zip(sections, pairwise(ends), strict=True)
        }
        self.slots = ends[-1]
        size = sum((n + 1) * out for n, out in shape.layers(data.problem))
        self._state = self._zeros(3, self.slots, size)  # weights, then the optimizer's m and v
        self._gradients = self._zeros(self.slots, size)
        self._counts = self._zeros(self.slots, len(_COUNTS), dtype=torch.int64) + 1
        self._counts[:, _COUNTS.index("fold")] = 0
        self._rates = self._zeros(self.slots, len(_RATES))
        # Views of (slots, 1), which broadcast over a slot's rows or parameters.
        self._of = dict(zip(_COUNTS, self._counts.split(1, dim=1), strict=True))
        self._of |= dict(zip(_RATES, self._rates.split(1, dim=1), strict=True))
        self._layers = self._views(self._state[0])
        self._layer_gradients = self._views(self._gradients)
        self._units = torch.arange(shape.width, device=data.device)
        self._batch_rows = torch.arange(shape.batch_size, device=data.device)
        self._position = self._zeros(1, dtype=torch.int64)  # in the epoch's shuffle

    @property
    def weights(self) -> Tensor:
        return self._state[0]

    def place(self, slot: int, start: Start) -> None:
        """Begin a new network in `slot`, wiping whatever was there."""
        config, fold = start.config, start.problem.splits.index(start.split)
        state = np.zeros(self._state[:, slot].shape, np.float32)
        for (weight, _), initial in zip(self._views(state[:1]), start.weights(), strict=True):
            weight[0, : initial.shape[1], : initial.shape[0]] = initial.T
        orders = self._data.first_order[fold], len(start.split.orders)
        counts = np.array([config.units, fold, *orders, start.key, start.dropout_cut, 0, 0])
        rates = np.array([getattr(config, name) for name in _RATES], np.float32)
        self._write(slot, *map(self._data.tensor, (state, counts, rates)))

    def take_over(self, slots: list[int], other: "Pack", theirs: list[int]) -> None:
        self._write(slots, other._state[:, theirs], other._counts[theirs], other._rates[theirs])

    def unpacked(self, vector: Tensor, start: Start) -> Weights:
        """One slot's `weights`, without the padding."""
        layers = zip(self._views(vector.cpu().numpy()[None]), start.shapes, strict=True)
        return named([(w[0, :n, :out].T, b[0, 0, :out]) for (w, b), (out, n) in layers])

    def step(self) -> None:
        """Train every slot on its next batch."""
        of, data = self._of, self._data
        order = of["first_order"] + (of["key"] + of["epoch"]) % of["order_count"]
        columns = (self._position + self._batch_rows).clamp(max=data.orders.shape[1] - 1)
        rows = data.orders[order, columns]
        inputs, masks, z = self._forward(rows, self.shape.dropping)
        real = (rows >= 0)[:, :, None]
        terms = real.sum(1, keepdim=True) * (1 if self._is_softmax else z.shape[2])
        gradient = rules.LOSSES[data.problem.loss].gradient(z, data.y[rows])
        self._backward(inputs, masks, torch.where(real, gradient / terms, 0))
        self._update()
        self._position += self.shape.batch_size

    def end_epoch(self) -> Tensor:
        """(slots,): each one's validation loss."""
        self._position.zero_()
        self._of["epoch"] += 1
        data, folds = self._data, self._of["fold"][:, 0]
        total, count = self._zeros(2, self.slots, dtype=torch.float64)
        for piece in data.valid.split(_VALIDATION_ROWS, dim=1):
            rows = piece[folds]
            z = self._forward(rows, dropping=False)[2]
            losses = rules.LOSSES[data.problem.loss].value(z, data.y[rows])
            total += (
                torch.where(rows[:, :, None] >= 0, losses, 0).sum(1).double() @ data.loss_weights
            )
            count += (rows >= 0).sum(1)
        return total / count

    @property
    def _is_softmax(self) -> bool:
        return self._data.problem.loss == "cross_entropy"

    def _forward(self, rows: Tensor, dropping: bool) -> tuple[list[Tensor], list[Tensor], Tensor]:
        """Each layer's input, each hidden layer's mask, and the output: (slots, rows, units)."""
        of, activation = self._of, rules.ACTIVATIONS[self.shape.activation]
        inputs, masks = [self._data.x[rows]], []
        in_use = (self._units < of["units"])[:, None, :]  # padding units stay at zero
        for layer, (weight, bias) in enumerate(self._layers[:-1]):
            masks.append(in_use * self._dropout_mask(layer) if dropping else in_use)
            inputs.append(activation.apply(torch.baddbmm(bias, inputs[-1], weight)) * masks[-1])
        weight, bias = self._layers[-1]
        z = torch.baddbmm(bias, inputs[-1], weight)
        return inputs, masks, z.log_softmax(dim=2) if self._is_softmax else z

    def _dropout_mask(self, layer: int) -> Tensor:
        of = self._of
        keys = rules.unit_key(of["key"], of["step"], layer, self._units)[:, None, :]
        kept = rules.is_kept(keys, self._batch_rows[:, None], of["dropout_cut"][:, :, None])
        return kept / (1 - of["dropout"][:, :, None])

    def _backward(self, inputs: list[Tensor], masks: list[Tensor], delta: Tensor) -> None:
        slope = rules.ACTIVATIONS[self.shape.activation].slope
        l1, l2, dropout = (self._of[name][:, :, None] for name in ("l1", "l2", "dropout"))
        for layer in reversed(range(len(inputs))):
            h, weight = inputs[layer], self._layers[layer][0]
            for_weight, for_bias = self._layer_gradients[layer]
            for_weight.copy_(h.mT @ delta)
            for_bias.copy_(delta.sum(1, keepdim=True))
            if self.shape.penalized:
                for_weight += rules.penalty_gradient(weight, l1, l2)
            if layer and self.shape.dropping:
                delta = slope(h * (1 - dropout), delta @ weight.mT * masks[layer - 1])
            elif layer:  # no mask needed: the weights out of a padding unit are zero
                delta = slope(h, delta @ weight.mT)

    def _update(self) -> None:
        of = self._of
        of["step"] += 1
        lr = rules.decayed_rate(of["lr"], of["lr_decay"], of["epoch"])
        c1, c2 = (c.float() for c in rules.corrections(of["step"].double()))
        for name, section in self.sections.items():
            at, optimizer = slice(section.start, section.stop), rules.OPTIMIZERS[name]
            w, m, v = self._state[:, at]
            updated = optimizer.update(w, self._gradients[at], m, v, lr[at], c1[at], c2[at])
            for old, new in zip((w, m, v)[: 1 + optimizer.slots], updated, strict=False):
                old.copy_(new)

    def _views(self, vectors: Any) -> list[tuple[Any, Any]]:
        """Each layer's weight (slots, in, out) and bias (slots, 1, out) in (slots, size)."""
        views, offset = [], 0
        for n, out in self.shape.layers(self._data.problem):
            layer = vectors[:, offset : offset + (n + 1) * out].reshape(len(vectors), n + 1, out)
            views.append((layer[:, :n], layer[:, n:]))
            offset += (n + 1) * out
        return views

    def _write(self, slots: int | list[int], state: Tensor, counts: Tensor, rates: Tensor) -> None:
        self._state[:, slots], self._counts[slots], self._rates[slots] = state, counts, rates

    def _zeros(self, *size: int, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.zeros(size, dtype=dtype, device=self._data.device)
