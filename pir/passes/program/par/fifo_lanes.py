"""Decides whether a loop that uses FIFOs can take lanes without adding a deadlock.

A vector `put` or `get` moves its lanes one by one if it must, so alone it waits for nothing new.
But what follows a `get` in the body waits until all its lanes are in. That is safe if the tasks
which fill the FIFO cannot be waiting for what follows.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product

import networkx as nx

from pir.graph.analysis.scopes import Scopes
from pir.graph.program.build import known
from pir.graph.program.nodes import Access, Load, Loop, Memory, Store, Tap, Task
from pir.passes.program.par.obstacle import Obstacle

Users = dict[Task | Loop, list[Access]]  # the FIFO accesses of a loop, and of what runs beside it


def by_end(accesses: Iterable[Access]) -> list[list[Access]]:
    """The puts into each FIFO, and the gets of each of its readers."""
    ends: dict[tuple[Memory, int | None], list[Access]] = defaultdict(list)
    for access in accesses:
        ends[access.memory, access.reader if isinstance(access, Load) else None].append(access)
    return list(ends.values())


def examine_fifos(
    loop: Loop, own: list[Access], scopes: Scopes, most_depth: int
) -> list[Memory] | Obstacle:
    """The FIFOs that need room for the elements which the loop's lanes hold back."""
    if obstacle := _unknown_places(loop, own):
        return obstacle
    gets = [access for access in own if isinstance(access, Load)]
    if gets and scopes.places[loop].daemon and _has_effects(loop):
        loc = gets[0].loc
        reason = f"a daemon's input may end while line {loc.line} waits for a whole vector"
        return Obstacle(reason, [loc])
    waits = list(_waits_for_all_lanes(own))
    users = _users_beside(loop, scopes) if waits else {}
    others = _flow(users).to_undirected()
    others.add_nodes_from(access.memory for access in own)
    for get, later in waits:
        if nx.has_path(others, get.memory, later.memory):
            fifos = _in_step(loop, users | {loop: own}, scopes)
            if fifos and all(fifo.shape[0] <= most_depth for fifo in fifos):
                return fifos
            reason = (
                f"line {get.loc.line} would wait for a whole vector from {get.memory.name}, whose"
                f" producer may be waiting for line {later.loc.line} to use {later.memory.name}"
            )
            return Obstacle(reason, [get.loc, later.loc])
    return []


def _unknown_places(loop: Loop, own: list[Access]) -> Obstacle | None:
    """Why it cannot be told beforehand which element of a FIFO belongs to which lane."""
    for end in by_end(own):
        name = end[0].memory.name
        for access in end:
            line = access.loc.line
            if isinstance(access, Load) and access.peek:
                return Obstacle(f"line {line} peeks at {name}, one element at a time", [access.loc])
            if isinstance(access, Load) and access.enable is not None and end[1:]:
                reason = f"line {line} is one of several gets from {name}, and has a condition"
                return Obstacle(reason, [access.loc])
        if end[1:] and known(loop.step) is None:
            reason = f"it uses {name} several times in an iteration, and has a run-time step"
            return Obstacle(reason, [end[0].loc, end[1].loc])
    return None


def _has_effects(loop: Loop) -> bool:
    """Whether an iteration does anything that can be seen before the loop has ended."""
    return any(
        isinstance(statement, Tap) or (isinstance(statement, Store) and not statement.indices)
        for statement in loop.body
    )


def _waits_for_all_lanes(own: list[Access]) -> Iterator[tuple[Access, Access]]:
    """Each get, with each access that cannot begin until the get has all its lanes."""
    interleaved = len(by_end(own)) < len(own)  # that moves gets up the body, and puts down
    for (position, get), (other, access) in product(enumerate(own), repeat=2):
        if not isinstance(get, Load):
            continue
        if isinstance(access, Store):
            waits = position < other or interleaved or access.memory is get.memory
        else:
            waits = access.enable not in (None, get.enable) and (position < other or interleaved)
        if waits:
            yield get, access


def _users_beside(loop: Loop, scopes: Scopes) -> Users:
    here = scopes.places[loop]
    users: Users = defaultdict(list)
    for memory, accesses in scopes.accesses.items():
        for access in accesses if memory.space == "fifo" else ():
            there = scopes.places[access]
            if there.beside(here):
                branch = next(each for each in there.tasks if each not in here.tasks)
                users[branch[1]].append(access)
            elif there.daemon and there.daemon is not here.daemon:
                users[there.daemon].append(access)
    return users


def _flow(users: Users) -> "nx.DiGraph[Task | Loop | Memory]":
    """An edge from each user to the FIFOs that it puts into, and to it from the others."""
    flow: nx.DiGraph[Task | Loop | Memory] = nx.DiGraph()
    for user, accesses in users.items():
        flow.add_edges_from(
            (user, each.memory) if isinstance(each, Store) else (each.memory, user)
            for each in accesses
        )
    return flow


def _in_step(loop: Loop, users: Users, scopes: Scopes) -> list[Memory]:
    """The FIFOs of the loop's network, if that has no feedback and moves an element at a time.

    Each task then uses each of its FIFOs once in every iteration of one loop. So the elements that
    lanes hold back on one path are as many as must wait on any other.
    """
    flow = _flow(users)
    network = nx.node_connected_component(flow.to_undirected(), loop)
    for accesses in (accesses for user, accesses in users.items() if user in network):
        together = len({scopes.places[access][:2] for access in accesses}) == 1
        once = len(by_end(accesses)) == len(accesses)
        if not together or not once or any(access.enable is not None for access in accesses):
            return []
    if not nx.is_directed_acyclic_graph(flow.subgraph(network)):
        return []
    return [node for node in flow if isinstance(node, Memory) and node in network]
