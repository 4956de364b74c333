"""Makes one nest of neighbouring products that differ only in their constants, to share an input.

    nest i, j: q[i, j] = sum(x[i, k] * u[k, j])
    nest i, j: r[i, j] = sum(x[i, k] * v[k, j])

become, with `u` and `v` stacked as `w`,

    nest n, i, j: both[n, i, j] = sum(x[i, k] * w[n, k, j])
"""

from collections.abc import Hashable
from dataclasses import replace
from itertools import groupby

from pir.graph.program.build import constant
from pir.graph.program.nodes import (
    Alloc,
    Const,
    Index,
    Load,
    Memory,
    Nest,
    Op,
    Reduce,
    Statement,
    Store,
    walk,
)
from pir.passes.schedule.blocking.anatomy import is_regular
from pir.passes.schedule.rows.chains import accesses_of
from pir.passes.schedule.sites import Sites
from pir.passes.state import ProgramState
from tungsten.number_types import I32


def stack_nests(state: ProgramState) -> None:
    sites, block = Sites(state.program), state.program.body
    working = [each for each in block if not isinstance(each, Op | Alloc)]
    for outline, run in groupby(working, lambda each: _outline(each, sites)):
        nests = [each for each in run if outline and isinstance(each, Nest)]
        if nests[1:]:
            gone = {*nests[1:], *(sites.allocs[accesses_of(nest)[-1].memory] for nest in nests)}
            results = _stack(nests, sites)
            block.insert(block.index(nests[0]), Alloc(memory=results, loc=results.loc))
            block[:] = (each for each in block if each not in gone)
            state.decide(nests[0].loc, f"{len(nests)} nests of one shape become one")


def _stack(nests: list[Nest], sites: Sites) -> Memory:
    """Makes the first nest do the work of all, and gives the array of their results."""
    first, which = nests[0], Index(type=I32, name="n", loc=nests[0].loc)
    for accesses in zip(*map(accesses_of, nests), strict=True):
        memories, own = [each.memory for each in accesses], accesses[0]
        if len(set(memories)) > 1:
            data = b"".join(each.data or b"" for each in memories) or None
            own.memory = replace(own.memory, shape=(len(nests), *own.memory.shape), data=data)
            own.indices = [which, *own.indices]
    for number, result in enumerate(memories):  # those of the store, which comes last
        for load in sites.loads[result]:
            load.memory, load.indices = own.memory, [constant(number), *load.indices]
    first.indices, first.most = [which, *first.indices], [len(nests), *first.most]
    first.extents = [constant(len(nests)), *first.extents]
    return accesses_of(first)[-1].memory


def _outline(nest: Statement, sites: Sites) -> Hashable:
    """All but its constants and its result, if it is a product whose result may move."""
    if type(nest) is not Nest or not is_regular(nest):
        return None
    *loads, store = accesses_of(nest)
    result, inside = store.memory, list(walk([nest]))
    summed = [x for each in inside if isinstance(each, Reduce) for x in accesses_of(each)]
    if not (
        {bool(each.memory.data) for each in summed} == {True, False}
        and result.temporary
        and result.filled
        and sites.stores[result] == [store]
        and all(map(sites.facts.stays_inside, (*loads, store, *sites.loads[result])))
    ):
        return None
    defined = [*inside, *(x for each in inside if isinstance(each, Nest) for x in each.indices)]
    numbers: dict[object, Hashable] = {each: number for number, each in enumerate(defined)}

    def details(each: Statement) -> Hashable:
        if isinstance(each, Load | Store) and (each.memory.data or each is store):
            return each.memory.shape, each.memory.dtype
        return tuple(getattr(each, name, None) for name in ("memory", "opcode", "identity", "type"))

    return tuple(
        (
            type(each).__name__,
            details(each),
            *((x.bits,) if isinstance(x, Const) else numbers.get(x, x) for x in each.operands()),
        )
        for each in inside
    )
