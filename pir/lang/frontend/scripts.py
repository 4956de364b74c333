"""Stages a kernel whose body is a script of calls, each with a line of its own."""

from collections.abc import Sequence
from itertools import count
from typing import Any

from pir.errors import CompileError
from pir.graph.program.nodes import Access, Loc, walk
from pir.lang.frontend.stager import Stager
from pir.lang.frontend.walk import calls
from pir.lang.marks import Script
from pir.lang.notes import Notes


def stage_script(s: Stager, script: Script, args: Sequence[Any], notes: Notes) -> Any:
    file, numbers = s.loc.file, count()

    def call(line: int, function: Any, *given: Any) -> Any:
        node, start = script.model.nodes.get(line), len(s.block)
        s.start_afresh(Loc(file, line))
        try:
            closure = calls.closure_of(s, function)
            result = calls.inline(s, closure, given, {}, notes.child(next(numbers)))
        except CompileError as error:
            about = f"node `{node.name}` ({node.operator}): " if node else ""
            raise CompileError(about + error.message, file, line) from None
        # Like layers get like names, and can then be compiled as one.
        for each in walk(s.block[start:]):
            if node and isinstance(each, Access) and each.memory.data is not None:
                each.memory.name = "weights"
            elif node and isinstance(each, Access):
                each.memory.name = each.memory.name or node.operator.lower()
        return result

    results = script.run(args, call)
    return tuple(results) if len(results) > 1 else results[0]
