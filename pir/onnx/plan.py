"""Follows a graph with the shapes of its arguments, and folds all that those and the weights give.

The rest become steps: calls of operators, with every shape known.
"""

import math
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from pir.errors import CompileError
from pir.graph.model import Tensor
from pir.onnx.graph import MEASURES, Call, Graph
from pir.onnx.operators import OPERATORS
from pir.onnx.operators.registry import Kind, Operator, Order, apply, range_check
from pir.onnx.reading import FAILURES, SMALL, brief, schema_of
from tungsten.number_types import NumberType

TYPES = ["int64", *(each.numpy.name for each in NumberType)]
_ARITHMETIC = {"Add", "Sub", "Mul", "Pow", "Sum", "MatMul", "Gemm", "Einsum", "CumSum", "CumProd"}
_ARITHMETIC |= {"ReduceSum", "ReduceProd", "ReduceSumSquare", "ReduceL1"}
_MISFOLDED = {"ConvTranspose", "MaxPool", "AveragePool", "LpPool"}  # by ONNX's own evaluator


class Step(NamedTuple):
    line: int
    operator: Operator
    inputs: list[str]
    attributes: dict[str, Any]
    outputs: dict[int, str]  # by position
    order: Order  # in which it is to visit its axes


@dataclass
class Plan:
    graph: Graph
    constants: dict[str, NDArray[Any]] = field(default_factory=dict)
    kinds: dict[str, Kind] = field(default_factory=dict)
    orders: dict[str, Order] = field(default_factory=dict)  # of those that are not row-major
    steps: list[Step] = field(default_factory=list)

    def add_constants(self, constants: Mapping[str, NDArray[Any]]) -> None:
        self.constants |= constants
        self.kinds |= {name: Kind(a.shape, a.dtype) for name, a in constants.items()}

    def add_input(self, tensor: Tensor) -> None:
        self.kinds[tensor.name] = Kind(tuple(tensor.shape), np.dtype(tensor.dtype))
        if tensor.is_fixed or not math.prod(tensor.shape):
            self.constants[tensor.name] = np.array(tensor.values, tensor.dtype).reshape(
                tensor.shape
            )

    def arguments_of(self, step: Step, values: Mapping[str, Any]) -> tuple[Any, ...]:
        """Those with which `apply` does the step."""
        given: list[Any] = [values[name] if name else None for name in step.inputs]
        operands = [
            x.tolist() if x is not None and position in step.operator.fixed else x
            for position, x in enumerate(given)
        ]
        kinds = {position: self.kinds[name] for position, name in step.outputs.items()}
        return step.operator.function, operands, step.attributes, step.order, kinds

    def follow(self, calls: Sequence[Call]) -> None:
        for call in calls:
            try:
                self._add(call)
            except (*FAILURES, ArithmeticError, AssertionError, MemoryError) as error:
                raise self.graph.error(call.line, brief(error)) from None

    def _add(self, call: Call) -> None:
        node = call.node
        given = list(filter(None, node.input))
        if unknown := [name for name in given if name not in self.kinds]:
            raise ValueError(f"nothing before it gives `{unknown[0]}`, so the model is damaged")
        if late := [name for name in call.fixed_inputs if name not in self.constants]:
            raise ValueError(f"a shape or an axis depends on data, through `{late[0]}`")
        if call.branches:
            self.follow(call.branches["then_branch" if self.constants[given[0]] else "else_branch"])
        elif node.op_type in MEASURES or all(name in self.constants for name in given):
            fold = self._fold_ourselves if node.op_type in _MISFOLDED else self._fold
            fold(call, given)
        else:
            self.steps += self._steps_for(call, given)

    def _fold_ourselves(self, call: Call, given: list[str]) -> None:
        for step in self._steps_for(call, given):
            try:
                results = apply(*self.arguments_of(step, self.constants))
            except CompileError as error:
                raise self.graph.error(call.line, error.message) from None
            for name, result in zip(step.outputs.values(), results, strict=True):
                self.constants[name] = result.astype(self.kinds[name].dtype)

    def _fold(self, call: Call, given: list[str]) -> None:
        node = call.node
        feeds = {
            name: self.constants.get(name, np.broadcast_to(np.float32(0), self.kinds[name].shape))
            for name in given
        }
        with warnings.catch_warnings(action="ignore"):
            results = ReferenceEvaluator(node, opsets={"": self.graph.opset}).run(None, feeds)
        if not all(isinstance(each, np.ndarray | np.generic) for each in results):
            raise TypeError("it gives something other than tensors")
        self.add_constants({n: np.asarray(a) for n, a in zip(node.output, results, strict=False)})

    def _steps_for(self, call: Call, given: list[str]) -> list[Step]:
        node, operator = call.node, OPERATORS[call.node.op_type]
        outputs = {n: name for n, name in enumerate(node.output) if name}
        kinds = self._inferred(node, given)
        self.kinds |= kinds
        for name, kind in kinds.items():
            if kind.dtype.name not in TYPES:
                raise TypeError(f"`{name}` is {kind.dtype}, which the chip does not have")
        if not any(math.prod(kind.shape) for kind in kinds.values()):
            self.add_constants({name: np.zeros(*kind) for name, kind in kinds.items()})
            return []
        attributes = {each.name: _attribute(each) for each in node.attribute}
        if operator.needs_results:
            attributes["results"] = [kinds.get(name) for name in node.output]
        shape, order = kinds[outputs[min(outputs)]].shape, None
        if operator.keeps_order:
            order = self._order_of_largest(
                x for x in given if len(self.kinds[x].shape) == len(shape)
            )
        if operator.needs_turn:
            attributes["turn"] = np.argsort(order or range(len(shape))).tolist()
        kept = (0, *range(2, len(shape)), 1) if operator.gives_channels_last else order
        self.orders |= dict.fromkeys(outputs.values(), kept if len(shape) > 2 else None)
        step = Step(call.line, operator, list(node.input), attributes, outputs, order)
        if self._may_overflow(node):
            return [step._replace(operator=range_check(operator), outputs={}, order=None), step]
        return [step]

    def _order_of_largest(self, names: Iterable[str]) -> Order:
        ranked = ((math.prod(self.kinds[x].shape), self.orders.get(x) or ()) for x in names)
        return max(ranked)[1] or None

    def _may_overflow(self, node: onnx.NodeProto) -> bool:
        """Whether it may give an `int64` that needs more than the chip's 32 bits."""
        if not node.output[0] or self.kinds[node.output[0]].dtype != np.int64:
            return False
        if node.op_type == "BitShift":
            raise TypeError("an int64 cannot be shifted, since it has 32 bits on the chip")
        is_wide = self.kinds[node.input[0]].dtype.name in ("float32", "uint32")
        return node.op_type in _ARITHMETIC or (node.op_type.startswith("Cast") and is_wide)

    def _inferred(self, node: onnx.NodeProto, given: list[str]) -> dict[str, Kind]:
        # Before opset 22, ONNX counts a last window in the padding, which runtimes leave out.
        rounds_up = any(each.name == "ceil_mode" and each.i for each in node.attribute)
        opset = max(self.graph.opset, 22) if rounds_up else self.graph.opset
        schema = schema_of(node, opset)
        assert schema
        types = {
            name: helper.make_tensor_type_proto(
                helper.np_dtype_to_tensor_dtype(self.kinds[name].dtype), self.kinds[name].shape
            )
            for name in given
        }
        known = {name: self.constants[name] for name in given if name in self.constants}
        data = {name: numpy_helper.from_array(a) for name, a in known.items() if a.size <= SMALL}
        opsets = [helper.make_opsetid("", opset)]
        try:
            found = onnx.shape_inference.infer_node_outputs(
                schema, node, types, data, opset_imports=opsets
            )
        except onnx.shape_inference.InferenceError as error:
            shapes = " and ".join(str(self.kinds[name].shape) for name in given)
            raise ValueError(f"it cannot take the shapes {shapes}: {error}") from None
        return {name: _kind(name, found.get(name)) for name in node.output if name}


def _kind(name: str, type: onnx.TypeProto | None) -> Kind:
    tensor = (type or onnx.TypeProto()).tensor_type
    if not (tensor.HasField("shape") and all(x.HasField("dim_value") for x in tensor.shape.dim)):
        raise ValueError(f"the shape of `{name}` does not follow from those of the inputs")
    shape = tuple(each.dim_value for each in tensor.shape.dim)
    if min(shape, default=0) < 0:
        raise ValueError(f"its input is too small: `{name}` would have the shape {shape}")
    return Kind(shape, np.dtype(helper.tensor_dtype_to_np_dtype(tensor.elem_type)))


def _attribute(attribute: onnx.AttributeProto) -> Any:
    value = helper.get_attribute_value(attribute)
    return value.decode() if isinstance(value, bytes) else value
