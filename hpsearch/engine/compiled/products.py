"""Matrix products and transposes for small matrices, as vector instructions.

BLAS repacks its operands on every call, which costs as much as the arithmetic at these sizes.
Here a tile of the result stays in registers and reads the operands where they lie. Each sum runs
in index order whatever the tile or vector width.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from hpsearch.engine.compiled.layout import LANES
from hpsearch.engine.compiled.scalars import kernel

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INDEX, _LANE = ir.IntType(64), ir.IntType(32)


class _Matrix:
    """Emits loads and stores on a 2-D float32 array argument."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        array = context.make_array(kind)(context, builder, value)
        self.builder, self.data = builder, array.data
        self.rows, self.columns = cgutils.unpack_tuple(builder, array.shape)
        self.strides = (self.columns, _INDEX(1)) if kind.layout == "C" else (_INDEX(1), self.rows)

    def cell(self, row: Any, column: Any) -> Any:
        down, across = map(self.builder.mul, (row, column), self.strides)
        return self.builder.gep(self.builder.gep(self.data, [down]), [across])

    def load(self, row: Any, column: Any) -> Any:
        return self.builder.load(self._vector(row, column), align=4)

    def store(self, row: Any, column: Any, vector: Any) -> None:
        self.builder.store(vector, self._vector(row, column), align=4)

    def broadcast(self, row: Any, column: Any) -> Any:
        value = self.builder.load(self.cell(row, column))
        first = self.builder.insert_element(_VECTOR(ir.Undefined), value, _LANE(0))
        return _shuffle(self.builder, first, first, [0] * LANES)

    def _vector(self, row: Any, column: Any) -> Any:
        return self.builder.bitcast(self.cell(row, column), _VECTOR.as_pointer())


def _shuffle(builder: Any, left: Any, right: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.VectorType(_LANE, LANES)(lanes))


def _tile(height: int, vectors: int) -> Any:
    """The instructions for `height` rows by `vectors` vectors of a product."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        a, b, c = (_Matrix(context, builder, signature.args[n], arguments[n]) for n in range(3))
        top, left, end, inner, add = arguments[3:]
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        fma = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{LANES}f32")
        # Past the last row, a tile repeats that row: it stores the same values twice.
        last = builder.sub(end, _INDEX(1))
        wanted = [builder.add(top, _INDEX(i)) for i in range(height)]
        rows = [builder.select(builder.icmp_signed("<", r, last), r, last) for r in wanted]
        columns = [builder.add(left, _INDEX(j * LANES)) for j in range(vectors)]
        sums = [[cgutils.alloca_once_value(builder, _VECTOR(None)) for _ in columns] for _ in rows]
        cells = [(r, n, sums[i][j]) for i, r in enumerate(rows) for j, n in enumerate(columns)]
        with builder.if_then(add):
            for row, column, total in cells:
                builder.store(c.load(row, column), total)
        with cgutils.for_range(builder, inner) as k:
            right = [b.load(k.index, column) for column in columns]
            for row, totals in zip(rows, sums, strict=True):
                factor = a.broadcast(row, k.index)
                for vector, total in zip(right, totals, strict=True):
                    builder.store(builder.call(fma, [factor, vector, builder.load(total)]), total)
        for row, column, total in cells:
            c.store(row, column, builder.load(total))

    @intrinsic
    def tile(
        context: Any, a: Any, b: Any, c: Any, top: Any, left: Any, end: Any, inner: Any, add: Any
    ) -> Any:
        return types.void(a, b, c, *[types.int64] * 4, types.boolean), emit

    return tile


# Twelve sums hide the latency of two multiply-add units, and fit sixteen registers.
_tile_4x3, _tile_6x2, _tile_8x1 = _tile(4, 3), _tile(6, 2), _tile(8, 1)


@kernel
def multiply(a: Any, b: Any, c: Any, rows: int, inner: int, add: bool) -> None:
    """`c[:rows] = a[:rows, :inner] @ b[:inner]`, or `+=` with `add`.

    `b` and `c` are row-major and a whole number of vectors wide; `a` may be a transposed view.
    """
    left = 0
    while left < c.shape[1]:
        vectors = (c.shape[1] - left) // LANES
        if vectors == 1:
            for top in range(0, rows, 8):
                _tile_8x1(a, b, c, top, left, rows, inner, add)
            left += LANES
        elif vectors == 2 or vectors == 4:
            for top in range(0, rows, 6):
                _tile_6x2(a, b, c, top, left, rows, inner, add)
            left += 2 * LANES
        else:
            for top in range(0, rows, 4):
                _tile_4x3(a, b, c, top, left, rows, inner, add)
            left += 3 * LANES


@intrinsic
def _transpose_square(context: Any, source: Any, target: Any, top: Any, left: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        a, b = (_Matrix(context, builder, signature.args[n], arguments[n]) for n in range(2))
        top, left = arguments[2:]
        vectors = [a.load(builder.add(top, _INDEX(i)), left) for i in range(LANES)]
        # Each round swaps one bit of the row number with the same bit of the lane number.
        for bit in (1 << n for n in range(LANES.bit_length() - 1)):
            low = [lane - bit + LANES if lane & bit else lane for lane in range(LANES)]
            high = [lane + bit for lane in low]
            vectors = [
                _shuffle(builder, vectors[i & ~bit], vectors[i | bit], high if i & bit else low)
                for i in range(LANES)
            ]
        for i, vector in enumerate(vectors):
            b.store(builder.add(left, _INDEX(i)), top, vector)

    return types.void(source, target, types.int64, types.int64), emit


@kernel
def transpose(source: Any, target: Any) -> None:
    """`target[:] = source.T`. Both sides are a whole number of vectors."""
    for top in range(0, source.shape[0], LANES):
        for left in range(0, source.shape[1], LANES):
            _transpose_square(source, target, top, left)
