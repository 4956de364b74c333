"""Variables, and how their values meet after branches and around loops.

Where control paths meet, a variable is bound to a `Merge`, which costs nothing until it is read.
Reading it makes the joins and carries, and gives every assignment that can reach the read one
type, the widest. So a name that is reused for unrelated values does not tie their types.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from pir.errors import CompileError
from pir.graph.program.build import constant, new_carry
from pir.graph.program.nodes import Carry, If, Joined, Loc, Loop, Value
from pir.lang import numbers
from pir.lang.frontend.values import (
    Scalar,
    View,
    describe,
    flatten,
    is_array,
    is_scalar,
    is_switchable,
    kind_of,
    unflatten,
    widest_kind,
)
from pir.lang.notes import Kind, Notes, rebuild
from tungsten.number_types import BOOLEAN

RESULT = "return"  # the variable that holds a function's result
Site = tuple[Notes, Hashable]  # an entry of `Notes.kinds`


class ChangeError(CompileError):
    """A variable turns out to hold one array or another. Whole memories need no copying."""

    between_memories = False


@dataclass(eq=False)
class Web:
    """Assignments that reach a common read, and so share a type."""

    kind: Kind
    members: list[Binding]


@dataclass(eq=False, kw_only=True)
class Binding:
    site: Site | None = None
    web: Web | None = None
    # Whether the variable has been assigned, as a boolean of its own. None: it surely has.
    assigned: Binding | None = None


@dataclass(eq=False)
class Assigned(Binding):
    value: Any


TRUE, FALSE = Assigned(True), Assigned(False)
UNBOUND = Binding(assigned=FALSE)
UNUSED = Binding()  # on a path where nothing will read it


@dataclass(eq=False)
class Merge(Binding):
    name: str
    parents: list[Binding]
    words: list[Value] | None = None  # once it has been read
    like: Any = None  # a value of its shape, so that a named tuple stays one


@dataclass(eq=False, kw_only=True)
class Join(Merge):
    """After an `If`. The parents are the ends of its two branches."""

    statement: If


@dataclass(eq=False, kw_only=True)
class Header(Merge):
    """As an iteration begins. The parents are the entry and, once it is known, the body's end."""

    loop: Loop
    assumed: tuple[Any, Loc] | None = None  # a read that took it for an unchanging object


class Exit(Merge):
    """After a loop. The parent is its header."""


@dataclass(eq=False)
class Variable:
    name: str
    key: Hashable  # the same in every round of staging
    depth: int  # how many run-time regions were open when it was made
    binding: Binding = UNBOUND
    annotation: Any = None  # an object, a string or a syntax tree


def join(name: str, statement: If, then: Binding, otherwise: Binding) -> Binding:
    if then is otherwise:
        return then
    if then is TRUE and otherwise is FALSE:
        return Assigned(Scalar(statement.condition, BOOLEAN))
    merge = Join(name, [then, otherwise], statement=statement)
    if then.assigned or otherwise.assigned:
        flags = then.assigned or TRUE, otherwise.assigned or TRUE
        merge.assigned = join(f"has_{name}", statement, *flags)
    return merge


def open_header(name: str, loop: Loop, entry: Binding, site: Site | None = None) -> Header:
    assigned = entry.assigned and open_header(f"has_{name}", loop, entry.assigned)
    return Header(name, [entry], loop=loop, site=site, assigned=assigned)


