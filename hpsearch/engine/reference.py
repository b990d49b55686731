"""The `torch` engine: plain modules, autograd and `torch.optim`.

It is the reference that the other engines are tested against, so its gradients, losses and
optimizers are PyTorch's own. It also trains every network that is not an MLP.
"""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn, optim
from torch.nn import functional

from hpsearch.core.config import CUSTOM_NETWORK
from hpsearch.core.losses import Loss
from hpsearch.core.objective import Stop
from hpsearch.core.problem import Problem, Weights
from hpsearch.engine import modules, rules
from hpsearch.engine.definition import Dropout
from hpsearch.engine.network import PROBE, Build, Epochs, FoldSetup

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
    "msle": functional.mse_loss,
    "binary_cross_entropy": functional.binary_cross_entropy_with_logits,
    "cross_entropy": functional.cross_entropy,
}
_VALIDATION_ROWS = 1024  # at a time


class TorchEngine:
    """Holds the data on the device, and makes networks that train on it."""

    def __init__(self, problem: Problem, device: str, build: Build | None) -> None:
        self.device, self.build = device, build
        self.x = torch.as_tensor(problem.x, device=device)
        self.row_weights, self.ceiling = (
            None if array is None else torch.as_tensor(array, device=device)
            for array in (problem.row_weights, problem.training_ceiling)
        )

    def __call__(self, start: FoldSetup, stop: Stop) -> "TorchNetwork":
        return TorchNetwork(self, start, stop)


