"""A graph's batch form, in which every value that depends on the scan has a first axis for the scans.

On a small site a node costs more than its arithmetic, so a batch takes well under half the time for a scan.
"""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from edgeloc.model.runtime import EACH, IS_READING
from edgeloc_converters.graph import value_info

_IR_VERSION = 3
"""Up to this version, an input that has a stored value is a constant, which onnxruntime prepares once."""


def export_batch(content: bytes, outputs: Sequence[str], weights: Collection[str]) -> bytes:
    """It takes a stack for each of the graph's inputs, and stacks each of these outputs.

    Short scans are padded. ``weights`` name the values through which readings count, which have a column for
    each, and are 0 for the padding. The graph's constants are further inputs, so the model file holds its
    tables only once. They get their values when the edge joins the two graphs.
    """
    model = onnx.shape_inference.infer_shapes(onnx.load_model_from_string(content), data_prop=True)
    graph = model.graph
    batch = _Batch(graph)
    for node in graph.node:
        batch.add(node, weights)
    types = {each.name: each.type.tensor_type.elem_type for each in (*graph.input, *graph.output)}

    def stack(name: str) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(EACH + name, types[name], [None] * (1 + batch.ranks[name]))

    for name in outputs:
        batch.nodes.append(helper.make_node("Identity", [batch.for_each(name)], [EACH + name]))
    inputs = [
        *(stack(given.name) for given in graph.input),
        value_info(IS_READING, np.float32, ["scans", 1, "readings"]),
        *(helper.make_tensor_value_info(c.name, c.data_type, c.dims) for c in graph.initializer),
    ]
    stacked = helper.make_graph(batch.nodes, "batch", inputs, list(map(stack, outputs)))
    exported = helper.make_model(stacked, opset_imports=model.opset_import, ir_version=_IR_VERSION)
    return bytes(exported.SerializeToString())


class _Batch:
    """Rewrites a graph node by node. Its methods take the graph's names, and give the batch's."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self._constants = {constant.name: constant for constant in graph.initializer}
        self.ranks = {name: len(constant.dims) for name, constant in self._constants.items()}
        for value in (*graph.input, *graph.value_info, *graph.output):
            # The shape is unknown after an Expand to a scan's own size, which always gives a table.
            self.ranks[value.name] = len(value.type.tensor_type.shape.dim) or 2
        self._varying = {given.name for given in graph.input}
        self._names = {name: name for name in self._constants} | {name: EACH + name for name in self._varying}
        self._scans = self._node(
            "Concat", self._node("Shape", IS_READING, end=1), self._fixed([1, 1]), axis=0
        )

    def add(self, node: onnx.NodeProto, weights: Collection[str]) -> None:
        attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        if self._varying.isdisjoint(node.input):
            result = self._node(node.op_type, *map(self._names.__getitem__, node.input), **attributes)
        else:
            result = self._rewrite(node.op_type, list(node.input), attributes)
            self._varying.add(node.output[-1])
        self._names[node.output[-1]] = (
            self._node("Mul", result, IS_READING) if node.output[-1] in weights else result
        )

    def for_each(self, name: str) -> str:
        """A table for each scan, also where all have the same."""
        return (
            self._names[name]
            if name in self._varying
            else self._node("Expand", self._names[name], self._scans)
        )

    def _rewrite(self, operator: str, inputs: list[str], attributes: dict[str, Any]) -> str:
        own = [self._names[name] for name in inputs]
        if operator == "Gemm":
            return self._product(inputs, **attributes)
        if operator == "Gather":
            rows, axis = self._node(operator, *own, **attributes), attributes.get("axis", 0)
            order = [1, 0, *range(2, 2 + self.ranks[inputs[1]])]
            return self._node("Transpose", rows, perm=order) if axis else rows
        if attributes.get("axis", -1) >= 0:
            attributes["axis"] += 1
        if operator in ("Concat", "GatherElements", "ScatterElements"):
            own = list(map(self.for_each, inputs))
        elif operator.startswith("Reduce"):
            own[1] = self._fixed(numpy_helper.to_array(self._constants[inputs[1]]) + 1)
        elif operator == "Reshape":
            own[1] = self._fixed([0, *numpy_helper.to_array(self._constants[inputs[1]])])
        elif operator == "MatMul" and self.ranks[inputs[0]] < self.ranks[inputs[1]]:
            own[0] = self._node("Unsqueeze", own[0], self._fixed([1]))
        return self._node(operator, *own, **attributes)

    def _product(self, inputs: list[str], transA: int = 0, transB: int = 0, alpha: float = 1) -> str:
        """Gemm takes only tables, so it becomes a MatMul and the steps around it."""
        factors = [
            self._node("Transpose", self._names[name], perm=[0, 2, 1] if name in self._varying else [1, 0])
            if is_transposed
            else self._names[name]
            for name, is_transposed in zip(inputs, (transA, transB), strict=False)
        ]
        product = self._node("MatMul", *factors)
        if alpha != 1:
            product = self._node("Mul", product, self._node("Constant", value_float=alpha))
        return self._node("Add", product, self._names[inputs[2]]) if len(inputs) > 2 else product

    def _fixed(self, numbers: Any) -> str:
        return self._node("Constant", value_ints=list(map(int, numbers)))

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        """Of TopK's two outputs, graphs use only the last."""
        name = f"b{len(self.nodes)}"
        outputs = [f"{name} values", name] if operator == "TopK" else [name]
        self.nodes.append(helper.make_node(operator, inputs, outputs, **attributes))
        return name
