"""Makes the copy of a function that the direct call runs.

The copy keeps the file, the lines and the variables of the original, so that a debugger steps
through it. Its operators, subscripts and calls go through `runtime`, and it is handed the `Notes`
that the front end found for the call, which it looks up by the `id` of each original node.
Where the `Hints` show an operator's usual case, the copy does that without a call.
"""

from __future__ import annotations

import ast
import copy
import math
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import lru_cache, partial
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numpy as np

from pir.errors import CompileError, RunError
from pir.graph.recursion import deep_recursion
from pir.lang import numbers
from pir.lang.direct import inline
from pir.lang.direct.hints import Hints
from pir.lang.direct.inline import RUNTIME
from pir.lang.limits import PYTHON_FRAMES
from pir.lang.operators import operate
from pir.lang.source import (
    COMPREHENSIONS,
    OPERATORS,
    Definition,
    Source,
    bound_names,
    own_nodes,
    parameters_of,
    source_of,
)
from tungsten.number_types import I32

NOTES = "_pir_notes"  # the keyword parameter that takes the notes
_WIDEST_INLINED = 200  # columns. Inlining deepens the tree, and Python limits its depth.

N = TypeVar("N", bound=ast.AST)


def rewritten(function: FunctionType, runtime: ModuleType, hints: Hints) -> FunctionType:
    """The copy, which shares the globals and the closure of the original."""
    names = function.__code__.co_freevars
    code = _compile(source_of(function), names, hints)
    cells = dict(zip(names, function.__closure__ or (), strict=True)) | {RUNTIME: CellType(runtime)}
    closure = tuple(cells[name] for name in code.co_freevars)
    twin = FunctionType(code, function.__globals__, None, function.__defaults__, closure)
    twin.__kwdefaults__ = function.__kwdefaults__
    return twin


def is_kernel_code(code: CodeType) -> bool:
    """Whether it is the code of a copy, or of a comprehension in one."""
    names = *code.co_freevars, *code.co_cellvars, *code.co_varnames
    return any(name == RUNTIME or name.startswith(f"{RUNTIME}_") for name in names)


@lru_cache(maxsize=512)
def _compile(source: Source, free_names: tuple[str, ...], hints: Hints) -> CodeType:
    """Compiles the function inside another, whose parameters stand for its closure."""
    definition = source.definition
    module = ast.parse(f"def outer({', '.join((RUNTIME, *free_names))}): pass")
    outer = module.body[0]
    assert isinstance(outer, ast.FunctionDef)
    with deep_recursion(PYTHON_FRAMES):
        inner = _Rewriter(hints).function(definition, outermost=True)
        outer.body = [ast.Expr(inner) if isinstance(inner, ast.Lambda) else inner]
        if isinstance(inner, ast.FunctionDef) and inner.name not in free_names:
            outer.body.insert(0, ast.Global([inner.name]))
        code = compile(ast.fix_missing_locations(module), source.file, "exec", dont_inherit=True)
    for _ in ("module", "outer"):
        code = next(item for item in code.co_consts if isinstance(item, CodeType))
    return code


def _key(node: ast.AST, *part: int) -> Hashable:
    return (id(node), *part) if part else id(node)


