"""Gives each loop its `par`: SIMD lanes for an innermost loop, copies for an outer one."""

from collections import defaultdict

from pir.errors import FitError
from pir.graph.analysis.dependence import Dependences
from pir.graph.program.nodes import (
    WRITTEN_BY_USER,
    Access,
    Block,
    Loop,
    Memory,
    Statement,
    Value,
    walk,
)
from pir.graph.program.replicate import instances, replicate, to_all
from pir.graph.program.rewrite import Emitter, expand, substitute, take_in_turn
from pir.passes.program.dead_code import remove_dead_code
from pir.passes.program.par.array_sums import ArraySum
from pir.passes.program.par.carries import add_place, best_of_copies, vectorize
from pir.passes.program.par.fifo_lanes import by_end
from pir.passes.program.par.independence import Independence, examine, takes_lanes
from pir.passes.program.par.interleave import interleaved
from pir.passes.program.par.obstacle import Obstacle
from pir.passes.program.refuse_oversize import check_size
from pir.passes.state import ProgramState
from tungsten.grid import site_counts

Partials = dict[Memory, str]  # the arrays that hold partial sums, and the op that combines each


def parallelize(state: ProgramState) -> None:
    analysis = Dependences(state.program)
    tiles = site_counts(state.arch)
    for loop in analysis.scopes.loops:
        most = tiles["pcu"] * state.arch.lanes
        if loop.par > max(1, most):
            message = f"par={loop.par} needs more lanes than the {most} of all PCUs; reduce it"
            raise FitError(message, *loop.loc)
        if loop.kind in WRITTEN_BY_USER and loop.label is not None:
            _record_most_par(state, loop, analysis)

    wanted = [loop for loop in analysis.scopes.loops if loop.par > 1]
    partials: Partials = {}
    for depth in sorted({analysis.scopes.depth(loop) for loop in wanted}, reverse=True):
        loops = {loop for loop in wanted if analysis.scopes.depth(loop) == depth}
        _Widener(state, analysis, loops, partials).run()
        # The loops around these are examined afresh, and a partial sum must have no stale users.
        remove_dead_code(state)
        analysis = Dependences(state.program)


def _record_most_par(state: ProgramState, loop: Loop, analysis: Dependences) -> None:
    """For the diagnosis, which must not advise a `par` that would be refused."""
    assert loop.label is not None
    info = state.source.loops[loop.label]
    lanes: int = state.arch.lanes if takes_lanes(loop) else 1
    while lanes > 1 and isinstance(verdict := examine(loop, lanes, analysis, state.arch), Obstacle):
        _record(state, loop, verdict)
        info.most_par = lanes = lanes // 2
    if not info.most_par and isinstance(
        verdict := examine(loop, 0, analysis, state.arch), Obstacle
    ):
        _record(state, loop, verdict)
        info.most_par = lanes


def _record(state: ProgramState, loop: Loop, obstacle: Obstacle) -> None:
    assert loop.label is not None
    info = state.source.loops[loop.label]
    info.obstacle, info.obstacle_lines = obstacle.reason, [(*loc,) for loc in obstacle.locs]


