"""The inner loop of routing: A* searches that grow a link's tree, on one layer of the network.

Cells and channels are numbered as in `pir.placement.fabric`.
"""

from array import array
from heapq import heappop, heappush

Box = tuple[int, int, int, int]  # the first and last column, and row, that a tile reaches

# A search's heap holds integers: the estimate of a path's whole cost, then the hops that remain
# (so that among equal paths the one nearest the goal goes first), then the cell.
CELL_BITS = 21
HOP_BITS = 14


class Tree:
    """A route in the making. A node's parent is an earlier node, or -1 for the source tile."""

    def __init__(self) -> None:
        self.cells: list[int] = []
        self.parents: list[int] = []
        self.channels: list[int] = []  # into each node; -1 from the source tile
        self.exits: list[int] = []  # the node for each goal
        self.cost = 0


class Maze:
    """One layer's channels: who uses them now, and how contested they have been.

    Routers also share time. `load` adds up the rates of the links in each channel, and in each
    port between a router and a tile.
    """

    def __init__(self, width: int, height: int, capacity: int, routers: bool) -> None:
        self.width = width
        self.height = height
        self.capacity = capacity
        self.routers = routers
        self.penalty = 0  # for each link too many in a channel
        cells = width * height
        self.used = array("q", [0] * (4 * cells))
        self.history = array("q", [0] * (4 * cells))
        self.load = array("q", [0] * (12 * cells))  # channels, ports into tiles, ports from tiles
        self.steps = array("q", [1, -1, width, -width])

        self.search = 0  # stamps the cells that the current search has reached
        self.reached = array("q", [0] * cells)
        self.cost = array("q", [0] * cells)
        self.via = array("q", [0] * cells)  # the channel into a cell, or -1 where a search began
        self.tree_number = 0  # stamps the cells of the tree being grown
        self.in_tree = array("q", [0] * cells)
        self.node = array("q", [0] * cells)
        self.depth = array("q", [0] * cells)  # by node
        self.node_cell = array("q", [0] * cells)
        self.heap: list[int] = []

    def grow(self, source: Box, goals: list[Box], wire: int, delay: int, rate: int) -> Tree:
        """A cheap tree to all goals. A hop costs `wire`, and `delay` for each goal behind it."""
        self.wire, self.delay, self.rate = wire, delay, rate
        self.tree_number += 1
        tree = Tree()
        for goal in goals:
            self.search += 1
            self.heap = []
            self.west, self.east, self.north, self.south = goal
            self._start_from_tree(len(tree.cells))
            if not (self.routers and tree.cells):
                self._start_from_tile(source)
            self._graft(tree, self._find())
        return tree

    def occupy(self, tree: Tree, source: Box, goals: list[Box], rate: int, count: int) -> None:
        """Adds a tree to the layer, with a count of 1, or takes it away, with -1."""
        for channel in tree.channels:
            if channel >= 0:
                self.used[channel] += count
                self.load[channel] += count * rate
        if self.routers:
            self.load[self._port(tree.cells[0], source[0], source[2], 2)] += count * rate
            for goal, node in zip(goals, tree.exits, strict=True):
                self.load[self._port(tree.cells[node], goal[0], goal[2], 1)] += count * rate

    def overused(self, tree: Tree) -> list[int]:
        """The tree's channels that have too many links."""
        return [c for c in tree.channels if c >= 0 and self.used[c] > self.capacity]

    def remember(self, channel: int, cost: int) -> int:
        """Makes an overused channel dearer for good. Returns how many links too many it has."""
        excess = self.used[channel] - self.capacity
        self.history[channel] += cost * excess
        return excess

    def _port(self, cell: int, west: int, north: int, way: int) -> int:
        """The place in `load` of the port between a switch and the tile with that first corner."""
        corner = min(cell % self.width - west, 1) + 2 * (cell // self.width - north)
        return 4 * (way * self.width * self.height + cell) + corner

    def _sharing(self, place: int) -> int:
        return self.rate * self.load[place] >> 7 if self.routers else 0

    def _hops_left(self, cell: int) -> int:
        x, y = cell % self.width, cell // self.width
        return max(0, self.west - x, x - self.east) + max(0, self.north - y, y - self.south)

    def _reach(self, cell: int, cost: int, channel: int) -> None:
        if self.reached[cell] == self.search and self.cost[cell] <= cost:
            return
        self.reached[cell] = self.search
        self.cost[cell] = cost
        self.via[cell] = channel
        hops = self._hops_left(cell)
        estimate = cost + hops * (self.wire + self.delay)
        heappush(self.heap, (estimate << HOP_BITS | hops) << CELL_BITS | cell)

    def _start_from_tree(self, nodes: int) -> None:
        """A large tree offers only its nodes near the goal; the others would never win."""
        closest = self.width + self.height
        for node in range(nodes):
            closest = min(closest, self._hops_left(self.node_cell[node]))
        for node in range(nodes):
            if self._hops_left(self.node_cell[node]) <= closest + 6:
                self._reach(self.node_cell[node], self.depth[node] * self.delay, -1)

    def _start_from_tile(self, source: Box) -> None:
        west, east, north, south = source
        for y in range(north, south + 1):
            for x in range(west, east + 1):
                cell = y * self.width + x
                if self.in_tree[cell] != self.tree_number:
                    self._reach(cell, self._sharing(self._port(cell, west, north, 2)), -1)

    def _find(self) -> int:
        """The goal's corner at the end of the cheapest path."""
        best = -1
        best_cost = 0
        while self.heap:
            entry = heappop(self.heap)
            cell = entry & ((1 << CELL_BITS) - 1)
            estimate = entry >> (CELL_BITS + HOP_BITS)
            if best >= 0 and estimate >= best_cost:
                break
            hops = self._hops_left(cell)
            if estimate > self.cost[cell] + hops * (self.wire + self.delay):
                continue  # a cheaper way here was found since
            if hops == 0:
                cost = estimate + self._sharing(self._port(cell, self.west, self.north, 1))
                if best < 0 or cost < best_cost:
                    best, best_cost = cell, cost
            x, y = cell % self.width, cell // self.width
            if x + 1 < self.width:
                self._cross(cell, 0)
            if x > 0:
                self._cross(cell, 1)
            if y + 1 < self.height:
                self._cross(cell, 2)
            if y > 0:
                self._cross(cell, 3)
        self.found_cost = best_cost
        return best

    def _cross(self, cell: int, direction: int) -> None:
        other = cell + self.steps[direction]
        channel = 4 * cell + direction
        if self.in_tree[other] == self.tree_number:
            if self.reached[other] != self.search:  # so that a tree never walls a search in
                self._reach(other, self.depth[self.node[other]] * self.delay, -1)
            return
        cost = self.wire + self.delay + self.history[channel] + self._sharing(channel)
        cost += self.penalty * max(0, self.used[channel] + 1 - self.capacity)
        self._reach(other, self.cost[cell] + cost, channel)

    def _graft(self, tree: Tree, end: int) -> None:
        """Adds the path that the search found to the tree."""
        path = [end]
        cell = end
        while self.via[cell] >= 0:
            cell = self.via[cell] >> 2
            path.append(cell)
        parent = -1
        for cell in reversed(path):
            if self.in_tree[cell] != self.tree_number:
                node = len(tree.cells)
                self.in_tree[cell] = self.tree_number
                self.node[cell] = node
                self.node_cell[node] = cell
                self.depth[node] = self.depth[parent] + 1 if parent >= 0 else 0
                tree.cells.append(cell)
                tree.parents.append(parent)
                tree.channels.append(self.via[cell])
            parent = self.node[cell]
        tree.exits.append(parent)
        tree.cost += self.found_cost
