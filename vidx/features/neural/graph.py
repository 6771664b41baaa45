"""Writing an ONNX graph as a sequence of calls."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any, TypeAlias

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

Value: TypeAlias = str | np.ndarray | list[int]  # the name of a result, or a constant; "" leaves an input out

_FUSED = {"DynamicQuantizeMatMul", "FastGelu", "MultiHeadAttention"}  # ONNX Runtime's own operators


class Graph:
    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._names = (f"v{number}" for number in count())

    def __call__(self, operator: str, *inputs: Value, **attributes: Any) -> str:
        return self.several(1, operator, *inputs, **attributes)[0]

    def several(self, results: int, operator: str, *inputs: Value, **attributes: Any) -> list[str]:
        outputs, domain = [next(self._names) for _ in range(results)], "com.microsoft" if operator in _FUSED else ""
        self._nodes.append(helper.make_node(operator, [*map(self._name, inputs)], outputs, domain=domain, **attributes))
        return outputs

    def serialised(self, inputs: Mapping[str, Sequence[int]], output: str) -> bytes:
        """`inputs` gives each one's shape. All are float32."""
        taken = [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in inputs.items()]
        given = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
        graph = helper.make_graph(self._nodes, "vidx", taken, given, self._constants)
        versions = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
        return bytes(helper.make_model(graph, opset_imports=versions, ir_version=9).SerializeToString())

    def _name(self, value: Value) -> str:
        if isinstance(value, str):
            return value
        array = np.array(value, np.int64) if isinstance(value, list) else value
        self._constants.append(numpy_helper.from_array(array, name := next(self._names)))
        return name
