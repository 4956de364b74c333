"""Passes a few rows at a time through the nests that work on each row alone, so that they overlap.

nest i: top[i] = max(x[i, :])                   for each tile of rows:
nest i, j: y[i, j] = x[i, j] - top[i]               fetch that tile of `x`
                                                    both nests, with a `top` for that tile only
"""

from collections import defaultdict
from dataclasses import replace
from math import gcd, prod

from pir.graph.analysis.flat import unflattened
from pir.graph.program.build import constant
from pir.graph.program.nodes import (
    Access,
    Alloc,
    Block,
    Index,
    Load,
    Memory,
    Nest,
    Reduce,
    Statement,
    Store,
    Value,
)
from pir.graph.program.rewrite import Cloner, Emitter
from pir.passes.schedule.rows.chains import Chain, accesses_of, chains_in, work_of
from pir.passes.schedule.sites import Sites, share_of
from pir.passes.state import ProgramState
from tungsten.arch import Arch
from tungsten.number_types import I32

_FEWEST_FIRINGS, _MOST_FIRINGS = 32, 192  # for a tile; fewer would not hide the way between nests
_FEWEST_TILES = 8
_BUFFERS = 4  # that a scratchpad must have room for
_LARGEST = 0.25  # of the chip, since no section can then end between the nests


def stream_rows(state: ProgramState) -> None:
    sites = Sites(state.program)
    for block in {id(site.block): site.block for site in sites.values()}.values():
        for chain in list(chains_in(block, sites)):
            if height := _height(chain, state.arch):
                streamer, (*earlier, last) = _Streamer(chain, height, state.arch), chain.nests
                block[block.index(last) : block.index(last) + 1] = streamer.statements()
                for old in (*earlier, *(sites.allocs[memory] for memory in chain.passed)):
                    block.remove(old)
                told = f"{len(chain.nests)} nests overlap, on {height} rows at a time"
                state.decide(chain.nests[0].loc, told)


