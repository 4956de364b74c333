"""Refuses a kernel that could tell a copy of ours from the one array that NumPy has.

We copy where a variable changes between arrays, and where a reshape may or may not be a view.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from pir.errors import CompileError
from pir.graph.program.build import surely_iterates
from pir.graph.program.nodes import Alloc, Block, If, Load, Loop, Memory, Program, Store, walk
from pir.lang.frontend.ledger import Ledger, Twin
from pir.lang.frontend.stager import Stager
from pir.lang.frontend.values import View


@contextmanager
def making_twin(s: Stager, original: View, problem: str) -> Iterator[None]:
    """What the block writes is a copy that stands for the original itself."""
    before = len(s.block)
    yield
    for store in walk(s.block[before:]):
        if isinstance(store, Store):
            s.ledger.twins[store] = Twin(original.memory, problem, s.loc)


class _Link(NamedTuple):
    """NumPy has two memories as one array. With no `second`, the first has missed a write."""

    first: Memory
    second: Memory | None
    cause: Twin


def check_twins(program: Program, ledger: Ledger) -> None:
    if ledger.twins:
        links = _follow(program.body, set(), ledger)
        for kept in (*program.parameters, *program.returned):
            _check_read(kept, links)


def _check_read(memory: object, links: set[_Link]) -> None:
    if causes := [link.cause for link in links if link.first is memory and link.second is None]:
        cause = min(causes, key=lambda cause: cause.loc)
        raise CompileError(cause.problem, *cause.loc)


def _follow(block: Block, links: set[_Link], ledger: Ledger) -> set[_Link]:
    """The links that may hold at the end of a block."""
    for statement in block:
        if isinstance(statement, Load):
            _check_read(statement.memory, links)
        elif isinstance(statement, Alloc) or statement in ledger.twins:
            assert isinstance(statement, Alloc | Store)
            new = statement.memory
            links = {link for link in links if new not in (link.first, link.second)}
            if cause := ledger.twins.get(statement):
                peers = {x.second for x in links if x.first is cause.original} | {cause.original}
                for peer in filter(None, peers):
                    links |= {_Link(new, peer, cause), _Link(peer, new, cause)}
        elif isinstance(statement, Store):
            missed = (link for link in links if link.second is statement.memory)
            links = links | {link._replace(second=None) for link in missed}
        elif isinstance(statement, If):
            links = set().union(*(_follow(side, links, ledger) for side in statement.blocks()))
        elif isinstance(statement, Loop):
            ends = _follow(statement.body, links, ledger)
            while (
                not ends <= links and not (later := _follow(statement.body, ends, ledger)) <= ends
            ):
                ends |= later
            links = ends if surely_iterates(statement) else ends | links
        else:
            for inner in statement.blocks():
                links = _follow(inner, links, ledger)
    return links
