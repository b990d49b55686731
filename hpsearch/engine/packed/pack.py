"""Networks of one shape, stacked along a leading axis of slots and trained under autograd.

No operation mixes slots, so a NaN stays where it arose. A step reads and writes fixed tensors only,
so a CUDA graph can replay it.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hpsearch.core.problem import Array, Problem
from hpsearch.engine import rules
from hpsearch.engine.definition import INDICES, Dropout, logits
from hpsearch.engine.network import FoldSetup
from hpsearch.engine.packed.layout import VALIDATION_ROWS, Layout, Shape

# What a slot holds besides its vectors. Its levels' cuts follow the counts, and its loss weights
# the rates.
_COUNTS = (
    "units",
    "fold",
    "target",
    "first_order",
    "orders",
    "key",
    "cut",
    "steps",
    "epoch",
    "step",
)
_RATES = (
    *("lr", "lr_decay", "warmup", "cooldown", "beta2", "weight_decay", "averaging", "l1", "l2"),
    *("dropout", "sine_lr", "scale_lr", "sparsity", "level_lr"),
)
# A pack skips these while they are 0 in every member. That changes no result.
EXTRAS = frozenset({"dropout", "level_dropout", "l1", "l2"})


def extras_of(members: Iterable[FoldSetup]) -> frozenset[str]:
    return frozenset(name for m in members for name in EXTRAS if getattr(m.config, name))


class Data:
    """The problem on the device. Lists of rows are padded with -1."""

    def __init__(self, problem: Problem, device: str) -> None:
        self.problem, self.device = problem, device
        roles, splits = problem.roles, problem.splits
        indices: dict[str, Any] = {name: self.tensor(getattr(roles, name)) for name in INDICES}
        self.roles = replace(roles, **indices)
        self.x = self.tensor(problem.x)
        # The targets, and then the errors of each linear path.
        self.linear_splits = [split for split in splits if split.linear]
        errors = [split.linear.errors for split in splits if split.linear]
        self.y = self.tensor(np.stack([problem.y, *errors]))
        self.row_weights, self.ceiling = (
            None if array is None else self.tensor(array)
            for array in (problem.row_weights, problem.training_ceiling)
        )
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


class Pack:
    """`sections` gives each optimizer a run of slots, so its update is applied to a plain slice."""

    def __init__(
        self, data: Data, shape: Shape, sections: Mapping[str, int], extras: frozenset[str]
    ) -> None:
        self.shape, self.extras, self.layout = shape, extras, Layout(shape, data.problem)
        self._data, self._loss = data, rules.LOSSES[data.problem.criterion.family]
        self._is_softmax = data.problem.loss == "cross_entropy"
        ends = list(accumulate(sections.values(), initial=0))
        self.sections = {
            name: range(*at) for name, at in zip(sections, pairwise(ends), strict=True)
        }
        self.slots, levels, outputs = ends[-1], data.roles.levels, data.problem.outputs
        # The weights, their running average, and the optimizer's m and v.
        self._state = self._zeros(4, self.slots, self.layout.size)
        self._counts = self._zeros(self.slots, len(_COUNTS) + levels, dtype=torch.int64)
        self._rates = self._zeros(self.slots, len(_RATES) + outputs, dtype=torch.float64)
        *counts, self._level_cuts = self._counts.split([1] * len(_COUNTS) + [levels], dim=1)
        *rates, self._loss_weights = self._rates.split([1] * len(_RATES) + [outputs], dim=1)
        # Views of (slots, 1), which broadcast over a slot's rows or parameters.
        self._of = dict(zip(_COUNTS + _RATES, counts + rates, strict=True))
        self._of["orders"] += 1  # an empty slot trains too, and divides by this
        self._units = torch.arange(shape.width, device=data.device)
        self._batch_rows = torch.arange(shape.batch_size, device=data.device)
        self._position = self._zeros(1, dtype=torch.int64)  # in the epoch's shuffle

    @property
    def averages(self) -> Tensor:
        """(slots, size): what is validated and kept. Without averaging, the weights themselves."""
        return self._state[1]

    def place(self, slot: int, start: FoldSetup) -> None:
        """Begin a new network in `slot`, wiping whatever was there."""
        config, data, split = start.config, self._data, start.split
        fold = start.problem.splits.index(split)
        target = data.linear_splits.index(split) + 1 if start.linear else 0
        counts = [config.units, fold, target, data.first_order[fold], len(split.orders), start.key]
        counts += [start.dropout_cut, config.epochs * start.epoch_steps, 0, 0]
        rates = [getattr(config, name) for name in _RATES]
        self._state[:2, slot] = data.tensor(self.layout.packed(start.weights()))
        self._state[2:, slot] = 0
        self._counts[slot] = data.tensor(np.append(counts, start.level_cuts))
        self._rates[slot] = data.tensor(np.append(rates, start.loss_weights))

    def take_over(self, slots: list[int], other: "Pack", theirs: list[int]) -> None:
        self._state[:, slots] = other._state[:, theirs]
        self._counts[slots], self._rates[slots] = other._counts[theirs], other._rates[theirs]

    def step(self) -> None:
        """Train every slot on its next batch."""
        of, orders = self._of, self._data.orders
        order = of["first_order"] + (of["key"] + of["epoch"]) % of["orders"]
        columns = (self._position + self._batch_rows).clamp(max=orders.shape[1] - 1)
        gradients = self._gradients(orders[order, columns])
        of["step"] += 1
        self._update(gradients)
        self._position += self.shape.batch_size

    def end_epoch(self) -> Tensor:
        """(slots,): each one's validation loss."""
        self._position.zero_()
        self._of["epoch"] += 1
        weights, folds = self.layout.views(self.averages), self._of["fold"][:, 0]
        total, count = self._zeros(2, self.slots, dtype=torch.float64)
        for piece in self._data.valid.split(VALIDATION_ROWS, dim=1):
            rows = piece[folds]
            losses = self._loss.value(*self._compared(self._logits(weights, rows), rows))
            total += (self._weighted(losses, rows).sum(2) * self._loss_weights).sum(1)
            count += self._weighted(torch.ones_like(losses[:, :1]), rows).sum((1, 2))
        return total / count

    def _logits(
        self, weights: Mapping[str, Tensor], rows: Tensor, dropout: Dropout | None = None
    ) -> Tensor:
        data = self._data
        return logits(weights, data.x[rows].mT, data.roles, self.shape.activation, dropout)

    def _compared(self, z: Tensor, rows: Tensor) -> tuple[Tensor, Tensor, np.float32]:
        """A loss's arguments: two of (slots, outputs, rows), and its parameter."""
        data = self._data
        y = data.y[self._of["target"], rows].mT
        z = z if data.ceiling is None else rules.capped(z, data.ceiling[:, None])
        return (
            z.log_softmax(1) if self._is_softmax else z,
            y,
            rules.F(data.problem.criterion.parameter),
        )

    def _weighted(self, values: Tensor, rows: Tensor) -> Tensor:
        """(slots, outputs, rows), times each row's weight. Padding has none."""
        if (weights := self._data.row_weights) is not None:
            values = values * weights[rows][:, None]
        return torch.where(rows[:, None] >= 0, values, 0)

    def _gradients(self, rows: Tensor) -> Tensor:
        """(slots, size), of each slot's mean loss on its `rows`."""
        weights = self.layout.views(self._state[0])
        leaves = {name: view.detach().requires_grad_() for name, view in weights.items()}
        with torch.enable_grad():
            z = self._logits(leaves, rows, Dropout(self._kept_units, self._kept_levels))
        terms = (rows[:, None] >= 0).sum(2, keepdim=True) * (1 if self._is_softmax else z.shape[1])
        # Autograd would get binary cross-entropy's gradient wrong at a logit of exactly 0.
        seed = self._weighted(self._loss.gradient(*self._compared(z.detach(), rows)) / terms, rows)
        with torch.autograd.set_multithreading_enabled(False):  # a graph captures this thread
            parts = torch.autograd.grad(z, list(leaves.values()), seed)
        return torch.cat([part.flatten(1) for part in parts], dim=1)

    def _kept_units(self, layer: int, h: Tensor) -> Tensor:
        """Padding units are always left out, so that the weights out of them stay at zero."""
        of = self._of
        mask = (self._units < of["units"])[:, :, None]
        if "dropout" in self.extras:
            kept = mask & self._kept(layer, self._units, of["cut"][:, :, None])
            mask = kept / (1 - of["dropout"][:, :, None]).float()
        return h * mask

    def _kept_levels(self, rows: Tensor) -> Tensor:
        if "level_dropout" not in self.extras:
            return rows >= 0
        cuts = self._level_cuts.gather(1, rows.flatten(1)).reshape(rows.shape)
        return self._kept(rules.LEVELS_LAYER, torch.arange(rows.shape[1], device=rows.device), cuts)

    def _kept(self, layer: int, units: Tensor, cuts: Tensor) -> Tensor:
        keys = rules.unit_key(self._of["key"], self._of["step"], layer, units)
        return rules.is_kept(keys[:, :, None], self._batch_rows, cuts)

    def _update(self, g: Tensor) -> None:
        of, at, (w, average, _, v) = self._of, self.layout, self._state
        step = of["step"].double()
        pace = rules.pace(step, of["steps"], of["warmup"], of["cooldown"])
        lr = rules.decayed_rate(of["lr"], of["lr_decay"], of["epoch"]) * pace
        if self.extras & {"l1", "l2"}:
            l1, l2 = of["l1"].float(), of["l2"].float()
            g[:, at.matrices].add_(rules.penalty_gradient(w[:, at.matrices], l1, l2))
        w[:, at.layers].mul_((1 - lr * of["weight_decay"]).float())
        self._optimize(g, lr, step)
        threshold = (lr * of["scale_lr"] * of["sparsity"]).float()
        w[:, at.scales] = rules.shrunk(w[:, at.scales], threshold)
        average.lerp_(w, rules.averaging_rate(step, of["averaging"]).float())
        if self._data.roles.levels:
            w, g, v, average = (vector[:, at.levels] for vector in (w, g, v, average))
            w[:], v[:] = rules.adagrad(w, g, v, (of["level_lr"] * pace).float())
            average.copy_(w)  # the levels' vectors are not averaged

    def _optimize(self, gradients: Tensor, lr: Tensor, step: Tensor) -> None:
        """Apply each slot's optimizer to all but its levels."""
        of, at = self._of, self.layout
        parts = (at.layers, lr), (at.scales, lr * of["scale_lr"]), (at.sines, lr * of["sine_lr"])
        rates = torch.cat(
            [r.float().expand(-1, span.stop - span.start) for span, r in parts], dim=1
        )
        factors = [c.float() for c in (*rules.corrections(step, of["beta2"]), 1 - of["beta2"])]
        for name, section in self.sections.items():
            slots, optimizer = slice(section.start, section.stop), rules.OPTIMIZERS[name]
            w, _, m, v = self._state[:, slots, : at.levels.start]
            g = gradients[slots, : at.levels.start]
            updated = optimizer.update(w, g, m, v, rates[slots], *(c[slots] for c in factors))
            for old, new in zip((w, m, v)[: 1 + optimizer.slots], updated, strict=False):
                old.copy_(new)

    def _zeros(self, *size: int, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.zeros(size, dtype=dtype, device=self._data.device)
