"""Makes the NumPy program of a seed. Each statement is kept only if NumPy can run it exactly."""

import ast
import itertools
import warnings
from dataclasses import replace
from random import Random

import numpy as np

from tests.random_kernels.arrays.expressions import (
    MOST_SMALL,
    Scope,
    array,
    condition,
    indices,
    operand,
    view,
)
from tests.random_kernels.tree import Kernel, line

DTYPES = "int32", "int32", "float32", "float32", "int8", "uint8", "int16", "bool_"


def generate(seed):
    s = Scope(Random(seed), smalls=["n", "n", "p[0]", "p[1]"])
    arguments = {"n": str(s.rng.randint(0, MOST_SMALL)), "h": str(s.rng.randint(-4, 4) / 2)}
    arguments["p"] = f"rng({seed}).integers(0, {MOST_SMALL + 1}, 2).astype(np.int32)"
    for number in range(s.rng.randint(2, 4)):
        shape = (s.pick(19, 20, 33), s.pick(7, 19, 36)) if number == 0 else s.shape(False)
        s.arrays[f"a{number}"], dtype = shape, s.pick(*DTYPES[: 4 if number == 0 else None])
        arguments[f"a{number}"] = (
            f"rng({seed + number}).integers(-3, 5, {shape}).astype(np.{dtype})"
        )
    kernel, wanted = Kernel(seed, arguments, (), (), is_numpy=True), s.rng.randint(2, 5)
    names = (f"v{number}" for number in itertools.count())
    while len(kernel.body) < wanted:
        trial = s.inside()
        longer = replace(kernel, body=(*kernel.body, *statement(trial, names, 2)))
        if is_exact(longer):
            kernel, s = longer, trial
    results = [name for name in s.arrays if name.startswith("v") and s.chance(0.7)]
    while True:
        last = line(f"return {', '.join([*results, array(s, s.pick((), s.shape(False)), 2)])}")
        if is_exact(whole := replace(kernel, body=(*kernel.body, last))):
            return whole


def statement(s, names, nesting):
    makers = [_assign] * 3 + [_update] * 2 + [_name] * 2 + [_masked, _scatter]
    makers += [_loop, _loop, _branch, _rebind] if nesting else []
    return s.pick(*makers)(s, names, nesting)


def _target(s, may_be_open=True):
    while True:
        name = s.pick(*s.arrays)
        shape = s.pick(s.arrays[name], s.shape(may_be_open), s.shape(may_be_open))
        if target := view(s, shape, name):
            return target, shape, name


def _assign(s, *_):
    target, shape, name = _target(s)
    value = operand(s, shape, 2)
    if s.chance(0.4):  # overlapping
        value = f"{view(s, shape, name)} {s.pick('', f'+ {operand(s, shape, 1)}')}"
    return [line(f"{target}[...] = {value}")]


def _update(s, *_):
    target, shape, name = _target(s)
    value = view(s, shape, name) if s.chance(0.3) else operand(s, shape, 2)
    if s.chance(0.25):
        return [
            line(f"np.{s.pick('add', 'maximum')}({operand(s, shape, 1)}, {value}, out={target})")
        ]
    return [line(f"{target}[...] {s.pick('+=', '+=', '-=', '*=')} {value}")]


def _name(s, names, _):
    name, shape = next(names), s.shape(may_be_open=False)
    value = s.pick(
        view(s, shape),
        f"np.{s.pick('zeros', 'ones')}({shape}, {s.pick('int', 'float', 'np.int16')})",
        *[f"{array(s, shape, 2)} {s.pick('+', '*')} {operand(s, shape, 1)}"] * 2,
    )
    s.arrays[name] = shape if value else (1,)
    return [line(f"{name} = {value or 'np.ones(1)'}")]


def _masked(s, *_):
    target, shape, _ = _target(s, may_be_open=False)
    mask = condition(s, shape[: s.rng.randint(1, len(shape))], 0)
    value = s.pick("0", "n", f"{array(s, shape, 1)}[{mask}] - 1")
    return [line(f"{target}[{mask}] {s.pick('=', '=', '+=')} {value}")]


def _scatter(s, *_):
    target, (size, *rest), _ = _target(s, may_be_open=False)
    count = s.pick(1, 3, 17)
    places, value = indices(s, (count,), size), operand(s, (count, *rest), 1)
    return [line(f"{target}[{places}] {s.pick('=', '=', '+=')} {value}")]


def _block(s, names, nesting):
    return [each for _ in range(s.pick(1, 1, 2)) for each in statement(s, names, nesting - 1)]


def _loop(s, names, nesting):
    index = "ij"[nesting - 1]
    bounds = s.pick("4", "1, 4", "n", "n + 1", "3, -1, -1", "0, 4, 2")
    body = _block(s.inside(index, index, index), names, nesting)
    return [line(f"for {index} in range({bounds}):", body=body)]


