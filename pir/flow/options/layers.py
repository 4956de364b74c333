"""How `.pirconf`, `kernel_config`, and flags or a `Config` combine."""

import contextlib
import copy
from collections.abc import Callable
from typing import Any

from pir.errors import ConfigError
from pir.flow.options.config import Config, SetAt
from pir.flow.options.pirconf import read_pirconf
from pir.flow.options.settings import CHIP, LOWERING, ROUTING
from pir.lang.kernel import Kernel


def kernel_config(**options: Any) -> Callable[[Kernel], Kernel]:
    """Sets options for one kernel. Write it above `@pir.kernel`."""

    def decorate(kernel: Kernel) -> Kernel:
        if not isinstance(kernel, Kernel):
            message = "write @pir.kernel_config(...) above @pir.kernel"
            raise ConfigError(message, *_defined_at(kernel))
        configured = copy.copy(kernel)
        configured.options = kernel.options | options
        _config_of(configured)
        return configured

    return decorate


def layered(config: Config | None, kernel: object = None, home: Config | None = None) -> Config:
    """All options that apply to a kernel, weakest first: `.pirconf`, its own, then `config`."""
    if not isinstance(config, Config | None):
        raise ConfigError(f"config must be a pir.Config, not {type(config).__name__}")
    return (home or read_pirconf()) | _config_of(kernel) | (config or Config())


def after_compiling(compiled: Config, config: Config | None) -> Config:
    """A design's options, overridden by others that must not call for compiling again."""
    merged = layered(config, home=compiled)
    for name in (*CHIP, *LOWERING, *ROUTING):
        if getattr(merged, name) != getattr(compiled, name):
            raise ConfigError(f"{name} cannot change once a design is compiled")
    return merged


def _config_of(kernel: object) -> Config:
    config = Config()
    for name, value in getattr(kernel, "options", {}).items():
        config.give(name, value, _defined_at(kernel))
    return config


def _defined_at(kernel: Any) -> SetAt:
    with contextlib.suppress(AttributeError):
        code = getattr(kernel, "function", kernel).__code__
        return code.co_filename, code.co_firstlineno
    return None, None