@dataclass
class Merger:
    """Reads merges. `stale` says that types have widened under code that is already staged."""

    stale: bool = False

    def value_of(self, binding: Binding, loc: Loc) -> Any:
        if isinstance(binding, Assigned):
            return binding.value
        if not isinstance(binding, Merge):
            return None
        if binding.words is None:
            merges, ends = _unread([binding])
            objects = [
                e.value for e in ends if isinstance(e, Assigned) and kind_of(e.value) is None
            ]
            if objects or all(end is UNUSED for end in ends):
                return _unchanging(binding.name, next(iter(objects), None), merges, ends, loc)
            self._realise(binding.name, merges, ends)
        assert binding.web and binding.words is not None
        if len(flatten(binding.web.kind)) != len(binding.words):
            raise _conflict(binding.name, "tuples of different lengths")
        return _shaped(unflatten(binding.web.kind, iter(binding.words)), binding.like)

    def close_header(self, header: Header, end: Binding, entered: bool) -> Exit:
        """Ends the body of a loop. `entered` says that it runs at least once."""
        header.parents.append(end)
        after = Exit(header.name, [header])
        if isinstance(header.assigned, Header):
            flag = self.close_header(header.assigned, end.assigned or TRUE, entered)
            after.assigned = None if entered and not end.assigned else flag
        if header.assumed:
            value, loc = header.assumed
            _unchanging(header.name, value, *_unread([header]), loc)
        elif header.words is not None:
            merges, ends = _unread([end])
            self._realise(header.name, merges, [header, *ends])
            self._link(header)
        return after

    def _realise(self, name: str, merges: list[Merge], ends: list[Binding]) -> None:
        web = self._unify(name, merges, ends)
        samples = (e.value if isinstance(e, Assigned) else getattr(e, "like", None) for e in ends)
        like = next((sample for sample in samples if isinstance(sample, tuple)), None)
        for merge in sorted(merges, key=lambda merge: isinstance(merge, Exit)):
            merge.like = like
            merge.words = _new_words(merge, web.kind)
        for merge in merges:
            self._link(merge)

    def _unify(self, name: str, merges: list[Merge], ends: list[Binding]) -> Web:
        """Puts bindings into one web, and records the conversions that their assignments need."""
        webs = list({id(end.web): end.web for end in ends if end.web}.values())
        fresh = [end for end in ends if isinstance(end, Assigned) and not end.web]
        kinds = [web.kind for web in webs] + [kind_of(end.value) for end in fresh]
        kinds += [m.site[0].kinds[m.site[1]] for m in merges if m.site and _is_recorded(m.site)]
        kind: Kind | None = kinds[0] if kinds else BOOLEAN
        for other in kinds:
            kind = widest_kind(kind, other)
        if kind is None and any(_is_array(end.value) for end in fresh):
            raise _change(name, None)
        if kind is None:
            held = {describe(end.value) for end in fresh if kind_of(end.value) is None}
            raise _conflict(name, " and ".join([*sorted(held), "numbers"]) if held else "")
        for narrow in (web for web in webs if web.kind != kind):
            self.stale = True
            for member in narrow.members:
                _record(member, kind)
        for end in fresh:
            self._convert_assignment(end, kind)
        web = max(webs, key=lambda web: len(web.members), default=Web(kind, []))
        moved = [member for other in webs if other is not web for member in other.members]
        moved += [*merges, *(end for end in fresh if end.site)]
        for member in moved:
            member.web = web
        web.kind = kind
        web.members += moved
        return web

    def _convert_assignment(self, end: Assigned, kind: Kind) -> None:
        """Even a literal of the right type is converted, so that it is rounded just once."""
        pairs = zip(flatten(end.value), flatten(kind), strict=True)
        if kind_of(end.value) != kind or any(
            item.type is not dtype
            if isinstance(item, Scalar)
            else numbers.held(item, dtype) is not item
            for item, dtype in pairs
        ):
            self.stale = True
            _record(end, kind)

    def _link(self, merge: Merge) -> None:
        """Gives the joins or carries of a merge their operands."""
        assert merge.words is not None and merge.web
        operands = [_words_of(parent, merge.web.kind) for parent in merge.parents]
        for word, first, last in zip(merge.words, operands[0], operands[-1], strict=False):
            if isinstance(word, Joined):
                word.then, word.otherwise = first, last
            elif isinstance(word, Carry):
                word.init, word.next = first, last


def _is_recorded(site: Site) -> bool:
    return site[1] in site[0].kinds


def _record(binding: Binding, kind: Kind) -> None:
    if binding.site:
        notes, key = binding.site
        notes.kinds[key] = kind


