"""Why a loop cannot have its `par`."""

from typing import NamedTuple

from pir.graph.program.nodes import Loc


class Obstacle(NamedTuple):
    reason: str
    locs: list[Loc]
