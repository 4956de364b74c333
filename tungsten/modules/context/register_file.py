"""The values in a context, and the instructions on them.

Every value has a slot in the context's own words. One that changes in each firing may be given a
column instead, with a row for each firing of a batch. That can be the ring of the link on which the
value comes or goes, so that it is never copied.
"""

from tungsten.link import Link
from tungsten.modules.context.register_plan import RegisterPlan
from tungsten.runtime import lanes, native
from tungsten.runtime.native import Column

MOST_ROWS = 32
WORKSPACE_COLUMNS = 16


class Workspace:
    """Columns for what is dead after a batch. Contexts share them, so they stay in the cache."""

    def __init__(self) -> None:
        self.owned: list[object] = []
        self.pitch = (MOST_ROWS + 1) * native.VECTOR
        self.words = native.new_words(self.owned, WORKSPACE_COLUMNS * self.pitch)


class RegisterFile:
    def __init__(self, plan: RegisterPlan, workspace: Workspace) -> None:
        """Fixes a plan, in which no more slots may then be allocated."""
        self.plan = plan
        self.workspace = workspace
        self.borrowed = 0  # of its columns
        self.owned: list[object] = []
        self.words = native.new_words(self.owned, plan.size + native.VECTOR)
        for operand, register in plan.registers.items():
            if isinstance(operand, int):
                self.words[register.slot] = operand
        counters = plan.context.counters
        counted = counters[len(counters) - 1].lanes if counters else 1
        self.words[plan.counted_lanes] = native.low_bits(counted if counted > 1 else plan.lanes)
        self.columns = native.new_columns(self.owned, plan.size)
        self.moved: dict[int, Link | None] = {}  # the slots that have columns, and their rings
        self.program = lanes.new_program(self.owned, len(plan.instructions))

    def put_in_ring(self, slot: int, link: Link) -> None:
        """For a value whose element on the link has the number of its firing."""
        self.columns[slot] = native.column(link.words, 0, link.lanes, link.wrap + 1)
        self.moved[slot] = link

    def put_in_column(self, slot: int) -> None:
        """One of its own, in which lanes that are never written stay 0."""
        stride = native.VECTOR if slot in self.plan.vectors else 1
        words = native.new_words(self.owned, MOST_ROWS * stride + native.VECTOR)
        self.columns[slot] = native.column(words, 0, stride, MOST_ROWS)
        self.moved[slot] = None

    def put_in_workspace(self, slot: int) -> None:
        if self.borrowed == WORKSPACE_COLUMNS:
            self.put_in_column(slot)
            return
        stride = native.VECTOR if slot in self.plan.vectors else 1
        start = self.borrowed * self.workspace.pitch
        self.columns[slot] = native.column(self.workspace.words, start, stride, MOST_ROWS)
        self.moved[slot] = None
        self.borrowed += 1

    def put_carry(self, slot: int, following: int) -> None:
        """Lays a carry one row behind its next value, so that each row is the result before it."""
        words = native.new_words(self.owned, MOST_ROWS + 1)
        self.columns[slot] = native.column(words, 0, 1, MOST_ROWS)
        self.columns[following] = native.column(words, 1, 1, MOST_ROWS)
        self.moved[slot] = self.moved[following] = None

    def fixed(self, slot: int) -> Column:
        return native.column(self.words, max(slot, 0), 0, 0)

    def column(self, slot: int) -> Column:
        """Where the ops and the access find a value."""
        return self.columns[slot] if slot in self.moved else self.fixed(slot)

    def assemble(self) -> None:
        """Writes the program, once every value has its place."""
        for position, item in enumerate(self.plan.instructions):
            a, b, c = [*item.operands, -1, -1][:3]
            lanes.assemble(
                self.program,
                position,
                item.opcode.encode(),
                item.lanes,
                self.column(item.result),
                self.column(a),
                self.column(b),
                self.column(c),
            )

    def snapshot(self, firing: int) -> dict[str, list[int]]:
        """The words in every named register, just after a firing."""
        values = {}
        for name, register in self.plan.registers.items():
            if isinstance(name, str):
                slot, count = register.slot, self.plan.lanes if register.vector else 1
                place = self.fixed(slot) if name in self.plan.nexts else self.column(slot)
                values[name] = [native.row(place, firing)[lane] for lane in range(count)]
        return values
