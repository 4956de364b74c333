"""Cuts a failing kernel down, for as long as it still fails."""

from dataclasses import replace

from tests.random_kernels.tree import Expr, Statement

LITERALS = {
    "i32": ("0", "1"),
    "u32": ("pir.u32(1)",),
    "f32": ("1.0",),
    "boolean": ("True", "False"),
}


def shrink(kernel, fails):
    """`fails(kernel)` must be false of a kernel that a cut has made invalid."""
    tried = {kernel.source()}
    progress = True
    while progress:
        progress = False
        for cuts in (statement_cuts, line_cuts):
            # After a cut that works, go on from the same position: earlier ones have just failed.
            position = 0
            while position < len(candidates := list(smaller_kernels(kernel, cuts))):
                candidate = candidates[position]
                source = candidate.source()
                if source not in tried and len(source) < len(kernel.source()) and fails(candidate):
                    kernel, progress = candidate, True
                else:
                    position += 1
                tried.add(source)
    return kernel


def smaller_kernels(kernel, cuts):
    for body in smaller_blocks(kernel.body, cuts):
        yield replace(kernel, body=body)
    for functions in smaller_blocks(kernel.functions, cuts):
        yield replace(kernel, functions=functions)


def smaller_blocks(block, cuts):
    """Last statement first, so that the uses of a name go before its definition."""
    for position, statement in reversed(list(enumerate(block))):
        before, after = block[:position], block[position + 1 :]
        for statements in cuts(statement):
            yield before + statements + after
        for name in ("otherwise", "body"):
            for inner in smaller_blocks(getattr(statement, name), cuts):
                yield (*before, replace(statement, **{name: inner}), *after)


def statement_cuts(statement):
    if not statement.essential:
        yield ()
    if statement.opener:
        opener = () if str(statement.opener) == "pass" else (Statement(statement.opener),)
        yield opener + statement.body
        if statement.otherwise:
            yield statement.otherwise


def line_cuts(statement):
    for smaller in (*statement.simpler, *smaller_expressions(statement.line)):
        yield (replace(statement, line=smaller),)


def smaller_expressions(expression):
    if expression.type:
        yield from (Expr(expression.type, literal) for literal in LITERALS[expression.type])
        yield from (part for part in descendants(expression) if part.type == expression.type)
    parts = expression.parts
    for position, part in enumerate(parts):
        for smaller in smaller_expressions(part):
            yield replace(expression, parts=(*parts[:position], smaller, *parts[position + 1 :]))


def descendants(expression):
    for part in expression.parts:
        yield part
        yield from descendants(part)
