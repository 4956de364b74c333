"""An ONNX model as an app: its inputs, and what ONNX Runtime makes of them."""

import os
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pir.errors import ConfigError
from pir.flow.harness.app import App, Case
from pir.flow.harness.expectation import RETURN
from pir.graph.model import MOST_FIXED
from pir.lang.arguments import bind_arguments
from pir.onnx import from_onnx, require
from tungsten.formats.values import suggest

if TYPE_CHECKING:
    from pir.onnx.kernel import ModelKernel

SUFFIX = ".onnx"
_TOLERANCE = 1e-3  # of an element, plus that share of the output's root mean square

Feeds = dict[str, NDArray[Any]]


@dataclass(frozen=True, kw_only=True)
class ModelApp(App):
    kernel: "ModelKernel"

    @classmethod
    def of(cls, path: str) -> "ModelApp":
        kernel = from_onnx(path)
        return cls(kernel.__name__, Case, {}, kernel=kernel)

    @property
    def file(self) -> str:
        return self.kernel.location.file

    @property
    def line(self) -> int:
        return self.kernel.location.line

    @property
    def data_files(self) -> list[str]:
        return self.kernel.graph.data_files

    def parameters(self) -> dict[str, Any]:
        return dict.fromkeys([*self.kernel.open_dims, "inputs"])

    def overridable(self) -> dict[str, Any]:
        return self.parameters()

    def case(self, /, **overrides: Any) -> Case:
        file = overrides.pop("inputs", None)
        kernel = self.kernel.with_dims(overrides)
        feeds = _seeded(kernel) if file is None else _from_file(kernel, str(file))
        args = list(feeds.values())
        bind_arguments(kernel, args, {})
        kernel.script(args)  # our own messages are the clearer
        wanted = _in_onnx_runtime(kernel, feeds)
        reals = [a[np.isfinite(a)].astype(float) for a in wanted if a.dtype.kind == "f"]
        sizes = [float(np.sqrt(np.mean(a * a))) for a in reals if a.any()]
        expect = {RETURN: tuple(wanted) if len(wanted) > 1 else wanted[0]}
        return Case(kernel, args, {}, expect, _TOLERANCE, _TOLERANCE * min(sizes, default=0))


def _seeded(kernel: "ModelKernel") -> Feeds:
    """Floats are normal, and an index is in range. Other integers are 1, as suits a mask."""
    rng, feeds = np.random.default_rng(0), Feeds()
    if missing := [name for name in kernel.open_dims if name not in kernel.dims]:
        flags = " ".join(f"--param {name}=N" for name in missing)
        message = f"the model leaves {', '.join(missing)} open; give {flags}"
        raise ConfigError(f"{message}, or --param inputs=FILE.npz", kernel.location.file)
    for tensor in kernel.tensors:
        dims = kernel.shapes[tensor.name]
        if dims is None:
            message = f"the model gives `{tensor.name}` no shape; give --param inputs=FILE.npz"
            raise ConfigError(message, kernel.location.file)
        shape = [kernel.dims[dim] if isinstance(dim, str) else dim for dim in dims]
        if tensor.is_fixed and np.prod(shape) <= MOST_FIXED:
            message = f"a shape depends on `{tensor.name}`; give --param inputs=FILE.npz"
            raise ConfigError(message, kernel.location.file)
        if np.dtype(tensor.dtype).kind == "f":
            values: Any = rng.standard_normal(shape, np.float32)
        else:
            rows = kernel.graph.rows_indexed_by(tensor.name)
            values = rng.integers(rows, size=shape) if rows else np.ones(shape)
        feeds[tensor.name] = np.asarray(values, tensor.dtype)
    return feeds


def _from_file(kernel: "ModelKernel", file: str) -> Feeds:
    names = [tensor.name for tensor in kernel.tensors]
    try:
        with open(os.path.expanduser(file), "rb") as saved:
            given = dict(np.lib.npyio.NpzFile(saved))
    except OSError as error:
        raise ConfigError(f"cannot read the inputs: {error.strerror}", file) from None
    except (ValueError, EOFError, zipfile.BadZipFile):
        raise ConfigError("this is not a file of arrays from np.savez", file) from None
    if list(given) == [f"arr_{number}" for number in range(len(names))]:
        return dict(zip(names, given.values(), strict=True))
    for name in (name for name in given if name not in names):
        raise ConfigError(f"the model has no input {name!r}.{suggest(name, names)}", file)
    for name in (name for name in names if name not in given):
        raise ConfigError(f"it has no array for the model's input {name!r}", file)
    return {name: given[name] for name in names}


def _in_onnx_runtime(kernel: "ModelKernel", feeds: Feeds) -> list[NDArray[Any]]:
    require("onnxruntime")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level, options.enable_cpu_mem_arena = 4, False
    options.add_session_config_entry("session.disable_prepacking", "1")
    typed = {each.name: feeds[each.name].astype(each.dtype) for each in kernel.tensors}
    try:
        session = onnxruntime.InferenceSession(
            Path(kernel.location.file), options, ["CPUExecutionProvider"]
        )
        return [np.array(each) for each in session.run(None, typed)]
    except Exception as error:  # its errors have no base of their own
        message = f"ONNX Runtime, which checks the result, cannot run it: {error}"
        raise ConfigError(" ".join(message.split()), kernel.location.file) from None
