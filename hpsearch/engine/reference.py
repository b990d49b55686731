"""The `torch` engine: plain modules, autograd and `torch.optim`.

It is the reference that the other engines are tested against, so it takes nothing from `rules`
but the dropout mask and the schedule. It also trains every network that is not an MLP.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn, optim
from torch.nn import functional

from hpsearch.core.config import OWN_NETWORK
from hpsearch.core.problem import Problem, Weights
from hpsearch.engine import modules, rules
from hpsearch.engine.network import PROBE, Build, Start, Stop, Stretch, named

_OPTIMIZERS: dict[str, Callable[..., optim.Optimizer]] = {
    "sgd": optim.SGD,
    "momentum": partial(optim.SGD, momentum=rules.MOMENTUM),
    "rmsprop": optim.RMSprop,
    "adadelta": optim.Adadelta,
    "adam": optim.Adam,
    "adamax": optim.Adamax,
    "adamw": optim.AdamW,
}
_LOSSES: dict[str, Callable[..., Tensor]] = {
    "mse": functional.mse_loss,
    "mae": functional.l1_loss,
    "binary_cross_entropy": functional.binary_cross_entropy_with_logits,
    "cross_entropy": functional.cross_entropy,
}
_VALIDATION_ROWS = 1024  # at a time


class TorchEngine:
    """Holds the data on the device, and makes networks that train on it."""

    def __init__(self, problem: Problem, device: str, build: Build | None) -> None:
        self.device, self.build = device, build
        self.x, self.y = (torch.as_tensor(a, device=device) for a in (problem.x, problem.y))

    def __call__(self, start: Start, stop: Stop) -> "TorchNetwork":
        return TorchNetwork(self, start, stop)


class TorchNetwork:
    def __init__(self, engine: TorchEngine, start: Start, stop: Stop) -> None:
        self._engine, self._start, self._stop, self._config = engine, start, stop, start.config
        self._own = start.config.network == OWN_NETWORK
        self._epoch = self._step = 0
        self._loss = _LOSSES[start.problem.loss]
        self._module = self._initial_module().to(engine.device)
        self.parameters = sum(p.numel() for p in self._module.parameters())
        with self._running():
            optimizer = _OPTIMIZERS[self._config.optimizer]
            self._optimizer = optimizer(self._module.parameters(), lr=self._config.lr)

    def advance(self, epochs: int) -> Stretch:
        losses, history = np.empty(epochs), []
        for index in range(epochs):
            with self._running():
                self._train_epoch()
                losses[index] = self._validation_loss()
            if self._stop.value:
                break
            if self._start.finalist:
                history.append(self._weights())
        return Stretch(losses, history.__getitem__)

    def _weights(self) -> Weights:
        weights = modules.weights_of(self._module)
        if self._own:
            inputs, device = self._start.problem.inputs, self._engine.device
            with modules.blaming_the_network():
                weights[PROBE] = modules.probe(self._module, inputs, device)
        return weights

    def _initial_module(self) -> nn.Module:
        start, build = self._start, self._engine.build
        sizes = start.problem.inputs, start.problem.outputs
        if build and self._own:
            return modules.own_module(build, self._config, *sizes, seed=start.key)
        weights = named([(w, np.zeros(len(w), np.float32)) for w in start.weights()])
        return modules.restored(self._config, weights, *sizes, None)

    @contextmanager
    def _running(self) -> Iterator[None]:
        if not self._own:
            yield
            return
        # The user's layers may draw random numbers, as nn.Dropout does.
        with modules.seeded(self._start.key << 20 | self._epoch), modules.blaming_the_network():
            yield

    def _train_epoch(self) -> None:
        config, orders = self._config, self._start.split.orders
        order = orders[(self._start.key + self._epoch) % len(orders)]
        for group in self._optimizer.param_groups:
            group["lr"] = rules.decayed_rate(config.lr, config.lr_decay, self._epoch)
        self._module.train()
        for rows in self._rows(order).split(self._start.batch_size):
            if self._stop.value:
                return
            if len(rows) == 1 and self._normalises_batches():
                continue  # one row has no batch statistics
            x, y = self._engine.x[rows], self._engine.y[rows]
            dropping = config.dropout > 0 and not self._own
            loss = self._loss(self._module(x, self._drop) if dropping else self._module(x), y)
            self._optimizer.zero_grad()
            (loss + self._penalty() if config.l1 or config.l2 else loss).backward()
            self._optimizer.step()
            self._step += 1
        self._epoch += 1

    def _normalises_batches(self) -> bool:
        return any(isinstance(m, nn.modules.batchnorm._BatchNorm) for m in self._module.modules())

    def _penalty(self) -> Tensor | float:
        weights = (p for p in self._module.parameters() if p.ndim > 1)
        l1, l2 = self._config.l1, self._config.l2
        return sum(l1 * w.abs().sum() + l2 * w.square().sum() for w in weights)

    def _drop(self, layer: int, h: Tensor) -> Tensor:
        rows, units = (torch.arange(n, device=h.device) for n in h.flatten(1).shape)
        keys = rules.unit_key(self._start.key, self._step, layer, units)
        kept = rules.is_kept(keys, rows[:, None], self._start.dropout_cut)
        return h * kept.view_as(h) / (1 - self._config.dropout)

    @torch.no_grad()
    def _validation_loss(self) -> float:
        self._module.eval()
        problem, valid = self._start.problem, self._start.split.valid
        total = 0.0
        for rows in self._rows(valid).split(_VALIDATION_ROWS):
            z, y = self._module(self._engine.x[rows]), self._engine.y[rows]
            sums = self._loss(z, y, reduction="none").view(len(rows), -1).sum(0).cpu().numpy()
            total += sums @ problem.loss_weights[: len(sums)]
        return total / len(valid)

    def _rows(self, numbers: np.ndarray) -> Tensor:
        return torch.as_tensor(numbers, dtype=torch.int64, device=self._engine.device)
