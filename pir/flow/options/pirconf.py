"""Reads `$HOME/.pirconf`."""

import os
import re
from pathlib import Path

from pir.errors import ConfigError
from pir.flow.options.config import Config, SetAt, is_chip_key, option_hint, option_name
from pir.flow.options.settings import OPTIONS
from tungsten.formats.files import FileError, read_text


def read_pirconf() -> Config:
    """The options in `$HOME/.pirconf`."""
    path = Path(os.path.expanduser("~"), ".pirconf")
    try:
        text = read_text(path) if os.path.exists(path) else ""
    except FileError as error:
        raise ConfigError(error.message, error.file, error.line) from None
    config = Config()
    for number, line in enumerate(text.splitlines(), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            _read_line(config, line.strip(), (str(path), number))
    return config


_LINE = re.compile(r"""([^=:]*)[=:]\s*(?:"([^"]*)"|'([^']*)'|(.*?))\s*(?:(?<=[\s"'])#.*)?""")


def _read_line(config: Config, line: str, set_at: SetAt) -> None:
    match = _LINE.fullmatch(line)
    if match is None:
        hint = option_hint(option_name(line.split()[0]))
        raise ConfigError(f"expected key=value, not {line!r}.{hint}", *set_at)
    name, value = option_name(match[1]), match[2] or match[3] or match[4] or ""
    if name == "set":
        return _read_line(config, value, set_at)
    if name in config.set_at:
        message = f"duplicate key {name}, already set on line {config.set_at[name][1]}; keep one"
        raise ConfigError(message, *set_at)
    if name not in OPTIONS or OPTIONS[name].metavar not in ("DIR", "FILE"):
        value = value.partition("#")[0].strip()  # only a path may hold a #
    if is_chip_key(name):
        config.give("set", {name: value}, set_at)
    else:
        config.give(name, value, set_at)
    config.set_at[name] = set_at
