"""Evaluates expressions: at compile time where it can, and into the program where it cannot."""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable, Iterable, Sized
from functools import partial
from typing import Any

import numpy as np

from pir.errors import CompileError
from pir.graph.program.build import known
from pir.graph.program.nodes import Alloc, Const, Joined, Op, Value, walk
from pir.lang import library, numbers
from pir.lang.frontend import memories, switching
from pir.lang.frontend.arithmetic import require_scalar
from pir.lang.frontend.arrays import subscripts
from pir.lang.frontend.arrays.operands import as_array, check_written, created
from pir.lang.frontend.arrays.rebinding import join_values
from pir.lang.frontend.compile_time import items_of
from pir.lang.frontend.python_calls import in_python
from pir.lang.frontend.shapes import fix_arguments, is_unit
from pir.lang.frontend.stager import Scope, Stager
from pir.lang.frontend.values import (
    Either,
    Queue,
    RunTime,
    Scalar,
    Text,
    View,
    describe,
    find,
    flatten,
    is_array,
    is_run_time,
    is_scalar,
    is_switchable,
    kind_of,
    run_time_part,
    unflatten,
    widest_kind,
)
from pir.lang.frontend.variables import RESULT
from pir.lang.frontend.walk import array_calls, calls, messages, statements
from pir.lang.limits import MAX_ELEMENTS
from pir.lang.notes import BAD_POSITION, CallResult, Kind, rebuild
from pir.lang.source import OPERATORS
from tungsten.number_types import BOOLEAN, I32, U32


def evaluate(s: Stager, node: ast.expr) -> Any:
    before = s.visit(node)
    value = _evaluate(s, node)
    s.loc = before
    return value


def _evaluate(s: Stager, node: ast.expr) -> Any:
    match node:
        case ast.Constant(value):
            return value
        case ast.Name(name):
            return s.read(name)
        case ast.BinOp(left, op, right):
            return operate(s, id(node), OPERATORS[type(op)], evaluate(s, left), evaluate(s, right))
        case ast.Subscript(owner, index):
            return subscript(s, evaluate(s, owner), evaluate(s, index), node)
        case ast.Call():
            return calls.evaluate_call(s, node)
        case ast.Attribute(owner, name):
            return _attribute(s, evaluate(s, owner), name)
        case ast.UnaryOp(ast.Not(), operand):
            return s.negate(test(s, operand))
        case ast.UnaryOp(op, operand):
            return operate(s, id(node), OPERATORS[type(op)], evaluate(s, operand))
        case ast.Compare(left):
            return _compare(s, evaluate(s, left), node, 0)
        case ast.BoolOp(op, [left, right]):
            first = evaluate(s, left)
            if isinstance(op, ast.And):
                return _choose(s, truth(s, first), lambda: evaluate(s, right), lambda: first, node)
            return _choose(s, truth(s, first), lambda: first, lambda: evaluate(s, right), node)
        case ast.IfExp(condition, then, otherwise):
            sides = partial(evaluate, s, then), partial(evaluate, s, otherwise)
            return _choose(s, test(s, condition), *sides, node)
        case ast.NamedExpr(target, value):
            return statements.assign_name(s, target.id, evaluate(s, value), target)
        case ast.Slice(lower, upper, step):
            return slice(*(part and evaluate(s, part) for part in (lower, upper, step)))
        case ast.Tuple(items):
            return tuple(evaluate_items(s, items))
        case ast.List(items):
            return s.made(evaluate_items(s, items))
        case ast.Set(items):
            return s.made(in_python(set, evaluate_items(s, items)))
        case ast.Dict(keys, values):
            entries: dict[Any, Any] = {}
            for key, item in zip(keys, values, strict=True):
                more = [(evaluate(s, key), evaluate(s, item))] if key else evaluate(s, item)
                in_python(entries.update, more)
            return s.made(entries)
        case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
            return s.made(_comprehension(s, node))
        case ast.JoinedStr():
            return messages.f_string(s, node)
        case ast.Lambda():
            return calls.define(s, node)
    if type(node).__name__ == "TemplateStr":
        raise CompileError("a t-string is not part of the kernel language; write an f-string")
    raise CompileError(
        "a kernel cannot `yield` or `await`; write results to an array, or put them in a pir.fifo"
    )


