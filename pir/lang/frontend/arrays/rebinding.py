"""Variables that change between arrays at run time, as in `x = step(x)` in a loop.

Where paths meet, such a variable gets a *home*, and each path copies its array there.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from typing import Any

import numpy as np

from pir.errors import CompileError
from pir.graph.program.build import known
from pir.graph.program.nodes import If
from pir.lang.arrays.dtypes import narrowed
from pir.lang.frontend.arrays.nests import copy_of, temporary
from pir.lang.frontend.arrays.operands import as_operand, move, numpy_type
from pir.lang.frontend.arrays.twins import making_twin
from pir.lang.frontend.arrays.views import is_in_order
from pir.lang.frontend.shapes import fix_arguments, length_of, new_dim
from pir.lang.frontend.stager import RestageError, Stager
from pir.lang.frontend.values import Either, View, is_array, is_scalar
from pir.lang.frontend.variables import RESULT, UNBOUND, UNUSED, Assigned, Binding, Header, Variable
from tungsten.number_types import NumberType

Kind = tuple[tuple[int, ...], NumberType]


def common_kind(s: Stager, values: Sequence[Any]) -> Kind | None:
    """The shape and type that hold them all. A number stands for an array that is full of it."""
    arrays = [value for value in values if not is_scalar(value)]
    if not arrays or not all(is_array(x) or isinstance(x, np.ndarray) for x in arrays):
        return None
    shapes = {_shape(s, array) for array in arrays}
    shape = shapes.pop()
    if shapes or shape is None:
        return None
    dtype = narrowed(np.result_type(*map(numpy_type, values)))
    # A narrow array would no longer wrap as it does in NumPy.
    is_changed = any(t.itemsize < 4 and narrowed(t) is not dtype for t in map(numpy_type, arrays))
    return None if is_changed else (shape, dtype)


def _shape(s: Stager, array: Any) -> tuple[int, ...] | None:
    if not isinstance(array, View | Either):
        return tuple(array.shape)
    dims = (array.sample if isinstance(array, Either) else array).dims
    if any(dim.mask for dim in dims):
        return None
    if any(known(dim.length) is None for dim in dims):
        fix_arguments(s, [length_of(s, dim) for dim in dims])
        return None
    return tuple(dim.most for dim in dims)


def _new_home(s: Stager, name: str, kind: Kind) -> View:
    home = temporary(s, [new_dim(size) for size in kind[0]], kind[1])
    home.memory.name, home.memory.is_named = "" if name == RESULT else name, True
    return home


def _move_in(s: Stager, name: str, value: Any, home: View) -> None:
    value = as_operand(s, value)
    if not isinstance(value, View):
        move(s, value, home)
        return
    with _twin_for(s, name, value):
        move(s, value, home)
    if not is_in_order(s, value):
        s.ledger.disordered.add(home.memory)


def _twin_for(s: Stager, name: str, original: View) -> AbstractContextManager[None]:
    held = "the result" if name == RESULT else f"`{name}`"
    problem = (
        f"{held} changes between arrays at run time, so it holds a copy, and a later write would "
        "tell that from the original; give it a `.copy()` of its own"
    )
    return making_twin(s, original, problem)


def _held(s: Stager, binding: Binding) -> Any:
    """What a variable holds, or None. If it is unassigned, no line reads it: False will do."""
    entry = binding
    while isinstance(entry, Header) and len(entry.parents) == 1:
        entry = entry.parents[0]
    if entry in (UNBOUND, UNUSED):
        return False
    with suppress(CompileError):
        return s.value_of(binding)
    return None


def join_values(s: Stager, name: str, choice: If, values: Sequence[Any]) -> View | None:
    """`choice` is the last statement so far."""
    kind = common_kind(s, values)
    if kind is None:
        return None
    outer = s.block
    outer.remove(choice)
    home = _new_home(s, name, kind)
    outer.append(choice)
    for s.block, value in zip(choice.blocks(), values, strict=True):
        _move_in(s, name, value, home)
    s.block = outer
    return home


def join_arrays(s: Stager, name: str, choice: If, sides: Sequence[Binding]) -> View | None:
    values = [_held(s, side) for side in sides]
    return None if values[0] is values[1] else join_values(s, name, choice, values)


class LoopHomes:
    """The homes of the variables that a loop changes. It is made just before the loop."""

    def __init__(self, s: Stager, site: Hashable, variables: Iterable[Variable]) -> None:
        self.s, self.site = s, site
        self.entries = {v: _held(s, v.binding) for v in variables if v.key in s.findings.rebound}
        self.homes: dict[Variable, View] = {}
        for variable, entry in self.entries.items():
            kind = s.findings.homes.get((site, variable.key)) or common_kind(s, [entry])
            if kind is not None:
                home = self.homes[variable] = _new_home(s, variable.name, kind)
                del s.ledger.regions[home.memory]  # no other variable may keep it for an iteration
                _move_in(s, variable.name, entry, home)
                s.bind(variable, Assigned(home, assigned=variable.binding.assigned))

    def close(self) -> None:
        """Ends an iteration."""
        s, ends = self.s, {}
        own = {home.memory for home in self.homes.values()}
        for variable, entry in self.entries.items():
            home, end = self.homes.get(variable), _held(s, variable.binding)
            kind = common_kind(s, [entry if home is None else home, end])
            if kind is None or end is home or (home is None and end is entry):
                continue  # with no kind, reading the variable is an error
            if home is None or home.memory.dtype is not kind[1]:
                s.findings.homes[self.site, variable.key] = kind
                raise RestageError
            if isinstance(end, View) and end.memory in own:  # that home may be written first
                with _twin_for(s, variable.name, end):
                    end = copy_of(s, end)
            ends[variable] = end
        for variable, end in ends.items():
            _move_in(s, variable.name, end, self.homes[variable])
            variable.binding = Assigned(self.homes[variable], assigned=variable.binding.assigned)
        s.ledger.regions |= dict.fromkeys(own, s.regions[:-1])
