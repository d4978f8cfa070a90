"""Arithmetic on a graph's values, so that a formula reads here as it does in numpy."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from onnx import helper

from edgeloc_converters.graph import GraphBuilder, value_info

Operand: TypeAlias = "Value | ArrayLike"


class ValueGraph(GraphBuilder):
    def __init__(self, name: str, prefix: str = "") -> None:
        super().__init__(name, prefix)
        self.weights: set[str] = set()
        """The values that ``as_weights`` has marked."""

    def value(self, values: Operand, dtype: DTypeLike = np.float32) -> "Value":
        return values if isinstance(values, Value) else Value(self, self.constant(values, dtype))

    def apply(self, operator: str, *operands: Operand, **attributes: Any) -> "Value":
        """A number or an array becomes a float32 constant."""
        return Value(self, self.node(operator, *(self.value(each).name for each in operands), **attributes))

    def expose(self, name: str, value: "Value", dtype: DTypeLike, shape: Sequence[int | str]) -> None:
        """Makes a value an output by renaming it, which spares the copy that ``output`` makes."""
        for names in chain(*((node.input, node.output) for node in self._nodes)):
            names[:] = [name if each == value.name else each for each in names]
        for constant in self._constants:
            constant.name = name if constant.name == value.name else constant.name
        self._outputs.append(value_info(name, dtype, shape))

    def stack(self, *parts: Operand) -> "Value":
        """Vectors end to end, or tables one above the other."""
        return self.apply("Concat", *parts, axis=0)

    def beside(self, *tables: Operand) -> "Value":
        return self.apply("Concat", *tables, axis=1)

    def join(self, *parts: Operand) -> "Value":
        """Scalars and vectors, as one vector."""
        return self.stack(*(self.value(part).reshape(-1) for part in parts))


@dataclass(frozen=True)
class Value:
    graph: ValueGraph
    name: str

    def apply(self, operator: str, *others: Operand, **attributes: Any) -> "Value":
        return self.graph.apply(operator, self, *others, **attributes)

    def __add__(self, other: Operand) -> "Value":
        return self.apply("Add", other)

    def __sub__(self, other: Operand) -> "Value":
        return self.apply("Sub", other)

    def __rsub__(self, other: float) -> "Value":
        return self.graph.apply("Sub", other, self)

    def __mul__(self, other: Operand) -> "Value":
        return self.apply("Mul", other)

    def __truediv__(self, other: Operand) -> "Value":
        return self.apply("Div", other)

    def __pow__(self, other: float) -> "Value":
        return self.apply("Pow", other)

    def __matmul__(self, other: Operand) -> "Value":
        return self.apply("MatMul", other)

    def __lt__(self, other: Operand) -> "Value":
        return self.apply("Less", other)

    def __gt__(self, other: Operand) -> "Value":
        return self.apply("Greater", other)

    def __and__(self, other: "Value") -> "Value":
        return self.apply("And", other)

    def __invert__(self) -> "Value":
        return self.apply("Not")

    def __getitem__(self, index: Operand) -> "Value":
        return self.apply("Gather", self.graph.value(index, np.int64))

    def cast(self, dtype: DTypeLike = np.float32) -> "Value":
        return self.apply("Cast", to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def sum(self) -> "Value":
        return self.apply("ReduceSum", keepdims=0)

    def reduce(self, operator: str, axis: int, keep: bool = False) -> "Value":
        return self.apply(f"Reduce{operator}", self.graph.value([axis], np.int64), keepdims=int(keep))

    def column_sums(self) -> "Value":
        return self.reduce("Sum", 0, keep=True)

    def weigh(self, table: Operand, *plus: Operand, **factors: float) -> "Value":
        """For each column of these weights, the weighted sum of a table's rows."""
        return self.apply("Gemm", table, *plus, transA=1, **factors)

    def linear(self, factors: Operand, *plus: Operand, **attributes: Any) -> "Value":
        """A matrix product and a sum, in one node."""
        return self.apply("Gemm", factors, *plus, **attributes)

    def as_weights(self) -> "Value":
        """Marks a table with a column for each reading, which a batch must set to 0 for its padding."""
        self.graph.weights.add(self.name)
        return self

    def unit(self) -> "Value":
        """Each row at unit length."""
        return self.apply("LpNormalization", axis=1)

    def ramp(self, start: float, end: float) -> "Value":
        """0 up to ``start``, 1 from ``end`` on, and a line between them. Either may be the greater."""
        return self.apply("HardSigmoid", alpha=1 / (end - start), beta=start / (start - end))

    def reshape(self, *shape: int) -> "Value":
        return self.apply("Reshape", self.graph.value(shape, np.int64))

    def repeat(self, rows: int) -> "Value":
        """A table of one row, as one of so many."""
        return self.apply("Expand", self.graph.value([rows, 1], np.int64))

    def take_along(self, indices: Operand) -> "Value":
        """numpy's ``take_along_axis`` on the last axis. For single numbers it is much faster than Gather."""
        return self.apply("GatherElements", self.graph.value(indices, np.int64), axis=-1)

    def take_columns(self, indices: Operand) -> "Value":
        return self.apply("Gather", self.graph.value(indices, np.int64), axis=1)

    def largest(self, count: int) -> "Value":
        """The positions of a row's largest numbers, in any order."""
        count_name = self.graph.constant([count], np.int64)
        return Value(self.graph, self.graph.nodes("TopK", 2, self.name, count_name, sorted=0)[1])

    def argmax(self) -> "Value":
        return self.apply("ArgMax", keepdims=0)

    def nonzero(self) -> "Value":
        return self.apply("NonZero")[0]

    def column(self) -> "Value":
        return self.apply("Unsqueeze", self.graph.value([1], np.int64))

    def choose(self, if_true: Operand, if_false: Operand) -> "Value":
        return self.apply("Where", if_true, if_false)
