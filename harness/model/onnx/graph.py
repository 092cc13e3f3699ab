"""An ONNX graph under construction. A value is known by its name."""

from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

OPSET = 20
_ROWS = "rows"


class Graph:
    """`graph("Add", a, 1.0)` adds a node and gives its result; plain data becomes a constant."""

    def __init__(self) -> None:
        self._graph, self._numbers = helper.make_graph([], "trainpick", [], []), count()
        self._functions: list[onnx.FunctionProto] = []
        self._opsets = {"": OPSET}

    def __call__(self, operation: str, *operands: Any, **attributes: Any) -> str:
        inputs = [each if isinstance(each, str) else self._constant(each) for each in operands]
        result = self._new_name()
        self._graph.node.append(helper.make_node(operation, inputs, [result], **attributes))
        return result

    def column(self, name: str, is_text: bool, about: str) -> str:
        """An input with a value for each row; returns it as rows x 1."""
        kind = TensorProto.STRING if is_text else TensorProto.DOUBLE
        self._graph.input.append(helper.make_tensor_value_info(name, kind, [_ROWS], about))
        return self("Unsqueeze", name, [1])

    def output(self, name: str, column: str, dtype: Any) -> None:
        """An output with a value for each row, from rows x 1."""
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._graph.node.append(
            helper.make_node("Identity", [self("Squeeze", column, [1])], [name])
        )
        self._graph.output.append(helper.make_tensor_value_info(name, kind, [_ROWS]))

    def as_double(self, values: str) -> str:
        return self("Cast", values, to=TensorProto.DOUBLE)

    def through(self, network: onnx.ModelProto, values: str) -> str:
        """Pass `values` through another graph, which has one input and one output in float32."""
        inner = onnx.compose.add_prefix(network, f"{self._new_name()}/", rename_functions=False)
        entry = helper.make_node(
            "Cast", [values], [inner.graph.input[0].name], to=TensorProto.FLOAT
        )
        self._graph.node.extend([entry, *inner.graph.node])
        self._graph.initializer.extend(inner.graph.initializer)
        self._functions += inner.functions
        self._opsets |= {each.domain: each.version for each in inner.opset_import}
        return self.as_double(inner.graph.output[0].name)

    def model(self) -> onnx.ModelProto:
        opsets = [helper.make_opsetid(*each) for each in self._opsets.items()]
        return helper.make_model_gen_version(
            self._graph, producer_name="trainpick", opset_imports=opsets, functions=self._functions
        )

    def _constant(self, data: Any) -> str:
        name = self._new_name()
        self._graph.initializer.append(numpy_helper.from_array(np.asarray(data), name))
        return name

    def _new_name(self) -> str:
        return f"trainpick/{next(self._numbers)}"
