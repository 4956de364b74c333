"""Makes a loop's variables come out right when its iterations go side by side."""

from pir.graph.analysis.conditions import all_of, assignment
from pir.graph.analysis.reductions import Reduction
from pir.graph.analysis.running import Leader
from pir.graph.program.build import MASK, constant, new_carry
from pir.graph.program.nodes import Block, Carry, Loop, Value
from pir.graph.program.rewrite import Emitter, computed_from
from pir.passes.program.par.independence import Independence
from tungsten.number_types import U32
from tungsten.ops import OPS, operation_for


def vectorize(loop: Loop, lanes: int, independence: Independence) -> None:
    loop.lanes = loop.stride = lanes
    for carry, reduction in independence.reductions.items():
        emit = Emitter(loop.body, reduction.updates[0].loc)
        _reduce(carry, reduction.opcode, reduction.contribution(emit), emit)
    for carry in independence.assignments:
        emit = Emitter(loop.body, carry.next.loc if carry.next.loc.line else loop.loc)
        chosen = all_of(assignment(carry).conditions, emit)
        _take_last(carry, chosen, emit("reduce_or", chosen), emit)
    for leader in independence.leaders:
        _lead(loop, leader)
    # These come last, so that they also serve the operations that were just added.
    for flag, reduction in independence.latches.items():
        _latch(loop, flag, reduction)


def add_place(loop: Loop, leader: Leader) -> None:
    """Adds a follower that says which iteration is in the lead, to settle ties between copies."""
    emit = Emitter(loop.body, leader.test.loc)
    place = new_carry(loop, constant(0, U32), U32, "place")
    leads = all_of([*leader.guards, leader.test], emit)
    place.next = emit("select", leads, _place(loop, emit), place, type=U32)
    leader.followers.append(place)


def best_of_copies(
    leader: Leader, own: dict[Carry, list[Carry]], block: Block
) -> dict[Value, Value]:
    """The last values of the best and its followers, from each copy's own. See `add_place`."""
    emit, members = Emitter(block, leader.test.loc), [leader.best, *leader.followers]
    beats, equals = (operation_for(name, leader.type).name for name in ("lt", "eq"))

    def winner(rivals: list[list[Value]]) -> list[Value]:
        if len(rivals) == 1:
            return rivals[0]
        a, b = winner(rivals[: len(rivals) // 2]), winner(rivals[len(rivals) // 2 :])
        places = (b[-1], a[-1]) if leader.keeps_first else (a[-1], b[-1])
        wins_tie = emit("and", emit(equals, a[0], b[0]), emit("ult", *places))
        wins = emit("or", emit(beats, *leader.sides(a[0], b[0])), wins_tie)
        return [
            emit("select", wins, y, x, name=x.name, type=x.type) for x, y in zip(a, b, strict=True)
        ]

    copies = zip(*(own[member] for member in members), strict=True)
    best = winner([[part.final for part in copy] for copy in copies])
    return {member.final: value for member, value in zip(members, best, strict=True)}


def _reduce(carry: Carry, opcode: str, lanewise: Value, emit: Emitter) -> Value:
    total = emit(f"reduce_{opcode}", lanewise, type=carry.type)
    carry.next = emit(opcode, carry, total, name=carry.name, type=carry.type)
    return total


def _take_last(carry: Carry, chosen: Value, happens: Value, emit: Emitter) -> None:
    last = emit("reduce_last", assignment(carry).value, chosen, type=carry.type)
    carry.next = emit("select", happens, last, carry, name=carry.name)


def _lead(loop: Loop, leader: Leader) -> None:
    """Only the lane with the best key can have the last word, so that one alone is tested."""
    emit, best = Emitter(loop.body, leader.test.loc), leader.best
    guard, worst = all_of(leader.guards, emit), constant(OPS[leader.extreme].identity or 0)
    top = _reduce(best, leader.extreme, emit("select", guard, leader.key, worst), emit)
    chosen = emit("and", guard, emit(operation_for("eq", leader.type).name, leader.key, top))
    happens = emit(leader.test.opcode, *leader.sides(best, top))
    if leader.keeps_first:
        place = _place(loop, emit)
        chosen = emit("ieq", place, _first(chosen, place, emit))
    else:
        happens = emit("and", happens, emit("reduce_or", chosen))
    for follower in leader.followers:
        _take_last(follower, chosen, happens, emit)


def _latch(loop: Loop, flag: Carry, reduction: Reduction) -> None:
    """Gives each lane the flag as the lanes before it leave it."""
    emit = Emitter(loop.body, reduction.updates[0].loc)
    lanewise = emit("and", reduction.contribution(emit), 1, type=flag.type)
    readers = computed_from(flag, loop.body)
    later = [statement for statement in loop.body if statement in readers]
    loop.body[:] = [statement for statement in loop.body if statement not in readers]

    place = _place(loop, emit)
    if reduction.opcode == "or":
        so_far = emit("ult", _first(lanewise, place, emit), place)
    else:
        so_far = emit("ule", place, _first(emit.negation(lanewise), place, emit))
    running = emit(reduction.opcode, flag, so_far, name=flag.name, type=flag.type)
    for statement in later:
        statement.map_operands(lambda value: running if value is flag else value)
    loop.body += later
    _reduce(flag, reduction.opcode, lanewise, emit)


def _place(loop: Loop, emit: Emitter) -> Value:
    """A number from 1 up that grows from each iteration to the next, whatever the step's sign."""
    sign = emit("sshr", loop.step, 31)
    ends = (emit("xor", end, sign) for end in (loop.index, loop.start))
    return emit("iadd", emit("isub", *ends), 1, type=U32)


def _first(chosen: Value, place: Value, emit: Emitter) -> Value:
    return emit("reduce_umin", emit("select", chosen, place, MASK, type=U32), type=U32)
