"""Which features the kernels have, alone and in pairs."""

from collections import Counter
from itertools import combinations, combinations_with_replacement

from tests.random_kernels.tree import walk

FEATURES = [
    "while",
    "break",
    "branch around a loop",
    "inner par",
    "outer par",
    "FIFOs",
    "overlapping DRAM",
    "carried scratchpad",
]
DEEP = "three loops deep"


def features(kernel, loops):
    """A `par` counts only if the compiler granted it; `loops` are those of the compiled design."""
    statements = list(walk(kernel.functions + kernel.body))
    found = {statement.feature for statement in statements}
    for statement in statements:
        if statement.line.template.startswith("if ") and nesting(statement.body):
            found.add("branch around a loop")
    if nesting(kernel.body) >= 3:
        found.add(DEEP)
    for loop in loops:
        if loop.kind == "for" and loop.lanes > 1:
            found.add("inner par")
        if loop.kind == "for" and loop.copies > 1:
            found.add("outer par")
    return found & {*FEATURES, DEEP}


def nesting(block):
    """The depth of the run-time loops that are written out in a block."""

    def depth(statement):
        header = statement.line.template
        is_loop = header.startswith(("for ", "while ")) and "pir.static" not in header
        return is_loop + nesting(statement.body + statement.otherwise)

    return max(map(depth, block), default=0)


def pair_counts(feature_sets):
    return Counter(
        pair
        for found in feature_sets
        for pair in combinations_with_replacement(FEATURES, 2)
        if found.issuperset(pair)
    )


def report(feature_sets):
    counts = pair_counts(feature_sets)
    lines = [" " * 24 + "".join(f"{k:6}" for k in range(1, len(FEATURES) + 1))]
    for k, row in enumerate(FEATURES, 1):
        lines.append(f"{k} {row:22}" + "".join(f"{counts[col, row]:6}" for col in FEATURES[:k]))
    rarest = min(counts[pair] for pair in combinations(FEATURES, 2))
    deep = sum(DEEP in found for found in feature_sets) / len(feature_sets)
    lines.append(f"The rarest pair is in {rarest} kernels, and {deep:.0%} are {DEEP}.")
    return "\n".join(lines)
