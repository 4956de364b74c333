"""The apps as plain Python, against NumPy, MachSuite's files and the published table."""

import argparse

import numpy as np
import pytest

import pir
from benchmarks import published
from benchmarks.bounds import lower_bound
from pir.flow.harness.check import compare
from pir.flow.harness.expectation import RETURN
from pir.flow.harness.registry import builtin_apps, find_app
from tests.apps.sizes import MACHSUITE, SMALL, small_case


def check_direct_call(case):
    names = case.kernel.function.__code__.co_varnames
    value = case.kernel(*case.args, **case.params)
    found = dict(zip(names, case.args, strict=False)) | {RETURN: value}
    compare(found, case.expect, case.rtol, case.atol)


@pytest.mark.parametrize("name", SMALL)
def test_the_direct_call_gives_what_numpy_does(name):
    check_direct_call(small_case(name))


@pytest.mark.parametrize("name", ["AES_0", "BFS_0", "MDKNN_0", "SpMV_0"])
def test_the_direct_call_gives_what_machsuite_does(name, shared):
    check_direct_call(find_app(name).case(data=shared / "machsuite" / MACHSUITE[name]))


def test_every_family_has_a_small_size():
    def family(name):
        return name.removeprefix("Naive").rpartition("_")[0]

    shipped = {family(name) for name, app in builtin_apps().items() if "teaching" not in app.file}
    assert shipped == set(map(family, SMALL))


def test_every_published_row_is_an_app_with_a_bound(shared):
    options = argparse.Namespace(file=shared / "reference" / "reference.csv", names=[])
    chip = pir.Config().chip()
    for row in published.chosen_rows(argparse.ArgumentParser(), options):
        assert find_app(row.name).params == row.params
        assert lower_bound(row.family, row.params, chip) > 0


def test_the_bound_of_gemm_is_its_first_tile_and_its_products_over_the_lanes():
    bound = lower_bound("GEMM", find_app("GEMM_0").params, pir.Config().chip())
    assert bound == (62 * 64 + 128**3) // 16


def test_the_reference_for_aes_gives_the_example_of_the_standard():
    encrypt = find_app("AES_0").function.__globals__["encrypt"]
    cipher = encrypt(np.arange(32, dtype=np.uint8), 17 * np.arange(16, dtype=np.uint8))
    assert bytes(cipher.tolist()).hex() == "8ea2b7ca516745bfeafc49904b496089"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (None, "cannot read"),
        ("%%\n1\n%%\n2\n", "needs 1 sections but the file has 2"),
        ("%%\n1\n2\n", "section 1 does not suit"),
        ("%%\n" + "one\n" * 2048, "section 1 does not suit"),
        ("%%\n" + "4294967296\n" * 2048, "section 1 does not suit"),
    ],
    ids=["missing", "other kernel", "short", "not a number", "too large"],
)
def test_a_bad_data_file_is_named(tmp_path, text, complaint):
    if text:
        (tmp_path / "input.data").write_text(text)
    with pytest.raises(pir.ConfigError, match=complaint) as caught:
        find_app("SortMerge_0").case(data=tmp_path)
    assert caught.value.file == str(tmp_path / "input.data")


@pytest.mark.parametrize(
    ("name", "params", "complaint"),
    [
        ("FFT_0", dict(N=12), "power of two"),
        ("Kmeans_0", dict(N=8), "N is only 8"),
        ("MLP_0", dict(dims="4:x"), "positive integers"),
        ("MLP_0", dict(ops="1:2"), "each of 3 layers"),
    ],
)
def test_impossible_parameters_are_refused(name, params, complaint):
    with pytest.raises(pir.ConfigError, match=complaint):
        find_app(name).case(**params)
