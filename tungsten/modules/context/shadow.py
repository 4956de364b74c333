"""What guards remember about the elements of a memory. It is no part of the chip."""

from typing import Any

from tungsten.modules.context.level import Level

Pages = dict[int, list[Any]]


class Shadow:
    """Marks by address, in pages that are made as they are touched.

    Each iteration of the guards' level is a generation with pages of its own, since one context
    may be many iterations ahead of another.
    """

    def __init__(self) -> None:
        self.levels: list[Level] = []  # of every guard: the loop that counts the generations
        self.generations: dict[int, Pages] = {}
        self.oldest = 0

    def pages(self, generation: int) -> Pages:
        if generation not in self.generations:
            self.generations[generation] = {}
            in_use = generation
            for level in self.levels:
                in_use = min(in_use, level.iterations)
            while self.oldest < in_use:
                self.generations.pop(self.oldest, None)
                self.oldest += 1
        return self.generations[generation]