def evaluate_items(s: Stager, nodes: list[ast.expr]) -> list[Any]:
    items = []
    for node in nodes:
        if isinstance(node, ast.Starred):
            items += items_of(s, evaluate(s, node.value))
        else:
            items.append(evaluate(s, node))
    return items


def truth(s: Stager, value: Any) -> Any:
    """A `bool`, or a boolean `Scalar`."""
    if isinstance(value, View) and all(map(is_unit, value.dims)):
        value = memories.load(s, value)
    if isinstance(value, RunTime):
        return s.cast(value, BOOLEAN)
    return in_python(bool, value)


def test(s: Stager, node: ast.expr) -> Any:
    """The truth of an expression whose value is not otherwise needed."""
    if not isinstance(node, ast.BoolOp):
        return truth(s, evaluate(s, node))
    left, right = node.values
    return _short_circuit(s, type(node.op) is ast.And, test(s, left), lambda: test(s, right))


def _short_circuit(s: Stager, conjunction: bool, first: Any, second: Callable[[], Any]) -> Any:
    if conjunction:
        return _choose(s, first, second, lambda: False)
    return _choose(s, first, lambda: True, second)


def _choose(
    s: Stager,
    condition: Any,
    then: Callable[[], Any],
    otherwise: Callable[[], Any],
    node: ast.expr | None = None,
) -> Any:
    """`then() if condition else otherwise()`, evaluating only the side that is chosen."""
    if not isinstance(condition, Scalar):
        return then() if condition else otherwise()
    sides: list[Any] = []
    assignments = s.assignments
    choice = s.branch(
        condition.word, lambda: sides.append(then()), lambda: sides.append(otherwise())
    )
    kind = widest_kind(kind_of(sides[0]), kind_of(sides[1]))
    if kind is None:
        if sides[0] is sides[1]:
            return sides[0]
        made = any(isinstance(part, Alloc) for part in walk([choice]))
        if not made and all(map(is_switchable, sides)):
            return switching.pick(s, condition, sides[::-1])
        if (home := join_values(s, RESULT, choice, sides)) is not None:
            return home
        raise CompileError(
            f"a run-time condition cannot choose between {describe(sides[0])} and "
            f"{describe(sides[1])}, only between numbers, tuples of them or arrays of one shape; "
            "use an `if` statement"
        )
    s.notes.conversions.pop(id(node), None)
    if node:
        s.note_kind(kind, id(node))
    outer, words = s.block, []
    for s.block, side in zip(choice.blocks(), sides, strict=True):
        held = flatten(s.hold_each(side, kind, id(node)))
        words.append([s.word(*pair) for pair in zip(held, flatten(kind), strict=True)])
    s.block = outer
    inner = choice.then + choice.otherwise
    if assignments == s.assignments and all(isinstance(statement, Op) for statement in inner):
        s.block[-1:] = inner
        picks = zip(*words, flatten(kind), strict=True)
        chosen = [_select(s, condition.word, *pick) for pick in picks]
    else:
        picks = zip(*words, flatten(kind), strict=True)
        joins = [Joined(type=type, loc=s.loc, then=a, otherwise=b) for a, b, type in picks]
        choice.joins += joins
        chosen = list(joins)
    value = unflatten(kind, iter(chosen))
    return rebuild(sides[0], list(value)) if isinstance(value, tuple) else value


def _select(s: Stager, condition: Value, then: Value, otherwise: Value, type: Kind) -> Value:
    assert isinstance(type, str)
    if type is BOOLEAN and (otherwise is condition or known(otherwise) == 0):
        return s.op("and", condition, then, type=type)
    if type is BOOLEAN and (then is condition or (isinstance(then, Const) and then.bits)):
        return s.op("or", condition, otherwise, type=type)
    return s.op("select", condition, then, otherwise, type=type)


