"""Takes a design from the ideal network to a routed one."""

from collections.abc import Callable

from msgspec.structs import replace

from pir.flow.options.settings import Settings
from pir.graph.blueprint import Blueprint
from pir.graph.sections import blueprint_as
from pir.placement.checker import check_netlist


def routed(
    blueprint: Blueprint, settings: Settings, log: Callable[[str], None] = lambda line: None
) -> Blueprint:
    first, *later = (
        blueprint_as(number, _route(blueprint_as(0, section), settings, log))
        for number, section in enumerate((blueprint, *blueprint.later))
    )
    return replace(first, later=later)


def _route(blueprint: Blueprint, settings: Settings, log: Callable[[str], None]) -> Blueprint:
    from pir.passes.units.buffer_routes import buffer_routes
    from pir.placement.place_route import place_and_route

    netlist = place_and_route(
        blueprint.netlist, settings.net, seed=settings.seed, fast=settings.fast, log=log
    )
    design = replace(blueprint, netlist=netlist)
    if settings.retime and settings.opt_level:
        design = buffer_routes(design)
    if added := len(design.netlist.links) - len(netlist.links):
        log(f"{added} buffers are added, for the latencies of the routes")
        check_netlist(design.netlist)
    return design
