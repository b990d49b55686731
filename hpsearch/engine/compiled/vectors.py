"""Emitting vector instructions on float32 matrices, for Numba's intrinsics."""

from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from hpsearch.engine.compiled.layout import LANES

INDEX = ir.IntType(64)
_VECTOR, _LANE = ir.VectorType(ir.FloatType(), LANES), ir.IntType(32)


@dataclass(frozen=True)
class Vector:
    """Arithmetic on these emits instructions. A product and a sum may be fused into one."""

    builder: Any
    value: Any

    def __add__(self, other: "Vector | float") -> "Vector":
        return self._emit(self.builder.fadd, other)

    def __sub__(self, other: "Vector | float") -> "Vector":
        return self._emit(self.builder.fsub, other)

    def __mul__(self, other: "Vector | float") -> "Vector":
        return self._emit(self.builder.fmul, other)

    def shuffled(self, other: "Vector", lanes: list[int]) -> "Vector":
        """These `lanes` of the two vectors laid end to end."""
        mask = ir.VectorType(_LANE, LANES)(lanes)
        return Vector(self.builder, self.builder.shuffle_vector(self.value, other.value, mask))

    def _emit(self, operation: Any, other: "Vector | float") -> "Vector":
        right = other.value if isinstance(other, Vector) else _VECTOR([other] * LANES)
        return Vector(self.builder, operation(self.value, right, flags=("contract",)))


class Total:
    """A running sum that starts at zero, and that LLVM keeps in a register."""

    def __init__(self, builder: Any) -> None:
        self._builder, self._cell = builder, cgutils.alloca_once_value(builder, _VECTOR(None))

    @property
    def value(self) -> Vector:
        return Vector(self._builder, self._builder.load(self._cell))

    def set(self, vector: Vector) -> None:
        self._builder.store(vector.value, self._cell)

    def add(self, vector: Vector) -> None:
        self.set(vector + self.value)


class Matrix:
    """Loads and stores on a 2-D array argument."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        array = context.make_array(kind)(context, builder, value)
        self.builder, self.data = builder, array.data
        self.rows, self.columns = cgutils.unpack_tuple(builder, array.shape)
        self.strides = (self.columns, INDEX(1)) if kind.layout == "C" else (INDEX(1), self.rows)

    def load(self, row: Any, column: Any) -> Vector:
        return Vector(self.builder, self.builder.load(self._vector(row, column), align=4))

    def store(self, row: Any, column: Any, vector: Vector) -> None:
        self.builder.store(vector.value, self._vector(row, column), align=4)

    def broadcast(self, row: Any, column: Any) -> Vector:
        value = self.builder.load(self._cell(row, column))
        first = self.builder.insert_element(_VECTOR(ir.Undefined), value, _LANE(0))
        vector = Vector(self.builder, first)
        return vector.shuffled(vector, [0] * LANES)

    def add_to_cell(self, row: Any, column: Any, vector: Vector) -> None:
        """Add the sum of the vector's lanes."""
        for bit in reversed(range(LANES.bit_length() - 1)):
            vector += vector.shuffled(vector, [lane ^ (1 << bit) for lane in range(LANES)])
        builder, cell = self.builder, self._cell(row, column)
        total = builder.extract_element(vector.value, _LANE(0))
        builder.store(builder.fadd(builder.load(cell), total), cell)

    def _cell(self, row: Any, column: Any) -> Any:
        down, across = map(self.builder.mul, (row, column), self.strides)
        return self.builder.gep(self.builder.gep(self.data, [down]), [across])

    def _vector(self, row: Any, column: Any) -> Any:
        return self.builder.bitcast(self._cell(row, column), _VECTOR.as_pointer())
