"""The values in a context: its registers, its masks of lanes, and the instructions on them."""

from tungsten.modules.context.register_plan import RegisterPlan
from tungsten.runtime import lanes, native
from tungsten.runtime.lanes import INSTRUCTION

# Positions in `RegisterFile.masks`. After these comes the mask of each input's last element.
ALL_LANES = 0
LANES_ON = 1
LANES_ACCESSED = 2
FIRST_INPUT = 3


class RegisterFile:
    def __init__(self, plan: RegisterPlan) -> None:
        """Fixes a plan, in which no more slots may then be allocated."""
        self.plan = plan
        self.owned: list[object] = []
        self.words = native.new_words(self.owned, plan.size + native.VECTOR)
        for operand, register in plan.registers.items():
            if isinstance(operand, int):
                self.words[register.slot] = operand
        self.masks = native.new_masks(self.owned, FIRST_INPUT + len(plan.context.inputs))
        self.masks[ALL_LANES] = native.low_bits(native.VECTOR)
        self.masks[LANES_ON] = native.low_bits(plan.lanes)

        # In order of level, so that the instructions whose operands may have changed come last.
        self.program = native.new_words(self.owned, INSTRUCTION * len(plan.instructions))
        self.starts: list[int] = []  # by level
        self.stop = 0
        for level in range(plan.depth + 1):
            self.starts.append(self.stop)
            for item in plan.instructions:
                if item.level == level:
                    code = lanes.encode(item.opcode.encode(), item.lanes)
                    fields = [code, item.lanes, item.result, *item.operands, 0, 0]
                    for field in fields[:INSTRUCTION]:
                        self.program[self.stop] = field
                        self.stop += 1

    def snapshot(self) -> dict[str, list[int]]:
        """The words in every named register."""
        values = {}
        for name, register in self.plan.registers.items():
            if isinstance(name, str):
                count = self.plan.lanes if register.vector else 1
                values[name] = [self.words[register.slot + lane] for lane in range(count)]
        return values
