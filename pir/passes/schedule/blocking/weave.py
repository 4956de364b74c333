"""Puts the statements of a pipeline into one loop over its tiles, where they overlap.

fetch what no tile changes
for each tile:
    each statement in turn, with scratchpads for this tile of the temporaries
finish a sum that runs along the lead
"""

from collections.abc import Mapping
from dataclasses import replace
from math import prod

from pir.graph.program.build import constant, known
from pir.graph.program.form import Form
from pir.graph.program.nodes import Access, Alloc, Block, Index, Loop, Memory, Statement, walk
from pir.graph.program.rewrite import Emitter, expand, nodes
from pir.passes.schedule.blocking.anatomy import Anatomy
from pir.passes.schedule.blocking.build import Moves, build
from pir.passes.schedule.blocking.pipelines import Pipeline, place_along
from pir.passes.schedule.blocking.schedule import Schedule
from pir.passes.schedule.sites import Sites
from tungsten.arch import Arch


def weave(
    pipeline: Pipeline, schedules: Mapping[Anatomy, Schedule], sites: Sites, arch: Arch
) -> None:
    members, tiles = dict(pipeline.leads), dict[Memory, Memory]()
    *_, last = members
    loop = Emitter([], last.loc).counted_loop(constant(pipeline.tiles), "tile")
    loop.kind, loop.is_shared = "array", True
    for memory, width in pipeline.widths:
        shape = prod(memory.shape) // width, width // pipeline.tiles
        tiles[memory] = replace(memory, space="sram", shape=shape)
        loop.body.append(Alloc(memory=tiles[memory], loc=memory.loc))

    anatomies: dict[Statement, Anatomy] = {each.nest: each for each in schedules}
    before, after = Block(), Block()
    for statement, lead in members.items():
        moves = Moves()
        for access in walk([statement]):
            if isinstance(access, Access) and (tile := tiles.get(access.memory)):
                place = place_along(access, lead, sites)
                assert place
                corner = Form({loop.index: tile.shape[1]})
                moves[access] = tile, [place.row, place.column.plus(corner, -1)]
        if isinstance(statement, Loop):
            loop.body.append(_tile_of_rows(statement, loop.index, pipeline.tiles, moves))
        else:
            anatomy = anatomies[statement]
            built, _ = build(anatomy, schedules[anatomy], arch, loop, moves)
            before += built[: built.index(loop)]
            after += built[built.index(loop) + 1 :]

    block, gone = sites[last].block, {*members, *(sites.allocs[memory] for memory in tiles)}
    block[block.index(last) : block.index(last)] = *before, loop, *after
    block[:] = (each for each in block if each not in gone)


def _tile_of_rows(rows: Loop, tile: Index, tiles: int, moves: Moves) -> Loop:
    """What a loop that streams rows does in one tile. Uses the loop up."""

    def visit(statement: Statement, block: Block) -> None:
        if isinstance(statement, Access) and statement in moves:
            statement.memory, forms = moves[statement]
            statement.indices = [*map(Emitter(block, statement.loc).linear, forms)]
        block.append(statement)

    expand(rows.body, visit)
    count = (known(rows.stop) or 0) // tiles
    inner = replace(rows, index=replace(rows.index), stop=constant(count), body=[])
    number = Emitter(inner.body, rows.loc)("imad", tile, count, inner.index)
    for node in nodes(rows.body):
        node.map_operands(lambda value: number if value is rows.index else value)
    inner.body += rows.body
    return inner
