"""Makes the copy of a function that the direct call runs.

The copy keeps the file, the lines and the variables of the original, so that a debugger steps
through it. Its operators, subscripts and calls go through `runtime`, and it is handed the `Notes`
that the front end found for the call, which it looks up by the `id` of each original node.
"""

from __future__ import annotations

import ast
import copy
from functools import lru_cache
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, TypeVar

from pir.graph.recursion import deep_recursion
from pir.lang.limits import PYTHON_FRAMES
from pir.lang.source import (
    COMPREHENSIONS,
    OPERATORS,
    Definition,
    Source,
    own_nodes,
    parameters_of,
    source_of,
)

RUNTIME = "_pir"  # the closure variable that holds the runtime
NOTES = "_pir_notes"  # the keyword parameter that takes the notes

N = TypeVar("N", bound=ast.AST)


def rewritten(function: FunctionType, runtime: ModuleType) -> FunctionType:
    """The copy, which shares the globals and the closure of the original."""
    names = function.__code__.co_freevars
    code = _compile(source_of(function), names)
    cells = dict(zip(names, function.__closure__ or (), strict=True)) | {RUNTIME: CellType(runtime)}
    closure = tuple(cells[name] for name in code.co_freevars)
    twin = FunctionType(code, function.__globals__, None, function.__defaults__, closure)
    twin.__kwdefaults__ = function.__kwdefaults__
    return twin


@lru_cache(maxsize=512)
def _compile(source: Source, free_names: tuple[str, ...]) -> CodeType:
    """Compiles the function inside another, whose parameters stand for its closure."""
    definition = source.definition
    module = ast.parse(f"def outer({', '.join((RUNTIME, *free_names))}): pass")
    outer = module.body[0]
    assert isinstance(outer, ast.FunctionDef)
    with deep_recursion(PYTHON_FRAMES):
        inner = _Rewriter().function(definition, outermost=True)
        outer.body = [ast.Expr(inner) if isinstance(inner, ast.Lambda) else inner]
        if isinstance(inner, ast.FunctionDef) and inner.name not in free_names:
            outer.body.insert(0, ast.Global([inner.name]))
        code = compile(ast.fix_missing_locations(module), source.file, "exec", dont_inherit=True)
    for _ in ("module", "outer"):
        code = next(item for item in code.co_consts if isinstance(item, CodeType))
    return code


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


class _Rewriter:
    """Builds a new tree. The original stays as it is, since the front end reads it too."""

    def __init__(self) -> None:
        self.notes = NOTES  # the variable that holds the notes here
        self.variables = 0

    def new_variable(self) -> str:
        self.variables += 1
        return f"{RUNTIME}_{self.variables}"

    def site(self, node: ast.AST, *part: int) -> tuple[ast.expr, ast.expr]:
        key: Any = (id(node), *part) if part else id(node)
        return _name(self.notes), ast.Constant(key)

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
        notes, site = self.site(node)
        needed = ast.Compare(site, [ast.In()], [ast.Attribute(notes, "conversions", ast.Load())])
        widen = ast.Assign([_target(name)], _helper("widen", _name(name), notes, site))
        return _at(ast.If(needed, [widen], []), place)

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
                parts = self.visit([value, target.value, target.slice])
                return [_at(ast.Expr(_helper("store", *parts, *self.site(target))), node)]
            case ast.Assign(targets):
                return [self.children(node), *self.widenings(targets, node)]
            case ast.AnnAssign(target, _, value):
                plain = ast.Assign([target], value) if value else ast.Pass()
                return self.statement(ast.copy_location(plain, node))
            case ast.AugAssign():
                return self.update(node)
            case ast.Return(ast.expr() as value):
                return [
                    _at(ast.Return(_helper("widen", self.visit(value), *self.site(node))), node)
                ]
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
            name = f"op_i{OPERATORS[type(node.op)]}"
            return _helper(name, old, self.visit(node.value), *self.site(node))

        target = node.target
        if isinstance(target, ast.Name):
            assignment = ast.Assign([_target(target.id)], updated(_name(target.id)))
            return [_at(assignment, node), *self.widenings([target], node)]
        if not isinstance(target, ast.Subscript):
            return [node]
        owner, index = f"{RUNTIME}_owner", f"{RUNTIME}_index"
        place = _name(owner), _name(index), *self.site(target)
        steps = (
            ast.Assign([_target(owner)], self.visit(target.value)),
            ast.Assign([_target(index)], self.visit(target.slice)),
            ast.Expr(_helper("store", updated(_helper("load", *place)), *place)),
        )
        return [_at(step, node) for step in steps]

    def iteration(self, node: ast.For | ast.comprehension) -> tuple[str, ast.expr, ast.expr]:
        """Pairs each item with its notes. Gives their variable, the target and the iterable."""
        iterable = _helper("iterate", self.visit(node.iter), *self.site(node))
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
        notes = self.new_variable()
        first, later = (
            _at(ast.Assign([_target(notes)], _helper("child", *self.site(node), number)), node)
            for number in (ast.Constant(0), ast.Constant(1))
        )
        twin = copy.copy(node)
        twin.test, twin.orelse = self.under(notes, node.test), self.visit(node.orelse)
        twin.body = [later, *self.visit(node.body)]
        leaves = any(isinstance(part, ast.Break | ast.Return) for part in own_nodes(node.body))
        if isinstance(node.test, ast.Constant) and not leaves:
            twin.body.insert(0, _at(ast.Expr(_helper("stream")), node))
        return [first, twin]

    def expression(self, node: ast.expr) -> ast.expr:
        match node:
            case ast.BinOp(left, op, right):
                return _helper(
                    f"op_{OPERATORS[type(op)]}", *self.visit([left, right]), *self.site(node)
                )
            case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
                return _helper(f"op_{OPERATORS[type(op)]}", self.visit(operand), *self.site(node))
            case ast.Compare():
                return self.comparison(node)
            case ast.BoolOp() | ast.IfExp():
                return _helper(
                    "widen", ast.copy_location(self.children(node), node), *self.site(node)
                )
            case ast.NamedExpr(target, value):
                return ast.NamedExpr(
                    target, _helper("widen", self.visit(value), *self.site(target))
                )
            case ast.Subscript(owner, index, ast.Load()):
                return _helper("load", *self.visit([owner, index]), *self.site(node))
            case ast.Subscript(owner, index, ast.Store()):
                stand_in = _helper("Target", self.visit(owner), *self.site(node))
                return ast.Subscript(stand_in, self.visit(index), ast.Store())
            case ast.Slice(lower, upper, step):
                ends = [part or ast.Constant(None) for part in (lower, upper, step)]
                return _helper("slice_of", *self.visit(ends))
            case ast.Call():
                call = self.children(node)
                call.func = _helper("callee", call.func, *self.site(node))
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
        if len(others) > 1:
            operands = enumerate((left, *others))
            first, *rest = (_helper("Chained", x, *self.site(node, k)) for k, x in operands)
            return ast.Compare(first, node.ops, list(rest))
        if type(op) in OPERATORS:
            return _helper(f"op_{OPERATORS[type(op)]}", left, *others, *self.site(node, 0))
        if isinstance(op, ast.In | ast.NotIn):
            found = _helper("contains", left, *others, *self.site(node))
            return found if isinstance(op, ast.In) else ast.UnaryOp(ast.Not(), found)
        return ast.Compare(left, node.ops, others)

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
