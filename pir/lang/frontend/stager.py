"""The state of the front end as it walks a kernel: scopes, open regions and the growing program."""

from __future__ import annotations

import ast
import builtins
from collections import ChainMap, UserDict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property, partial
from inspect import Signature
from types import FunctionType, NoneType
from typing import Any, Literal

import numpy as np

from pir.errors import CompileError
from pir.graph.analysis.affine import Facts
from pir.graph.program.build import S
from pir.graph.program.nodes import Block, If, Load, Loc, Memory, Op, Value
from pir.lang import numbers
from pir.lang.annotations import declared_by, names_around
from pir.lang.frontend.arithmetic import Arithmetic
from pir.lang.frontend.ledger import Ledger
from pir.lang.frontend.switchboard import Switchboard, SwitchError
from pir.lang.frontend.values import (
    Queue,
    RunTime,
    Scalar,
    View,
    describe,
    is_scalar,
    kind_of,
    widest_kind,
)
from pir.lang.frontend.variables import (
    RESULT,
    UNBOUND,
    Assigned,
    Binding,
    ChangeError,
    Merger,
    Variable,
    join,
)
from pir.lang.functions import is_library
from pir.lang.library import Static, Table, TaskCall
from pir.lang.limits import MAX_NESTING, MAX_STATEMENTS, MAX_STEPS
from pir.lang.notes import Kind, Notes, convert_each
from pir.lang.source import Definition
from tungsten.number_types import NumberType

_STEPS_PER_ITERATION = 3  # even an empty iteration takes time and memory
_UNCHANGING = (*numbers.NUMBERS, NoneType, str, tuple, range, RunTime, Static, Table, TaskCall)


class RestageError(Exception):
    """The notes have grown in a way that makes the rest of this round pointless."""


@dataclass
class Findings:
    """What earlier rounds have learnt about a kernel's arrays."""

    switchboard: Switchboard = field(default_factory=Switchboard)
    fixed: set[str] = field(default_factory=set)  # the scalar arguments that a shape needs
    rebound: set[Hashable] = field(default_factory=set)  # the variables that change between arrays
    unrolled: set[ast.For] = field(default_factory=set)  # the loops that compile in no other way
    # By loop and variable: the shape and type of its array, where the loop's entry does not say.
    homes: dict[Hashable, tuple[tuple[int, ...], NumberType]] = field(default_factory=dict)


@dataclass(eq=False)
class Scope:
    """The variables of one call or comprehension. Other names are those of `function`."""

    function: FunctionType
    parent: Scope | None = None
    variables: dict[str, Variable] = field(default_factory=dict)

    def lookup(self, name: str) -> Variable | None:
        if name in self.variables or self.parent is None:
            return self.variables.get(name)
        return self.parent.lookup(name)


@dataclass(eq=False)
class Closure:
    """A function that is inlined wherever it is called."""

    call_from_python: Callable[[Closure, Sequence[Any], dict[str, Any]], Any]
    definition: Definition
    file: str
    scope: Scope
    signature: Signature

    @property
    def __name__(self) -> str:
        return getattr(self.definition, "name", "lambda")

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        return self.call_from_python(self, args, keywords)


@dataclass(eq=False)
class LoopFlags:
    leaving: Variable  # after a `break` or `return`
    skipping: Variable  # after those or a `continue`
    exit: Loc | None = None
    breaks: bool = False
    endless: bool = False  # only a `return` can end it


@dataclass(eq=False)
class Frame:
    """One inlined call."""

    scope: Scope
    notes: Notes
    returned: Variable
    result: Variable
    file: str

    @cached_property
    def is_library(self) -> bool:
        """Its lines and variables are not the user's, and go unnamed."""
        return is_library(self.file)

    loops: list[LoopFlags] = field(default_factory=list)

    @property
    def skipping(self) -> Variable:
        """Whether a jump has passed over the statement at hand."""
        return self.loops[-1].skipping if self.loops else self.returned


@dataclass(eq=False)
class Region:
    """A branch, a loop's body or a task: code that does not simply run once, in order."""

    kind: Literal["branch", "loop", "task"]
    before: dict[Variable, Binding] = field(default_factory=dict)  # the outer variables it assigns
    reads: dict[Variable, Loc] = field(default_factory=dict)  # of a task
    carried: list[Hashable] = field(default_factory=list)  # of a loop: its `Notes.carried`