def _name(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def _target(name: str) -> ast.Name:
    return ast.Name(name, ast.Store())


def _helper(name: str, *args: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(_name(RUNTIME), name, ast.Load()), list(args), [])


def _at(node: N, original: ast.AST) -> N:
    """Puts an added statement on the first line of the one that it serves."""
    ast.copy_location(node, original)
    node.end_lineno, node.end_col_offset = node.lineno, node.col_offset  # type: ignore[attr-defined]
    return node


def _parsed(text: str, place: ast.AST) -> ast.expr:
    tree = ast.parse(text, mode="eval").body
    for node in ast.walk(tree):
        ast.copy_location(node, place)
    return tree


class _Substitution(ast.NodeTransformer):
    def __init__(self, values: dict[str, ast.expr]) -> None:
        self.values = values

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self.values.get(node.id, node)


def _after(values: dict[str, ast.expr], test: ast.expr) -> ast.expr:
    """A test that first assigns variables, each by `(name := value) is None or True`."""
    steps: list[ast.expr] = []
    for name, value in values.items():
        is_none = ast.Compare(ast.NamedExpr(_target(name), value), [ast.Is()], [ast.Constant(None)])
        steps.append(ast.BoolOp(ast.Or(), [is_none, ast.Constant(True)]))
    return ast.BoolOp(ast.And(), [*steps, test]) if steps else test


def _is_name(node: ast.expr, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name


def _literal(node: ast.expr) -> int | float | None:
    match node:
        case ast.Constant(int() | float() as value) if not isinstance(value, bool):
            return value if -math.inf < value < math.inf and abs(value) < 2**1000 else None
    return None


def _folded(name: str, *operands: ast.expr) -> ast.expr | None:
    """The literal that an operator makes of integer literals, as Python's compiler would find."""
    values = list(map(_literal, operands))
    if name != "matmul" and all(type(value) is int for value in values):
        with suppress(CompileError, RunError), np.errstate(all="ignore"):
            if type(result := operate(numbers, name, *values)) is int:
                return ast.Constant(result)
    return None


def _is_one_line(node: Any) -> bool:
    """Only there can code be added or left out, and a debugger not see it."""
    return bool(node.lineno == node.end_lineno)


class _Rewriter:
    """Builds a new tree. The original stays as it is, since the front end reads it too."""

    def __init__(self, hints: Hints) -> None:
        self.operands, self.conversions = dict(hints.operands), dict(hints.conversions)
        self.on_chip, self.unrolled = hints.on_chip, hints.unrolled
        self.integers: set[ast.expr] = set()  # the new nodes that surely give an i32 as an `int`
        self.notes = NOTES  # the variable that holds the notes here
        self.may_assign = True  # Python refuses `:=` in the iterable of a comprehension
        self.variables = 0

    def new_variable(self) -> str:
        self.variables += 1
        return f"{RUNTIME}_{self.variables}"

    def site(self, node: ast.AST, *part: int) -> tuple[ast.expr, ast.expr]:
        key: Any = _key(node, *part)
        return _name(self.notes), ast.Constant(key)

    def may_inline(self, node: Any) -> bool:
        is_short = _is_one_line(node) and node.end_col_offset - node.col_offset <= _WIDEST_INLINED
        return self.may_assign and is_short

    def inlined(
        self, call: ast.Call, node: ast.AST, usual: Callable[..., inline.Case | None]
    ) -> ast.expr:
        """Puts a usual case before a call of the runtime, whose arguments end with a site."""
        given = call.args[:-2]
        if not self.may_inline(node):
            return call
        variables = self.variables_for(*given)
        pairs = list(zip(variables, given, strict=True))
        case = usual(
            *(inline.Operand(v or cast(float, _literal(x)), x in self.integers) for v, x in pairs)
        )
        if case is None:
            return call
        values = {v: x for v, x in pairs if v and not _is_name(x, v)}
        if case.guards:
            call.args[:-2] = [_name(v) if v else x for v, x in pairs]
            test = _after(values, _parsed(" and ".join(case.guards), node))
            result: ast.expr = ast.IfExp(test, _parsed(case.result, node), call)
        else:
            result = _Substitution(values).visit(_parsed(case.result, node))
        if case.gives_int:
            self.integers.add(result)
        return result

    def operation(self, name: str, operands: list[ast.expr], node: ast.AST, *part: int) -> ast.expr:
        """An operator on rewritten operands."""
        if _is_one_line(node) and (folded := _folded(name, *operands)):
            return folded
        helper = f"op_{'i' * isinstance(node, ast.AugAssign)}{name}"
        key = _key(node, *part)
        site = inline.Operation(
            name,
            self.operands.get(key, (frozenset([None]),) * len(operands)),
            # A comparison is never `on_chip`: an f32 there may be an integer that is to be rounded.
            exact=None if key in self.on_chip else f"{key} not in {self.notes}.operands",
            spare=self.new_variable(),
        )
        return self.inlined(
            _helper(helper, *operands, *self.site(node, *part)), node, site.usual_case
        )

    def variables_for(self, *operands: ast.expr) -> list[str | None]:
        """A literal needs none. A name serves as its own, unless more is evaluated after it."""
        is_plain = isinstance(operands[-1], ast.Name | ast.Constant)
        return [
            x.id
            if is_plain and isinstance(x, ast.Name)
            else self.new_variable()
            if _literal(x) is None
            else None
            for x in operands
        ]

    def widened(self, value: ast.expr, node: ast.AST, place: ast.AST) -> ast.expr:
        """Converts a value, if the front end found another type for it at `node`."""
        if id(node) not in self.conversions and _is_one_line(place):
            return value
        dtype = self.conversions.get(id(node))
        match node, value:
            case ast.IfExp(), ast.IfExp(_, then, otherwise) if dtype is I32 and _is_one_line(place):
                if self.integers >= {then, otherwise}:
                    return value
        call = _helper("widen", value, *self.site(node))
        return self.inlined(call, place, partial(inline.unconverted, dtype)) if dtype else call

    def visit(self, node: Any) -> Any:
        if isinstance(node, list):
            parts = [self.visit(item) for item in node]
            return [item for part in parts for item in (part if isinstance(part, list) else [part])]
        if isinstance(node, ast.expr):
            return ast.copy_location(self.expression(node), node)
        if isinstance(node, ast.stmt):
            return self.statement(node)
        return self.children(node) if isinstance(node, ast.AST) else node

    def children(self, node: N) -> N:
        twin = copy.copy(node)
        for field, value in ast.iter_fields(node):
            setattr(twin, field, self.visit(value))
        return twin

    def under(self, notes: str, node: Any) -> Any:
        outer, self.notes = self.notes, notes
        twin = self.visit(node)
        self.notes = outer
        return twin

    def function(self, node: Definition, outermost: bool = False) -> Definition:
        twin, spec = copy.copy(node), copy.deepcopy(node.args)
        twin.args = spec
        spec.defaults = [] if outermost else self.visit(node.args.defaults)
        spec.kw_defaults = [None if outermost else self.visit(d) for d in node.args.kw_defaults]
        for parameter in parameters_of(twin):
            parameter.annotation = None
        spec.kwonlyargs.append(ast.arg(NOTES))
        spec.kw_defaults.append(_helper("Notes"))
        twin.body = self.under(NOTES, node.body)
        if isinstance(twin, ast.FunctionDef):
            outer, self.notes = self.notes, NOTES
            widened = [self.widening(p.arg, p, twin.body[0]) for p in parameters_of(node)]
            self.notes = outer
            twin.body, twin.decorator_list, twin.returns = widened + twin.body, [], None
            vars(twin)["type_params"] = []
        return twin

    def widening(self, name: str, node: ast.AST, place: ast.AST) -> ast.stmt:
        """Converts a variable after its assignment, if the front end found it another type."""
        line = _at(ast.Pass(), place)
        if id(node) not in self.conversions:
            return line
        return _at(ast.Assign([_target(name)], self.widened(_name(name), node, line)), place)

    def widenings(self, targets: list[ast.expr], place: ast.AST) -> list[ast.stmt]:
        return [
            self.widening(node.id, node, place)
            for target in targets
            for node in ast.walk(target)
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
        ]

    def statement(self, node: ast.stmt) -> list[ast.stmt]:
        match node:
            case ast.FunctionDef():
                twin = self.function(node)
                assert isinstance(twin, ast.FunctionDef)
                return [twin]
            case ast.Assign([ast.Subscript() as target], value):
                parts = self.visit(value), self.owner(target.value), self.visit(target.slice)
                return [_at(ast.Expr(self.access("store", target, *parts)), node)]
            case ast.Assign(targets):
                return [self.children(node), *self.widenings(targets, node)]
            case ast.AnnAssign(target, _, value):
                plain = ast.Assign([target], value) if value else ast.Pass()
                return self.statement(ast.copy_location(plain, node))
            case ast.Import(aliases) | ast.ImportFrom(_, aliases):
                named = [(bound_names([alias])[0], alias) for alias in aliases]
                return [
                    node,
                    *(
                        self.widening(*pair, node)
                        for pair in named
                        if id(pair[1]) in self.conversions
                    ),
                ]
            case ast.AugAssign():
                return self.update(node)
            case ast.Return(ast.expr() as value):
                return [_at(ast.Return(self.widened(self.visit(value), node, node)), node)]
            case ast.Assert(test, message):
                reason = self.visit(message) if message else ast.Constant(ast.unparse(test))
                failed = ast.UnaryOp(ast.Not(), self.visit(test))
                return [_at(ast.If(failed, [ast.Expr(_helper("fail", reason))], []), node)]
            case ast.For():
                return [self.for_loop(node)]
            case ast.While():
                return self.while_loop(node)
            case ast.Match():  # only in code that never runs; its patterns must stay as they are
                return [node]
        return [self.children(node)]

    def update(self, node: ast.AugAssign) -> list[ast.stmt]:
        def updated(old: ast.expr) -> ast.expr:
            return self.operation(OPERATORS[type(node.op)], [old, self.visit(node.value)], node)

        target = node.target
        if isinstance(target, ast.Name):
            assignment = ast.Assign([_target(target.id)], updated(_name(target.id)))
            return [_at(assignment, node), *self.widenings([target], node)]
        if not isinstance(target, ast.Subscript):
            return [node]
        owner, index = f"{RUNTIME}_owner", f"{RUNTIME}_index"
        place = _name(owner), _name(index)
        steps = (
            ast.Assign([_target(owner)], self.owner(target.value)),
            ast.Assign([_target(index)], self.visit(target.slice)),
            ast.Expr(
                self.access("store", target, updated(self.access("load", target, *place)), *place)
            ),
        )
        return [_at(step, node) for step in steps]

    def owner(self, node: ast.expr) -> Any:
        """What is subscripted. If that is a row, no variable gets it, and so it can be reused."""
        if not isinstance(node, ast.Subscript):
            return self.visit(node)
        row = _helper("load_row", self.owner(node.value), self.visit(node.slice), *self.site(node))
        return ast.copy_location(row, node)

    def access(self, helper: str, node: ast.Subscript, *args: ast.expr) -> ast.expr:
        if isinstance(node.slice, ast.Tuple) and node.slice.elts:
            helper += "_tuple"
        call = _helper(helper, *args, *self.site(node))
        return self.inlined(call, node, inline.element) if helper == "load" else call

    def iteration(self, node: ast.For | ast.comprehension) -> tuple[str, ast.expr, ast.expr]:
        """Pairs each item with its notes. Gives their variable, the target and the iterable."""
        outer = self.may_assign
        self.may_assign &= isinstance(node, ast.For)
        items, self.may_assign = self.visit(node.iter), outer
        if id(node) not in self.unrolled and _is_one_line(node.iter):
            return self.notes, self.visit(node.target), items
        iterable = _helper("iterate", items, *self.site(node))
        notes = self.new_variable()
        target = ast.Tuple([_target(notes), self.under(notes, node.target)], ast.Store())
        return notes, target, ast.copy_location(iterable, node.iter)

    def for_loop(self, node: ast.For) -> ast.stmt:
        twin, outer = copy.copy(node), self.notes
        self.notes, twin.target, twin.iter = self.iteration(node)
        twin.body = self.widenings([node.target], node) + self.visit(node.body)
        self.notes = outer
        twin.orelse = self.visit(node.orelse)
        return twin

    def while_loop(self, node: ast.While) -> list[ast.stmt]:
        """The first test of the condition has its own notes, as it is staged on its own."""
        notes, later = self.new_variable(), self.new_variable()
        before: list[ast.stmt] = [
            _at(ast.Assign([_target(name)], _helper("child", *self.site(node), number)), node)
            for name, number in ((notes, ast.Constant(0)), (later, ast.Constant(1)))
        ]
        twin = copy.copy(node)
        twin.test, twin.orelse = self.under(notes, node.test), self.visit(node.orelse)
        twin.body = [_at(ast.Assign([_target(notes)], _name(later)), node), *self.visit(node.body)]
        leaves = any(isinstance(part, ast.Break | ast.Return) for part in own_nodes(node.body))
        if isinstance(node.test, ast.Constant) and not leaves:
            twin.body.insert(0, _at(ast.Expr(_helper("stream")), node))
        return [*before, twin]

    def expression(self, node: ast.expr) -> ast.expr:
        match node:
            case ast.BinOp(left, op, right):
                return self.operation(OPERATORS[type(op)], self.visit([left, right]), node)
            case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
                return self.operation(OPERATORS[type(op)], [self.visit(operand)], node)
            case ast.Compare():
                return self.comparison(node)
            case ast.BoolOp() | ast.IfExp():
                return self.widened(self.children(node), node, node)
            case ast.NamedExpr(target, value):
                return ast.NamedExpr(target, self.widened(self.visit(value), target, node))
            case ast.Subscript(owner, index, ast.Load()):
                return self.access("load", node, self.owner(owner), self.visit(index))
            case ast.Subscript(owner, index, ast.Store()):
                stand_in = _helper("Target", self.visit(owner), *self.site(node))
                return ast.Subscript(stand_in, self.visit(index), ast.Store())
            case ast.Slice(lower, upper, step):
                ends = [part or ast.Constant(None) for part in (lower, upper, step)]
                return _helper("slice_of", *self.visit(ends))
            case ast.Call():
                call = self.children(node)
                known = partial(
                    inline.callee, f"{self.notes}.stand_ins.get({id(node)})", self.new_variable()
                )
                call.func = self.inlined(
                    _helper("callee", call.func, *self.site(node)), node, known
                )
                return call
            case ast.Lambda():
                twin = self.function(node)
                assert isinstance(twin, ast.Lambda)
                return twin
            case ast.FormattedValue(value, conversion, spec):
                parts = self.visit([value, ast.Constant(conversion), spec or ast.Constant("")])
                return ast.FormattedValue(_helper("format_field", *parts), -1)
            case _ if isinstance(node, COMPREHENSIONS):
                return self.comprehension(node)
        return self.children(node)

    def comparison(self, node: ast.Compare) -> ast.expr:
        left, *others = self.visit([node.left, *node.comparators])
        op = node.ops[0]
        if len(others) > 1 and self.may_inline(node) and {*map(type, node.ops)} <= {*OPERATORS}:
            return self.chain(node, left, others)
        if len(others) > 1:
            operands = enumerate((left, *others))
            first, *rest = (_helper("Chained", x, *self.site(node, k)) for k, x in operands)
            return ast.Compare(first, node.ops, list(rest))
        if type(op) in OPERATORS:
            return self.operation(OPERATORS[type(op)], [left, *others], node, 0)
        if isinstance(op, ast.In | ast.NotIn):
            found = _helper("contains", left, *others, *self.site(node))
            return found if isinstance(op, ast.In) else ast.UnaryOp(ast.Not(), found)
        return ast.Compare(left, node.ops, others)

    def chain(self, node: ast.Compare, left: ast.expr, others: list[ast.expr]) -> ast.expr:
        """`a < b < c` as `a < (t := b) and t < c`."""
        links = []
        for position, (op, right) in enumerate(zip(node.ops, others, strict=True)):
            kept = self.new_variable()
            if position + 1 < len(others):
                right = ast.NamedExpr(_target(kept), right)
            links.append(self.operation(OPERATORS[type(op)], [left, right], node, position))
            left = _name(kept)
        return ast.BoolOp(ast.And(), links)

    def comprehension(
        self, node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
    ) -> ast.expr:
        outer, clauses = self.notes, []
        for clause in node.generators:
            self.notes, target, iterable = self.iteration(clause)
            clauses.append(ast.comprehension(target, iterable, self.visit(clause.ifs), 0))
        twin: ast.expr
        if isinstance(node, ast.DictComp):
            twin = ast.DictComp(self.visit(node.key), self.visit(node.value), clauses)
        elif isinstance(node, ast.GeneratorExp):
            twin = _helper("iterator", ast.ListComp(self.visit(node.elt), clauses))
        else:
            twin = type(node)(self.visit(node.elt), clauses)
        self.notes = outer
        return twin
