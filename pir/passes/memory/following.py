"""Finds the accesses that need not wait for the end of an earlier loop, only for its row."""

from pir.graph.analysis.affine import INT_MAX, Facts, static_firings
from pir.graph.analysis.dependence import Dependences
from pir.graph.program.build import known
from pir.graph.program.nodes import Access, Loop


def row_loop(first: Access, second: Access, analysis: Dependences) -> Loop | None:
    """The loop around `first` of which each iteration around `second` needs none later than itself.

    It stands beside the loop of `second`, or inside one more that runs a fixed number of times.
    """
    here, there = analysis.scopes.places[first], analysis.scopes.places[second]
    level = here.shared_depth(there)
    if here.position > there.position or level == len(there.loops):
        return None
    follower = there.loops[level]
    for leader in here.loops[level : level + 2]:
        if _count_alike(leader, follower, analysis.facts):
            subscripts = analysis.subscripts(first, second)
            # Otherwise some of the leader's rows send no token, so the follower must not need them.
            nested = leader.covers(follower) or follower.covers(leader)
            if analysis.never_ahead(subscripts, leader, follower) and (
                nested or analysis.row_for_row(subscripts, leader, follower)
            ):
                return leader
        if not static_firings(leader):
            break
    return None


def _count_alike(leader: Loop, follower: Loop, facts: Facts) -> bool:
    """Whether they have the same firings, or are copies that each have some of the same rows."""
    if leader.stop is None or follower.stop is None or leader.enable is not follower.enable:
        return False
    start, step = known(leader.start), known(leader.step)
    shares = {(loop.skip, loop.stride) for loop in (leader, follower)}
    return (
        start is not None
        and 0 < (step or 0) * max(leader.stride, follower.stride) <= INT_MAX
        and (start, step) == (known(follower.start), known(follower.step))
        and facts.form(leader.stop) == facts.form(follower.stop)
        and leader.lanes == follower.lanes
        and (len(shares) == 1 or leader.lanes == 1)
    )
