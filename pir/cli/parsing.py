"""What the commands' argument parsers share."""

import argparse
import textwrap
from collections.abc import Iterable, Sequence
from typing import NoReturn

import pir
from pir.errors import ConfigError
from pir.flow.options.config import Config
from pir.flow.options.settings import OPTIONS
from tungsten.formats import values

PASSED, FAILED, WRONG_USAGE = 0, 1, 2


class Parser(argparse.ArgumentParser):
    """Answers an unknown flag with the nearest ones."""

    def __init__(self, prog: str, description: str, examples: str) -> None:
        super().__init__(
            prog,
            description=description,
            epilog="examples:\n" + textwrap.indent(examples, "  "),
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        self.add_argument("--version", action="version", version=f"pir {pir.__version__}")

    def read(self, words: Sequence[str]) -> argparse.Namespace:
        parsed, left = self.parse_known_args(words)
        flags = [word.partition("=")[0] for word in left if word.startswith("-")]
        if flags:
            hint = values.suggest(flags[0], self._option_string_actions)
            self.error(f"unknown option {flags[0]}.{hint}")
        if left:
            self.error(f"unexpected argument {left[0]!r}")
        return parsed

    def error(self, message: str) -> NoReturn:
        self.exit(WRONG_USAGE, f"{self.prog}: error: {message}\nSee `{self.prog} --help`.\n")


def add_options(parser: Parser, names: Iterable[str]) -> None:
    group = parser.add_argument_group("options that $HOME/.pirconf can also set")
    for name in names:
        option, flag = OPTIONS[name], "--" + name.replace("_", "-")
        if name == "set":
            group.add_argument(flag, metavar=option.metavar, action="append", help=option.help)
        elif option.metavar:
            group.add_argument(flag, metavar=option.metavar, help=option.help)
        else:
            group.add_argument(flag, action=argparse.BooleanOptionalAction, help=option.help)


def config_from(arguments: argparse.Namespace) -> Config:
    given = {name: value for name, value in vars(arguments).items() if name in OPTIONS}
    keys = assignments("--set", given.pop("set", None) or ())
    return Config(**given, set=keys or None)


def assignments(flag: str, words: Iterable[str]) -> dict[str, str]:
    """Reads the `KEY=VALUE` words of a flag that may repeat."""
    pairs: dict[str, str] = {}
    for word in words:
        key, equals, value = (part.strip() for part in word.partition("="))
        if not (key and equals and value):
            raise ConfigError(f"{flag} takes KEY=VALUE, not {word!r}")
        if pairs.setdefault(key, value) != value:
            raise ConfigError(f"{flag} gives {key} twice: {pairs[key]} and {value}")
    return pairs


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be 1 or more, not {text!r}")
    return int(text)
