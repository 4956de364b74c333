"""Takes a design from the ideal network to a routed one."""

from collections.abc import Callable, Iterator
from typing import Any

from msgspec.structs import replace

from pir.errors import FitError
from pir.flow.options.settings import Settings
from pir.graph.blueprint import Blueprint, Counts
from pir.graph.sections import blueprint_as, repeated
from pir.placement.checker import check_netlist
from tungsten.netlist import Netlist


def routed(
    blueprint: Blueprint,
    settings: Settings,
    log: Callable[[str], None] = lambda line: None,
    progress: Callable[[int, int], None] = lambda section, sections: None,
    map: Callable[..., Iterator[Any]] = map,
) -> Blueprint:
    sections, done = (blueprint, *blueprint.later), list[Blueprint]()
    # Routing changes no listing, so none is renumbered.
    own = [blueprint_as(0, replace(x, contexts=[], passes=[])) for x in sections if not x.likeness]

    def route(design: Blueprint) -> tuple[list[str], tuple[Netlist, Counts] | FitError]:
        """The log of one of several is held back, since it may come from another process."""
        lines: list[str] = []
        try:
            design = _route(design, settings, lines.append if blueprint.later else log)
        except FitError as error:
            return lines, error
        return lines, (design.netlist, design.counts)

    routes = zip(own, map(route, own), strict=True)
    for number, section in enumerate(sections):
        if blueprint.later:
            progress(number, len(sections))
        if section.likeness:
            log(f"section {number} is placed and routed as section {section.likeness.section} is")
            done.append(_routed_like(section, done[section.likeness.section]))
        else:
            design, (lines, outcome) = next(routes)
            for line in lines:
                log(line)
            if isinstance(outcome, FitError):
                raise outcome
            done.append(replace(design, netlist=outcome[0], counts=outcome[1]))
    first, *later = (
        replace(blueprint_as(number, design), contexts=section.contexts, passes=section.passes)
        for number, (section, design) in enumerate(zip(sections, done, strict=True))
    )
    return replace(first, later=later)


def _routed_like(section: Blueprint, earlier: Blueprint) -> Blueprint:
    """Only its host's orders for the next turn are its own."""
    assert section.likeness
    design = repeated(earlier, section.likeness)
    own, host = (next(u.host for u in each.netlist.units if u.host) for each in (section, design))
    host.keeps, host.test = own.keeps, own.test
    host.following, host.otherwise = own.following, own.otherwise
    return replace(design, turns=section.turns, likeness=section.likeness)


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
