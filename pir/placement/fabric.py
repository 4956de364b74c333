"""The chip as the placer and router see it: numbered cells, and channels between them.

Cell y * width + x stands both for a switch and for the site to its south-east. Channel
4 * cell + direction leaves that switch eastward, westward, southward or northward.
"""

from tungsten.arch import Arch
from tungsten.grid import HOST_SITE, Grid
from tungsten.netlist import Layer, LinkKind, Net, Point

STATIC_LAYERS: list[Layer] = ["control", "scalar", "vector"]


class Fabric:
    def __init__(self, arch: Arch, net: Net) -> None:
        self.grid = Grid(arch)
        self.net = net
        self.width = self.grid.east - self.grid.west + 1
        self.height = arch.rows + 1
        self.cells = self.width * self.height
        static, dynamic = arch.network.static, arch.network.dynamic
        self.capacity: dict[Layer, int] = {  # the links that fit in one channel
            "control": static.wires.control,
            "scalar": static.wires.scalar,
            "vector": static.wires.vector,
            "dynamic": dynamic.virtual_channels,
        }
        self.hop_cycles: dict[Layer, int] = dict.fromkeys(STATIC_LAYERS, static.hop_latency)
        self.hop_cycles["dynamic"] = dynamic.router_stages + dynamic.link_latency

    def layers(self, kind: LinkKind) -> list[Layer]:
        """The layers that can carry a kind of link, the best suited first."""
        wires = [] if self.net == "dynamic" else STATIC_LAYERS[STATIC_LAYERS.index(kind) :]
        layers: list[Layer] = wires if self.net == "static" else [*wires, "dynamic"]
        # With no wires at all, tiles that share a switch can still be joined.
        return [layer for layer in layers if self.capacity[layer]] or layers[:1]

    def cell(self, point: Point) -> int:
        return point[1] * self.width + point[0] - self.grid.west

    def point(self, cell: int) -> Point:
        return cell % self.width + self.grid.west, cell // self.width

    def box(self, site: Point) -> tuple[int, int, int, int]:
        """The first and last column, and the first and last row, of the cells a tile reaches."""
        if site == HOST_SITE:
            return 0, self.width - 1, 0, 0
        x, y = site[0] - self.grid.west, site[1]
        return x, x + 1, y, y + 1

    def around(self, cell: int) -> list[int]:
        """The cells next to one."""
        y, x = divmod(cell, self.width)
        near = ((x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1))
        return [j * self.width + i for i, j in near if 0 <= i < self.width and 0 <= j < self.height]
