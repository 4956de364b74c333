"""Leaves to one operation what took two: a multiply-add, or a load that gives 0 when it is off."""

from pir.graph.analysis.scopes import Scopes
from pir.graph.program.build import known
from pir.graph.program.nodes import Load, Op, Value, walk
from pir.graph.program.rewrite import substitute
from pir.passes.state import ProgramState


def fuse_ops(state: ProgramState) -> None:
    _drop_zeroing(state)
    _fuse_multiplications(state)


def _drop_zeroing(state: ProgramState) -> None:
    """Earlier passes may give a load that is off any value, so this comes after them."""
    loads: dict[Value, Value] = {}
    for op in walk(state.program.body):
        if isinstance(op, Op) and op.opcode == "select" and known(op.args[2]) == 0:
            condition, load, _ = op.args
            if isinstance(load, Load) and load.enable is condition and load.memory.space != "fifo":
                loads[op] = load
    substitute(state.program, loads)


def _fuse_multiplications(state: ProgramState) -> None:
    scopes, price = Scopes(state.program), state.arch.op_stages
    if price["imad"] > price["imul"] + price["iadd"]:
        return
    for op, place in scopes.places.items():
        if isinstance(op, Op) and op.opcode == "iadd":
            for product, addend in (op.args, op.args[::-1]):
                if (
                    isinstance(product, Op)
                    and product.opcode == "imul"
                    and scopes.users[product] == [op]
                    and scopes.places[product][:2] == place[:2]
                    and product not in state.program.results
                ):
                    op.opcode, op.args = "imad", [*product.args, addend]
                    break
