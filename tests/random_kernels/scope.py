"""What the statement being generated may read, write and do."""

import itertools
import random
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from tests.random_kernels.tree import Statement

EXITS = ("break", "break", "continue")
MAX_RUNS = 120  # of any one statement, which keeps a run to some thousands of cycles


@dataclass(frozen=True)
class Variable:
    name: str
    type: str
    writable: bool = True
    span: tuple[int, int] | None = None  # its least and greatest values, if they are known
    # It outlives a loop with `par`, which may reorder a float sum or product into it.
    under_par: bool = False


@dataclass(frozen=True)
class Memory:
    """An array, or with `prefix` the part of it that one iteration or task has to itself."""

    name: str
    dtype: str
    shape: tuple[int, ...]
    space: str
    writable: bool = True
    prefix: tuple[str, ...] = ()
    under_par: bool = False

    @property
    def type(self):
        return self.dtype if self.dtype in ("u32", "f32", "boolean") else "i32"

    def part(self, index):
        return replace(self, shape=self.shape[1:], prefix=(*self.prefix, str(index)))


@dataclass
class Shared:
    """The state of one kernel's generation."""

    rng: random.Random
    statements_left: int
    numbers: itertools.count = field(default_factory=itertools.count)
    functions: list[Statement] = field(default_factory=list)
    pinned: bool = False


@dataclass
class Scope:
    shared: Shared
    variables: list[Variable] = field(default_factory=list)
    memories: list[Memory] = field(default_factory=list)
    # Each makes a statement that adds to a reduction of an enclosing loop.
    reductions: list[Callable[["Scope"], Statement]] = field(default_factory=list)
    make_return: Callable[["Scope"], Statement] | None = None
    depth: int = 0  # of blocks
    runs: int = 1  # how often a statement here may run
    exits: tuple[str, ...] = ()  # which of `break` and `continue` may be used
    affine: bool = False  # no index depends on data
    in_task: bool = False
    flat: bool = False  # an innermost loop's body: no loops, copies or scratchpads

    @property
    def rng(self):
        return self.shared.rng

    def chance(self, probability):
        return self.rng.random() < probability

    def pick(self, weights):
        return self.rng.choices(list(weights), list(weights.values()))[0]

    def recent(self, items):
        """One of the items, more often a late one, so that new values get used."""
        return self.rng.choices(items, range(1, len(items) + 1))[0]

    def name(self, stem):
        return f"{stem}{next(self.shared.numbers)}"

    def declare(self, stem, type, **fields):
        self.variables.append(Variable(self.name(stem), type, **fields))
        return self.variables[-1].name

    def trips(self, most):
        """A trip count for a loop here, up to `most`."""
        limit = max(1, min(most, MAX_RUNS // self.runs))
        return self.rng.randint(min(2, limit), limit)

    def targets(self, *ranks):
        return [m for m in self.memories if m.writable and (not ranks or len(m.shape) in ranks)]

    def inner(self, **changes):
        lists = {
            name: list(getattr(self, name)) for name in ("variables", "memories", "reductions")
        }
        return replace(self, **{**lists, "depth": self.depth + 1, **changes})

    def loop(self, trips, par=False, **changes):
        inner = self.inner(**{"runs": self.runs * trips, "exits": EXITS, **changes})
        if par:
            inner.variables = [replace(each, under_par=True) for each in inner.variables]
            inner.memories = [replace(each, under_par=True) for each in inner.memories]
        return inner

    def function(self, **changes):
        """The scope of a nested function, which cannot assign the variables around it."""
        inner = self.inner(reductions=[], make_return=None, exits=())
        inner.variables = read_only(inner.variables)
        return replace(inner, **changes)


def read_only(items):
    return [replace(each, writable=False) for each in items]
