"""A model as a kernel: one whose body is a script of operators, made for each call's shapes."""

import copy
import inspect
import keyword
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from onnx import helper

from pir.errors import CompileError, ConfigError, RunError
from pir.graph.model import MOST_FIXED, Model, Tensor
from pir.graph.program.nodes import Loc
from pir.lang.arguments import bind_arguments
from pir.lang.kernel import Kernel
from pir.lang.marks import Script, ScriptCall, func, plain_function
from pir.onnx.graph import Graph
from pir.onnx.operators.registry import apply
from pir.onnx.plan import TYPES, Plan
from tungsten.formats.values import suggest

Shape = list[int | str]  # an open dimension has its name


class ModelKernel(Kernel):
    """Calling it runs the operators in NumPy."""

    def __init__(self, graph: Graph) -> None:
        super().__init__(plain_function(apply, "kernel"))
        self.graph, self.dims = graph, dict[str, int]()
        self.__name__ = identifier(Path(graph.file.strip("<>")).stem)
        self.shapes: dict[str, Shape | None] = {}  # by input; None if the model does not say
        self.tensors: list[Tensor] = []
        for each in graph.inputs:
            given, name = each.type.tensor_type, each.name
            dtype = helper.tensor_dtype_to_np_dtype(given.elem_type).name if given.elem_type else ""
            if dtype not in TYPES:
                message = f"the input `{name}` is {dtype or 'no tensor'}, and the chip has only"
                raise CompileError(f"{message} {', '.join(TYPES)}", graph.file)
            self.tensors.append(Tensor(name=name, dtype=dtype, is_fixed=name in graph.fixed))
            shape: Shape = [
                dim.dim_value
                if dim.HasField("dim_value") and dim.dim_value >= 0
                else identifier(dim.dim_param or f"{name}_{axis}")
                for axis, dim in enumerate(given.shape.dim)
            ]
            self.shapes[name] = shape if given.HasField("shape") else None

    def with_dims(self, dims: Mapping[str, Any]) -> "ModelKernel":
        graph, kernel = self.graph, copy.copy(self)
        for name, size in dims.items():
            if name not in self.open_dims:
                hint = suggest(name, self.open_dims)
                raise ConfigError(f"the model has no open dimension {name!r}.{hint}", graph.file)
            if isinstance(size, bool) or not isinstance(size, int | np.integer) or size < 0:
                raise ConfigError(f"the dimension {name} cannot be {size!r}", graph.file)
        kernel.dims = dict(dims)
        return kernel

    @property
    def open_dims(self) -> list[str]:
        every = (dim for shape in self.shapes.values() for dim in shape or ())
        return list(dict.fromkeys(dim for dim in every if isinstance(dim, str)))

    @property
    def location(self) -> Loc:
        return Loc(self.graph.file, 1)

    @property
    def signature(self) -> inspect.Signature:
        names: list[str] = []
        for tensor in self.tensors:
            names.append(identifier(tensor.name))
            while names[-1] in names[:-1]:
                names[-1] += "_"
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        return inspect.Signature([inspect.Parameter(name, kind) for name in names])

    def __call__(self, /, *args: Any, **params: Any) -> Any:
        arguments, _ = bind_arguments(self, args, params)
        script = self.script([each.value for each in arguments])
        with np.errstate(all="ignore"):
            found = script.run([each.array for each in arguments], self._in_numpy)
        pairs = zip(found, script.model.outputs, strict=True)
        results = tuple(np.array(a, tensor.dtype).reshape(tensor.shape) for a, tensor in pairs)
        return results if len(results) > 1 else results[0]

    def _in_numpy(self, line: int, function: Any, *args: Any) -> Any:
        try:
            return function(*args)
        except CompileError as error:
            raise self.graph.error(line, error.message) from None
        except (ValueError, TypeError) as error:
            raise self.graph.error(line, str(error)) from None
        except (IndexError, AssertionError) as error:
            raise RunError(
                self.graph.error(line, str(error)).message, self.graph.file, line
            ) from None

    def script(self, values: Sequence[Any]) -> Script:
        graph, plan = self.graph, Plan(self.graph)
        inputs = self._inputs([np.asarray(value) for value in values])
        plan.add_constants(graph.weights)
        for tensor in inputs:
            plan.add_input(tensor)
        plan.follow(graph.calls)
        outputs = []
        for name in graph.outputs:
            if name not in plan.kinds or plan.kinds[name].dtype.name not in TYPES:
                kind = plan.kinds[name].dtype if name in plan.kinds else "made by no node"
                raise CompileError(f"the output `{name}` is {kind}", graph.file)
            shape, dtype = plan.kinds[name]
            outputs.append(Tensor(name=name, dtype=dtype.name, shape=list(shape)))
        model = Model(inputs=inputs, outputs=outputs, nodes=graph.nodes)
        return Script(model, graph.listing, lambda args, call: _run(plan, model, args, call))

    def _inputs(self, arrays: list[Any]) -> list[Tensor]:
        sizes, inputs = dict[Any, int](self.dims), []
        for tensor, array in zip(self.tensors, arrays, strict=True):
            name, shape = tensor.name, self.shapes[tensor.name]
            if shape is not None:
                sizes = dict(zip(shape, array.shape, strict=False)) | sizes
                wanted = [sizes.get(dim, dim) if isinstance(dim, str) else dim for dim in shape]
                if wanted != list(array.shape):
                    told = (f"{a}={b}" if a != b else str(a) for a, b in zip(shape, wanted))  # noqa: B905
                    message = f"`{name}` must have the shape ({', '.join(told)}), not {array.shape}"
                    raise CompileError(message, self.graph.file)
            is_fixed = tensor.is_fixed and array.size <= MOST_FIXED
            fixed = array.ravel().tolist() if is_fixed else []
            inputs.append(
                Tensor(
                    name=name,
                    dtype=tensor.dtype,
                    shape=list(array.shape),
                    is_fixed=is_fixed,
                    values=fixed,
                )
            )
        return inputs


def identifier(name: str) -> str:
    word = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")
    return word if word.isidentifier() and not keyword.iskeyword(word) else f"_{word}"


@func
def _reshaped(array: Any, shape: Any) -> Any:
    return array if np.shape(array) == shape else np.reshape(array, shape)


def _run(plan: Plan, model: Model, args: Sequence[Any], call: ScriptCall) -> list[Any]:
    """An argument or a result that has no axis has one element on the chip."""
    values: dict[str, Any] = {}
    for tensor, array in zip(model.inputs, args, strict=True):
        values[tensor.name] = call(1, _reshaped, array, tuple(tensor.shape))
    values |= plan.constants
    for step in plan.steps:
        results = call(step.line, apply, *plan.arguments_of(step, values))
        values |= zip(step.outputs.values(), results, strict=True)
    lines = {name: step.line for step in plan.steps for name in step.outputs.values()}
    return [
        call(lines.get(x.name, 1), _reshaped, values[x.name], tuple(x.shape) or (1,))
        for x in model.outputs
    ]
