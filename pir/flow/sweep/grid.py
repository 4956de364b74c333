"""A grid over an app's parameters and the chip's options alike."""

import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Any

from pir.errors import ConfigError
from pir.flow.harness.parameters import parameter_text, read_parameter
from pir.flow.options.config import Config, is_chip_key, option_name
from pir.flow.options.settings import CHIP, LOWERING, OPTION_FOR_KEY, ROUTING, SIMULATION
from tungsten.arch import Arch
from tungsten.formats.values import suggest

Point = tuple[int, ...]  # a position on each axis
Trial = tuple[str, Point]  # an app at a point

SWEPT_OPTIONS = [name for name in (*CHIP, *LOWERING, *ROUTING, *SIMULATION) if name != "set"]
MOST_POINTS = 1_000_000


@dataclass
class Axis:
    key: str  # as it was typed
    option: str | None  # or a key of the chip. None: a parameter of the app
    like: object  # a parameter's present value
    texts: list[str]

    def __post_init__(self) -> None:
        self.values = [self.read(text) for text in self.texts]
        if not self.values:
            raise ConfigError(f"the grid has no values for {self.key}")
        for position, value in enumerate(self.values):
            if value in self.values[:position]:
                raise ConfigError(f"the grid gives {self.key}={self.texts[position]} twice")

    def read(self, text: str) -> Any:
        if not self.option:
            return read_parameter(self.key, text, self.like)
        (value,) = self.config(text).given.values()
        return next(iter(value.values())) if is_chip_key(self.option) else value

    def config(self, text: str) -> Config:
        assert self.option
        own = {self.option: text}
        return Config(set=own) if is_chip_key(self.option) else Config(**own)


class Grid:
    """A key that names both a parameter and an option means the parameter."""

    def __init__(self, given: Mapping[str, Iterable[Any]], parameters: Mapping[str, Any]) -> None:
        self.axes: list[Axis] = []
        for key, listed in given.items():
            option = None if key in parameters else option_name(key)
            option = option and OPTION_FOR_KEY.get(option, option)
            if option is not None and option not in SWEPT_OPTIONS and not is_chip_key(option):
                hint = suggest(key, [*parameters, *SWEPT_OPTIONS, *Arch.__struct_fields__])
                raise ConfigError(f"unknown parameter or option {key!r}.{hint}")
            if option and any(axis.option == option for axis in self.axes):
                raise ConfigError(f"the grid gives {option} twice")
            if isinstance(listed, str) or not isinstance(listed, Iterable):
                raise ConfigError(f"the grid's {key} must be a list of values, not {listed!r}")
            texts = [parameter_text(value).strip() for value in listed]
            self.axes.append(Axis(key, option, parameters.get(key), list(filter(None, texts))))
        self.keys = list(given)
        size = math.prod(len(axis.values) for axis in self.axes)
        if size > MOST_POINTS:
            raise ConfigError(f"the grid has {size} points; the most is {MOST_POINTS}")
        self.points = list(itertools.product(*(range(len(axis.values)) for axis in self.axes)))

    def cells(self, point: Point) -> dict[str, str]:
        return {axis.key: axis.texts[at] for axis, at in zip(self.axes, point, strict=True)}

    def label(self, point: Point) -> str:
        return " ".join(f"{key}={text}" for key, text in self.cells(point).items())

    def parameters(self, point: Point) -> dict[str, Any]:
        pairs = zip(self.axes, point, strict=True)
        return {axis.key: axis.values[at] for axis, at in pairs if not axis.option}

    def config(self, point: Point) -> Config:
        pairs = zip(self.axes, point, strict=True)
        return reduce(
            or_, (axis.config(axis.texts[at]) for axis, at in pairs if axis.option), Config()
        )

    def locate(self, row: Mapping[str, str]) -> Point | None:
        """The point that a saved row is of, if that is on this grid."""
        try:
            return tuple(axis.values.index(axis.read(row[axis.key])) for axis in self.axes)
        except (KeyError, ValueError, ConfigError):
            return None

    def point_with(self, wanted: Mapping[str, Any]) -> Point:
        """The axes that are not named have their first values."""
        for key in (key for key in wanted if key not in self.keys):
            raise ConfigError(f"the baseline's {key} is no axis.{suggest(key, self.keys)}")
        texts = {key: parameter_text(value) for key, value in wanted.items()}
        if (point := self.locate(self.cells(self.points[0]) | texts)) is None:
            raise ConfigError("the baseline must have values that the grid has")
        return point
