"""Numba's view of the shared rules, and the few machine instructions that it lacks."""

import inspect
import math
import platform
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from hpsearch.engine import rules

# NumPy's error model never raises, so the machine code needs nothing of Numba's runtime.
# "contract" fuses multiply and add; the other fast-math flags would assume that NaN never occurs.
OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}}
_INNER = OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
kernel, inlined = njit(**_INNER), njit(forceinline=True, **_INNER)

F = np.float32
_FLUSH_DENORMALS = 0x8040  # the FTZ and DAZ bits of x86's MXCSR


def switch(cases: Sequence[Callable[..., None]]) -> Callable[..., None]:
    """For kernels to call with `(index, *arguments)`. It calls `cases[index](*arguments)`."""

    @intrinsic
    def call(context: Any, index: Any, *arguments: Any) -> Any:
        kinds = [types.Dispatcher(case) for case in cases]
        signatures = [context.resolve_function_type(kind, arguments, {}) for kind in kinds]

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
            given = cgutils.unpack_tuple(builder, values[1])
            for number, case in enumerate(zip(kinds, signatures, strict=True)):
                with builder.if_then(builder.icmp_signed("==", values[0], values[0].type(number))):
                    context.get_function(*case)(builder, given)

        return types.void(types.int64, types.StarArgTuple(arguments)), emit

    return call


@intrinsic
def pointer(context: Any, address: Any, item: Any) -> Any:
    """An integer address as a pointer to `item`, such as np.float32."""
    kind = types.CPointer(item.instance_type)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(kind))

    return kind(types.int64, item), emit


@intrinsic
def is_set(context: Any, address: Any) -> Any:
    """Read a flag that another thread writes, afresh each time."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flag = builder.inttoptr(arguments[0], ir.IntType(64).as_pointer())
        return cgutils.is_not_null(builder, builder.load_atomic(flag, "monotonic", 8))

    return types.boolean(types.int64), emit


@intrinsic(prefer_literal=True)
def copy_floats(context: Any, source: Any, target: Any, count: Any) -> Any:
    """The first `count` of a float32 array, which is a constant, as one vector."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kind = ir.VectorType(ir.FloatType(), count.literal_value).as_pointer()
        arrays = (
            context.make_array(signature.args[n])(context, builder, arguments[n]) for n in (0, 1)
        )
        start, end = (builder.bitcast(array.data, kind) for array in arrays)
        builder.store(builder.load(start, align=4), end, align=4)

    return types.void(source, target, count), emit


@intrinsic
def swap_float_mode(context: Any, keep: Any, add: Any) -> Any:
    """Set x86's floating-point mode to `mode & keep | add`, and return what it was."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if platform.machine().lower() not in ("x86_64", "amd64"):
            return arguments[1]  # other processors handle denormals at full speed
        cell = cgutils.alloca_once(builder, ir.IntType(32))
        kind = ir.FunctionType(ir.VoidType(), [cell.type])
        store, load = (
            cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.sse.{name}mxcsr")
            for name in ("st", "ld")
        )
        builder.call(store, [cell])
        before = builder.load(cell)
        builder.store(builder.or_(builder.and_(before, arguments[0]), arguments[1]), cell)
        builder.call(load, [cell])
        return before

    return types.int32(types.int32, types.int32), emit


@inlined
def flush_denormals() -> int:
    """The moments of a dead unit decay into denormals, which are a hundred times slower."""
    return swap_float_mode(-1, _FLUSH_DENORMALS)


@intrinsic
def _power_of_two(context: Any, shifted: Any) -> Any:
    """2**n, given the float32 `n + 1.5 * 2**23`, whose low bits are n."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = ir.IntType(32)
        exponent = builder.add(builder.bitcast(arguments[0], word), word(127))
        return builder.bitcast(builder.shl(exponent, word(23)), ir.FloatType())

    return types.float32(types.float32), emit


@intrinsic
def _exponent(context: Any, x: Any) -> Any:
    """The whole part of a positive float32's logarithm to base 2."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = ir.IntType(32)
        biased = builder.lshr(builder.bitcast(arguments[0], word), word(23))
        return builder.sitofp(builder.sub(biased, word(127)), ir.FloatType())

    return types.float32(types.float32), emit


@intrinsic
def _square_root(context: Any, x: Any) -> Any:
    """The instruction itself: the C library's function may set errno, which stops vectorising."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        root = builder.module.declare_intrinsic("llvm.sqrt", [ir.FloatType()])
        return builder.call(root, arguments)

    return types.float32(types.float32), emit


def _exp(x: Any) -> Any:
    """exp to within 2 units in the last place, as plain arithmetic so that loops vectorise."""
    x = F(-87) if x < F(-87) else x
    x = F(87) if x > F(87) else x
    shifted = x * F(1 / math.log(2)) + F(1.5 * 2**23)
    n = shifted - F(1.5 * 2**23)
    r = x - n * F(355 / 512) - n * F(math.log(2) - 355 / 512)  # log 2 in two parts, one exact
    series = F(1 / 6) + r * (F(1 / 24) + r * (F(1 / 120) + r * F(1 / 720)))
    return (F(1) + r * (F(1) + r * (F(1 / 2) + r * series))) * _power_of_two(shifted)


def _log(x: Any) -> Any:
    """Of a positive number, to within 1e-7 or its last place, and as plain as `_exp`."""
    n = _exponent(x * F(math.sqrt(2)))
    m = x * _power_of_two(F(1.5 * 2**23) - n)  # within a factor of the root of 2 from 1
    s = (m - F(1)) / (m + F(1))
    q = s * s
    series = F(2) + q * (F(2 / 3) + q * (F(2 / 5) + q * (F(2 / 7) + q * F(2 / 9))))
    return n * F(math.log(2)) + s * series


_SCALAR_FORMS: dict[Any, Any] = {
    rules.exp: _exp,
    rules.relu: lambda z: (z + abs(z)) * F(0.5),  # keeps NaN, and needs no slow masked store
    rules.at_most_one: lambda x: min(x, 1.0),
    rules.log: _log,
    rules.log1p: lambda x: math.log1p(x),
    rules.sqrt: lambda x: _square_root(x),
    rules.where: lambda condition, yes, no: yes if condition else no,
    rules.sign: lambda x: F(x > F(0)) - F(x < F(0)),
}


def share(function: Any) -> None:
    """Let kernels call a plain Python function, inlined."""
    form = _SCALAR_FORMS.get(function, function)
    options = _INNER | {"forceinline": True}
    overload(function, jit_options=options, strict=False)(lambda *arguments: form)


for _, _rule in inspect.getmembers(rules, inspect.isfunction):
    if _rule.__module__ == rules.__name__:
        share(_rule)
