"""Every option, once: its name, its default, how it is read, and its help."""

import copy
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from tungsten.arch import Arch
from tungsten.formats import values
from tungsten.netlist import Net


class Option(NamedTuple):
    parse: Callable[[Any], Any]  # takes text or a value; raises ValueError
    metavar: str  # empty for a switch
    help: str


def _switch(help: str, default: bool | None) -> Any:
    return _field(Option(lambda value: values.parse_bool(str(value)), "", help), default)


def _choice(help: str, *choices: str) -> Any:
    def parse(value: object) -> str:
        return values.parse_choice(str(value), choices)

    return _field(Option(parse, "|".join(choices), help), choices[0])


def _number(help: str, least: int, most: int = 2**62, default: int | None = None) -> Any:
    def parse(value: object) -> int:
        number = values.parse_int(str(value))
        if not least <= number <= most:
            limit = f"at least {least}" if number < least else f"at most {most}"
            raise ValueError(f"must be {limit}, not {number}")
        return number

    return _field(Option(parse, "N", help), default)


def _name(help: str, metavar: str, default: str | None = None, or_else: Any = ()) -> Any:
    def parse(value: object) -> Any:
        if isinstance(value, or_else):
            return copy.deepcopy(value)
        text = os.fspath(value) if isinstance(value, str | os.PathLike) else None
        if not isinstance(text, str) or not text.strip() or "\0" in text:
            raise ValueError(f"must be a name or a path, not {value!r}")
        return os.path.expanduser(text)

    return _field(Option(parse, metavar, help), default)


def _memory(help: str) -> Any:
    def parse(value: object) -> str:
        from tungsten.arch_file import memory_names

        text = os.path.expanduser(str(value))
        return text if os.path.isfile(text) else values.parse_choice(text, memory_names())

    return _field(Option(parse, "DDR3|DDR4|HBM2|ideal", help), None)


def _keys(help: str) -> Any:
    def parse(value: object) -> dict[str, Any]:
        from tungsten.arch_file import ArchError, read_overrides

        if not isinstance(value, Mapping):
            raise ValueError(f'must be a dict, such as {{"pcu.stages": 8}}, not {value!r}')
        try:
            return read_overrides(value)
        except ArchError as error:
            raise ValueError(error.message) from None

    return _field(Option(parse, "KEY=VALUE", help), None)


def _field(option: Option, default: object) -> Any:
    def parse(value: object) -> object:
        unset = default is None and isinstance(value, str) and values.fold(value) == "none"
        return None if unset else option.parse(value)

    return field(default=default, metadata={"option": option._replace(parse=parse)})


@dataclass(frozen=True)
class Settings:
    """A value for every option. None leaves a chip's value to its architecture file."""

    arch: Any = _name("a chip in configs/, or a YAML file", "NAME|FILE", "reference", dict | Arch)  # noqa: RUF009
    row: int | None = _number("rows of tiles", 1)
    col: int | None = _number("columns of tiles", 1)
    fifo_depth: int | None = _number("the depth of every input buffer", 1)
    mem_channels: int | None = _number("DRAM channels", 1)
    mem_tech: str | None = _memory("the DRAM technology")
    set: Mapping[str, Any] | None = _keys("any key of the chip, such as pcu.stages=8; may repeat")
    net: Net = _choice(  # noqa: RUF009 (it gives a field)
        "p2p is ideal, and skips place and route", "hybrid", "static", "dynamic", "p2p"
    )
    opt_level: int = _number("0 keeps the plain order of accesses", 0, 3, default=2)
    auto: bool = _switch("schedule plain loops, as array expressions always are", False)
    retime: bool = _switch("buffer the short side of paths that rejoin", True)
    merge: bool = _switch("pack small contexts into one unit", True)
    seed: int = _number("the seed of place and route", 0, default=0)
    fast: bool = _switch("the quickest settings: rough placement, no graphs", False)
    engine: str = _choice("both give the same cycles, counters and logs", "fast", "simpy")
    max_cycles: int | None = _number("stop the simulation after so many cycles", 1)
    jitter: int | None = _number("add random link delays, from this seed", 0)
    gendir: str | None = _name("the generated folder or, for several apps, its parent", "DIR")
    debug: bool = _switch("write a log for each compiler pass", False)
    dot: bool | None = _switch("draw the graph of units (on with -b Tst, unless --fast)", None)
    vdot: bool = _switch("also draw the graphs of contexts and operations", False)
    print_ir: bool = _switch("print the IR at every stage", False)
    serialize: str | None = _name("save the design in this file", "FILE")

    @property
    def draws_units(self) -> bool:
        return self.vdot or not self.fast if self.dot is None else self.dot

    def pick(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names}


OPTIONS: dict[str, Option] = {each.name: each.metadata["option"] for each in fields(Settings)}

# The options that each step depends on.
CHIP = ("arch", "row", "col", "fifo_depth", "mem_channels", "mem_tech", "set")
LOWERING = ("opt_level", "auto", "retime", "merge")
ROUTING = ("net", "seed", "fast")
SIMULATION = ("engine", "max_cycles", "jitter")

# The keys of a chip that have an option of their own.
OPTION_FOR_KEY = {"rows": "row", "cols": "col", "fifo_depth": "fifo_depth"}
OPTION_FOR_KEY |= {"dram.channels": "mem_channels", "dram.tech": "mem_tech"}
