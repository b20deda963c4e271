"""Writing an ONNX graph as formulas."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np
from onnx import NodeProto, helper, numpy_helper


@dataclass(frozen=True)
class Graph:
    """`graph.Relu(x)` adds that node. A number or an array among the inputs becomes a constant."""

    numbers: Iterator[int] = field(default_factory=count)  # for names; a loop's body shares them
    nodes: list[NodeProto] = field(default_factory=list)

    def node(self, kind: str, *inputs: Any, outputs: int = 1, **attributes: Any) -> list[Value]:
        given = [self._value(value).name for value in inputs]
        names = [f"{kind}_{next(self.numbers)}" for _ in range(outputs)]
        self.nodes.append(helper.make_node(kind, given, names, **attributes))
        return [Value(self, name) for name in names]

    def __getattr__(self, kind: str) -> Callable[..., Value]:
        return lambda *inputs, **attributes: self.node(kind, *inputs, **attributes)[0]

    def _value(self, value: Any) -> Value:
        if isinstance(value, Value):
            return value
        array = np.asarray(value)
        kind = {"f": np.float32, "i": np.int64}.get(array.dtype.kind, array.dtype)
        return self.Constant(value=numpy_helper.from_array(array.astype(kind)))


@dataclass(frozen=True)
class Value:
    graph: Graph
    name: str

    def __add__(self, other: Any) -> Value:
        return self.graph.Add(self, other)

    def __sub__(self, other: Any) -> Value:
        return self.graph.Sub(self, other)

    def __mul__(self, other: Any) -> Value:
        return self.graph.Mul(self, other)

    def __truediv__(self, other: Any) -> Value:
        """Of integers, this rounds towards zero."""
        return self.graph.Div(self, other)

    def __matmul__(self, other: Any) -> Value:
        return self.graph.MatMul(self, other)

    def take(self, indices: Any, axis: int = 0) -> Value:
        return self.graph.Gather(self, indices, axis=axis)

    def length(self) -> Value:
        return self.graph.Shape(self).take(0)
