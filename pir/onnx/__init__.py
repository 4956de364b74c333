"""Makes a kernel of an ONNX model. Its operators are functions in the array language."""

import os
from importlib.util import find_spec
from typing import TYPE_CHECKING

from pir.errors import ConfigError

if TYPE_CHECKING:
    from onnx import ModelProto

    from pir.onnx.kernel import ModelKernel


def from_onnx(model: "str | os.PathLike[str] | ModelProto", /, **dims: int) -> "ModelKernel":
    """A kernel that takes the graph's inputs in order, and returns its output or a tuple of them.

    An open dimension that `dims` does not set is taken from the arguments.
    """
    require("onnx")
    from pir.onnx.graph import read_graph
    from pir.onnx.kernel import ModelKernel

    return ModelKernel(read_graph(model)).with_dims(dims)


def require(package: str) -> None:
    if not find_spec(package):
        raise ConfigError(
            f"models need the package {package}; in PIR's folder, run: pip install '.[onnx]'"
        )
