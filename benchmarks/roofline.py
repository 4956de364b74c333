"""The fewest cycles that a kernel could take on a chip. The compiler never sees this."""

from collections import Counter
from math import prod

from pir.graph.program.nodes import Access, Load, Op, Store, Term, Value, walk
from pir.lang.frontend.staging import stage
from pir.passes.schedule.sites import Sites
from tungsten.grid import site_counts


def roofline(kernel, args, chip, params=None):
    """The larger of the compulsory bytes over peak bandwidth, and of operations over all stages.

    Each array that is read counts once, and so does each that is written. A table counts only
    for as many elements as are looked up. Loops count with the most iterations that they can
    have, so it is fair only to kernels with fixed bounds.
    """
    program = stage(kernel, args, params or {})
    sites, statements = Sites(program), list(walk(program.body))
    outside = {*program.parameters, *program.returned}
    touched = Counter()
    for each in statements:
        if isinstance(each, Access) and (each.memory in outside or each.memory.data):
            touched[each.memory, isinstance(each, Store)] += _repeats(sites, each)
    size = sum(
        min(prod(m.shape), count) * m.dtype.itemsize
        for (m, writes), count in touched.items()
        if writes or m in program.parameters or m.data
    )

    on_data: set[Value] = set()  # the rest only makes addresses
    operations = 0
    for each in statements:
        if isinstance(each, Load) or (isinstance(each, Op) and not on_data.isdisjoint(each.args)):
            on_data.add(each)
        if isinstance(each, Term) or (isinstance(each, Op) and each in on_data):
            operations += _repeats(sites, each)
    stages = chip.lanes * chip.pcu.stages * site_counts(chip)["pcu"]
    return max(size * chip.clock_ghz / chip.peak_gbps, operations / stages)


def _repeats(sites, statement):
    around = sites[statement].around
    counts = (
        x.most if hasattr(x, "most") else [sites.facts.most_trips(x) or 1]
        for x in around
        if hasattr(x, "body")
    )
    return prod(map(prod, counts))
