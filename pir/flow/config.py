"""Options from `.pirconf`, `kernel_config`, and flags or a `Config`, and how they combine."""

import contextlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pir.errors import ConfigError
from pir.flow.options import CHIP, OPTIONS, Settings
from pir.lang.kernel import Kernel
from tungsten.arch import Arch
from tungsten.formats import values

Place = tuple[str | None, int | None]


class Config:
    """Options, named as the flags with `_` for `-`. One that is None is left to weaker sources."""

    given: dict[str, Any]
    places: dict[str, Place]  # where each was set, if that was in a file

    def __init__(self, **options: Any) -> None:
        vars(self).update(given={}, places={})
        for name, value in options.items():
            self._set(name, value, (None, None))

    def _set(self, name: str, value: object, place: Place) -> None:
        if name not in OPTIONS:
            raise ConfigError(f"unknown option {name!r}.{_hint(name)}", *place)
        if value is None:
            return
        try:
            self.given[name] = OPTIONS[name].parse(value)
        except ValueError as error:
            raise ConfigError(f"{name} {error}", *place) from None
        self.places[name] = place

    def __getattr__(self, name: str) -> Any:
        if name not in OPTIONS:
            raise AttributeError(f"no option {name!r}.{values.suggest(name, OPTIONS)}")
        return getattr(self.settings(), name)

    def __setattr__(self, name: str, value: object) -> None:
        self.given.pop(name, None)
        self._set(name, value, (None, None))

    def __or__(self, stronger: "Config") -> "Config":
        """These options, overridden by those of `stronger`."""
        both = Config()
        both.given.update(self.given | stronger.given)
        both.places.update(self.places | stronger.places)
        return both

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Config) and self.given == other.given

    def __repr__(self) -> str:
        return f"Config({', '.join(f'{name}={value!r}' for name, value in self.given.items())})"

    def settings(self) -> Settings:
        return Settings(**self.given)

    def chip(self) -> Arch:
        """The architecture file, with this config's overrides."""
        from tungsten.arch_file import ArchError

        try:
            return _load_chip(self.settings())
        except ArchError as error:
            place = (error.file, error.line) if error.file else self._blame(error.message)
            raise ConfigError(error.message, *place) from None

    def _blame(self, message: str) -> Place:
        """Where the option was set without which the architecture's complaint would change."""
        from tungsten.arch_file import ArchError

        for name in reversed([name for name in CHIP if name in self.given]):
            try:
                _load_chip(Settings(**{k: v for k, v in self.given.items() if k != name}))
            except ArchError as error:
                if error.message == message:
                    continue
            return self.places[name]
        return None, None


def kernel_config(**options: Any) -> Callable[[Kernel], Kernel]:
    """Sets options for one kernel. Write it above `@pir.kernel`."""

    def decorate(kernel: Kernel) -> Kernel:
        if not isinstance(kernel, Kernel):
            message = "write @pir.kernel_config(...) above @pir.kernel"
            raise ConfigError(message, *_place_of(kernel))
        configured = Kernel(kernel.function)
        configured.options = kernel.options | options
        _config_of(configured)
        return configured

    return decorate


def layered(config: Config | None, kernel: object = None, home: Config | None = None) -> Config:
    """All options that apply to a kernel, weakest first: `.pirconf`, its own, then `config`."""
    if not isinstance(config, Config | None):
        raise ConfigError(f"config must be a pir.Config, not {type(config).__name__}")
    return (home or read_pirconf()) | _config_of(kernel) | (config or Config())


def read_pirconf() -> Config:
    """The options in `$HOME/.pirconf`."""
    path = Path(os.path.expanduser("~"), ".pirconf")
    try:
        text = values.read_text(path)
    except (FileNotFoundError, NotADirectoryError):
        return Config()
    except (OSError, ValueError) as error:
        reason = f"cannot be read: {error.strerror}" if isinstance(error, OSError) else str(error)
        raise ConfigError(reason, str(path)) from None
    config = Config()
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            _read_line(config, line.strip(), (str(path), number))
    return config


def option_name(spelling: str) -> str:
    """The name in `OPTIONS` of `--Fifo-Depth` and its like."""
    return values.fold(spelling.strip().lstrip("-"))


_LINE = re.compile(r"""([^=:]*)[=:]\s*(?:"([^"]*)"|'([^']*)'|(.*?))\s*(?:(?<=[\s"'])#.*)?""")


def _read_line(config: Config, line: str, place: Place) -> None:
    match = _LINE.fullmatch(line)
    if match is None:
        hint = _hint(option_name(line.split()[0]))
        raise ConfigError(f"expected key=value, not {line!r}.{hint}", *place)
    name = option_name(match[1])
    if name in config.places:
        message = f"duplicate key {name}, already set on line {config.places[name][1]}; keep one"
        raise ConfigError(message, *place)
    value = match[2] or match[3] or match[4] or ""
    if name in OPTIONS and OPTIONS[name].metavar not in ("DIR", "FILE"):
        value = value.partition("#")[0].strip()  # only a path may hold a #
    config._set(name, value, place)


def _hint(name: str) -> str:
    """What to write in place of a flag's spelling, or else the nearest options."""
    plain = name.removeprefix("no_")
    if plain not in OPTIONS:
        return values.suggest(name, OPTIONS)
    return f" Write {plain}={OPTIONS[plain].metavar or plain == name}."


def _config_of(kernel: object) -> Config:
    config = Config()
    for name, value in getattr(kernel, "options", {}).items():
        config._set(name, value, _place_of(kernel))
    return config


def _place_of(kernel: Any) -> Place:
    with contextlib.suppress(AttributeError):
        code = getattr(kernel, "function", kernel).__code__
        return code.co_filename, code.co_firstlineno
    return None, None


def _load_chip(settings: Settings) -> Arch:
    from tungsten.arch_file import load_arch

    overrides = settings.pick("fifo_depth", "mem_channels", "mem_tech")
    return load_arch(settings.arch, rows=settings.row, cols=settings.col, **overrides)
