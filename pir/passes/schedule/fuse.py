"""Removes a temporary array by working out each element where it is read.

nest i < n: t[i] = a[i] * b[i]
nest i < n: c[i] = t[i] + 1        becomes        nest i < n: c[i] = a[i] * b[i] + 1
"""

from collections.abc import Hashable
from itertools import repeat
from math import prod

from pir.graph.analysis.flat import divided, place_of
from pir.graph.program.build import known
from pir.graph.program.form import Form
from pir.graph.program.nodes import (
    ALL_LANES,
    Access,
    Block,
    Effect,
    Index,
    Load,
    Loop,
    Memory,
    Nest,
    Op,
    Reduce,
    Store,
    Tap,
    Value,
    walk,
)
from pir.graph.program.rewrite import Cloner, Emitter, nodes
from pir.passes.schedule.lanes import lane_step
from pir.passes.schedule.place_temporaries import fits_on_chip
from pir.passes.schedule.sites import Sites, share_of
from pir.passes.state import ProgramState

_MOST_GROWTH = 16  # statements that repeating a body at several reads may add
_MANY_TERMS = 1 << 12  # of a reduction, over all its results
_LARGEST = 0.6  # of the chip
_SLACK = 1.5  # a stencil reads a little less than all of an array, and a pad a little more


def fuse_expressions(state: ProgramState) -> None:
    """Removes the temporary arrays that lie inside one expression."""
    fuser = _Fuser(state)
    for memory in list(fuser.sites.allocs):
        if memory.temporary and not memory.is_named:
            fuser.fuse(memory, may_repeat=False)


def fuse_statements(state: ProgramState) -> None:
    """Removes the temporary arrays that cost more to keep than to work out again."""
    fuser, changed = _Fuser(state), True
    while changed:
        made = [memory for memory in fuser.sites.allocs if memory.temporary]
        # Backward, an array's readers already stand where they will end up.
        tries = [*zip(made, repeat(False)), *zip(reversed(made), repeat(True))]
        changed = any([fuser.fuse(*each) for each in tries])  # noqa: C419


