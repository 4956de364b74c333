"""A random kernel as a tree of text templates, which the shrinker can cut without breaking it."""

import ast
import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Expr:
    """`template` has a `{}` for each part.

    With no `type` it keeps an index in bounds, a loop finite or a float sum exact, and the shrinker
    changes only its parts.
    """

    type: str | None
    template: str
    parts: tuple["Expr", ...] = ()

    def __str__(self):
        return self.template.format(*self.parts)


@dataclass(frozen=True)
class Statement:
    line: Expr
    body: tuple["Statement", ...] = ()
    otherwise: tuple["Statement", ...] = ()
    feature: str = ""  # what it counts as in the coverage table
    essential: bool = False  # a loop would not end without it
    simpler: tuple[Expr, ...] = ()  # lines that could stand in for this one
    opener: Expr | None = None  # with this line first, the body could stand alone

    def lines(self):
        yield str(self.line)
        if self.line.template.endswith(":"):
            yield from indented(self.body)
        if self.otherwise:
            yield "else:"
            yield from indented(self.otherwise)


def text(template, *parts):
    """An untyped expression. Parts may be plain names and numbers."""
    return typed(None, template, *parts)


def typed(type, template, *parts):
    parts = (part if isinstance(part, Expr) else Expr(None, str(part)) for part in parts)
    return Expr(type, template, tuple(parts))


def line(template, *parts, body=(), otherwise=(), **fields):
    return Statement(text(template, *parts), tuple(body), tuple(otherwise), **fields)


def indented(block):
    lines = [each for statement in block for each in statement.lines()]
    return ["    " + each for each in lines or ["pass"]]


def walk(block):
    for statement in block:
        yield statement
        yield from walk(statement.body + statement.otherwise)


FILE = '''\
"""Random kernel {seed}. Run it with `python -m tests.random_kernels FILE` or `bin/test -a FILE`."""

import math

import numpy as np

import pir

rng = np.random.default_rng
IS_NUMPY = {is_numpy}


{functions}@pir.kernel
{kernel}


def arguments():
    return [{arguments}
    ]


@pir.app(dict())
def Random{seed}():
    return pir.Case(kernel, args=arguments(), rtol=0, atol=0)
'''


@dataclass(frozen=True)
class Kernel:
    seed: int
    arguments: dict[str, str]  # each parameter's value, as source text
    functions: tuple[Statement, ...]
    body: tuple[Statement, ...]
    is_numpy: bool = False  # it is also a plain NumPy function, with the same results

    def source(self):
        body = "\n".join(indented(self.body))
        used = [name for name in self.arguments if re.search(rf"\b{name}\b", body)]
        return FILE.format(
            seed=self.seed,
            is_numpy=self.is_numpy,
            functions="".join(
                f"@pir.func\n{tidy(function.lines())}\n\n\n" for function in self.functions
            ),
            kernel=tidy([f"def kernel({', '.join(used)}):", body]),
            arguments="".join(f"\n        {self.arguments[name]}," for name in used),
        )


def tidy(lines):
    """Drops the brackets that templates put around everything."""
    return ast.unparse(ast.parse("\n".join(lines)))