def _branch(s, names, nesting):
    sides = [_block(s.inside(), names, nesting) for _ in range(s.pick(1, 2))]
    test = s.pick(f"{s.pick(*s.smalls)} > 1", f"{array(s, (), 1)} > 0")
    return [line(f"if {test}:", body=sides[0], otherwise=sides[1] if sides[1:] else ())]


def _rebind(s, names, _):
    """Variables that take new arrays, or each other's, in a loop or a branch."""
    shape, dtype, own = s.shape(may_be_open=False), s.pick("int", "float"), []
    for _ in range(s.pick(1, 2, 3)):
        own.append((next(names), f"{array(s, shape, 1)}.astype({dtype})"))
    starts, own = [line(f"{name} = {value}") for name, value in own], [name for name, _ in own]
    s.arrays |= dict.fromkeys(own, shape)

    def new():
        value = f"{view(s, shape, s.pick(*own))} {s.pick('+', '-')} {operand(s, shape, 1)}"
        return f"({value}).astype({dtype})"

    if s.chance(0.5):  # they only change places, so a later write is as in NumPy
        body = [line(f"{view(s, shape, own[0])}[...] = {new()}")]
        body.append(line(f"{', '.join(own)} = {', '.join(own[1:] + own[:1])}"))
    else:
        body = [line(f"{', '.join(own)} = {', '.join([*own[1:], new()])}")]
    header = s.pick("for _ in range(n):", "for _ in range(3):", "if n > 1:")
    return [*starts, line(header, body=body)]


def is_exact(kernel):
    """Whether NumPy runs it, with no rounding and none of the chip's own rules for numbers."""
    try:
        with warnings.catch_warnings(action="error"):
            for takes_every_path in (False, True):
                tree = _Watch(takes_every_path).visit(ast.parse(kernel.source()))
                names = {"watched": _watched, "check_copy": _check_copy}
                exec(compile(ast.fix_missing_locations(tree), "<trial>", "exec"), names)
                args = names["arguments"]()
                names["kernel"](*args)
                for arg in args:
                    _watched(arg)
    except Exception:
        return False
    return True


class _Watch(ast.NodeTransformer):
    """Checks each value. Code that the arguments skip must compile, so one trial runs it all."""

    def __init__(self, takes_every_path):
        self.takes_every_path = takes_every_path

    def visit_Module(self, node):
        for definition in node.body:
            if isinstance(definition, ast.FunctionDef):
                definition.decorator_list = []
                if definition.name == "kernel":
                    self.visit(definition)
        return node

    def visit_If(self, node):
        node.test.left = self.visit(node.test.left)
        node.body, node.orelse = (
            self.generic_visit(ast.Module(side, [])).body for side in (node.body, node.orelse)
        )
        return [ast.Expr(node.test), *node.body, *node.orelse] if self.takes_every_path else node

    def visit_For(self, node):
        if self.takes_every_path:
            node.iter = ast.parse(f"range({MOST_SMALL + 1})", mode="eval").body
        return self.generic_visit(node)

    def visit_Assign(self, node):
        target = ast.unparse(node.targets[0])
        check = f"check_copy({target}, {ast.unparse(node.value)})" * target.endswith("]")
        return [*ast.parse(check).body, self.generic_visit(node)]

    def generic_visit(self, node):
        super().generic_visit(node)
        is_value = isinstance(node, ast.BinOp | ast.Call | ast.Compare | ast.Subscript | ast.Name)
        if is_value and not isinstance(getattr(node, "ctx", None), ast.Store):
            return ast.Call(ast.Name("watched", ast.Load()), [node], [])
        return node


def _check_copy(target, source):
    if np.result_type(source).kind == "f" and target.dtype.kind in "iu":
        limits = np.iinfo(target.dtype)
        if np.any((source < limits.min) | (source > limits.max)):
            raise ValueError("the chip saturates here")
    if target.ndim == 1 and np.shares_memory(target, source):
        steps = target.strides[0], source.strides[-1]
        if steps[0] != steps[1] and steps[0] * steps[1] >= 0:
            raise ValueError("NumPy itself overwrites such a source before it has read it")


def _watched(value):
    if isinstance(value, np.ndarray | np.generic):
        is_narrow_number = value.itemsize < 4 and not value.ndim
        if is_narrow_number or value.dtype in (np.uint64, np.float16):
            raise TypeError("the chip has another type here")
        if value.dtype.kind == "f":
            if (value * 4 % 1).any() or (abs(value) > 512).any():
                raise ValueError("a sum of such floats may round")
        elif (abs(value.astype(int)) > 1 << 13).any():
            raise ValueError("a product of such integers may wrap")
    return value
