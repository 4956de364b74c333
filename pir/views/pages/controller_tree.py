"""The loop tree: each loop's parallelism, schedule and memories, and after a run its cycles."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pir.graph.blueprint import LoopInfo, MemoryInfo
from pir.views.pages.rendering import render_page
from pir.views.subject import LOOPS, Subject


@dataclass
class _Branch:
    loop: LoopInfo | None  # None: the kernel itself
    measured: Mapping[str, Any]
    memories: list[MemoryInfo] = field(default_factory=list)
    children: list["_Branch"] = field(default_factory=list)
    is_inner_axis: bool = False  # of an array expression, whose line the loop around it shows

    def alike_memories(self) -> list[tuple[MemoryInfo, int]]:
        alike: dict[str, list[MemoryInfo]] = {}
        for memory in self.memories:
            alike.setdefault(repr(memory), []).append(memory)
        return [(memories[0], len(memories)) for memories in alike.values()]

    @property
    def schedule(self) -> str:
        if self.loop is None:
            return ""
        if self.loop.sequential:
            return "sequential"
        return "pipelined" if self.loop.innermost else "overlapped"


def controller_tree_pages(subject: Subject) -> dict[str, str]:
    blueprint = subject.blueprint
    measured = {entry.get("loop"): entry for entry in subject.findings("loops")}
    branches: dict[int | None, _Branch] = {
        number: _Branch(loop, measured.get(number, {}))
        for number, loop in enumerate(blueprint.loops)
    }
    branches[None] = _Branch(None, {"cycles": subject.state["cycle"]} if subject.state else {})
    for number, loop in enumerate(blueprint.loops):
        # A copy is a loop for each axis, and its innermost one stands for them all.
        if loop.kind == "copy" and not loop.innermost:
            branches[number] = branches[loop.parent]
        else:
            branch, around = branches[number], branches[loop.parent]
            around.children.append(branch)
            if around.loop and around.loop.kind == loop.kind == "array":
                branch.is_inner_axis = (around.loop.file, around.loop.line) == (
                    loop.file,
                    loop.line,
                )
    for memory in blueprint.memories:
        branches[memory.loop].memories.append(memory)
    return {LOOPS: render_page("controller_tree.html", subject, LOOPS, root=branches[None])}
