"""Tells whether a loop's iterations are independent, but for what they add up."""

from dataclasses import dataclass, field

from pir.graph.analysis.affine import Facts
from pir.graph.analysis.reductions import Reduction, find_reduction
from pir.graph.analysis.scopes import Scopes
from pir.graph.program.build import known
from pir.graph.program.form import Form
from pir.graph.program.nodes import (
    Access,
    Alloc,
    Block,
    Carry,
    Index,
    Load,
    Loop,
    Memory,
    Nest,
    Node,
    Op,
    Program,
    Reduce,
    Store,
    Tap,
    Value,
    walk,
)
from pir.graph.program.rewrite import nodes


class RefusedError(Exception):
    """Says why a loop stays as it is."""


@dataclass
class Verdict:
    """What a loop adds up: its variables, and the elements that it updates again and again."""

    sums: dict[Carry | Store, Reduction] = field(default_factory=dict)
    varying: set[object] = field(default_factory=set)  # all that it defines


def examine(loop: Loop, facts: Facts) -> Verdict:
    _check_form(loop)
    inside, verdict = list(walk(loop.body)), Verdict()
    indices = [index for each in inside if isinstance(each, Nest) for index in each.indices]
    verdict.varying = {loop.index, *loop.carries, *indices}
    for each in inside:
        if not isinstance(each, Op) or not verdict.varying.isdisjoint(each.args):
            verdict.varying.add(each)
    for nest in (each for each in loop.body if isinstance(each, Nest)):
        if not isinstance(nest, Reduce) and not verdict.varying.isdisjoint(nest.operands()):
            raise RefusedError(
                f"the bounds at line {nest.loc.line} change from one iteration to the next"
            )

    for carry in loop.carries:
        found = _reduction(carry, carry.next, carry, loop.body)
        if found is None:
            raise RefusedError(f"each iteration needs the `{carry.name}` of the one before")
        verdict.sums[carry] = found
    private = {each.memory for each in inside if isinstance(each, Alloc)}
    for memory in dict.fromkeys(each.memory for each in inside if isinstance(each, Store)):
        accesses = [each for each in inside if isinstance(each, Access) and each.memory is memory]
        if memory not in private and not _keep_apart(accesses, loop, verdict, facts):
            store, total = _element_sum(memory, accesses, loop, verdict, facts)
            verdict.sums[store] = total
    return verdict


def _check_form(loop: Loop) -> None:
    if loop.par != 1 or loop.sequential:
        raise RefusedError("it says how it is to run")
    if loop.stop is None or not known(loop.step):
        raise RefusedError("it has no count that is known as it starts, or no fixed step")
    for each in walk(loop.body):
        if isinstance(each, Alloc) and not (each.memory.temporary and each.memory.filled):
            raise RefusedError(f"it makes `{each.memory.name}`")
        if isinstance(each, Access) and each.memory.space == "fifo":
            raise RefusedError(f"it uses the FIFO `{each.memory.name}`")
        if isinstance(each, Tap):
            raise RefusedError(f"line {each.loc.line} prints or checks in order")
        is_free = isinstance(each, Nest) and each.par is None
        if not (is_free or isinstance(each, Op | Access | Alloc) or not each.blocks()):
            raise RefusedError(f"line {each.loc.line} inside it runs as it is written")


def _reduction(seed: Value, result: Value, sink: Node, block: Block) -> Reduction | None:
    """Of floats, a product is not reordered, and no nest may see a partial result."""
    scopes = Scopes(Program(name="", loc=sink.loc, parameters=[], body=block))
    found = find_reduction(seed, result, sink, scopes)
    if (
        found is None
        or found.opcode == "fmul"
        or any(op.opcode == "select" for op in found.updates)
    ):
        return None
    nested = (node for each in block for body in each.blocks() for node in nodes(body))
    return found if all(found.derived.isdisjoint(node.operands()) for node in nested) else None


def _keep_apart(accesses: list[Access], loop: Loop, verdict: Verdict, facts: Facts) -> bool:
    """Whether some index of the memory differs between any two iterations."""
    step = abs(known(loop.step) or 0)

    def separates(forms: list[Form]) -> bool:
        outer = [Form({a: n for a, n in f.terms.items() if is_outer(a)}) for f in forms]
        factor = outer[0].terms.get(loop.index, 0)
        if not factor or any(each != outer[0] for each in outer):
            return False
        rests = [form.plus(outer[0], -1) for form in forms]
        if not all(isinstance(atom, Index) for rest in rests for atom in rest.terms):
            return False
        return max(map(facts.highest, rests)) - min(map(facts.lowest, rests)) < abs(factor) * step

    def is_outer(atom: Value) -> bool:
        return atom is loop.index or atom not in verdict.varying

    by_axis = zip(*(access.indices for access in accesses), strict=True)
    return any(separates([facts.form(index) for index in indices]) for indices in by_axis)


def _element_sum(
    memory: Memory, accesses: list[Access], loop: Loop, verdict: Verdict, facts: Facts
) -> tuple[Store, Reduction]:
    """All that a loop does with the memory must be one update, as in `c[i, j] += x`."""
    load, store = accesses[0], accesses[-1]
    nest = next((x for x in loop.body if isinstance(x, Nest) and store in x.body), None)
    block, own = (nest.body, nest.indices) if nest else (loop.body, [])
    if len(accesses) == 2 and isinstance(load, Load) and isinstance(store, Store) and load in block:
        forms = [[*map(facts.form, each.indices)] for each in accesses]
        atoms = {atom for form in forms[0] for atom in form.terms}
        is_steady = forms[0] == forms[1] and verdict.varying.isdisjoint(atoms - {*own})
        is_alone = not nest or sum(isinstance(each, Store) for each in block) == 1
        total = _reduction(load, store.value, store, block)
        if is_steady and is_alone and total and load.enable is store.enable:
            return store, total
    lines = " and ".join(map(str, sorted({each.loc.line for each in accesses})))
    raise RefusedError(f"two iterations may reach one element of `{memory.name}`, at line {lines}")
