"""Has the `onnx` package read a model, and bring it to one form."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import onnx
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from onnx import external_data_helper, helper, inliner, numpy_helper, version_converter

from pir.errors import ConfigError

OLDEST_OPSET = 13  # before it, some operators meant something else
SMALL = 1024  # elements. Only so small a tensor can decide a shape.
FAILURES = (
    *(onnx.checker.ValidationError, onnx.shape_inference.InferenceError),
    *(version_converter.ConvertError, RuntimeError, ValueError, TypeError, LookupError),
)


class Read(NamedTuple):
    file: str
    data_files: list[str]  # which hold weights
    model: onnx.ModelProto  # in which the large weights are inputs
    weights: dict[str, NDArray[Any]]


def read_model(source: str | os.PathLike[str] | onnx.ModelProto) -> Read:
    if isinstance(source, onnx.ModelProto):
        file, whole, data_files = f"<{source.graph.name or 'model'}>", source, list[str]()
    elif isinstance(source, str | os.PathLike):
        file = os.path.abspath(os.path.expanduser(source))
        whole, data_files = _load(file)
    else:
        raise ConfigError(f"a model is a path or a ModelProto, not a {type(source).__name__}")
    if not whole.graph.output or not whole.opset_import:
        raise ConfigError("this is no ONNX model, or it is damaged: it has no graph to run", file)
    if any(map(external_data_helper.uses_external_data, whole.graph.initializer)):
        raise ConfigError("its weights lie in other files; give the model's path instead", file)
    try:
        weights = {each.name: numpy_helper.to_array(each) for each in whole.graph.initializer}
        return Read(file, data_files, _in_one_form(_without_weights(whole, weights)), weights)
    except FAILURES as error:
        raise ConfigError(f"the model is damaged: {brief(error)}", file) from None


def opset_of(model: onnx.ModelProto) -> int:
    versions = (each.version for each in model.opset_import if each.domain in ("", "ai.onnx"))
    return next(versions, OLDEST_OPSET)


def schema_of(node: onnx.NodeProto, opset: int) -> onnx.defs.OpSchema | None:
    is_standard = node.domain in ("", "ai.onnx") and onnx.defs.has(node.op_type, opset)
    return onnx.defs.get_schema(node.op_type, opset) if is_standard else None


def brief(error: Exception) -> str:
    return " ".join(str(error).split())[:400]


def _load(file: str) -> tuple[onnx.ModelProto, list[str]]:
    try:
        model = onnx.load_model(file, "protobuf", load_external_data=False)
    except OSError as error:
        raise ConfigError(f"cannot read the model: {error.strerror}", file) from None
    except DecodeError:
        raise ConfigError("this is no ONNX model, or it is truncated or damaged", file) from None
    entries = (entry for each in model.graph.initializer for entry in each.external_data)
    data_files = {str(Path(file).parent / x.value) for x in entries if x.key == "location"}
    try:  # this refuses a path that leads out of the folder
        external_data_helper.load_external_data_for_model(model, str(Path(file).parent))
    except (OSError, *FAILURES) as error:
        message = "its weights must lie in plain files in the model's folder, and cannot be read"
        raise ConfigError(f"{message}: {brief(error)}", file) from None
    return model, sorted(data_files)


def _without_weights(model: onnx.ModelProto, weights: dict[str, NDArray[Any]]) -> onnx.ModelProto:
    """The tools of `onnx` copy a model several times, and take none over 2 GB."""
    graph = model.graph
    inputs = [each for each in graph.input if each.name not in weights] + [
        helper.make_tensor_value_info(each.name, each.data_type, each.dims)
        for each in graph.initializer
    ]
    small = [each for each in graph.initializer if weights[each.name].size <= SMALL]
    return helper.make_model(
        helper.make_graph(graph.node, graph.name, inputs, graph.output, small),
        opset_imports=model.opset_import,
        functions=model.functions,
    )


def _in_one_form(model: onnx.ModelProto) -> onnx.ModelProto:
    model = inliner.inline_local_functions(model) if model.functions else model
    opset = opset_of(model)
    if opset < OLDEST_OPSET and all(schema_of(node, opset) for node in model.graph.node):
        return version_converter.convert_version(model, OLDEST_OPSET)
    return model
