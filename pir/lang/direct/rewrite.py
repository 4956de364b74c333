"""Makes the copy of a function that the direct call runs.

The copy keeps the file, the lines and the variables of the original, so that a debugger steps
through it. Its operators, subscripts and calls go through `runtime`, and it is handed the `Notes`
that the front end found for the call, which it looks up by the `id` of each original node.
Where the `Hints` show an operator's usual case, the copy does that without a call.
"""

from __future__ import annotations

import ast
import copy
from functools import lru_cache, partial
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, TypeVar

from pir.graph.recursion import deep_recursion
from pir.lang.direct import cases
from pir.lang.direct.cases import RUNTIME
from pir.lang.direct.hints import Hints
from pir.lang.direct.inliner import (
    NOTES,
    Inliner,
    is_one_line,
    name_node,
    on_first_line,
    runtime_call,
    target_node,
)
from pir.lang.limits import PYTHON_FRAMES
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


class _Rewriter(Inliner):
    """Builds a new tree. The original stays as it is, since the front end reads it too."""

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
        spec.kw_defaults.append(runtime_call("Notes"))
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
        line = on_first_line(ast.Pass(), place)
        if id(node) not in self.conversions:
            return line
        return on_first_line(
            ast.Assign([target_node(name)], self.widened(name_node(name), node, line)), place
        )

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
                return [on_first_line(ast.Expr(self.access("store", target, *parts)), node)]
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
                return [
                    on_first_line(ast.Return(self.widened(self.visit(value), node, node)), node)
                ]
            case ast.Assert(test, message):
                reason = self.visit(message) if message else ast.Constant(ast.unparse(test))
                failed = ast.UnaryOp(ast.Not(), self.visit(test))
                return [
                    on_first_line(
                        ast.If(failed, [ast.Expr(runtime_call("fail", reason))], []), node
                    )
                ]
            case ast.For():
                return [self.for_loop(node)]
            case ast.While():
                return self.while_loop(node)
            case ast.With(_, body):  # only ever `np.errstate`
                return [on_first_line(ast.Pass(), node), *self.visit(body)]
            case ast.Match():  # only in code that never runs; its patterns must stay as they are
                return [node]
        return [self.children(node)]

    def update(self, node: ast.AugAssign) -> list[ast.stmt]:
        def updated(old: ast.expr) -> ast.expr:
            return self.operation(OPERATORS[type(node.op)], [old, self.visit(node.value)], node)

        target = node.target
        if isinstance(target, ast.Name):
            assignment = ast.Assign([target_node(target.id)], updated(name_node(target.id)))
            return [on_first_line(assignment, node), *self.widenings([target], node)]
        if not isinstance(target, ast.Subscript):
            return [node]
        owner, index = f"{RUNTIME}_owner", f"{RUNTIME}_index"
        place = name_node(owner), name_node(index)
        steps = (
            ast.Assign([target_node(owner)], self.owner(target.value)),
            ast.Assign([target_node(index)], self.visit(target.slice)),
            ast.Expr(
                self.access("store", target, updated(self.access("load", target, *place)), *place)
            ),
        )
        return [on_first_line(step, node) for step in steps]

    def owner(self, node: ast.expr) -> Any:
        """What is subscripted. If that is a row, no variable gets it, and so it can be reused."""
        if not isinstance(node, ast.Subscript):
            return self.visit(node)
        row = runtime_call(
            "load_row", self.owner(node.value), self.visit(node.slice), *self.site(node)
        )
        return ast.copy_location(row, node)

    def access(self, helper: str, node: ast.Subscript, *args: ast.expr) -> ast.expr:
        if isinstance(node.slice, ast.Tuple) and node.slice.elts:
            helper += "_tuple"
        call = runtime_call(helper, *args, *self.site(node))
        return self.inlined(call, node, cases.element) if helper == "load" else call

    def iteration(self, node: ast.For | ast.comprehension) -> tuple[str, ast.expr, ast.expr]:
        """Pairs each item with its notes. Gives their variable, the target and the iterable."""
        outer = self.may_assign
        self.may_assign &= isinstance(node, ast.For)
        items, self.may_assign = self.visit(node.iter), outer
        if id(node) not in self.unrolled and is_one_line(node.iter):
            return self.notes, self.visit(node.target), items
        iterable = runtime_call("iterate", items, *self.site(node))
        notes = self.new_variable()
        target = ast.Tuple([target_node(notes), self.under(notes, node.target)], ast.Store())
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
            on_first_line(
                ast.Assign([target_node(name)], runtime_call("child", *self.site(node), number)),
                node,
            )
            for name, number in ((notes, ast.Constant(0)), (later, ast.Constant(1)))
        ]
        twin = copy.copy(node)
        twin.test, twin.orelse = self.under(notes, node.test), self.visit(node.orelse)
        twin.body = [
            on_first_line(ast.Assign([target_node(notes)], name_node(later)), node),
            *self.visit(node.body),
        ]
        leaves = any(isinstance(part, ast.Break | ast.Return) for part in own_nodes(node.body))
        if isinstance(node.test, ast.Constant) and not leaves:
            twin.body.insert(0, on_first_line(ast.Expr(runtime_call("stream")), node))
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
                stand_in = runtime_call("Target", self.visit(owner), *self.site(node))
                return ast.Subscript(stand_in, self.visit(index), ast.Store())
            case ast.Slice(lower, upper, step):
                ends = [part or ast.Constant(None) for part in (lower, upper, step)]
                return runtime_call("slice_of", *self.visit(ends))
            case ast.Call():
                call = self.children(node)
                if id(node) in self.on_arrays and isinstance(call.func, ast.Attribute):
                    name = ast.Constant(call.func.attr)
                    call.func = runtime_call("method", call.func.value, name, *self.site(node))
                known = partial(
                    cases.callee, f"{self.notes}.stand_ins.get({id(node)})", self.new_variable()
                )
                call.func = self.inlined(
                    runtime_call("callee", call.func, *self.site(node)), node, known
                )
                return call
            case ast.Lambda():
                twin = self.function(node)
                assert isinstance(twin, ast.Lambda)
                return twin
            case ast.FormattedValue(value, conversion, spec):
                parts = self.visit([value, ast.Constant(conversion), spec or ast.Constant("")])
                return ast.FormattedValue(runtime_call("format_field", *parts), -1)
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
            first, *rest = (runtime_call("Chained", x, *self.site(node, k)) for k, x in operands)
            return ast.Compare(first, node.ops, list(rest))
        if type(op) in OPERATORS:
            return self.operation(OPERATORS[type(op)], [left, *others], node, 0)
        if isinstance(op, ast.In | ast.NotIn):
            found = runtime_call("contains", left, *others, *self.site(node))
            return found if isinstance(op, ast.In) else ast.UnaryOp(ast.Not(), found)
        return ast.Compare(left, node.ops, others)

    def chain(self, node: ast.Compare, left: ast.expr, others: list[ast.expr]) -> ast.expr:
        """`a < b < c` as `a < (t := b) and t < c`."""
        links = []
        for position, (op, right) in enumerate(zip(node.ops, others, strict=True)):
            kept = self.new_variable()
            if position + 1 < len(others):
                right = ast.NamedExpr(target_node(kept), right)
            links.append(self.operation(OPERATORS[type(op)], [left, right], node, position))
            left = name_node(kept)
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
            twin = runtime_call("iterator", ast.ListComp(self.visit(node.elt), clauses))
        else:
            twin = type(node)(self.visit(node.elt), clauses)
        self.notes = outer
        return twin
