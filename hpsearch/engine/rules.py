"""Activations, losses and optimizer updates, written once.

Every function is elementwise, and runs on NumPy arrays, on PyTorch tensors and, compiled by Numba,
on float32 scalars. Constants are float32 so that Numba does not widen the arithmetic. The
formulas and defaults are PyTorch's.
"""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

X = Any  # a scalar, an array or a tensor
F = np.float32
ZERO, ONE, TWO = F(0), F(1), F(2)
_TINY = F(1e-30)  # gives a target of zero a logarithm


# Primitives. The compiled engine gives each a scalar form.


def library(x: X) -> Any:
    """NumPy or PyTorch. Kernels do not call it."""
    return np if isinstance(x, np.ndarray) else sys.modules["torch"]


def as_indices(x: X) -> X:
    return x.astype(np.int64) if isinstance(x, np.ndarray) else x.long()


def exp(x: X) -> X:
    return library(x).exp(x.clip(max=87))  # finite, so that no gradient is NaN


def log(x: X) -> X:
    return library(x).log(x)


def log1p(x: X) -> X:
    return library(x).log1p(x)


def sqrt(x: X) -> X:
    return library(x).sqrt(x)


def where(condition: X, yes: X, no: X) -> X:
    return library(condition).where(condition, yes, no)


def sign(x: X) -> X:
    return library(x).sign(x)


# Activations. A slope takes the activation's output `h` and the gradient `g` that reaches it.


def relu(z: X) -> X:
    return np.maximum(z, 0) if isinstance(z, np.ndarray) else z.relu()


def relu_slope(h: X, g: X) -> X:
    return where(h > ZERO, g, ZERO)


def sigmoid(z: X) -> X:
    return ONE / (ONE + exp(-z))


def sigmoid_slope(h: X, g: X) -> X:
    return g * h * (ONE - h)


def tanh(z: X) -> X:
    return TWO * sigmoid(TWO * z) - ONE


def tanh_slope(h: X, g: X) -> X:
    return g * (ONE - h * h)


def linear(z: X) -> X:
    return z


def linear_slope(h: X, g: X) -> X:
    return g


class Activation(NamedTuple):
    apply: Callable[[X], X]
    slope: Callable[[X, X], X]


ACTIVATIONS = {
    "relu": Activation(relu, relu_slope),
    "sigmoid": Activation(sigmoid, sigmoid_slope),
    "tanh": Activation(tanh, tanh_slope),
    "linear": Activation(linear, linear_slope),
}


# Losses, from logits `z` and the loss's parameter `p`. Cross-entropy takes logits less their row's
# log-sum-exp. The deviances take the log of the mean, and are kept from rounding to below zero.


def squared_error(z: X, y: X, p: X) -> X:
    return (z - y) * (z - y)


def squared_error_gradient(z: X, y: X, p: X) -> X:
    return TWO * (z - y)


def absolute_error(z: X, y: X, p: X) -> X:
    return abs(z - y)


def absolute_error_gradient(z: X, y: X, p: X) -> X:
    return sign(z - y)


def pinball(z: X, y: X, p: X) -> X:
    return relu(z - y) - p * (z - y)


def pinball_gradient(z: X, y: X, p: X) -> X:
    return (sign(z - y) + ONE) / TWO - p


def poisson_deviance(z: X, y: X, p: X) -> X:
    return TWO * relu(y * (log(y + _TINY) - z) - y + exp(z))


def poisson_deviance_gradient(z: X, y: X, p: X) -> X:
    return TWO * (exp(z) - y)


def tweedie_deviance(z: X, y: X, p: X) -> X:
    a, b = ONE - p, TWO - p
    perfect = y * exp(a * log(y + _TINY))
    return TWO * relu((perfect - y * exp(a * z)) / a + (exp(b * z) - perfect) / b)


def tweedie_deviance_gradient(z: X, y: X, p: X) -> X:
    return TWO * (exp((TWO - p) * z) - y * exp((ONE - p) * z))


def binary_cross_entropy(z: X, y: X, p: X) -> X:
    return relu(z) - z * y + log1p(exp(-abs(z)))


def binary_cross_entropy_gradient(z: X, y: X, p: X) -> X:
    return sigmoid(z) - y


def cross_entropy(z: X, y: X, p: X) -> X:
    return -z * y


def cross_entropy_gradient(z: X, y: X, p: X) -> X:
    return exp(z) - y


def capped(x: X, ceiling: X) -> X:
    return where(x > ceiling, ceiling, x)  # which keeps NaN


def unlinked(link: str, z: X, center: X, scale: X) -> X:
    """A network's output as a number in the target's units. Kernels do not call it."""
    if link == "log":
        return exp(z) * scale
    return exp(z * scale + center) - 1 if link == "log1p" else z * scale + center


class Loss(NamedTuple):
    value: Callable[[X, X, X], X]
    gradient: Callable[[X, X, X], X]


LOSSES = {  # by family
    "mse": Loss(squared_error, squared_error_gradient),
    "mae": Loss(absolute_error, absolute_error_gradient),
    "msle": Loss(squared_error, squared_error_gradient),  # its targets are logarithms already
    "poisson": Loss(poisson_deviance, poisson_deviance_gradient),
    "tweedie": Loss(tweedie_deviance, tweedie_deviance_gradient),
    "quantile": Loss(pinball, pinball_gradient),
    "binary_cross_entropy": Loss(binary_cross_entropy, binary_cross_entropy_gradient),
    "cross_entropy": Loss(cross_entropy, cross_entropy_gradient),
}


