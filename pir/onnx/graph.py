"""A model's nodes, and which of them the chip runs. None of this depends on the arguments."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import onnx
from numpy.typing import NDArray
from onnx import helper, inliner, numpy_helper

from pir.errors import CompileError, ConfigError
from pir.graph.model import Node
from pir.onnx.operators import OPERATORS
from pir.onnx.reading import FAILURES, brief, opset_of, read_model, schema_of

MEASURES = ("Shape", "Size")  # these need only the shape of their input
_MADE_AT_COMPILE_TIME = ("ConstantOfShape", "Range", "If")
_VIEWS = ("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Cast", "Identity", "Slice", "Transpose")
_MOST_NAMED = 5  # nodes, for each operator that is not supported


class Call(NamedTuple):
    """A node. Those that a function stands for share the line of the node that calls it."""

    line: int
    node: onnx.NodeProto
    branches: dict[str, "list[Call]"]  # of an `If`

    @property
    def fixed_inputs(self) -> list[str]:
        """Those that must be known at compile time."""
        names, operator = list(self.node.input), OPERATORS.get(self.node.op_type)
        if self.node.op_type not in _MADE_AT_COMPILE_TIME:
            names = [name for n, name in enumerate(names) if operator and n in operator.fixed]
        return list(filter(None, names))


@dataclass
class Graph:
    file: str
    data_files: list[str]
    opset: int
    inputs: list[onnx.ValueInfoProto]
    outputs: list[str]
    weights: dict[str, NDArray[Any]]
    calls: list[Call]
    nodes: dict[int, Node]  # by line
    listing: str
    fixed: set[str]  # the tensors on which a shape or an axis depends

    def rows_indexed_by(self, name: str) -> int | None:
        """Those of the smallest table of weights in which an input, or a view of it, looks up."""
        views, sizes = {name}, []
        for node in (call.node for call in self.calls):
            if node.op_type in _VIEWS and node.input[0] in views:
                views.update(node.output)
            elif node.op_type == "Gather" and node.input[0] in self.weights:
                axis = next((each.i for each in node.attribute), 0)
                sizes += [self.weights[node.input[0]].shape[axis]] * (node.input[1] in views)
        return min(sizes, default=None)

    def error(self, line: int, problem: str) -> CompileError:
        node = self.nodes[line]
        return CompileError(f"node `{node.name}` ({node.operator}): {problem}", self.file, line)


def read_graph(source: str | os.PathLike[str] | onnx.ModelProto) -> Graph:
    file, data_files, model, weights = read_model(source)
    whole, opset = model.graph, opset_of(model)
    if opset > (newest := onnx.defs.onnx_opset_version()):
        message = f"it has opset {opset}, and this `onnx` package knows those up to {newest}"
        raise ConfigError(f"{message}; upgrade that", file)
    weights |= {
        x.name: numpy_helper.to_array(x) for x in whole.initializer if x.name not in weights
    }
    inputs = [each for each in whole.input if each.name not in weights]
    numbered = dict(enumerate(whole.node, 2))
    nodes = {
        line: Node(name=_one_line(x.name or f"{x.op_type}_{line}"), operator=_one_line(x.op_type))
        for line, x in numbered.items()
    }
    listing = [f"model({', '.join(each.name for each in inputs)})"] + [
        f"{nodes[line].name}: {x.op_type}({', '.join(x.input)}) -> {', '.join(x.output)}"
        for line, x in numbered.items()
    ]
    graph = Graph(
        file=file,
        data_files=data_files,
        opset=opset,
        inputs=inputs,
        outputs=[each.name for each in whole.output],
        weights=weights,
        calls=[],
        nodes=nodes,
        listing="\n".join(map(_one_line, listing)),
        fixed=set(),
    )
    for line, node in numbered.items():
        try:
            graph.calls += _Expander(model, line).expand(node)
        except FAILURES as error:
            raise graph.error(line, brief(error)) from None
    calls = list(_flat(graph.calls))
    _refuse_unsupported(graph, calls)
    for call in reversed(calls):
        graph.fixed.update(call.fixed_inputs)
        if call.node.op_type not in MEASURES and not graph.fixed.isdisjoint(call.node.output):
            graph.fixed.update(call.node.input)
    return graph


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _flat(calls: list[Call]) -> Iterator[Call]:
    for call in calls:
        for branch in call.branches.values():
            yield from _flat(branch)
        yield call


def _refuse_unsupported(graph: Graph, calls: list[Call]) -> None:
    """Any standard operator can work on constants, since `onnx` then evaluates it."""
    on_chip, missing = {each.name for each in graph.inputs}, dict[str, dict[int, str]]()
    for call in calls:
        node = call.node
        takes_data = not on_chip.isdisjoint(node.input) or "Random" in node.op_type
        takes_data &= node.op_type not in (*MEASURES, *_MADE_AT_COMPILE_TIME)
        has_body = not call.branches and any(each.HasField("g") for each in node.attribute)
        if takes_data or call.branches:
            on_chip.update(filter(None, node.output))
        lacks = takes_data and node.op_type not in OPERATORS
        if lacks or has_body or not schema_of(node, graph.opset):
            own = graph.nodes[call.line].operator
            operator = ".".join(filter(None, [node.domain, node.op_type]))
            operator += f" (in {own})" * (own != node.op_type)
            missing.setdefault(operator, {})[call.line] = f"`{graph.nodes[call.line].name}`"
    if missing:
        rows = [
            f"\n  {operator}: {', '.join([*names.values()][:_MOST_NAMED])}"
            + f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)
            for operator, names in missing.items()
        ]
        message = "these operators are not supported; the manual's page on models lists what is"
        raise CompileError(message + "".join(rows), graph.file)


class _Expander:
    """Replaces an operator that we lack with the function by which ONNX defines it."""

    def __init__(self, model: onnx.ModelProto, line: int) -> None:
        self.model, self.line = model, line

    def expand(self, node: onnx.NodeProto) -> list[Call]:
        schema: Any = schema_of(node, opset_of(self.model))
        is_ours = node.op_type in OPERATORS or node.op_type in _MADE_AT_COMPILE_TIME
        if (
            schema
            and not is_ours
            and (schema.has_function or schema.has_context_dependent_function)
        ):
            with suppress(*FAILURES):  # it is then listed as not supported
                body = self.body_of(node)
                if [each.op_type for each in body] != [node.op_type]:
                    return [call for each in body for call in self.expand(each)]
        sides = [each for each in node.attribute if node.op_type == "If"]
        return [Call(self.line, node, {each.name: self.branch(node, each.g) for each in sides})]

    def branch(self, node: onnx.NodeProto, graph: onnx.GraphProto) -> list[Call]:
        nodes = [helper.make_node("Constant", [], [x.name], value=x) for x in graph.initializer]
        nodes += graph.node
        for own, outer in zip(graph.output, node.output, strict=True):
            nodes.append(helper.make_node("Identity", [own.name], [outer]))
        return [call for each in nodes for call in self.expand(each)]

    def body_of(self, node: onnx.NodeProto) -> list[onnx.NodeProto]:
        graph = self.model.graph
        if not graph.value_info:  # a function may depend on the types of its inputs
            graph.value_info.extend(onnx.shape_inference.infer_shapes(self.model).graph.value_info)
        known = {each.name: each for each in (*graph.output, *graph.value_info, *graph.input)}
        known |= {
            x.name: helper.make_tensor_value_info(x.name, x.data_type, x.dims)
            for x in graph.initializer
        }
        inputs = [known[name] for name in dict.fromkeys(node.input) if name in known]
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        alone = helper.make_model(
            helper.make_graph([node], "alone", inputs, outputs),
            opset_imports=self.model.opset_import,
        )
        inlined = inliner.inline_selected_functions(
            alone, [("", node.op_type)], inline_schema_functions=True
        )
        _set_apart(inlined.graph, f"{node.output[0]}/", {"", *node.input, *node.output})
        return list(inlined.graph.node)


def _set_apart(graph: onnx.GraphProto, prefix: str, shared: set[str]) -> None:
    """Gives a prefix to every name that is the graph's own."""
    for each in (*graph.output, *graph.initializer):
        each.name = prefix * (each.name not in shared) + each.name
    for node in graph.node:
        for names in (node.input, node.output):
            names[:] = [prefix * (name not in shared) + name for name in names]
        for attribute in (each for each in node.attribute if each.HasField("g")):
            _set_apart(attribute.g, prefix, shared)
