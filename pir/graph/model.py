"""What a design keeps of the model that it was compiled from."""

import re

from tungsten.netlist import Record

MOST_FIXED = 64  # elements of an input on which a shape depends; a larger one is data
_LINES = re.compile(r"\bline(s?) (\d+(?:(?:, | and )\d+\b(?! more))*)")


class Tensor(Record, kw_only=True):
    """An input or an output as the caller has it: it may be `int64`, and may have no axis."""

    name: str
    dtype: str  # NumPy's name
    shape: list[int] = []
    is_fixed: bool = False  # a shape or an axis depends on it
    values: list[int | float | bool] = []  # then these are the only ones that it may have


class Node(Record, kw_only=True):
    name: str
    operator: str


class Model(Record, kw_only=True):
    inputs: list[Tensor]
    outputs: list[Tensor]
    nodes: dict[int, Node]  # by their line in the model's listing, which is the design's source


def with_node_names(text: str, model: Model | None) -> str:
    """Puts `node NAME` in the place of `line 12`."""

    def named(match: re.Match[str]) -> str:
        assert model
        if not all(int(line) in model.nodes for line in re.findall(r"\d+", match[2])):
            return match[0]
        names = re.sub(r"\d+", lambda line: f"`{model.nodes[int(line[0])].name}`", match[2])
        return f"node{match[1]} {names}"

    return _LINES.sub(named, text) if model else text