# Optimizers: weight `w`, gradient `g`, state `m` and `v`, `c1`, `c2` from `corrections`, and
# `fade`, which is 1 - beta2.

MOMENTUM = 0.9
_BETA1 = 0.9


def corrections(step: X, beta2: X) -> tuple[X, X]:
    """Adam's bias corrections at `step`, counting from 1, in double precision."""
    return 1 / (1 - _BETA1**step), (1 - beta2**step) ** -0.5


def sgd(w: X, g: X, m: X, v: X, lr: X, c1: X, c2: X, fade: X) -> tuple[X, X, X]:
    return w - lr * g, m, v


def momentum(w: X, g: X, m: X, v: X, lr: X, c1: X, c2: X, fade: X) -> tuple[X, X, X]:
    m = F(MOMENTUM) * m + g
    return w - lr * m, m, v


def rmsprop(w: X, g: X, m: X, v: X, lr: X, c1: X, c2: X, fade: X) -> tuple[X, X, X]:
    m = F(0.99) * m + F(0.01) * g * g
    return w - lr * g / (sqrt(m) + F(1e-8)), m, v


def adadelta(w: X, g: X, m: X, v: X, lr: X, c1: X, c2: X, fade: X) -> tuple[X, X, X]:
    m = F(0.9) * m + F(0.1) * g * g
    change = sqrt((v + F(1e-6)) / (m + F(1e-6))) * g
    return w - lr * change, m, F(0.9) * v + F(0.1) * change * change


def adam(w: X, g: X, m: X, v: X, lr: X, c1: X, c2: X, fade: X) -> tuple[X, X, X]:
    m = m + F(1 - _BETA1) * (g - m)
    v = fade * g * g + (ONE - fade) * v
    return w - lr * c1 * m / (sqrt(v) * c2 + F(1e-8)), m, v


def adamax(w: X, g: X, m: X, v: X, lr: X, c1: X, c2: X, fade: X) -> tuple[X, X, X]:
    m = m + F(1 - _BETA1) * (g - m)
    decayed, size = (ONE - fade) * v, abs(g) + F(1e-8)
    v = where(decayed > size, decayed, size)
    return w - lr * c1 * m / v, m, v


def adamw(w: X, g: X, m: X, v: X, lr: X, c1: X, c2: X, fade: X) -> tuple[X, X, X]:
    return adam(w * (ONE - F(0.01) * lr), g, m, v, lr, c1, c2, fade)


def adagrad(w: X, g: X, v: X, lr: X) -> tuple[X, X]:
    """For the levels' vectors. With no gradient it changes nothing, so a step can skip those."""
    v = v + g * g
    return w - lr * g / (sqrt(v) + F(1e-10)), v


class Optimizer(NamedTuple):
    update: Callable[..., tuple[X, X, X]]
    slots: int  # how many of `m` and `v` it changes


OPTIMIZERS = {
    "sgd": Optimizer(sgd, 0),
    "momentum": Optimizer(momentum, 1),
    "rmsprop": Optimizer(rmsprop, 1),
    "adadelta": Optimizer(adadelta, 2),
    "adam": Optimizer(adam, 2),
    "adamax": Optimizer(adamax, 2),
    "adamw": Optimizer(adamw, 2),
}


# Schedule, penalties and dropout.


def decayed_rate(lr: X, lr_decay: X, epoch: X) -> X:
    """The learning rate once `epoch` epochs are done."""
    return lr / (1 + lr_decay * epoch)


def pace(step: X, steps: X, warmup: X, cooldown: X) -> X:
    """The share of the rate at `step`, counting from 1: a straight rise, a plateau and a fall."""
    rising, falling = step / (warmup * steps + 1e-9), (steps - step + 1) / (cooldown * steps + 1e-9)
    return at_most_one(rising) * at_most_one(falling)


def at_most_one(x: X) -> X:
    return min(x, 1.0) if isinstance(x, float) else x.clip(max=1)


def averaging_rate(step: X, averaging: X) -> X:
    """For a running average that reaches back over about the share `averaging` of the steps."""
    return 1 / (1 + averaging * (step - 1))


def shrunk(x: X, amount: X) -> X:
    """Moved towards zero, and no further."""
    return sign(x) * relu(abs(x) - amount)


def penalty_gradient(w: X, l1: X, l2: X) -> X:
    """Of `l1 * |w| + l2 * w**2`."""
    return l1 * sign(w) + TWO * l2 * w


def scramble(x: X) -> X:
    """A 32-bit hash of a 64-bit integer's low bits. No product overflows 64 bits."""
    x = x & 0xFFFFFFFF
    x = ((x ^ (x >> 16)) * 0x45D9F3B) & 0xFFFFFFFF
    x = ((x ^ (x >> 16)) * 0x45D9F3B) & 0xFFFFFFFF
    return x ^ (x >> 16)


LEVELS_LAYER = 1000  # stands for a layer's index where dropout hides levels


def unit_key(key: X, step: X, layer: X, unit: X) -> X:
    return scramble(scramble(scramble(key + step) + layer) + unit)


def is_kept(unit_key: X, row: X, cut: X) -> X:
    """Whether dropout keeps a unit for one row of a batch; `cut` is the rate times 2**32.

    The mask is a hash, not a random stream, so every engine draws the same one in any order.
    """
    return scramble(unit_key + row) >= cut