def _height(chain: Chain, arch: Arch) -> int:
    """The rows of a tile. It is 0 unless a vector a cycle beats taking turns at DRAM's pace."""
    works = {nest: work_of(nest, chain.sites) for nest in chain.nests}
    passes = {(nest, x.memory, type(x)) for nest in works for x in accesses_of(nest)}
    traffic = sum(min(works[nest], prod(m.shape)) * m.dtype.itemsize for nest, m, _ in passes)
    width = max(prod(memory.shape) for _, memory, _ in passes) // chain.rows
    firings = -(-max(works.values()) // chain.rows // arch.lanes)
    if traffic * arch.clock_ghz < chain.rows * firings * arch.peak_gbps or width < arch.lanes:
        return 0
    shapes = [*(nest.most for nest in works), *(memory.shape for _, memory, _ in passes)]
    whole = gcd(*(shape[depth - 1] for shape in shapes if (depth := chain.depth_of(shape))))
    most = min(max(1, _MOST_FIRINGS // firings), chain.rows // _FEWEST_TILES)
    height = max((n for n in range(1, most + 1) if whole % n == 0), default=0)
    fits = _BUFFERS * height * width <= arch.sram.words and share_of([*works], arch) <= _LARGEST
    return height if fits and height * firings >= _FEWEST_FIRINGS else 0


class _Streamer:
    def __init__(self, chain: Chain, height: int, arch: Arch) -> None:
        self.chain, self.height, self.arch = chain, height, arch
        self.facts, self.loc = chain.sites.facts, chain.nests[0].loc
        self.loop = Emitter([], self.loc).counted_loop(constant(chain.rows // height), "rows")
        self.loop.kind, self.loop.streams_rows = "array", True
        self.facts.enter(self.loop)
        self.wholes: dict[Memory, Memory] = {}  # the copies of arrays that every row reads
        self.tiles: dict[Memory, Memory] = {}

    def statements(self) -> Block:
        chain, before, fetches = self.chain, Block(), list[Nest]()
        for memory in chain.passed:
            self.add_tile(memory)
        for memory, reads in self.inputs().items():
            size, depth = prod(memory.shape), chain.depth_of(memory.shape)
            has_tiles = depth and memory.shape[depth - 1] % self.height == 0
            in_rows = [nest for load, nest in reads if chain.within_row(load, nest)]
            whole = {nest for nest in in_rows if work_of(nest, chain.sites) == size}
            if not in_rows and size <= self.arch.sram.words:
                self.wholes[memory] = copy = _temporary(memory, memory.shape)
                before += Alloc(memory=copy, loc=self.loc), self.copying(memory, copy)
            elif len(in_rows) == len(reads) and len(whole) > 1 and has_tiles:
                tile, target = self.add_tile(memory), replace(memory)
                fetches.append(self.tile_of(self.copying(memory, target), {target: tile}))
        self.loop.body += *fetches, *(self.tile_of(nest, self.tiles) for nest in chain.nests)
        return [*before, self.loop]

    def inputs(self) -> dict[Memory, list[tuple[Access, Nest]]]:
        """The reads of each array that can be fetched whole, with no check that might then fail."""
        sites, found = self.chain.sites, defaultdict(list)
        for nest in self.chain.nests:
            for load in accesses_of(nest):
                memory, task = load.memory, sites[nest].task
                is_safe = all(sites[store].task is task for store in sites.stores[memory])
                is_safe &= memory.filled or memory not in sites.allocs
                if is_safe and memory.space == "dram" and memory not in self.chain.written:
                    found[memory].append((load, nest))
        return found

    def add_tile(self, memory: Memory) -> Memory:
        shape = self.height, prod(memory.shape) // self.chain.rows
        self.tiles[memory] = _temporary(memory, shape)
        self.loop.body.append(Alloc(memory=self.tiles[memory], loc=memory.loc))
        return self.tiles[memory]

    def copying(self, source: Memory, target: Memory) -> Nest:
        shape, loc = source.shape, self.loc
        indices = [Index(type=I32, name=f"k{axis}", loc=loc) for axis in range(len(shape))]
        load = Load(memory=source, indices=[*indices], type=source.dtype.word, loc=loc)
        body: Block = [load, Store(memory=target, indices=[*indices], value=load, loc=loc)]
        extents: list[Value] = [*map(constant, shape)]
        nest = Nest(indices=indices, extents=extents, most=[*shape], body=body, loc=loc)
        self.facts.enter(nest)
        return nest

    def tile_of(self, nest: Nest, tiles: dict[Memory, Memory]) -> Nest:
        """The part of a nest that works on the loop's present rows."""
        depth, height = self.chain.depth_of(nest.most), self.height
        row = Index(type=I32, name=nest.indices[depth - 1].name, loc=nest.loc)
        indices, most = [row, *nest.indices[depth:]], [height, *nest.most[depth:]]
        tile = replace(nest, indices=indices, extents=[*map(constant, most)], most=most, body=[])
        clone, emit = Cloner(self.wholes), Emitter(tile.body, nest.loc)
        tiling = [*nest.most[: depth - 1], nest.most[depth - 1] // height]
        *outer, inner = unflattened(self.loop.index, tiling, self.facts, emit)
        outer.append(emit("imad", inner, height, row))
        clone.values = dict(zip(nest.indices, outer, strict=False))

        def moved(original: Statement, emit: Emitter) -> Statement:
            if isinstance(original, Reduce):
                clone.values[original] = own = clone(replace(original, body=[]))
                for each in original.body:
                    own.body.append(moved(each, Emitter(own.body, each.loc)))
                return own
            if not (isinstance(original, Access) and original.memory in tiles):
                return clone(original)
            access, place = clone(original), self.chain.within_row(original, nest)
            assert place
            access.memory = tiles[original.memory]
            access.indices = [row, emit.linear(clone.form(place))]
            return access

        for each in nest.body:
            tile.body.append(moved(each, emit))
        return tile


def _temporary(like: Memory, shape: tuple[int, ...]) -> Memory:
    memory = Memory(name=like.name, space="dram", dtype=like.dtype, shape=shape, loc=like.loc)
    memory.temporary = memory.filled = True
    return memory
