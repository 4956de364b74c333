"""Finds the accesses that need not wait for the end of an earlier loop, only for its row."""

from pir.graph.affine import INT_MAX, Facts
from pir.graph.build import known
from pir.graph.dependence import Dependences
from pir.graph.program import Access, Loop


def may_follow_by_row(first: Access, second: Access, analysis: Dependences) -> bool:
    """Whether they are in neighbouring loops, and each iteration needs none later than itself."""
    here, there = analysis.scopes.places[first], analysis.scopes.places[second]
    level = here.shared_depth(there)
    if here.position > there.position or level in (len(here.loops), len(there.loops)):
        return False
    leader, follower = here.loops[level], there.loops[level]
    return _count_alike(leader, follower, analysis.facts) and analysis.never_ahead(
        analysis.subscripts(first, second), leader, follower
    )


def _count_alike(leader: Loop, follower: Loop, facts: Facts) -> bool:
    """Whether the follower's firings are the leader's, or every so many of them."""
    if leader.stop is None or follower.stop is None or leader.enable is not follower.enable:
        return False
    start, step = known(leader.start), known(leader.step)
    return (
        start is not None
        and 0 < (step or 0) * follower.stride <= INT_MAX
        and (start, step) == (known(follower.start), known(follower.step))
        and facts.form(leader.stop) == facts.form(follower.stop)
        and leader.lanes == follower.lanes
        and (leader.skip, leader.stride) in ((0, 1), (follower.skip, follower.stride))
    )
