"""The `cost` of `state.json`."""

from collections import defaultdict
from typing import Any

from pir.cost import energy
from pir.cost.activity import operations_of, peak_operations
from pir.cost.area import chip_area, used_area
from pir.graph.blueprint import Blueprint
from tungsten.turn_states import states_by_section

TOTALS = ("chip_mm2", "used_mm2", "joules", "watts", "operations", "utilisation")
DYNAMIC = (
    "operations",
    "pipelines",
    "scratchpads",
    "bank_ports",
    "buffers",
    "hops",
    "dram_commands",
)


def bill(blueprint: Blueprint, state: dict[str, Any]) -> dict[str, Any]:
    arch, sections = blueprint.netlist.arch, [each.netlist for each in blueprint.sections]
    area, ns = chip_area(arch, blueprint.netlist.net), state["cycle"] / arch.clock_ghz
    parts = dict.fromkeys([*DYNAMIC, "loads", "network_clocks"], 0.0)
    lines: dict[tuple[str, int], float] = defaultdict(float)
    operations, running = 0, 0
    for number, own in states_by_section(state).items():
        netlist = sections[number]
        links, running = netlist.links_by_id(), running + own["cycle"]
        for part, pj, origin, _ in energy.charges(netlist, own):
            place = origin if origin.line else blueprint
            parts[part] += pj
            lines[place.file, place.line] += pj
        parts["network_clocks"] += own["cycle"] * energy.clocks_pj(netlist)
        for unit in netlist.units:
            operations += sum(operations_of(unit, links, own["modules"]).values())
    parts["loads"] = energy.load_pj(arch, state["cycle"] - running)
    parts |= energy.background_pj(arch, state["dram"], ns)
    parts["static"] = sum(area.values()) * arch.cost.static_mw_per_mm2 * ns
    joules = {part: pj / 1e12 for part, pj in parts.items()}
    return {
        "chip_mm2": sum(area.values()),
        "used_mm2": used_area(sections),
        "joules": sum(joules.values()),
        "watts": ns and sum(joules.values()) / ns * 1e9,
        "operations": operations,
        "utilisation": operations / max(1, state["cycle"] * peak_operations(arch)),
        "area": area,
        "energy": joules,
        "lines": [
            {"file": file, "line": line, "joules": pj / 1e12}
            for (file, line), pj in sorted(lines.items(), key=lambda item: -item[1])
            if pj
        ],
    }