class _Fuser:
    def __init__(self, state: ProgramState) -> None:
        self.state = state
        self.sites = Sites(state.program)
        self.facts = self.sites.facts

    def fuse(self, memory: Memory, may_repeat: bool) -> bool:
        sites = self.sites
        if memory not in sites.allocs:
            return False
        makers = [sites.nest_of(store) for store in sites.stores[memory]]
        if not sites.loads[memory]:
            checks = any(nest and self._may_fail(nest) for nest in makers)
            if checks or not all(map(self._is_in_range, sites.stores[memory])):
                return False
        elif len(makers) != 1 or not makers[0] or not self._inline(makers[0], memory, may_repeat):
            return False
        pairs = zip(makers, sites.stores[memory], strict=True)
        for statement in [*(nest or store for nest, store in pairs), sites.allocs.pop(memory)]:
            sites.remove(statement)
        if memory.is_named:
            self.state.decide(memory.loc, f"{memory.name} is worked out where it is read")
        return True

    def _inline(self, maker: Nest, memory: Memory, may_repeat: bool) -> bool:
        store, reads = maker.body[-1], self._reads(memory)
        if not (isinstance(store, Store) and memory.filled and _fills(maker, store) and reads):
            return False
        firsts = [same[0] for same in reads]
        if not self._pays(maker, firsts, may_repeat):
            return False
        bodies = [self._body_at(maker, store, load) for load in firsts]
        if not all(
            self._reads_the_same(maker, body, load)
            for (body, _), load in zip(bodies, firsts, strict=True)
        ):
            return False
        for (body, value), same in zip(bodies, reads, strict=True):
            site = self.sites[same[0]]
            at = site.block.index(same[0])
            site.block[at:at] = body
            self.sites.add(body, site, repeat(site.position))
            if isinstance(value, Op | Reduce) and memory.is_named and value in body:
                value.name = memory.name
            for load in same:
                self.sites.remove(load)
            for node in nodes(site.block):
                node.map_operands(lambda old: value if old in same else old)  # noqa: B023
        return True

    def _reads(self, memory: Memory) -> list[list[Load]] | None:
        """The loads that give one value, together. None if an index must be checked."""
        groups: dict[Hashable, list[Load]] = {}
        for load in self.sites.loads[memory]:
            if not self.sites.nest_of(load) or self._is_indirect(load):
                return None
            key = id(self.sites[load].block), load.enable, place_of(load, self.facts).key()
            groups.setdefault(key, []).append(load)
        return [sorted(g, key=self.sites[g[0]].block.index) for g in groups.values()]

    def _is_indirect(self, access: Access) -> bool:
        """Whether its nest reads its indices from memory."""
        nest, pending = self.sites.nest_of(access), list(access.indices)
        while pending:
            value = pending.pop()
            if isinstance(value, Op | Load | Reduce) and nest in self.sites[value].around:
                if not isinstance(value, Op):
                    return True
                pending += value.args
        return False

    def _is_in_range(self, store: Store) -> bool:
        if self.sites.nest_of(store):
            return not self._is_indirect(store)
        return self.facts.stays_inside(store)

    def _may_fail(self, nest: Nest) -> bool:
        def is_doubtful(load: Load) -> bool:
            may_be_unwritten = load.memory in self.sites.allocs and not load.memory.filled
            return may_be_unwritten or self._is_indirect(load)

        inside = walk(nest.body)
        return any(isinstance(s, Tap) or (isinstance(s, Load) and is_doubtful(s)) for s in inside)

    def _pays(self, maker: Nest, loads: list[Load], may_repeat: bool) -> bool:
        sites, inside = self.sites, list(walk(maker.body))
        if any(sites[load].task is not sites[maker].task for load in loads):
            return False
        if any(self._is_too_large([maker, sites.nest_of(load) or load]) for load in loads):
            return False
        times = sum(sites.repeats(sites.beyond(load, maker)) for load in loads)
        times_each = times / max(1, prod(maker.most))
        once, plain = len(loads) == 1 and times_each <= 1, not any(x.enable for x in loads)
        if self._may_fail(maker):  # then it must still visit every element
            once = plain = once and plain and times_each == 1
        if any(isinstance(each, Nest | Loop) for each in inside):
            return once and plain and self._takes_loops(loads[0], maker)
        if once or not may_repeat or self._may_fail(maker):
            return once
        sources = [each for each in inside if isinstance(each, Load)]
        kinds = {(each.memory, place_of(each, self.facts).key()) for each in sources}
        if (len(loads) - 1) * (len(inside) - 1) > _MOST_GROWTH:
            return False
        if not sources or (len(loads) == 1 and times_each <= _SLACK):
            return True
        in_order = all(lane_step(x, maker.indices[-1], self.facts) in (0, 1) for x in sources)
        saves_traffic = times_each * len(kinds) <= len(kinds) + 1 + times_each
        return in_order and saves_traffic and not fits_on_chip(loads[0].memory, self.state.arch)

    def _is_too_large(self, statements: Block) -> bool:
        """Sections can part statements, but one statement must fit the chip."""
        return share_of(statements, self.state.arch) > _LARGEST

    def _takes_loops(self, load: Load, maker: Nest) -> bool:
        """Whether a reduction here could still have its lanes on any axis, and its copies."""
        nest = self.sites.nest_of(load)
        own, new = (
            [x for x in walk([each]) if isinstance(x, Reduce)] for each in (nest or load, maker)
        )
        if own and any(map(self._is_heavy, own + new)):
            return False
        atoms = (atom for index in load.indices for atom in self.facts.form(index).terms)
        is_affine = not any(isinstance(a, Op) and nest in self.sites[a].around for a in atoms)
        return nest is not None and nest.par is None and is_affine

    def _is_heavy(self, reduction: Reduce) -> bool:
        """Whether it had better have a nest to itself. One with two reductions gets lanes alone."""
        results = self.sites.repeats(self.sites[reduction].around)
        return results * prod(reduction.most) >= _MANY_TERMS

    def _body_at(self, maker: Nest, store: Store, load: Load) -> tuple[Block, Value]:
        """The maker's body for the element that a load reads, and that element."""
        clone, emit = Cloner(), Emitter([], maker.loc)
        clone.values = dict(zip(store.indices, load.indices, strict=True))
        for original in maker.body[:-1]:
            statement, emit.loc = clone(original), original.loc
            if isinstance(statement, Effect) and load.enable:
                statement.enable = emit.both(statement.enable, load.enable)
            if isinstance(original, Op) and (form := self._without_division(statement)):
                clone.values[original] = emit.linear(form)
            else:
                emit.block.append(statement)
        for inner in walk(emit.block):
            if isinstance(inner, Loop | Nest):
                self.facts.enter(inner)
        return emit.block, clone.value(store.value)

    def _without_division(self, op: object) -> Form | None:
        """A reshape divides an index, and the index that it is now given may undo that."""
        if not (isinstance(op, Op) and op.opcode in ("idiv", "imod")):
            return None
        divisor, form = known(op.args[1]) or 0, self.facts.exact(op.args[0])
        if divisor < 1 or not all(isinstance(atom, Index) for atom in form.terms):
            return None
        forms = divided(op.args[0], divisor, self.facts)
        return forms and forms[op.opcode == "imod"]

    def _reads_the_same(self, maker: Nest, body: Block, load: Load) -> bool:
        """Whether nothing writes what the body reads, between its old place and the load."""
        sites, outermost = self.sites, self.sites.beyond(load, maker)[0]
        start, end = sites[maker].position, sites.end_of(outermost)
        return not any(
            start < sites[store].position <= end
            and not (
                sites.nest_of(store) is outermost
                and isinstance(outermost, Nest)
                and self._is_undisturbed(read, store, outermost, body)
            )
            for read in walk(body)
            if isinstance(read, Load)
            for store in sites.stores[read.memory]
        )

    def _is_undisturbed(self, load: Load, store: Store, nest: Nest, body: Block) -> bool:
        """Whether no other point of the nest writes the element that the load reads."""
        facts = self.facts
        may_scatter = nest.par == ALL_LANES  # then several points may write one element
        if place_of(load, facts) == place_of(store, facts) and not may_scatter:
            return True
        inside = list(walk([nest, *body]))
        moving: set[object] = {i for s in inside if isinstance(s, Nest) for i in s.indices}
        moving.update(inside)

        def lies_below(low: Value, high: Value) -> bool:
            tops = facts.ceilings(facts.form(low), lambda atom: atom not in moving)
            bottoms = facts.ceilings(facts.form(high).scaled(-1), lambda atom: atom not in moving)
            return any(facts.highest(top.plus(bottom)) < 0 for top in tops for bottom in bottoms)

        pairs = zip(load.indices, store.indices, strict=True)
        return any(lies_below(a, b) or lies_below(b, a) for a, b in pairs)


def _fills(nest: Nest, store: Store) -> bool:
    """Whether each point of the nest writes the element with its own indices."""
    moving = [index for index in store.indices if known(index) != 0]
    sizes = [size for size in store.memory.shape if size != 1]
    return (
        store.enable is None
        and moving == nest.indices
        and sizes == [n for n in nest.most if n != 1]
    )
