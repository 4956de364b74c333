"""Makes one operation of an integer multiplication and the addition that alone uses it."""

from pir.graph.analysis.scopes import Scopes
from pir.graph.program.nodes import Op
from pir.passes.state import ProgramState


def fuse_ops(state: ProgramState) -> None:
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
