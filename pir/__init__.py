"""PIR: compiles Python kernels for a reconfigurable dataflow accelerator."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pir.errors import (
        CompileError,
        ConfigError,
        Deadlock,
        Error,
        FitError,
        ParWarning,
        RunError,
    )
    from pir.flow.api import compile, ir_string, simulate
    from pir.flow.design import Design, Run, load
    from pir.flow.harness.app import Case, app
    from pir.flow.options.config import Config
    from pir.flow.options.layers import kernel_config
    from pir.flow.sweep.driver import sweep
    from pir.lang.kernel import Kernel, free_threads, kernel
    from pir.lang.library import (
        boolean,
        copy,
        cos,
        exp,
        f32,
        fifo,
        floor,
        i8,
        i16,
        i32,
        log,
        lut,
        parallel,
        range,
        sigmoid,
        sin,
        sqrt,
        sram,
        static,
        tanh,
        task,
        trace,
        u8,
        u16,
        u32,
    )
    from pir.lang.marks import func
    from pir.lang.traces import traces
    from pir.onnx import from_onnx

__version__ = "0.1.0"

__all__ = [
    "Case",
    "CompileError",
    "Config",
    "ConfigError",
    "Deadlock",
    "Design",
    "Error",
    "FitError",
    "Kernel",
    "ParWarning",
    "Run",
    "RunError",
    "app",
    "boolean",
    "compile",
    "copy",
    "cos",
    "exp",
    "f32",
    "fifo",
    "floor",
    "free_threads",
    "from_onnx",
    "func",
    "i8",
    "i16",
    "i32",
    "ir_string",
    "kernel",
    "kernel_config",
    "load",
    "log",
    "lut",
    "parallel",
    "range",
    "sigmoid",
    "simulate",
    "sin",
    "sqrt",
    "sram",
    "static",
    "sweep",
    "tanh",
    "task",
    "trace",
    "traces",
    "u8",
    "u16",
    "u32",
]

_HOMES = (
    *("errors", "lang.library", "lang.marks", "lang.kernel", "lang.traces", "onnx"),
    *("flow.options.layers", "flow.design", "flow.api", "flow.harness.app", "flow.sweep.driver"),
)


def __getattr__(name: str) -> object:
    """Imports the public names on first use, so that a command starts before NumPy does."""
    if name in __all__:
        for home in _HOMES:
            if hasattr(module := importlib.import_module(f"{__name__}.{home}"), name):
                return globals().setdefault(name, getattr(module, name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
