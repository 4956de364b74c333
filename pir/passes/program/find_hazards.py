"""Marks the accesses that may read an unwritten element or race, for the simulator to check.

It runs before any access is moved or removed. A later pass that does either keeps the marks true:
an access of its own making has none, unless it stands for one that had.
"""

from pir.graph.analysis.contests import contests, racing
from pir.graph.analysis.dependence import Dependences
from pir.graph.analysis.written import doubtful_reads
from pir.graph.program.nodes import Hazard, Store
from pir.passes.state import ProgramState


def find_hazards(state: ProgramState) -> None:
    analysis = Dependences(state.program)
    scopes = analysis.scopes
    doubtful = set(doubtful_reads(state.program, scopes, analysis.facts))
    for memory, accesses in scopes.accesses.items():
        if memory.space not in ("sram", "dram"):
            continue
        if not doubtful.isdisjoint(accesses):
            for access in accesses:
                if access in doubtful or isinstance(access, Store):
                    access.hazards |= Hazard.UNWRITTEN
        for contest in contests(accesses, scopes):
            for access in racing(contest, analysis):
                access.hazards |= Hazard.RACE
        for access in accesses:
            if access in doubtful:
                state.decide(access.loc, f"the run checks that {memory.name} is written by now")
            if Hazard.RACE in access.hazards:
                state.decide(access.loc, f"the run checks that no task races on {memory.name}")
