import pytest

import pir
from pir.flow.harness.registry import find_app
from pir.flow.sweep.grid import Grid
from tests.pir.passes.chip import agree, ints, zeros


@pir.kernel
def doubled(a, out, *, p):
    tile = pir.sram(pir.i32, len(a))
    pir.copy(tile, a, par=p)
    for i in pir.range(len(a), par=p):
        out[i] = 2 * tile[i]


@pytest.mark.parametrize("lanes", [4, 16])
def test_par_lanes_is_the_number_that_the_chip_has(lanes, tmp_path):
    (chip := tmp_path / "chip.yaml").write_text(f"extends: reference\nlanes: {lanes}\n")
    named, counted = (
        agree(doubled, ints(100), zeros(100), p=p, config={"arch": str(chip)})
        for p in ("lanes", lanes)
    )
    assert [loop.lanes for loop in named.design.blueprint.loops] == [lanes, lanes]
    assert named.cycles == counted.cycles
    assert named.design.ir_string().count('par="lanes"') == 2


def test_no_other_word_is_a_par():
    with pytest.raises(pir.CompileError, match="integer or \"lanes\", not 'all'"):
        doubled(ints(4), zeros(4), p="all")


def test_a_parameter_may_be_a_number_or_lanes():
    assert find_app("DotProduct_0").read_overrides({"ip": "lanes"}) == {"ip": "lanes"}
    for present in (1, "lanes"):
        assert Grid({"p": ["4", "lanes"]}, {"p": present}).axes[0].values == [4, "lanes"]