# Gives the array that a variable holds after a branch, or None if it does not hold one.
JoinArrays = Callable[["Stager", str, If, Sequence[Binding]], View | None]


class Stager(Arithmetic):
    frame: Frame

    def __init__(
        self, loc: Loc, findings: Findings, runs_loops_early: bool, join_arrays: JoinArrays
    ) -> None:
        super().__init__([], loc)
        self.findings, self.switchboard = findings, findings.switchboard
        self.ledger, self.facts, self.join_arrays = Ledger(), Facts(), join_arrays
        self.runs_loops_early, self.has_early_loops = runs_loops_early, False
        self.early_iterations = 0
        self.merger = Merger()
        self.regions: list[Region] = []
        self.tasks: list[Region] = []
        self.calls: list[Hashable] = []
        self.sources: dict[str, str] = {}
        self.variables: dict[Hashable, Variable] = {}
        self.table_names: dict[Table, str] = {}  # of those made outside the kernel
        self.tables: dict[Table, View] = {}
        self.wrapped_in_tables: dict[Memory, int] = {}
        # Each FIFO's `get`s, `peek`s and making, with where the direct call finds their readers.
        self.reader_lists: dict[Load | Memory, list[int]] = {}
        self.frozen: dict[Variable, str] = {}  # the variables that daemons read, and who reads
        self.task_count = 0
        self.assignments = 0  # how many have been to variables from outside their region
        self._steps = self._statements = 0
        self._made: dict[int, tuple[Any, Region | None]] = {}

    @property
    def notes(self) -> Notes:
        return self.frame.notes

    @property
    def loop(self) -> Region | None:
        """The innermost run-time loop."""
        return next((region for region in reversed(self.regions) if region.kind == "loop"), None)

    def emit(self, statement: S) -> S:
        self._statements += 1
        return super().emit(statement)

    def visit(self, node: ast.stmt | ast.expr) -> Loc:
        """Moves to the line of `node`, and gives the place before."""
        self._steps += 1
        if self._steps > MAX_STEPS or self._statements > MAX_STATEMENTS:
            raise CompileError(
                f"unrolled and inlined, the kernel is over the limit of {MAX_STATEMENTS:,} "
                f"operations or {MAX_STEPS:,} expressions; use `range` in place of pir.static"
            )
        self.frame.notes.visited.add(id(node))
        before = self.loc
        if node.lineno != before.line and not self.frame.is_library:
            self.loc = Loc(before.file, node.lineno)
        return before

    def start_afresh(self, loc: Loc) -> None:
        """Moves to a node of a model. The limits on a kernel's size hold for each node alone."""
        self.loc, self._steps, self._statements = loc, 0, 0

    @contextmanager
    def using(self, notes: Notes) -> Iterator[None]:
        self._steps += _STEPS_PER_ITERATION
        before, self.frame.notes = self.notes, notes
        yield
        self.frame.notes = before

    # Variables

    def new_variable(self, name: str, key: Hashable, binding: Binding = UNBOUND) -> Variable:
        variable = self.variables[key] = Variable(name, key, len(self.regions), binding)
        return variable

    def bind(self, variable: Variable, binding: Binding) -> None:
        if variable.depth < len(self.regions):
            region = self.regions[-1]
            if region.kind == "loop" and variable not in region.before:
                region.carried.append(variable.key)
                raise RestageError
            region.before.setdefault(variable, variable.binding)
            self.assignments += 1
        variable.binding = binding

    def assign(self, variable: Variable, value: Any, node: ast.AST) -> Any:
        """Binds a variable, in the type that earlier rounds found for it."""
        if variable in self.frozen:
            raise CompileError(
                f"`{variable.name}` is assigned while the daemon `{self.frozen[variable]}` may "
                "still read it; pass it to the daemon as an argument of pir.task"
            )
        kinds, site = self.notes.kinds, id(node)
        self.notes.conversions.pop(site, None)
        if variable.annotation is not None and is_scalar(value):
            value = self._as_annotated(variable, value, site)
        if site in kinds:
            kind = widest_kind(kinds.pop(site), kind_of(value))
            if kind is not None:
                value = self.hold_each(value, kind, site)
                self.note_kind(kind, site)
        if variable.name != RESULT and not self.frame.is_library:
            _give_name(value, variable.name)
        self._declare(value, site)
        if variable.key in self.switchboard.held:
            with self.switching(variable):
                number, is_new = self.switchboard.hold(variable, value)
            self.merger.stale |= is_new
            self.bind(variable, Assigned(number))
        else:
            self.bind(variable, Assigned(value, site=(self.notes, site)))
        return value

    def _declare(self, value: Any, site: int) -> None:
        """Numbers a temporary once a variable of the user's holds it, so that it can be swapped."""
        is_new = isinstance(value, View) and value.number is None and value.memory.is_named
        if is_new and value.is_whole and value.memory in self.ledger.regions:
            if any(view.memory is value.memory for view in self.switchboard.views.values()):
                return
            self.switchboard.declare(value, (self.notes, site), self.ledger.regions[value.memory])

    def hold_each(self, value: Any, kind: Kind, site: int) -> Any:
        return convert_each(value, kind, lambda x, dtype: self.hold(x, dtype, self.notes, site))

    def note_kind(self, kind: Kind, site: int) -> None:
        self.notes.kinds[site] = kind
        convert = numbers.held_unchanged if site in self.notes.checked else numbers.held
        step = partial(convert_each, kind=kind, convert=convert)
        self.notes.conversions.setdefault(site, []).append(step)

    def _as_annotated(self, variable: Variable, number: Any, site: int) -> Any:
        around = names_around(self.frame.scope.function)
        declared = declared_by(variable.annotation, ChainMap(_Visible(self), around))  # type: ignore[arg-type]
        if declared is None:
            return number
        number, convert = self.as_declared(number, declared, variable.name)
        self.notes.conversions[site] = [convert]
        return number

    @contextmanager
    def merging(self, variable: Variable) -> Iterator[None]:
        """Starts again if the variable turns out to change between memories or arrays."""
        try:
            yield
        except ChangeError as error:
            if variable.key in self.findings.rebound:
                raise
            if error.between_memories:
                self.switchboard.held[variable.key] = set()
            else:
                self.findings.rebound.add(variable.key)
            raise RestageError from None

    @contextmanager
    def switching(self, variable: Variable) -> Iterator[None]:
        """Starts again with copies, if a variable turns out to hold more than whole memories."""
        try:
            yield
        except SwitchError as error:
            if any(isinstance(x, View) and x.memory.space == "sram" for x in error.held):
                raise
            self.findings.rebound.add(variable.key)
            self.switchboard.held.clear()
            self.switchboard.rotations.clear()
            raise RestageError from None

    def value_of(self, binding: Binding) -> Any:
        return self.merger.value_of(binding, self.loc)

    def read(self, name: str) -> Any:
        variable = self.frame.scope.lookup(name)
        if variable is None:
            value = self._read_outer(name)
            if isinstance(value, Table):
                self.table_names.setdefault(value, name)
            return value
        for task in self.tasks:
            task.reads.setdefault(variable, self.loc)
        binding = variable.binding
        if binding is UNBOUND:
            raise CompileError(f"`{name}` is read before it is assigned")
        with self.merging(variable):
            value = self.value_of(binding)
        if variable.key in self.switchboard.held:
            with self.switching(variable):
                value = self.switchboard.memory(variable, value, self.regions)
        if binding.assigned:
            self.require(self.value_of(binding.assigned), f"`{name}` is read before it is assigned")
        return value

    def closure_values(self) -> dict[str, Any]:
        """Of the function's closure variables, those that are assigned."""
        function, cells = self.frame.scope.function, {}
        for name, cell in zip(
            function.__code__.co_freevars, function.__closure__ or (), strict=True
        ):
            with suppress(ValueError):
                cells[name] = cell.cell_contents
        return cells

    def outer_names(self) -> Mapping[str, Any]:
        names = self.frame.scope.function.__globals__
        return ChainMap(self.closure_values(), names, vars(builtins))

    def _read_outer(self, name: str) -> Any:
        function = self.frame.scope.function
        with suppress(KeyError):
            return self.outer_names()[name]
        if name in function.__code__.co_freevars:
            raise CompileError(f"`{name}` is read before it is assigned")
        near = get_close_matches(name, [*self.frame.scope.variables, *function.__globals__], 1)
        hint = f"; did you mean `{near[0]}`?" if near else ""
        raise CompileError(f"`{name}` is not defined{hint}")

    # Control

    @contextmanager
    def inside(self, block: Block, region: Region) -> Iterator[None]:
        if len(self.regions) >= MAX_NESTING:
            raise CompileError(
                f"run-time loops and branches are nested more than {MAX_NESTING} deep, counting "
                "each `elif` and early exit; use a pir.lut in place of a long chain"
            )
        outer, self.block = self.block, block
        self.regions.append(region)
        yield
        self.regions.pop()
        self.block = outer

    def branch(self, condition: Value, then: Callable[[], Any], otherwise: Callable[[], Any]) -> If:
        """Stages both sides of a run-time choice, and merges the variables that they assign."""
        statement = self.emit(If(condition=condition, then=[], otherwise=[]))
        ends: list[dict[Variable, Binding]] = []
        for block, stage in ((statement.then, then), (statement.otherwise, otherwise)):
            with self.inside(block, region := Region("branch")):
                stage()
            ends.append({variable: variable.binding for variable in region.before})
            for variable, binding in region.before.items():
                variable.binding = binding
        merged: dict[tuple[Binding, Binding], Binding] = {}
        for variable in ends[0] | ends[1]:
            sides = ends[0].get(variable, variable.binding), ends[1].get(variable, variable.binding)
            if sides not in merged:
                merged[sides] = join(variable.name, statement, *sides)
            is_rebound = variable.key in self.findings.rebound and sides[0] is not sides[1]
            home = self.join_arrays(self, variable.name, statement, sides) if is_rebound else None
            if home is not None:
                self.bind(variable, Assigned(home, assigned=merged[sides].assigned))
                continue
            self.bind(variable, merged[sides])
        return statement

    # Python objects

    def made(self, value: Any) -> Any:
        """Notes that the code at hand made `value`, and so may change it."""
        if not isinstance(value, _UNCHANGING) and not callable(value):
            self._made.setdefault(id(value), (value, self.regions[-1] if self.regions else None))
        return value

    def is_own(self, value: Any) -> bool:
        return id(value) in self._made

    def may_change(self, value: Any) -> bool:
        region = self.regions[-1] if self.regions else None
        return self.is_own(value) and self._made[id(value)][1] is region

    def promote(self, array: Any) -> None:
        """Starts again with a run-time array in place of one that the kernel has made."""
        if birth := self.ledger.birth_of(array):
            birth.notes.promoted.add(birth.site)
            raise RestageError

    def check_change(self, value: Any, at_run_time: bool = False) -> None:
        """The chip cannot change a Python object, so a change must happen just once."""
        if at_run_time or not self.may_change(value):
            self.promote(value)
            where = (
                "a run-time loop, branch or task cannot change one that was made outside it"
                if self.is_own(value)
                else "a kernel cannot change one that was made outside it"
            )
            raise CompileError(
                f"{describe(value)} is a compile-time value, and {where}; keep run-time data in a "
                "pir.sram, a pir.fifo or an array argument, or unroll the loop with pir.static"
            )


@dataclass
class _Visible(UserDict[str, Any]):
    """The kernel's variables, as an annotation such as `a.dtype` sees them."""

    stager: Stager
    data = {}

    def __missing__(self, name: str) -> Any:
        if self.stager.frame.scope.lookup(name) is None:
            return self.stager.closure_values()[name]
        value = self.stager.read(name)
        return np.empty(0, value.memory.dtype.numpy) if isinstance(value, View) else value


def _give_name(value: Any, name: str) -> None:
    """Names words and memories after the first variable that holds them."""
    if isinstance(value, Scalar):
        if isinstance(value.word, Op | Load) and not value.word.name:
            value.word.name = name
    elif isinstance(value, View | Queue):
        value.memory.name, value.memory.is_named = value.memory.name or name, value.memory.temporary
    elif isinstance(value, list | tuple) and value and not isinstance(value[0], int | float):
        for position, item in enumerate(value):
            if item is not value:
                _give_name(item, f"{name}_{position}")