class _Widener:
    def __init__(
        self, state: ProgramState, analysis: Dependences, loops: set[Loop], partials: Partials
    ) -> None:
        self.state = state
        self.analysis = analysis
        self.partials = partials
        self.before: dict[Statement, Block] = defaultdict(list)
        self.after: dict[Statement, Block] = defaultdict(list)
        self.shared_out: dict[Memory, list[Memory]] = {}
        self.plans = {loop: self._plan(loop) for loop in analysis.scopes.loops if loop in loops}
        self.replacements: dict[Value, Value] = {}

    def run(self) -> None:
        expand(self.state.program.body, self._visit)
        substitute(self.state.program, self.replacements)
        # What cleared a partial sum, or added it to the total, now does so for each copy's own.
        plans = {whole: (parts, to_all(parts)) for whole, parts in self.shared_out.items()}
        replicate(self.state.program, plans, self.partials)

    def _plan(self, loop: Loop) -> tuple[int, int, Independence] | None:
        """The lanes and copies that the loop gets."""
        arch = self.state.arch
        par = min(loop.par, self.analysis.facts.most_trips(loop) or loop.par)
        shapes = [(1, par)]
        if takes_lanes(loop):
            copies = -(-par // arch.lanes)
            shapes = [(-(-par // copies), copies), (min(par, arch.lanes), 1)]
        plan, obstacle = None, None
        for lanes, copies in dict.fromkeys(shapes) if par > 1 else ():
            verdict = examine(loop, lanes if lanes > 1 else 0, self.analysis, arch, self.partials)
            if lanes > 1 and copies > 1 and isinstance(verdict, Independence):
                verdict = examine(loop, 0, self.analysis, arch, self.partials)
            if isinstance(verdict, Independence):
                plan = lanes, copies, verdict
                break
            obstacle = verdict
        assert loop.label is not None
        info = self.state.source.loops[loop.label]
        if plan is not None:
            info.lanes, info.copies = plan[:2]
        if obstacle is not None:
            _record(self.state, loop, obstacle)
            outcome = "runs in order" if plan is None else f"gets only {info.lanes} lanes"
            message = f"the loop at line {loop.loc.line} {outcome}, not with par={loop.par}"
            if loop.kind in WRITTEN_BY_USER:
                self.state.attempt.warnings.append((f"{message}: {obstacle.reason}", loop.loc))
            self.state.decide(loop.loc, f"{message}: {obstacle.reason}")
        else:
            self.state.decide(loop.loc, f"par={loop.par}: {info.copies} x {info.lanes} lanes")
        return plan

    def _visit(self, statement: Statement, block: Block) -> None:
        plan = self.plans.get(statement) if isinstance(statement, Loop) else None
        if plan is None or not isinstance(statement, Loop):
            before, after = (each.get(statement, []) for each in (self.before, self.after))
            return block.extend([*before, statement, *after])
        lanes, copies, independence = plan
        for leader in independence.leaders if copies > 1 else ():
            add_place(statement, leader)
        if lanes > 1:
            vectorize(statement, lanes, independence)
        if copies > 1:
            self._copy(statement, copies, independence, block)
        else:
            block.append(self._widen_fifos(statement, independence))

    def _widen_fifos(self, loop: Loop, independence: Independence) -> Loop:
        for access in independence.fifo_accesses:
            access.lanes = loop.lanes
        for fifo in independence.lagging:
            fifo.shape = (fifo.shape[0] + loop.lanes - 1,)
            self.state.decide(
                loop.loc,
                f"{fifo.name} also holds the {loop.lanes - 1} that these lanes keep waiting",
            )
        crowded = [end for end in by_end(independence.fifo_accesses) if len(end) > 1]
        return interleaved(loop, crowded, self.state.source, self.replacements) if crowded else loop

    def _copy(self, loop: Loop, count: int, independence: Independence, block: Block) -> None:
        check_size(self.state, loop.body, count, f"reduce par={loop.par} of this loop", loop.loc)
        copies, together = take_in_turn(loop, count)
        own = {carry: [copy.carries[n] for copy in copies] for n, carry in enumerate(loop.carries)}
        for carry, reduction in independence.reductions.items():
            for part in own[carry]:
                part.init = reduction.identity()

        for total in independence.array_sums:
            self._privatize(total, loop, copies)
        for partial in independence.partials:
            self._share_out(partial, copies)
        block += [*self.before[loop], together, *self.after[loop]]

        for leader in independence.leaders:
            self.replacements |= best_of_copies(leader, own, block)
        for carry, reduction in independence.reductions.items():
            emit = Emitter(block, reduction.updates[0].loc)
            parts = emit.tree(reduction.opcode, [part.final for part in own[carry]])
            self.replacements[carry.final] = emit(
                reduction.opcode, carry.init, parts, name=carry.name, type=carry.type
            )

    def _privatize(self, total: ArraySum, loop: Loop, copies: list[Loop]) -> None:
        around = total.outermost(loop, self.analysis.scopes)
        privates = [total.private() for _ in copies]
        for copy, private in zip(copies, privates, strict=True):
            total.clear(private, loop, self.before[around])
            total.redirect(copy, private)
            self.partials[private] = total.reduction.opcode
        total.combine(privates, loop, self.after[around])
        self.state.decide(loop.loc, f"each copy sums into a {total.memory.name} of its own")

    def _share_out(self, partial: Memory, copies: list[Loop]) -> None:
        self.shared_out[partial] = parts = instances(partial, len(copies))
        for copy, part in zip(copies, parts, strict=True):
            self.partials[part] = self.partials[partial]
            for access in walk(copy.body):
                if isinstance(access, Access) and access.memory is partial:
                    access.memory = part
