"""Matrix products and transposes for small matrices, as vector instructions.

BLAS repacks its operands on every call, which costs as much as the arithmetic at these sizes.
Here a tile of the result stays in registers and reads the operands where they lie. Each sum runs
in index order whatever the tile or vector width.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from hpsearch.engine.compiled.layout import LANES
from hpsearch.engine.compiled.scalars import kernel
from hpsearch.engine.compiled.vectors import INDEX, Matrix, Total


def _tile(height: int, vectors: int) -> Any:
    """The instructions for `height` rows by `vectors` vectors of a product."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        a, b, c = (Matrix(context, builder, signature.args[n], arguments[n]) for n in range(3))
        top, left, end, inner, add = arguments[3:]
        # Past the last row, a tile repeats that row: it stores the same values twice.
        rows = _capped(builder, [builder.add(top, INDEX(i)) for i in range(height)], end, 1)
        columns = [builder.add(left, INDEX(j * LANES)) for j in range(vectors)]
        if height == 1:  # and a tile of one row repeats its last vector
            columns = _capped(builder, columns, c.columns, LANES)
        sums = [[Total(builder) for _ in columns] for _ in rows]
        cells = [(r, n, sums[i][j]) for i, r in enumerate(rows) for j, n in enumerate(columns)]
        with builder.if_then(add):
            for row, column, total in cells:
                total.set(c.load(row, column))
        with cgutils.for_range(builder, inner) as k:
            right = [b.load(k.index, column) for column in columns]
            for row, totals in zip(rows, sums, strict=True):
                factor = a.broadcast(row, k.index)
                for vector, total in zip(right, totals, strict=True):
                    total.add(factor * vector)
        for row, column, total in cells:
            c.store(row, column, total.value)

    @intrinsic
    def tile(
        context: Any, a: Any, b: Any, c: Any, top: Any, left: Any, end: Any, inner: Any, add: Any
    ) -> Any:
        return types.void(a, b, c, *[types.int64] * 4, types.boolean), emit

    return tile


def _capped(builder: Any, starts: list[Any], end: Any, size: int) -> list[Any]:
    """Each moved back, if need be, so that `size` cells from it lie before `end`."""
    last = builder.sub(end, INDEX(size))
    return [builder.select(builder.icmp_signed("<", each, last), each, last) for each in starts]


# Twelve sums hide the latency of two multiply-add units, and fit sixteen registers.
_tile_4x3, _tile_6x2, _tile_8x1, _tile_1x8 = _tile(4, 3), _tile(6, 2), _tile(8, 1), _tile(1, 8)


@kernel
def multiply(a: Any, b: Any, c: Any, rows: int, inner: int, add: bool) -> None:
    """`c[:rows] = a[:rows, :inner] @ b[:inner]`, or `+=` with `add`.

    `b` and `c` are row-major and a whole number of vectors wide; `a` may be a transposed view.
    """
    left = 0
    while left < c.shape[1]:
        vectors = (c.shape[1] - left) // LANES
        if rows == 1:  # a single output, for which a taller tile would do everything four times
            _tile_1x8(a, b, c, 0, left, rows, inner, add)
            left += 8 * LANES
        elif vectors == 1:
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
        a, b = (Matrix(context, builder, signature.args[n], arguments[n]) for n in range(2))
        top, left = arguments[2:]
        vectors = [a.load(builder.add(top, INDEX(i)), left) for i in range(LANES)]
        # Each round swaps one bit of the row number with the same bit of the lane number.
        for bit in (1 << n for n in range(LANES.bit_length() - 1)):
            low = [lane - bit + LANES if lane & bit else lane for lane in range(LANES)]
            high = [lane + bit for lane in low]
            vectors = [
                vectors[i & ~bit].shuffled(vectors[i | bit], high if i & bit else low)
                for i in range(LANES)
            ]
        for i, vector in enumerate(vectors):
            b.store(builder.add(left, INDEX(i)), top, vector)

    return types.void(source, target, types.int64, types.int64), emit


@kernel
def transpose(source: Any, target: Any) -> None:
    """`target[:] = source.T`. Both sides are a whole number of vectors."""
    for top in range(0, source.shape[0], LANES):
        for left in range(0, source.shape[1], LANES):
            _transpose_square(source, target, top, left)


@intrinsic
def scale_columns(context: Any, source: Any, factors: Any, target: Any) -> Any:
    """`target[:] = source * factors`, where `factors` is one row."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        a, f, b = (Matrix(context, builder, signature.args[n], arguments[n]) for n in range(3))
        with (
            cgutils.for_range(builder, a.rows) as row,
            cgutils.for_range_slice(builder, INDEX(0), a.columns, INDEX(LANES)) as (left, _),
        ):
            b.store(row.index, left, a.load(row.index, left) * f.load(INDEX(0), left))

    return types.void(source, factors, target), emit


@intrinsic
def column_products(context: Any, first: Any, second: Any, target: Any) -> Any:
    """`target[0] = (first * second).sum(axis=0)`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        a, b, c = (Matrix(context, builder, signature.args[n], arguments[n]) for n in range(3))
        with cgutils.for_range_slice(builder, INDEX(0), a.columns, INDEX(LANES)) as (left, _):
            total = Total(builder)
            with cgutils.for_range(builder, a.rows) as row:
                total.add(a.load(row.index, left) * b.load(row.index, left))
            c.store(INDEX(0), left, total.value)

    return types.void(first, second, target), emit
