"""Saves a pass over an array that is first filled, and then added to."""

from collections.abc import Hashable
from itertools import pairwise

from pir.graph.analysis.affine import Facts
from pir.graph.program.nodes import (
    Access,
    Block,
    Const,
    Load,
    Nest,
    Op,
    Statement,
    Store,
    Value,
    walk,
)
from pir.graph.program.rewrite import nodes


def forward_fills(block: Block, facts: Facts) -> None:
    """`c[i, j] = 0` and then `c[i, j] += x` become `c[i, j] = 0 + x`."""
    for fill, update in pairwise([each for each in block if _writes(each)]):
        first, *others = _accesses(fill)
        if others or not (isinstance(first, Store) and isinstance(first.value, Const)):
            continue
        span = block[block.index(fill) + 1 : block.index(update) + 1]
        touching = [x for x in walk(span) if isinstance(x, Access) and x.memory is first.memory]
        if [type(each) for each in touching] != [Load, Store] or touching[1] not in walk([update]):
            continue
        load, region = touching[0], _region(fill, first, facts)
        assert isinstance(load, Load)
        if region and all(_region(update, each, facts) == region for each in touching):
            for node in nodes(span):
                node.map_operands(lambda old: first.value if old is load else old)  # noqa: B023
            (update.body if isinstance(update, Nest) else block).remove(load)
            block.remove(fill)


def _writes(statement: Statement) -> bool:
    return any(isinstance(each, Store) for each in walk([statement]))


def _accesses(statement: Statement) -> list[Statement]:
    return [each for each in walk([statement]) if not isinstance(each, Op) and each.blocks() == []]


def _region(statement: Statement, access: Access, facts: Facts) -> Hashable:
    """The elements that an access surely reaches, if each index follows one axis at most."""
    axes: dict[Value, Value] = {}
    if isinstance(statement, Nest) and not statement.enable and access in statement.body:
        axes = dict(zip(statement.indices, statement.extents, strict=True))
    elif not isinstance(statement, Store):
        return None
    region, unused = [], set(axes)
    for form in map(facts.form, access.indices):
        moving = [(form.terms[a], facts.form(axes[a]).key()) for a in form.terms if a in axes]
        still = frozenset((atom, n) for atom, n in form.terms.items() if atom not in axes)
        if len(moving) > 1 or not unused >= axes.keys() & form.terms:
            return None
        unused -= form.terms.keys()
        region.append((*moving, still, form.offset))
    return None if unused or access.enable else tuple(region)