def _unread(roots: list[Binding]) -> tuple[list[Merge], list[Binding]]:
    """The merges above `roots` that have not been read, and the bindings at which they end."""
    merges: list[Merge] = []
    ends: list[Binding] = []
    seen, pending = set(), roots
    while pending:
        binding = pending.pop()
        if binding in seen:
            continue
        seen.add(binding)
        if isinstance(binding, Merge) and binding.words is None:
            merges.append(binding)
            pending += binding.parents
        else:
            ends.append(binding)
    return merges, ends


def _unchanging(name: str, value: Any, merges: list[Merge], ends: list[Binding], loc: Loc) -> Any:
    """A value that is not made of numbers can be read only if every path gives that very value."""
    for end in ends:
        held = value, getattr(end, "value", None)
        is_made = isinstance(value, np.ndarray) or (
            isinstance(value, View) and value.memory.temporary
        )
        if is_made and end in (UNBOUND, UNUSED):
            raise _change(name, loc)
        if end is UNBOUND:
            raise CompileError(
                f"`{name}` is {describe(value)} made inside a run-time loop or branch, and does "
                "not outlive it; make it before the loop or branch",
                *loc,
            )
        if end is not UNUSED and not (isinstance(end, Assigned) and end.value is value):
            if _is_array(value) and (
                _is_array(held[1]) or not isinstance(end, Assigned) or is_scalar(held[1])
            ):
                raise _change(name, loc, name != RESULT and all(map(is_switchable, held)))
            other = describe(end.value) if isinstance(end, Assigned) else "a number"
            raise _conflict(name, f"{describe(value)} or {other}", loc)
    for merge in merges:
        if isinstance(merge, Header) and len(merge.parents) == 1:
            merge.assumed = value, loc
    return value


def _is_array(value: Any) -> bool:
    return is_array(value) or isinstance(value, np.ndarray)


def _change(name: str, loc: Loc | None, between_memories: bool = False) -> ChangeError:
    holder = "the function returns" if name == RESULT else f"`{name}` holds"
    error = ChangeError(
        f"{holder} one array or another, depending on run-time values, so all must have one type, "
        "and one shape that is known at compile time; use pir.static for the loop, or another name",
        *(loc or ()),
    )
    error.between_memories = between_memories
    return error


def _conflict(name: str, held: str, loc: Loc | None = None) -> CompileError:
    held = held or "values of different shapes"
    if name == RESULT:
        message = (
            f"the function returns {held}, depending on run-time values; every path must return "
            "the same number of numbers"
        )
    else:
        message = (
            f"`{name}` holds {held}, depending on run-time values, but only numbers, tuples of "
            "numbers of one length, and arrays or scratchpads can change at run time; use "
            "pir.static for the loop, or keep an index in a variable"
        )
    return CompileError(message, *(loc or ()))


def _new_words(merge: Merge, kind: Kind) -> list[Value]:
    if isinstance(merge, Exit):
        header = merge.parents[0]
        assert isinstance(header, Header) and header.words is not None
        return [carry.final for carry in header.words if isinstance(carry, Carry)]
    words: list[Value] = []
    for type in flatten(kind):
        zero = constant(0, type)
        if isinstance(merge, Header):
            words.append(new_carry(merge.loop, zero, type, merge.name))
        elif isinstance(merge, Join):
            loc = merge.statement.loc
            joined = Joined(type=type, name=merge.name, loc=loc, then=zero, otherwise=zero)
            merge.statement.joins.append(joined)
            words.append(joined)
    return words


def _words_of(binding: Binding, kind: Kind) -> Iterator[Value]:
    if isinstance(binding, Merge):
        yield from binding.words or ()
    elif isinstance(binding, Assigned):
        for item, type in zip(flatten(binding.value), flatten(kind), strict=True):
            if isinstance(item, Scalar):
                yield item.word
            else:
                yield constant(numbers.to_word(item, type), type.word)
    else:
        yield from (constant(0, type) for type in flatten(kind))


def _shaped(value: Any, like: Any) -> Any:
    if not isinstance(like, tuple):
        return value
    return rebuild(like, [_shaped(*pair) for pair in zip(value, like, strict=True)])
