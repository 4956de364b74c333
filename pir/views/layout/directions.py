"""Decides which arrows run down the page, so that a drawing follows its data.

Graphviz would break each cycle wherever its search happened to close it.
"""

from pir.views.diagram import Diagram

_PRECEDENCE = {"vector": 0, "scalar": 1, "control": 2}


def downward_pairs(diagram: Diagram) -> dict[tuple[int, int], bool]:
    """Each joined pair of nodes as (upper, lower), and whether it should shape the layout.

    The widest edges choose their direction first; a later one that would close a cycle runs up.
    Tokens shape the layout only where no data joins their ends, even indirectly.
    """
    from networkx.utils import UnionFind  # slow to import, and a saved layout needs none

    below = [1 << node for node in range(len(diagram.nodes))]  # bit sets, each with its own node
    islands: UnionFind[int] = UnionFind()
    pairs: dict[tuple[int, int], bool] = {}
    for edge in sorted(diagram.edges, key=lambda edge: (edge.backward, _PRECEDENCE[edge.kind])):
        for target in edge.branches:
            upper, lower = (target, edge.source) if edge.backward else (edge.source, target)
            if below[lower] >> upper & 1:
                upper, lower = lower, upper
            if (upper, lower) in pairs:
                continue
            if not below[upper] >> lower & 1:
                below = [nodes | below[lower] if nodes >> upper & 1 else nodes for nodes in below]
            bridges = islands[upper] != islands[lower]
            islands.union(upper, lower)
            pairs[upper, lower] = bridges or not (edge.backward or edge.kind == "control")
    return pairs