def operate(s: Stager, site: Hashable, name: str, *operands: Any, in_place: bool = False) -> Any:
    if all(map(is_scalar, operands)):
        return s.operate_at(s.notes, site, name, *operands)
    if any(isinstance(operand, str | Text) for operand in operands):
        if name == "add" and all(isinstance(operand, str | Text) for operand in operands):
            return messages.concatenate(operands)
        if run_time_part(operands) is not None:
            raise CompileError("to put run-time values in a string, write an f-string")
    has_array = any(is_array(x) or isinstance(x, np.ndarray | complex) for x in operands)
    if has_array and find(operands, is_run_time) is not None:
        return array_calls.operate(s, site, name, operands, in_place)
    if any(isinstance(operand, RunTime) for operand in operands):
        for operand in operands:
            require_scalar(operand)
    if name == "mul":
        _check_repetition(operands)
    if in_place and hasattr(operands[0], f"__i{name}__"):
        s.check_change(operands[0])
    result = in_python(numbers.python_operator(name, in_place), *operands)
    return s.made(created(s, result, site, operands))


def _check_repetition(operands: Iterable[Any]) -> None:
    length = 1
    for operand in operands:
        if isinstance(operand, list | tuple | str | int):
            length *= len(operand) if isinstance(operand, Sized) else operand
        else:
            return
    if length > MAX_ELEMENTS:
        raise CompileError(f"a sequence may have {MAX_ELEMENTS:,} items, not {length:,}")


def _compare(s: Stager, left: Any, node: ast.Compare, position: int) -> Any:
    op, right = node.ops[position], evaluate(s, node.comparators[position])
    if type(op) in OPERATORS:
        result = operate(s, (id(node), position), OPERATORS[type(op)], left, right)
    elif len(node.ops) > 1:
        raise CompileError("`is` and `in` cannot be chained with other comparisons; use `and`")
    else:
        is_identity = isinstance(op, ast.Is | ast.IsNot)
        result = _is(left, right) if is_identity else _in(s, left, right, node)
        result = s.negate(result) if isinstance(op, ast.IsNot | ast.NotIn) else result
    if position + 1 == len(node.ops):
        return result
    return _short_circuit(s, True, truth(s, result), lambda: _compare(s, right, node, position + 1))


def _is(left: Any, right: Any) -> bool:
    if is_scalar(left) and is_scalar(right) and run_time_part((left, right)) is not None:
        raise CompileError("`is` does not compare run-time numbers; use `==`")
    if Either in (kinds := {type(left), type(right)}) and kinds <= {Either, View}:
        raise CompileError("`is` does not compare memories chosen at run time; keep a flag")
    return left is right


def _in(s: Stager, item: Any, collection: Any, node: ast.AST) -> Any:
    if is_scalar(item) and isinstance(collection, tuple | list | set | frozenset):
        others = enumerate(filter(is_scalar, collection))
        equal = [operate(s, (id(node), place), "eq", item, other) for place, other in others]
        return s.operate("or", *equal) if equal else False
    if isinstance(item, RunTime) or isinstance(collection, RunTime):
        raise CompileError(
            "at run time `in` only looks for a number in a tuple or list; write comparisons, "
            "such as `0 <= i < n`"
        )
    return in_python(lambda: item in collection)


def subscript(s: Stager, owner: Any, index: Any, node: ast.AST) -> Any:
    owner = memories.as_view(s, owner)
    if isinstance(owner, list | tuple | np.ndarray) and run_time_part(index) is not None:
        if isinstance(index, Scalar) and len(owner) and all(map(is_switchable, owner)):
            s.notes.chosen.add(id(node))
            return _chosen_memory(s, list(owner), index)
        owner = _as_table(s, owner, node)
    if isinstance(owner, View | Either):
        return subscripts.read(s, owner, index, node)
    if isinstance(owner, RunTime):
        raise CompileError(f"{describe(owner)} cannot be indexed")
    is_numpys = type(owner).__module__.startswith("numpy")
    if is_numpys:  # such as `np.mgrid`
        fix_arguments(s, index)
    check_compile_time_index(owner, index)
    item = in_python(lambda: owner[index])
    item = created(s, item, id(node), [owner]) if is_numpys else item
    copied = (
        isinstance(index, slice)
        if isinstance(owner, list)
        else is_numpys and subscripts.has_arrays(index)
    )
    return s.made(item) if copied or s.may_change(owner) else item


