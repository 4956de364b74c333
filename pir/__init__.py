"""PIR: compiles Python kernels for a reconfigurable dataflow accelerator."""

from pir.errors import CompileError, ConfigError, Deadlock, Error, FitError, ParWarning, RunError
from pir.flow.app import Case, app

__version__ = "0.1.0"

__all__ = [
    "Case",
    "CompileError",
    "ConfigError",
    "Deadlock",
    "Error",
    "FitError",
    "ParWarning",
    "RunError",
    "app",
]
