"""A number's embedding and its gradient, as vector instructions that run along the batch.

One number's parameters are (sines, SINE_PARAMETERS): a frequency, a phase and the mixing weights.
"""

import math
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from hpsearch.core.roles import SINE_OUTPUTS
from hpsearch.engine.compiled.layout import LANES
from hpsearch.engine.compiled.vectors import INDEX, Matrix, Total, Vector

_OUTPUTS = range(SINE_OUTPUTS)
_ROUNDER = 1.5 * 2**23  # adding it leaves a float32 no fraction


def _series(function: Any, odd: bool) -> list[float]:
    """Coefficients in r², highest first, for `function(2πr)` to within 1e-6 for |r| <= 1/2."""
    r = np.cos(np.linspace(0.001, math.pi / 2 - 0.001, 200)) / 2
    powers = r[:, None] ** (2 * np.arange(6)[::-1] + odd)
    return np.linalg.lstsq(powers, function(2 * math.pi * r))[0].round(7).tolist()


_SINE, _SLOPE = _series(np.sin, True), _series(lambda angle: 2 * math.pi * np.cos(angle), False)


def _polynomial(coefficients: list[float], x: Vector) -> Vector:
    total = x * coefficients[0] + coefficients[1]
    for coefficient in coefficients[2:]:
        total = total * x + coefficient
    return total


def _turn(parameters: Matrix, sine: Any, x: Vector) -> Vector:
    """The angle in turns, from -1/2 to 1/2."""
    angle = parameters.broadcast(sine, INDEX(0)) * x + parameters.broadcast(sine, INDEX(1))
    return angle - ((angle + _ROUNDER) - _ROUNDER)


@intrinsic
def embed(context: Any, parameters: Any, values: Any, source: Any, first: Any) -> Any:
    """From row `source` of `values`, fill its SINE_OUTPUTS rows from `first`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        p, a = (Matrix(context, builder, signature.args[n], arguments[n]) for n in range(2))
        source, first = arguments[2:]
        with cgutils.for_range_slice(builder, INDEX(0), a.columns, INDEX(LANES)) as (left, _):
            x, sums = a.load(source, left), [Total(builder) for _ in _OUTPUTS]
            with cgutils.for_range(builder, p.rows) as sine:
                r = _turn(p, sine.index, x)
                wave = r * _polynomial(_SINE, r * r)
                for output, total in enumerate(sums):
                    total.add(wave * p.broadcast(sine.index, INDEX(2 + output)))
            for output, total in enumerate(sums):
                a.store(builder.add(first, INDEX(output)), left, total.value)

    return types.void(parameters, values, types.int64, types.int64), emit


@intrinsic
def add_gradients(
    context: Any, parameters: Any, gradients: Any, values: Any, deltas: Any, source: Any, first: Any
) -> Any:
    """For `embed`'s parameters. `deltas` is the gradient at `values`, and zero in the padding."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        p, g, a, d = (Matrix(context, builder, signature.args[n], arguments[n]) for n in range(4))
        source, first = arguments[4:]
        with cgutils.for_range(builder, p.rows) as sine:
            sums = [Total(builder) for _ in range(2 + SINE_OUTPUTS)]
            mixes = [p.broadcast(sine.index, INDEX(2 + output)) for output in _OUTPUTS]
            with cgutils.for_range_slice(builder, INDEX(0), a.columns, INDEX(LANES)) as (left, _):
                x = a.load(source, left)
                r = _turn(p, sine.index, x)
                above = [d.load(builder.add(first, INDEX(output)), left) for output in _OUTPUTS]
                pull = above[0] * mixes[0]
                for delta, mix in zip(above[1:], mixes[1:], strict=True):
                    pull = delta * mix + pull
                at_angle, wave = pull * _polynomial(_SLOPE, r * r), r * _polynomial(_SINE, r * r)
                terms = [at_angle * x, at_angle, *(wave * delta for delta in above)]
                for total, term in zip(sums, terms, strict=True):
                    total.add(term)
            for index, total in enumerate(sums):
                g.add_to_cell(sine.index, INDEX(index), total.value)

    return types.void(parameters, gradients, values, deltas, types.int64, types.int64), emit
