import inspect
import re
from functools import reduce

import pytest
import yaml

import pir
from tests.pir.passes.chip import agree, chip_file, ints, zeros


def line_of(kernel, text):
    lines, first = inspect.getsourcelines(kernel.function)
    return first + next(n for n, line in enumerate(lines) if text in line)


@pir.kernel
def wide(a, out, *, op):
    for i in pir.range(len(a), par=op):
        for j in pir.range(a.shape[1], par=16):
            out[i, j] = pir.exp(pir.sin(a[i, j]))


@pytest.mark.parametrize("op", [128, 3000, 4096])
def test_too_much_par_names_its_loop(op):
    with pytest.raises(pir.FitError, match=f"par={op}") as caught:
        pir.compile(wide, zeros(4096, 16, dtype="f4"), zeros(4096, 16, dtype="f4"), op=op)
    assert caught.value.line == line_of(wide, "par=op")


@pir.kernel
def hoard(a, *, words):
    first = pir.sram(pir.i32, 1000)
    second = pir.sram(pir.i32, words)
    first[0] = a[0]
    second[a[1]] = first[a[2]]
    return second[a[3]]


@pytest.mark.parametrize("words", [200 * 65536, 5 * 10**7])
def test_too_much_memory_names_the_memory(words):
    with pytest.raises(pir.FitError, match=r"out of .* more than .* second") as caught:
        pir.compile(hoard, zeros(4), words=words)
    assert caught.value.line == line_of(hoard, "second = ")


@pir.kernel
def taps(a, out, *, count):
    s = pir.sram(pir.i32, 64 + count)
    s[:] = a[:]
    for j in pir.range(64, par=16):
        total = 0
        for k in pir.static(range(count)):
            total += s[j + k]
        out[j] = total


def test_a_design_gives_up_speed_before_it_gives_up():
    args = ints(76), zeros(64)
    roomy = agree(taps, *args, count=12)
    cramped = agree(taps, *args, count=12, config={"row": 4, "col": 4})
    assert cramped.design.resources["pmu"] <= 8 < roomy.design.resources["pmu"]


def test_merging_saves_units_and_changes_no_result():
    merged, apart = (
        agree(taps, ints(68), zeros(64), count=4, config={"merge": merge}).design.resources
        for merge in (True, False)
    )
    assert sum(merged.values()) < sum(apart.values())


@pir.kernel
def scatter(a, b, n):
    s = pir.sram(pir.i32, 64)
    s[:] = a
    for r in pir.static(range(5)):
        for j in pir.range(n, par=16):
            s[b[r, j]] = a[j] + r
    a[:] = s


def scatter_on(chip, **options):
    return agree(scatter, ints(64), ints(5, 64, low=0), 64, config={"arch": chip, **options})


MORE = [f"pmu: {{contexts: {n}}}" for n in (5, 8, 16)] + ["pcu: {contexts: 6}", "pcu: {stages: 12}"]
MORE += ["pmu: {stages: 12}", "dag: {inputs: {vector: 4}, outputs: {vector: 4}}", "fifo_depth: 64"]


def test_the_scatter_just_fits_three_rows():
    with pytest.raises(pir.FitError):
        scatter_on("reference", row=2, col=2)
    scatter_on("reference", row=3, col=2)


@pytest.mark.parametrize("more", MORE)
def test_more_of_something_takes_what_just_fitted(more, tmp_path):
    scatter_on(chip_file(tmp_path, more), row=3, col=2)
    scatter_on(chip_file(tmp_path, more))


def test_the_larger_chip_that_an_error_names_is_enough():
    with pytest.raises(pir.FitError) as caught:
        agree(taps, ints(82), zeros(64), count=18, config={"row": 2, "col": 2})
    row, col = map(int, re.search(r"--row (\d+) --col (\d+)", caught.value.message).groups())
    agree(taps, ints(82), zeros(64), count=18, config={"row": row, "col": col})


@pytest.mark.parametrize(
    "lack", ["pmu.contexts: 1", "pmu.inputs.vector: 1", "pcu.outputs.vector: 0"]
)
def test_the_keys_that_an_error_names_are_enough(lack, tmp_path):
    def chip(settings):
        tree = {}
        for key, value in settings:
            *sections, name = key.split(".")
            reduce(lambda inner, part: inner.setdefault(part, {}), sections, tree)[name] = int(
                value
            )
        return chip_file(tmp_path, yaml.dump(tree))

    settings = [lack.split(": ")]
    with pytest.raises(pir.FitError) as caught:
        scatter_on(chip(settings))
    assert "nest" not in caught.value.message
    scatter_on(chip(settings + re.findall(r"`([\w.]+)` to (\d+)", caught.value.message)))
