"""A program as plain lists, for telling whether two are the same."""

import dataclasses
from collections.abc import Callable
from typing import Any

from pir.graph.program.nodes import Loc, Memory, Program


def outline(
    program: Program, of_loc: Callable[[Loc], object], of_memory: Callable[[Memory], Memory]
) -> list[list[Any]]:
    """A row for each node. The two functions give what counts of a place and of a memory."""
    nodes: list[Any] = [dataclasses.replace(program, sources={})]
    numbers: dict[int, int] = {}

    def refer(value: Any) -> object:
        if isinstance(value, Loc):
            return of_loc(value)
        if isinstance(value, list | tuple):
            return [refer(each) for each in value]
        if not dataclasses.is_dataclass(value):
            return value
        if id(value) not in numbers:
            numbers[id(value)] = len(nodes)
            nodes.append(of_memory(value) if isinstance(value, Memory) else value)
        return {"node": numbers[id(value)]}

    # The list grows as it is read, so long chains of values need no recursion.
    return [[type(node).__name__, *map(refer, vars(node).values())] for node in nodes]