class TorchNetwork:
    def __init__(self, engine: TorchEngine, start: FoldSetup, stop: Stop) -> None:
        self._engine, self._start, self._stop, self._config = engine, start, stop, start.config
        self._own = start.config.network == CUSTOM_NETWORK
        self._epoch = self._step = 0
        self._y = torch.as_tensor(start.y, device=engine.device)
        self._module = self._initial_module().to(engine.device)
        self._average = copy.deepcopy(self._module) if start.config.averaging else self._module
        self.parameters = sum(p.numel() for p in self._module.parameters())
        with self._running():
            self._optimizers = list(self._make_optimizers())

    def advance(self, epochs: int) -> Epochs:
        losses, history = np.empty(epochs), []
        for index in range(epochs):
            with self._running():
                self._train_epoch()
                losses[index] = self._validation_loss()
            if self._stop.value:
                break
            if self._start.finalist:
                history.append(self._weights())
        return Epochs(losses, history.__getitem__)

    def _weights(self) -> Weights:
        weights = modules.weights_of(self._average)
        if self._own:
            inputs, device = self._start.problem.inputs, self._engine.device
            with modules.blaming_the_network():
                weights[PROBE] = modules.probe(self._average, inputs, device)
        return weights

    def _initial_module(self) -> nn.Module:
        start, build = self._start, self._engine.build
        roles, outputs = start.problem.roles, start.problem.outputs
        if build and self._own:
            return modules.custom_module(build, self._config, roles.inputs, outputs, seed=start.key)
        return modules.restored(self._config, start.weights(), roles, outputs, None)

    def _make_optimizers(self) -> Iterator[optim.Optimizer]:
        """Each group notes the `part` of the network that it holds."""
        config, parts = self._config, dict[str, list[Tensor]]()
        for name, tensor in self._module.named_parameters():
            parts.setdefault("layers" if self._own else name.partition(".")[0], []).append(tensor)
        groups = [{"params": tensors, "part": part} for part, tensors in parts.items()]
        if levels := [group for group in groups if group["part"] == "levels"]:
            yield optim.Adagrad(levels)
        betas = {"betas": (0.9, config.beta2)} if config.optimizer.startswith("adam") else {}
        yield _OPTIMIZERS[config.optimizer]([g for g in groups if g["part"] != "levels"], **betas)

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
        self._module.train()
        for rows in self._rows(order).split(self._start.batch_size):
            if self._stop.value:
                return
            if len(rows) == 1 and self._normalises_batches():
                continue  # one row has no batch statistics
            x = self._engine.x[rows]
            outputs = self._module(x) if self._own else self._module(x, self._dropout)
            loss = self._loss(outputs, rows, "mean")
            self._module.zero_grad()
            (loss + self._penalty() if config.l1 or config.l2 else loss).backward()
            self._step += 1
            self._update()
        self._epoch += 1

    def _loss(self, z: Tensor, rows: Tensor, reduction: str) -> Tensor:
        """Of the outputs for those rows. The `reduction` is "mean" or "none"."""
        engine, loss, y = self._engine, self._start.problem.criterion, self._y[rows]
        function = _LOSSES.get(loss.family)
        if function and engine.row_weights is None:
            return function(z, y, reduction=reduction)
        if engine.ceiling is not None:
            z = z.detach().minimum(engine.ceiling) + (z - z.detach())
        losses = function(z, y, reduction="none") if function else _written_out(loss, z, y)
        if engine.row_weights is not None:
            losses = losses.reshape(len(rows), -1) * engine.row_weights[rows, None]
        return losses.mean() if reduction == "mean" else losses

    @torch.no_grad()
    def _update(self) -> None:
        config, steps = self._config, self._config.epochs * self._start.epoch_steps
        pace = rules.pace(float(self._step), steps, config.warmup, config.cooldown)
        lr = rules.decayed_rate(config.lr, config.lr_decay, self._epoch) * pace
        rates = {"layers": lr, "scales": lr * config.scale_lr, "sines": lr * config.sine_lr}
        rates["levels"] = config.level_lr * pace
        for optimizer in self._optimizers:
            for group in optimizer.param_groups:
                group["lr"] = rates[group["part"]]
                if group["part"] == "layers" and config.weight_decay:
                    torch._foreach_mul_(group["params"], 1 - lr * config.weight_decay)
            optimizer.step()
        if config.scale_lr and not self._own:
            scales = self._module.get_parameter("scales")
            scales.copy_(functional.softshrink(scales, rates["scales"] * config.sparsity))
        if config.averaging:
            self._blend(rules.averaging_rate(self._step, config.averaging))

    def _blend(self, rate: float) -> None:
        """Move the average towards the weights. Levels' vectors and counters are only copied."""
        averages = self._average.state_dict()
        for name, tensor in self._module.state_dict().items():
            is_copied = not tensor.is_floating_point() or (name == "levels" and not self._own)
            averages[name].copy_(tensor if is_copied else averages[name].lerp(tensor, rate))

    def _normalises_batches(self) -> bool:
        return any(isinstance(m, nn.modules.batchnorm._BatchNorm) for m in self._module.modules())

    def _penalty(self) -> Tensor | float:
        weights = (
            p
            for n, p in self._module.named_parameters()
            if p.ndim > 1 and (self._own or n.startswith("layers."))
        )
        l1, l2 = self._config.l1, self._config.l2
        return sum(l1 * w.abs().sum() + l2 * w.square().sum() for w in weights)

    @property
    def _dropout(self) -> Dropout:
        start = self._start

        def kept(layer: int, like: Tensor, cuts: Tensor | int) -> Tensor:
            units, rows = (torch.arange(n, device=like.device) for n in like.shape[1:])
            keys = rules.unit_key(start.key, self._step, layer, units)
            return rules.is_kept(keys[:, None], rows, cuts)

        def units(layer: int, h: Tensor) -> Tensor:
            rate = self._config.dropout
            return h * kept(layer, h, start.dropout_cut) / (1 - rate) if rate else h

        def levels(rows: Tensor) -> Tensor:
            return kept(rules.LEVELS_LAYER, rows, self._rows(start.level_cuts)[rows])

        return Dropout(units, levels)

    @torch.no_grad()
    def _validation_loss(self) -> float:
        self._average.eval()
        total, valid = 0.0, self._start.split.valid
        for rows in self._rows(valid).split(_VALIDATION_ROWS):
            losses = self._loss(self._average(self._engine.x[rows]), rows, "none")
            sums = losses.reshape(len(rows), -1).sum(0).cpu().numpy()
            total += sums @ self._start.loss_weights[: len(sums)]
        return total / self._start.problem.total_weight(valid)

    def _rows(self, numbers: np.ndarray) -> Tensor:
        return torch.as_tensor(numbers, dtype=torch.int64, device=self._engine.device)


def _written_out(loss: Loss, z: Tensor, y: Tensor) -> Tensor:
    """The losses that PyTorch lacks."""
    p = loss.parameter
    if loss.family == "quantile":
        return torch.maximum(p * (y - z), (p - 1) * (y - z))
    if loss.family == "poisson":
        half = functional.poisson_nll_loss(z, y, reduction="none") + y.xlogy(y) - y
    else:
        perfect = y ** (2 - p) / (1 - p) / (2 - p)
        half = perfect - y * ((1 - p) * z).exp() / (1 - p) + ((2 - p) * z).exp() / (2 - p)
    return 2 * (half - half.detach().clamp(max=0))  # rounding can take it below zero
