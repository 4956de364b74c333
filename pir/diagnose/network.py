"""Explains the time that routed links take beyond that of ideal ones."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from pir.cost.links import way
from pir.diagnose.finding import Finding, counted, lines_text, suggest_option
from pir.diagnose.measured import Measured, Wait, loc_of
from pir.graph.program.nodes import Loc
from tungsten.netlist import Link

_CONGESTED = 0.15  # of the run, in which both ends of a link wait for it


def explain_network(
    run: Measured, path: Mapping[Wait, int], options: Mapping[str, Any]
) -> Finding | None:
    """Its gain is an estimate, from the routes of the links on the critical path."""
    lost: dict[int, float] = defaultdict(float)
    for wait, cycles in path.items():
        if wait.link is not None and run.links[wait.link].route:
            lost[wait.link] += cycles * _excess(run, wait, run.links[wait.link])
    edges = sorted((link for link in lost if lost[link] > 0), key=lambda link: -lost[link])
    if not edges:
        return None
    link = run.links[edges[0]]
    assert link.route
    sender, takers = run.senders[link.id][0], run.takers[link.id]
    switches = max(map(link.route.switches_to, range(len(link.sinks))))
    shared = " that it shares with other links" if _is_congested(run, link) else ""
    through = counted(switches, "router" if link.route.layer == "dynamic" else "static hop")
    summary = (
        f"The costliest link takes {f'`{link.name}`' if link.name else 'a value'} from line"
        f" {sender.loc.line} to {lines_text(taker.loc for taker in takers)}, through"
        f" {through}{shared}."
    )
    edges = [each for each in edges if lost[each] >= 0.1 * lost[link.id]]
    locs = [_producer(run, each) for each in edges]
    finding = Finding("network", locs, [summary], "", edges, gain=sum(lost.values()))
    units = (run.netlist.units[end] for e in edges for end in _ends(run.links[e]))
    if any(unit.pin for unit in units):
        finding.advice = f"Pin the tasks of {lines_text(locs)} nearer each other, or not at all."
    elif run.netlist.net == "dynamic":
        finding.remedies = [[suggest_option("net", "hybrid")]]
    else:
        seed = options.get("seed", 0)
        changes = [("fast", False), ("retime", True), ("seed", seed + 1), ("seed", seed + 2)]
        finding.remedies = [[suggest_option(*change)] for change in changes]
    return finding


def _producer(run: Measured, link: int) -> Loc:
    """A FIFO's link has the line that made the FIFO, and any other the line of its value."""
    return run.senders[link][0].loc if run.fifo(link) else loc_of(run.links[link])


def _ends(link: Link) -> list[int]:
    return [link.source, *(sink.unit for sink in link.sinks)]


def _excess(run: Measured, wait: Wait, link: Link) -> float:
    """The part of a wait for a routed link that the ideal network would save."""
    if _is_congested(run, link):
        return 1.0
    arch = run.netlist.arch
    sinks = range(len(link.sinks)) if wait.for_room else [run.takers[link.id].index(wait.actor)]
    latency = max(way(link, sink, arch).latency for sink in sinks)
    context = None if wait.for_room else run.senders[link.id][0].context
    tile = run.netlist.units[link.source].kind
    stages = arch.pipeline_cycles(tile, len(context.ops)) if context else 0
    return max(0, latency - arch.network.p2p_latency) / (latency + stages)


def _is_congested(run: Measured, link: Link) -> bool:
    """Its producer waits for room while all its readers wait for data: it is stuck between."""
    if not link.route or link.route.layer != "dynamic":
        return False
    counters = run.counters(link.id)
    unread = counters["valid"] - counters["sent"]  # cycles in which a reader left an element lying
    return bool(counters["stall"] - max(0, unread) > _CONGESTED * run.cycles)
