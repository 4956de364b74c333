"""Where things are on the chip.

A site is (x, y), with x growing eastward and y southward. The PCUs and PMUs fill columns
0..cols-1 of rows 0..rows-1. Beyond them, on both sides, lie columns of MCs and then of DAGs, so
the western ones have a negative x. Switch (x, y) is at the north-west corner of site (x, y), and
has wires and a router's links to the four switches next to it. A tile reaches the switches at its
corners. The host lies along the whole north edge, and reaches every switch there.
"""

from tungsten.arch import Arch
from tungsten.netlist import Point, UnitKind

HOST_SITE: Point = (0, -1)


class Grid:
    """The sites and switches of one architecture."""

    def __init__(self, arch: Arch) -> None:
        self.rows = arch.rows
        self.cols = arch.cols
        self.west = 0  # the x of the first column of switches
        self.east = arch.cols  # and of the last
        self.kinds: dict[Point, UnitKind] = {HOST_SITE: "host"}
        self.pcu_rows: list[list[Point]] = []  # indexed by PCU coordinates: [y][x]
        for y in range(arch.rows):
            row = [(x, y) for x in range(arch.cols)]
            for site in row:
                self.kinds[site] = "pcu" if arch.kind_at(*site) == "pcu" else "pmu"
            if pcus := [site for site in row if self.kinds[site] == "pcu"]:
                self.pcu_rows.append(pcus)
        self._add_edge_units("mc", arch.mcs)
        self._add_edge_units("dag", arch.dags)

    def _add_edge_units(self, kind: UnitKind, count: int) -> None:
        """Half go to each side, in as many new columns as they need, spread over the rows."""
        east = count // 2
        for rows in self._columns(count - east):
            self.west -= 1
            self.kinds.update({(self.west, y): kind for y in rows})
        for rows in self._columns(east):
            self.kinds.update({(self.east, y): kind for y in rows})
            self.east += 1

    def _columns(self, count: int) -> list[list[int]]:
        sizes = [min(self.rows, left) for left in range(count, 0, -self.rows)]
        return [[(2 * i + 1) * self.rows // (2 * size) for i in range(size)] for size in sizes]

    def sites(self, kind: str) -> list[Point]:
        return [site for site, its_kind in self.kinds.items() if its_kind == kind]

    def switches(self) -> list[Point]:
        """All switches, row by row."""
        return [(x, y) for y in range(self.rows + 1) for x in range(self.west, self.east + 1)]

    def has_switch(self, switch: Point) -> bool:
        return self.west <= switch[0] <= self.east and 0 <= switch[1] <= self.rows

    def corners(self, site: Point) -> list[Point]:
        """The switches that each port of the tile can reach."""
        if site == HOST_SITE:
            return [(x, 0) for x in range(self.west, self.east + 1)]
        x, y = site
        return [(x, y), (x + 1, y), (x, y + 1), (x + 1, y + 1)]

    def pcu_site(self, coordinates: Point) -> Point | None:
        """The site of PCU number x in the y-th row of PCUs, or None if there is no such PCU."""
        x, y = coordinates
        if 0 <= y < len(self.pcu_rows) and 0 <= x < len(self.pcu_rows[y]):
            return self.pcu_rows[y][x]
        return None

    def pcu_coordinates(self, site: Point) -> Point | None:
        """The inverse of `pcu_site`."""
        for y, row in enumerate(self.pcu_rows):
            if site in row:
                return row.index(site), y
        return None


def site_counts(arch: Arch) -> dict[str, int]:
    """How many tiles of each kind the chip has."""
    pcus = sum(
        len(range(y, arch.rows, len(arch.pattern))) * len(range(x, arch.cols, len(row)))
        for y, row in enumerate(arch.pattern)
        for x, kind in enumerate(row)
        if kind == "pcu"
    )
    pmus = arch.rows * arch.cols - pcus
    return {"pcu": pcus, "pmu": pmus, "dag": arch.dags, "mc": arch.mcs, "host": 1}


def pcu_coordinates(arch: Arch, site: Point) -> Point | None:
    """The coordinates by which `at=` and `read_trace` name a site, or None if it is no PCU."""
    return Grid(arch).pcu_coordinates(site)
