"""ONNX nodes, written as arithmetic."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partialmethod
from typing import Any

import numpy as np
from onnxscript import ir

from hpsearch.core.problem import Array

ML = "ai.onnx.ml"


@dataclass(frozen=True, eq=False)
class Tensor:
    """A value in a graph. Any other operand is a constant of the type that NumPy gives it."""

    value: ir.Value

    def then(self, operator: str, *others: Any, **attributes: Any) -> "Tensor":
        return node(operator, self, *others, **attributes)

    __add__, __sub__ = partialmethod(then, "Add"), partialmethod(then, "Sub")
    __mul__, __truediv__ = partialmethod(then, "Mul"), partialmethod(then, "Div")
    __lt__, __ge__ = partialmethod(then, "Less"), partialmethod(then, "GreaterOrEqual")

    def cast(self, dtype: Any) -> "Tensor":
        return self.then("Cast", to=int(_type_of(dtype)))

    def clip(self, low: Any, high: Any) -> "Tensor":
        return self.then("Max", low).then("Min", high)

    def where(self, yes: Any, no: Any) -> "Tensor":
        return self.then("Where", yes, no)

    def in_float32(self, operator: str) -> "Tensor":
        """For an operator that runtimes lack in float64."""
        return self.cast(np.float32).then(operator).cast(np.float64)

    def declared(self, name: str, dtype: Any, shape: Sequence[int | str]) -> "Tensor":
        """As an input or an output of a graph must be."""
        self.value.name, self.value.dtype, self.value.shape = name, _type_of(dtype), ir.Shape(shape)
        return self


def node(
    operator: str, *operands: Any, domain: str = "", outputs: int = 1, **attributes: Any
) -> Tensor:
    """Its first output."""
    inputs = [each.value if isinstance(each, Tensor) else _constant(each) for each in operands]
    return Tensor(
        ir.node(operator, inputs, attributes, domain=domain, num_outputs=outputs).outputs[0]
    )


def take(table: Array, indices: Tensor) -> Tensor:
    """Along the last axis."""
    return node("Gather", table, indices, axis=table.ndim - 1)


def look_up(index: dict[str, int], texts: Tensor, default: int) -> Tensor:
    entries = {"keys_strings": list(index), "values_int64s": list(index.values())}
    return texts.then("LabelEncoder", domain=ML, default_int64=default, **entries)


def search(tables: Sequence[Any], values: Tensor) -> Tensor:
    """A binary search of a sorted table for each row of `values`.

    Gives the last entry that is no greater, or else the first, as an index into the joined tables.
    """
    sizes = np.array([[len(table)] for table in tables])
    joined, ends = np.concatenate(tables), sizes.cumsum(axis=0)
    found = node("Identity", ends - sizes)
    for power in reversed(range(int(sizes.max()).bit_length())):
        further = (found + 2**power).then("Min", ends - 1)
        found = (values >= take(joined, further)).where(further, found)
    return found


def add_nodes(graph: ir.Graph, values: Iterable[ir.Value | None]) -> None:
    """Append the nodes that these values need, each after those that it needs."""
    for value in values:
        if value and (producer := value.producer()) is not None and producer.graph is None:
            add_nodes(graph, producer.inputs)
            graph.append(producer)


def _constant(operand: Any) -> ir.Value:
    array = np.asarray(operand)
    if array.dtype.kind == "U":
        return node("Constant", value=ir.StringTensor(np.char.encode(array))).value
    return node("Constant", value=ir.tensor(array)).value


def _type_of(dtype: Any) -> ir.DataType:
    return ir.DataType.from_numpy(np.dtype(dtype))
