"""Numbers loops, memories and taps, so that copies made later still speak of the source."""

from collections import defaultdict

from pir.graph.analysis.scopes import Scopes
from pir.graph.blueprint import LoopInfo, MemoryInfo
from pir.graph.program.nodes import ALL_LANES, Effect, Loop, Memory, Parallel, Task, walk
from pir.passes.state import ProgramState, SourceMap


def label(state: ProgramState) -> None:
    scopes = Scopes(state.program)
    for loop in scopes.loops:
        place = scopes.places[loop]
        if loop.par == ALL_LANES:
            loop.par = state.arch.lanes
        loop.label = len(state.source.loops)
        state.source.loops.append(
            LoopInfo(
                parent=place.loops[-1].label if place.loops else None,
                kind=loop.kind,
                index=loop.index.name,
                file=loop.loc.file,
                line=loop.loc.line,
                par_asked=loop.par,
                sequential=loop.sequential,
                innermost=not any(isinstance(inner, Loop) for inner in walk(loop.body)),
                shared=loop.is_shared,
                task=place.tasks[-1][1].name if place.tasks else "",
            )
        )

    arrays = [
        p for p in (*state.program.parameters, *state.program.returned) if isinstance(p, Memory)
    ]
    for memory in dict.fromkeys([*arrays, *scopes.allocs, *scopes.accesses]):
        around = scopes.home(memory).loops
        if memory.first_part and memory.first_part.label is not None:
            memory.label = memory.first_part.label
        else:
            label_memory(memory, around[-1] if around else None, state.source)

    spans: dict[Parallel, dict[Task, tuple[int, int]]] = defaultdict(dict)
    for node, place in scopes.places.items():
        if isinstance(node, Effect):
            node.order = (*(scopes.places[loop].position for loop in place.loops), place.position)
            for group, task in place.tasks:
                first, last = spans[group].get(task, (place.position, place.position))
                spans[group][task] = min(first, place.position), max(last, place.position)
    state.source.parallels = [list(tasks.values()) for tasks in spans.values()]


def label_memory(memory: Memory, home: Loop | None, source: SourceMap) -> None:
    memory.label = len(source.memories)
    source.memories.append(
        MemoryInfo(
            name=memory.name,
            space=memory.space,
            dtype=memory.dtype,
            shape=list(memory.shape),
            file=memory.loc.file,
            line=memory.loc.line,
            loop=home.label if home else None,
        )
    )