def _chosen_memory(s: Stager, choices: list[Any], index: Scalar) -> Either:
    word = s.integer(index, "an index")
    inside = s.operate("lt", Scalar(word, U32), len(choices))
    s.require(inside, BAD_POSITION, word, s.word(len(choices), I32))
    return switching.pick(s, index, choices)


def _as_table(s: Stager, items: Any, node: ast.AST) -> Any:
    """Compile-time numbers that a run-time value indexes become a table. Anything else stays."""
    if run_time_part(items) is not None:
        return items
    if not library.is_table(items):
        return items
    check_written(s, items)
    table = library.lut(items)
    if isinstance(node, ast.Subscript) and isinstance(node.value, ast.Name):
        s.table_names[table] = node.value.id
    s.notes.results[id(node)] = CallResult([], table)
    view = memories.as_view(s, table)
    s.ledger.originals[view.memory] = items if isinstance(items, np.ndarray) else table.array
    return view


def check_compile_time_index(owner: Any, index: Any) -> None:
    parts = [(p.start, p.stop, p.step) if isinstance(p, slice) else p for p in flatten(index)]
    if (found := run_time_part(parts)) is not None:
        raise CompileError(
            f"{describe(owner)} is a compile-time value and cannot be indexed by "
            f"{describe(found)}; use pir.lut for a table, pir.sram for data that changes, or "
            "pir.static for the loop"
        )


def _attribute(s: Stager, owner: Any, name: str) -> Any:
    owner = memories.as_view(s, owner)
    if isinstance(owner, View | Either):
        return array_calls.attribute(s, owner, name)
    if isinstance(owner, Scalar) and (s.frame.is_library or array_calls.method_named(name)):
        return array_calls.attribute(s, as_array(s, owner), name)
    if isinstance(owner, Queue) and name not in ("put", "get", "peek"):
        raise CompileError(f"a FIFO has put, get and peek, but no `{name}`")
    if isinstance(owner, RunTime) and not isinstance(owner, Queue):
        raise CompileError(f"{describe(owner)} has no attribute `{name}` in a kernel")
    return in_python(getattr, owner, name)


def _comprehension(
    s: Stager, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp
) -> Any:
    """Unrolls a comprehension. A generator expression is evaluated at once, like a list."""
    outer = s.frame.scope
    scope = Scope(outer.function, outer)
    for clause in node.generators:
        for target in ast.walk(clause.target):
            if isinstance(target, ast.Name):
                scope.variables[target.id] = s.new_variable(target.id, (s.notes, id(target)))
    items: list[Any] = []

    def run(clauses: list[ast.comprehension]) -> None:
        if not clauses:
            pair = isinstance(node, ast.DictComp) and [node.key, node.value]
            items.append(evaluate_items(s, pair) if pair else evaluate(s, node.elt))  # type: ignore[union-attr]
            return
        clause = clauses[0]
        s.notes.unrolled.add(id(clause))
        iterable = items_of(s, evaluate(s, clause.iter))
        s.frame.scope = scope
        for number, item in enumerate(iterable):
            with s.using(s.notes.child(id(clause), number)):
                statements.assign(s, clause.target, item)
                if all(test(s, condition) for condition in clause.ifs):
                    run(clauses[1:])

    run(node.generators)
    s.frame.scope = outer
    build = {ast.ListComp: list, ast.SetComp: set, ast.DictComp: dict, ast.GeneratorExp: iter}
    return in_python(build[type(node)], items)  # type: ignore[arg-type]
