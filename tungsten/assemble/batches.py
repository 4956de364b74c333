"""Decides how many firings a context may compute at once, and where their values then lie.

In a batch each op runs for all the firings before the next op does. So nothing may come between
two of its firings, and nothing but a bank conflict may cut it short.
"""

from tungsten import netlist as nl
from tungsten.modules.context.register_file import MOST_ROWS, RegisterFile
from tungsten.modules.context.register_plan import RegisterPlan, fixed_trips, is_ragged
from tungsten.modules.wiring import Wiring
from tungsten.runtime.native import VECTOR

LONGEST_SPAN = 1 << 30  # firings in an iteration, so that counting them cannot overflow


def is_conditional(item: nl.Input | nl.Output) -> bool:
    return isinstance(item.enable, str) or not item.enable


def looks_ahead(spec: nl.Context, level: int) -> bool:
    """Whether a loop knows that an iteration is its last."""
    carried = any(item.level == level and item.init is not None for item in spec.inputs)
    return level == 0 or not (carried or spec.counters[level - 1].proceed != 1)


def lay_out(file: RegisterFile, wiring: Wiring, interval: int) -> tuple[int, int]:
    """Gives the most firings in a batch, and the outermost level whose iterations one spans."""
    plan = file.plan
    if interval > 1 or not _can_batch(plan) or not _carries_follow(plan):
        return 1, plan.depth
    top, span = plan.depth, 1
    while top > 1 and _restarts_quietly(plan.context, top):
        span *= fixed_trips(plan.context.counters[top - 1]) or 0
        if not 0 < span <= LONGEST_SPAN:
            break
        top -= 1
    return _place_values(file, wiring, top), top


def _has_business(spec: nl.Context, level: int) -> bool:
    """Whether a tap fires, or a buffer turns, as an iteration ends."""
    rotates = spec.access and spec.access.buffers > 1 and spec.access.buffer_level == level
    return bool(rotates) or any(tap.level == level for tap in spec.taps)


def _can_batch(plan: RegisterPlan) -> bool:
    spec, depth = plan.context, plan.depth
    ends: list[nl.Input | nl.Output] = [item for item in spec.inputs if item.level == depth]
    ends += spec.outputs
    return (
        depth > 0
        and looks_ahead(spec, depth)
        and not (spec.guards or _has_business(spec, depth) or any(map(is_conditional, ends)))
        and (spec.access is None or spec.access.kind in ("read", "write", "request"))
    )


def _carries_follow(plan: RegisterPlan) -> bool:
    """Whether each carry has an op of its own to make it, and no earlier op reads it."""
    made = {item.result: n for n, item in enumerate(plan.instructions) if item.level == plan.depth}
    for name, following in plan.nexts.items():
        position = made.pop(following, None)
        if position is None:
            return False
        if any(plan.slot(name) in item.operands for item in plan.instructions[:position]):
            return False
    return True


def _restarts_quietly(spec: nl.Context, level: int) -> bool:
    """Whether only counters change between the end of this loop and its next start."""
    outer = level - 1
    return (
        looks_ahead(spec, outer)
        and not _has_business(spec, outer)
        and all(item.level != outer for item in spec.inputs)
        and all(item.level != outer for item in spec.outputs)
        and all(carry.level != level for carry in spec.carries)
    )


def _place_values(file: RegisterFile, wiring: Wiring, top: int) -> int:
    """Gives columns to all that changes in a batch. Returns the rows of the shortest."""
    plan = file.plan
    spec, rows = plan.context, MOST_ROWS
    for name, following in plan.nexts.items():
        file.put_carry(plan.slot(name), following)

    own: list[int] = []
    for item in spec.inputs:
        if item.level == plan.depth and item.register is not None:
            sink = wiring.by_id[item.port.link].ends[item.port.sink]
            own += [plan.slot(item.register), plan.masks[item.register]]
            if sink.link.lanes in (1, VECTOR) and not sink.initial:
                file.put_in_ring(plan.slot(item.register), sink.link)
                rows = min(rows, sink.link.wrap + 1)
    for counter in spec.counters[top - 1 :]:
        own += [plan.slot(name) for name in (counter.index, counter.first) if name is not None]
    if is_ragged(spec.counters[-1]):
        own.append(plan.counted_lanes)

    results = [item.result for item in plan.instructions if item.level >= top]
    filled = {slot: VECTOR if slot in plan.vectors else 1 for slot in results}  # lanes, by slot
    sent = [(out.link, plan.slot(out.value)) for out in spec.outputs if out.level == plan.depth]
    if spec.access and plan.access and spec.access.kind != "write":
        own.append(plan.access.data)
        filled[plan.access.data] = spec.access.lanes if plan.access.data in plan.vectors else 1
        if spec.access.link is not None and spec.access.kind == "request":
            own.append(plan.access.mask)
            sent.append((spec.access.link, plan.access.data))
    for number, slot in sent:
        link = wiring.by_id[number]
        rows = min(rows, link.wrap + 1)
        if link.lanes in (1, VECTOR) and filled.get(slot) == link.lanes and slot not in file.moved:
            file.put_in_ring(slot, link)

    for slots, put in ((own, file.put_in_column), (results, file.put_in_workspace)):
        for slot in slots:
            if slot not in file.moved:
                put(slot)
    return rows
