"""A model's run by layers. A layer is a node, with the nodes that were fused into its loops."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from pir.cost.activity import operations_of, peak_operations
from pir.cost.energy import charges, load_pj
from pir.diagnose.measured import Actor, Measured
from pir.graph.blueprint import Blueprint
from tungsten.arch import BURST_BYTES
from tungsten.turn_states import states_by_section

Json = dict[str, Any]

LOADS = "(loading sections)"
_ON_THE_PATH = 0.25  # of its cycles, for a layer to be more than a bystander
_LIMITS = {"stream": "DRAM", "compute": "arithmetic", "request": "addresses"}
_LIMITS |= dict.fromkeys(("read", "write", "port", "merge"), "scratchpads")


def layer_table(blueprint: Blueprint, state: Json) -> list[Json]:
    """In the model's order. The cycles add up to the run's."""
    assert blueprint.model
    nodes, sections, rows = blueprint.model.nodes, blueprint.sections, list[Json]()
    for number, own in states_by_section(state).items():
        rows += ({"section": number} | row for row in _layers(Measured(sections[number], own)))
    for row in rows:
        node = nodes.get(row["line"])
        row |= {"name": node.name if node else "(model)", "operator": node.operator if node else ""}
    if loads := state["cycle"] - sum(row["cycles"] for row in rows):
        blank = {"section": None, "line": 0, "operator": "", "dram_bytes": 0}
        blank |= {"operations": 0, "utilisation": 0}
        joules = load_pj(blueprint.netlist.arch, loads) / 1e12
        rows.append(blank | {"name": LOADS, "cycles": loads, "joules": joules, "limit": "loading"})
    for row in rows:
        row["share"] = round(row["cycles"] / max(1, state["cycle"]), 4)
    return rows


def _layers(run: Measured) -> Iterator[Json]:
    layer_of = _layer_of_each_context(run)
    operations, dram_bytes, cores = Counter[int](), Counter[int](), dict[int, Any]()
    arithmetic: dict[str, int] = {}
    computing: dict[int, list[int]] = defaultdict(list)
    for unit in run.netlist.units:
        arithmetic |= operations_of(unit, run.links, run.state["modules"])
    for actor, layer in layer_of.items():
        operations[layer] += (done := arithmetic.get(actor.name, 0))
        if actor.counters["firings"]:
            span = actor.counters["first"], actor.counters["last"] + 1
            core = (done, actor.busy), span
            cores[layer] = max(cores.get(layer, core), core)
            computing[layer] += span if done else ()

    def shares(actor: Actor) -> dict[int, float]:
        """An MC or a merge may serve several layers."""
        asked = Counter[int]()
        for each in filter(layer_of.__contains__, run.requesters(actor)):
            asked[layer_of[each]] += each.counters["firings"]
        return {layer: count / asked.total() for layer, count in (+asked).items()}

    for actor in (actor for actor in run.actors.values() if actor.role == "stream"):
        for layer, share in shares(actor).items():
            dram_bytes[layer] += round(share * actor.counters["bursts"] * BURST_BYTES)
    spent: dict[str, float] = defaultdict(float)
    for charge in charges(run.netlist, run.state):
        spent[charge.module] += charge.pj / 1e12
    joules: dict[int, float] = defaultdict(float)
    for name in filter(None, spent):
        for layer, share in shares(run.actors[name]).items():
            joules[layer] += share * spent[name]
    path: dict[int, Counter[str]] = defaultdict(Counter)
    for step in run.state["critical_path"]:
        actor = run.actors[step["module"]]
        works = step["kind"] in ("active", "bank", "carry", "dram")
        for layer, share in shares(actor).items():
            limit = _LIMITS.get(actor.role, "latency") if works else "latency"
            path[layer][limit] += round(share * step["cycles"])

    spans = {layer: span for layer, (_, span) in cores.items()}
    peak = peak_operations(run.netlist.arch)
    for layer, cycles in sorted(_divided(spans, run.state["cycle"]).items()):
        is_critical = path[layer].total() > _ON_THE_PATH * cycles
        lasted = max(computing[layer], default=0) - min(computing[layer], default=0)
        yield {
            "line": layer,
            "cycles": cycles,
            "dram_bytes": dram_bytes[layer],
            "operations": operations[layer],
            "utilisation": round(operations[layer] / (max(1, cycles, lasted) * peak), 4),
            "joules": joules[layer],
            "limit": path[layer].most_common(1)[0][0] if is_critical else "other layers",
        }


def _layer_of_each_context(run: Measured) -> dict[Actor, int]:
    """The line of its outermost unshared loop. One in none goes with the others of its line."""
    contexts = [actor for actor in run.actors.values() if actor.context and actor.role != "port"]
    loops = run.blueprint.loops
    lines = {each: [loops[n].line for n in each.loops if not loops[n].shared] for each in contexts}
    found = {each: own[0] for each, own in lines.items() if own}
    by_line = {actor.loc.line: layer for actor, layer in found.items()}
    return found | {
        each: by_line.get(each.loc.line, each.loc.line)
        for each in contexts
        if each not in found and (each.role == "compute" or each.loc.line in by_line)
    }


def _divided(spans: dict[int, tuple[int, int]], end: int) -> dict[int, int]:
    """Layers share the cycles in which they all work. Others go to the next, or else the last."""
    spans = spans or {1: (0, end)}
    cycles = dict.fromkeys(spans, 0.0)
    marks = sorted({0, end, *(min(mark, end) for span in spans.values() for mark in span)})
    for start, stop in pairwise(marks):
        working = [layer for layer, (first, last) in spans.items() if first <= start < last]
        waiting = [layer for layer, (first, _) in spans.items() if first == stop]
        owners = working or waiting or [max(spans, key=lambda layer: spans[layer][1])]
        for layer in owners:
            cycles[layer] += (stop - start) / len(owners)
    whole = {layer: int(count) for layer, count in cycles.items()}
    whole[max(whole, key=whole.__getitem__)] += end - sum(whole.values())
    return whole
