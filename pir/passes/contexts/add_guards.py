"""Gives each access with a hazard the guards that check it. They take no hardware."""

from functools import partial
from itertools import count

from pir.graph.analysis.contests import contests
from pir.graph.analysis.scopes import Scopes
from pir.graph.blueprint import AccessSite, TapSite
from pir.graph.program.nodes import Access, Hazard, Load, Store
from pir.passes.state import ContextState
from tungsten.netlist import Guard, GuardKind


def add_guards(state: ContextState) -> None:
    scopes, shadows = state.graph.scopes, count()
    for memory, accesses in scopes.accesses.items():
        ordered = [each for each in accesses if each.hazards & (Hazard.UNWRITTEN | Hazard.SUM)]
        if not all(isinstance(access, Store) for access in ordered):
            shadow, level = next(shadows), len(scopes.home(memory).loops)
            for access in ordered:
                _add_guard(state, access, _order_kind(access), shadow, level)
        shared = [access for access in accesses if Hazard.RACE in access.hazards]
        for shadow, (level, parties) in zip(shadows, contests(shared, scopes), strict=False):
            for party, members in enumerate(sorted(parties, key=partial(_gets_first, scopes))):
                for access in members:
                    kind: GuardKind = "owns" if isinstance(access, Store) else "shares"
                    _add_guard(state, access, kind, shadow, level, party)


def _gets_first(scopes: Scopes, party: list[Access]) -> bool:
    """Such a task waits for the others in the direct call, which then finds the race there."""
    place = scopes.places[party[0]]
    return any(
        scopes.places[get].tasks == place.tasks and scopes.places[get].position < place.position
        for memory, accesses in scopes.accesses.items()
        if memory.space == "fifo"
        for get in accesses
        if isinstance(get, Load)
    )


def _order_kind(access: Access) -> GuardKind:
    if Hazard.SUM in access.hazards:
        return "needs_if_summed" if Hazard.UNWRITTEN in access.hazards else "summed"
    return "defines" if isinstance(access, Store) else "needs"


def _add_guard(
    state: ContextState, access: Access, kind: GuardKind, shadow: int, level: int, party: int = 0
) -> None:
    graph = state.graph
    place, layout = graph.scopes.places[access], graph.plan.layouts[access.memory]
    tasks = [task.name for group, task in place.tasks if not group.of_copies]
    told = AccessSite(
        memory=access.memory.name,
        task=[graph.program.name, *tasks][-1],
        writes=isinstance(access, Store),
        may_race=Hazard.RACE in access.hazards,
        pitches=list(layout.pitches),
        skew=layout.skew,
        offset=layout.offset,
    )
    state.source.sites.append(TapSite(kind="access", access=told, **access.loc._asdict()))
    places = [graph.scopes.places[node].position for node in (*place.loops, access)]
    graph.starts[access].guards.append(
        Guard(
            kind=kind,
            shadow=shadow,
            level=level,
            party=party,
            places=places,
            site=len(state.source.sites) - 1,
            order=list(graph.scopes.source_order(access)),
            **access.loc._asdict(),
        )
    )
