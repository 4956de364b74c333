"""Gathers contexts into tiles: those that a task pins and, with merging on, all that fit."""

from collections import defaultdict, deque
from dataclasses import dataclass, field

from pir.errors import FitError
from pir.graph.units.demand import BankUse
from pir.passes.state import UnitState
from pir.passes.units.fill_tiles import fill_tiles
from pir.passes.units.footprint import Footprint, footprints, words
from tungsten.netlist import Point, Unit

_CONFLICT_BUDGET = 0.02  # the share of a run that memories in one PMU may lose to each other
_LOOK_BACK = 12  # unfilled tiles that a context may join without a link to them


@dataclass(eq=False)
class _Tile:
    members: list[int]
    footprint: Footprint
    generates_addresses: bool  # for DRAM, so it belongs in a DAG
    critical: bool = False  # on a recurrence, so it does not belong at the chip's edge
    computes: bool = False  # on data, so it belongs in a PCU
    pin: Point | None = None
    bank_uses: list[BankUse] = field(default_factory=list)


def pack(state: UnitState) -> None:
    packer = _Packer(state)
    packer.gather_pinned()
    if state.attempt.options.merge and state.attempt.frugal:
        packer.merge_tightly()
    elif state.attempt.options.merge:
        packer.merge_neighbours()
        packer.merge_leftovers()
    packer.rebuild()


class _Packer:
    def __init__(self, state: UnitState) -> None:
        self.state = state
        self.netlist = state.netlist
        self.tiles = [
            _Tile(
                [number],
                footprint,
                unit.kind == "dag" and "dag" in footprint.fitting(state.arch),
                bank_uses=list(state.bank_uses.get(number, [])),
            )
            for number, (unit, footprint) in enumerate(
                zip(self.netlist.units, footprints(self.netlist), strict=True)
            )
        ]
        for link in self.netlist.links:
            sender = self.netlist.units[link.source]
            if link.role != "bound" and any(c.role == "compute" and c.ops for c in sender.contexts):
                self.tiles[link.source].computes = True
            for unit in (link.source, *(sink.unit for sink in link.sinks)):
                self.tiles[unit].critical |= link.critical > 1

    def gather_pinned(self) -> None:
        units = self.netlist.units
        pinned: dict[Point, list[int]] = defaultdict(list)
        for number, unit in enumerate(units):
            if unit.pin is not None:
                pinned[unit.pin].append(number)
        for pin, numbers in pinned.items():
            traces = {
                n: any(t.kind == "record" for t in units[n].contexts[0].taps) for n in numbers
            }
            first, *others = sorted(
                numbers, key=lambda n: (not traces[n], -self.tiles[n].footprint.demand.stages)
            )
            home = self.tiles[first]
            home.pin = pin
            for number in others:
                demand = home.footprint.demand + self.tiles[number].footprint.demand
                if demand.fits(self.state.arch, "pcu"):
                    self._join(home, self.tiles[number])
                elif traces[number]:
                    what = f"tracing the task at {pin}"
                    message = demand.misfit(self.state.arch, "pcu", what, "split the task")
                    raise FitError(message, units[number].file, units[number].line)
                else:
                    self.state.decide(None, f"line {units[number].line} overflows the PCU at {pin}")

    def merge_neighbours(self) -> None:
        for link in sorted(self.netlist.links, key=lambda link: (-link.critical, -link.traffic)):
            for sink in link.sinks:
                self._try(self.tiles[link.source], self.tiles[sink.unit])

    def merge_leftovers(self) -> None:
        """Units are in program order, so recent tiles hold related work."""
        unfilled: deque[_Tile] = deque(maxlen=_LOOK_BACK)
        for tile in dict.fromkeys(self.tiles):
            home = next((other for other in reversed(unfilled) if self._try(other, tile)), tile)
            used, kinds = home.footprint.demand.contexts, home.footprint.kinds
            has_room = any(used < self.state.arch.tile(kind).contexts for kind in kinds)
            if home is tile and has_room:
                unfilled.append(tile)
            elif home is not tile and not has_room:
                unfilled.remove(home)

    def merge_tightly(self) -> None:
        """Whatever it costs in speed."""
        tiles = list(dict.fromkeys(self.tiles))
        needs = [tile.footprint for tile in tiles]
        pinned = {number for number, tile in enumerate(tiles) if tile.pin}
        for kind, members in fill_tiles(needs, pinned, self.state.arch):
            home, *guests = (tiles[number] for number in members)
            for guest in guests:
                self._join(home, guest)
            home.footprint = Footprint(home.footprint.demand, (kind,))

    def _try(self, home: _Tile, guest: _Tile) -> bool:
        if home is guest or home.pin or guest.pin:
            return False
        kinds = (home.footprint + guest.footprint).fitting(self.state.arch)
        if not kinds or kinds[0] in ("host", "mc"):
            return False
        if home.generates_addresses != guest.generates_addresses and (
            guest.critical if home.generates_addresses else home.critical
        ):
            return False
        addresses = home.generates_addresses or guest.generates_addresses
        if addresses and "dag" not in kinds:
            return False
        if (home.computes or guest.computes) and (addresses or "pcu" not in kinds):
            return False
        if self._conflicts(home, guest) > _CONFLICT_BUDGET * self.state.run_time:
            return False
        self._join(home, guest)
        return True

    def _conflicts(self, home: _Tile, guest: _Tile) -> float:
        """The cycles lost to bank conflicts if the two are always busy together."""
        return sum(
            min(a.firings, b.firings) * min(1, a.lanes * b.lanes / self.state.arch.sram.banks)
            for a in home.bank_uses
            for b in guest.bank_uses
            if a.writes == b.writes
        )

    def _join(self, home: _Tile, guest: _Tile) -> None:
        home.members += guest.members
        home.footprint += guest.footprint
        home.generates_addresses |= guest.generates_addresses
        home.computes |= guest.computes
        home.critical |= guest.critical
        home.bank_uses += guest.bank_uses
        for member in guest.members:
            self.tiles[member] = home

    def rebuild(self) -> None:
        tiles = list(dict.fromkeys(self.tiles))
        numbers = {tile: number for number, tile in enumerate(tiles)}
        self.state.decide(None, f"{len(self.tiles)} units become {len(tiles)}")
        self.netlist.units = [self._unit(tile) for tile in tiles]
        for link in self.netlist.links:
            link.source = numbers[self.tiles[link.source]]
            for sink in link.sinks:
                sink.unit = numbers[self.tiles[sink.unit]]

    def _unit(self, tile: _Tile) -> Unit:
        members = [self.netlist.units[number] for number in sorted(tile.members)]
        # The unit takes its source line from a memory, or else from its largest computation.
        unit, *others = sorted(
            members, key=lambda u: (not words(u), -sum(len(c.ops) for c in u.contexts))
        )
        for other in others:
            _move_scratchpad(other, words(unit), len(unit.queues))
            unit.contexts += other.contexts
            unit.merges += other.merges
            unit.queues += other.queues
            unit.tables += other.tables
            unit.variables += [name for name in other.variables if name not in unit.variables]
        kinds = tile.footprint.fitting(self.state.arch) or tile.footprint.kinds
        unit.kind = "dag" if tile.generates_addresses and "dag" in kinds else kinds[0]
        unit.pin = tile.pin
        return unit


def _move_scratchpad(unit: Unit, offset: int, queues: int) -> None:
    for table in unit.tables:
        table.base += offset
    for queue in unit.queues:
        queue.base += offset
    for context in unit.contexts:
        if context.access and context.access.queue is not None:
            context.access.queue += queues
        elif context.access and context.access.kind != "request":
            context.access.base += offset
