from collections import Counter

import pytest
from msgspec.structs import replace

from tests.pir.placement.designs import chip
from tungsten.grid import HOST_SITE, Grid, pcu_coordinates, site_counts


def test_reference_has_the_published_tiles():
    assert site_counts(chip()) == {"pcu": 200, "pmu": 200, "dag": 40, "mc": 40, "host": 1}


@pytest.mark.parametrize(
    ("rows", "cols", "dags", "mcs"), [(1, 1, 1, 1), (3, 5, 13, 2), (8, 4, 5, 34)]
)
def test_every_tile_has_a_site_with_four_switches(rows, cols, dags, mcs):
    arch = replace(chip(rows=max(rows, 2), cols=max(cols, 2)), rows=rows, cols=cols)
    arch = replace(arch, dags=dags, mcs=mcs)
    grid = Grid(arch)
    assert Counter(grid.kinds.values()) == Counter(site_counts(arch))
    for site in grid.kinds:
        assert set(grid.corners(site)) <= set(grid.switches())
        assert site == HOST_SITE or len(grid.corners(site)) == 4


def test_pcu_coordinates_count_only_pcus():
    arch = chip(rows=2, cols=5)
    grid = Grid(arch)
    assert [grid.pcu_site((x, 0)) for x in range(-1, 4)] == [None, (0, 0), (2, 0), (4, 0), None]
    assert [grid.pcu_site((x, 1)) for x in range(3)] == [(1, 1), (3, 1), None]
    assert pcu_coordinates(arch, (3, 1)) == (1, 1)
    assert pcu_coordinates(arch, (1, 0)) is None
