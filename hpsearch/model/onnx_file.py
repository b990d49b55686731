"""The model as an ONNX file, which takes encoded rows or raw columns."""

import json
import logging
from collections.abc import Collection
from pathlib import Path

import numpy as np
from onnxscript import ir

from hpsearch.core.errors import listing
from hpsearch.data.column import NUMBER
from hpsearch.model import onnx_networks
from hpsearch.model.file import description
from hpsearch.model.model import Model
from hpsearch.model.nodes import ML, Tensor, add_nodes, take
from hpsearch.model.raw import ROWS, encoded

# The oldest that will do. Opset 20 splits text, and came with ONNX Runtime 1.17.
_OPSET, _RAW_OPSET, _ML_OPSET = 18, 20, 2
_IR_VERSIONS = {_OPSET: 8, _RAW_OPSET: 9}

log = logging.getLogger(__name__)


def save_onnx(model: Model, path: Path, raw: bool = False) -> None:
    """A `raw` graph takes the table's columns in place of encoded rows."""
    opset = _RAW_OPSET if raw else _OPSET
    if all(member.config.network == "mlp" for member in model.members):
        networks = _of_mlps(model, opset)
    else:
        from hpsearch.model.ensemble import traced

        networks = traced(model, opset)
    _write(networks, model, path, raw)


def _of_mlps(model: Model, opset: int) -> ir.Model:
    """From encoded rows to `Model.outputs`."""
    roles, count = model.sizes
    x = Tensor(ir.Value()).declared("x", np.float32, [ROWS, roles.inputs])
    output = onnx_networks.outputs(model, x).declared("output", np.float32, [ROWS, count]).value
    graph = ir.Graph([x.value], [output], nodes=[], opset_imports={"": opset}, name="hpsearch")
    add_nodes(graph, [output])
    return ir.Model(graph, ir_version=_IR_VERSIONS[opset], producer_name="hpsearch")


def _write(networks: ir.Model, model: Model, path: Path, raw: bool) -> None:
    """`networks` goes from encoded rows to `Model.outputs`, and is changed."""
    networks.ir_version = _IR_VERSIONS[networks.opset_imports[""]]
    networks.metadata_props["hpsearch"] = json.dumps(description(model))
    for node in networks.graph.all_nodes():
        node.metadata_props.clear()
    if raw:
        _take_columns(networks.graph, model)
    ir.save(networks, path, format="protobuf")


def _take_columns(graph: ir.Graph, model: Model) -> None:
    target, (x,), (output,) = model.encoding.target, graph.inputs, graph.outputs
    columns, inputs = encoded(model.encoding)
    ir.convenience.replace_all_uses_with(x, inputs.value)
    graph.inputs[:] = [column.value for column in columns]
    graph.opset_imports[ML] = _ML_OPSET
    Tensor(output).declared("output", np.float32, [ROWS, target.outputs])
    if not target.is_numeric:
        graph.outputs.append(_prediction(model, Tensor(output)).value)
    add_nodes(graph, [inputs.value, *graph.outputs])
    graph.sort()
    _make_way(graph, set(model.encoding.names))
    pairs = zip(model.encoding.features, graph.inputs, strict=True)
    if fine := [f.name for f, v in pairs if f.kind == NUMBER and v.dtype == ir.DataType.DOUBLE]:
        log.warning("the graph takes %s as float64, since float32 is too coarse", listing(fine))


def _prediction(model: Model, chances: Tensor) -> Tensor:
    """The labels of `Model.predict`."""
    target = model.encoding.target
    count = len(target.names)
    labels = np.concatenate([target.labels(index) for index in range(count)])
    if target.kind == "multiclass":
        chosen = chances.then("ArgMax", axis=1)
    else:
        is_positive = chances.cast(np.float64) >= float(model.threshold)
        chosen = is_positive.cast(np.int64) + 2 * np.arange(count)
    if count == 1:
        return take(labels, chosen.then("Squeeze", [1])).declared(
            "prediction", labels.dtype, [ROWS]
        )
    return take(labels, chosen).declared("prediction", labels.dtype, [ROWS, count])


def _make_way(graph: ir.Graph, columns: Collection[str]) -> None:
    """A graph has one set of names, and the columns keep theirs."""
    made = [value for node in graph.all_nodes() for value in node.outputs]
    weights = list(graph.initializers.values())
    for index, value in enumerate([*weights, *made]):
        name = str(value.name) if value.is_graph_output() else f"value {index}"
        while name in columns:
            name += "_"
        value.name = name
    graph.initializers.clear()
    for value in weights:
        graph.register_initializer(value)
