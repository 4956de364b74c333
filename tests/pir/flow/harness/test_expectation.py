import numpy as np
import pytest

import pir
from pir.flow.gendir.fingerprint import digest
from pir.flow.harness.check import Reference
from pir.flow.harness.expectation import Expectation

A = np.float32([1, 2, 3])
WORDS = np.array(["a", "b", "c"], np.dtypes.StringDType())


@pir.kernel
def double(a, out):
    for i in range(len(a)):
        out[i] = 2 * a[i]


def checked(a, **options):
    case = pir.Case(double, (a, np.zeros_like(a)), **options)
    run = pir.simulate(double, a, np.zeros_like(a), config=pir.Config(net="p2p"))
    return Reference(case).check(run)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(expect={}), r"test_expectation.py:\d+: expect checks nothing.*name 'out' in it"),
        (dict(expect={"a": A}), "expect checks nothing"),
        (dict(expect={"return": None}), "expect checks nothing"),
        (dict(atol=1e9), "zeros would pass too"),
        (dict(atol=1e9, expect={"out": 0}), "zeros would pass too"),
        (dict(atol=np.inf), "atol must be at least 0 and below inf"),
        (dict(atol=np.nan), "atol must be"),
        (dict(rtol=1), "rtol must be at least 0 and below 1"),
        (dict(rtol="1e-3"), "rtol must be"),
        (dict(expect={"out": WORDS}), "out is not numeric"),
        (dict(expect={"out": A.astype(object)}), "out is not numeric"),
        (dict(expect={"out": [1, [2, 3]]}), "out is no array of one shape"),
    ],
)
def test_a_case_that_could_not_fail_is_refused(options, message):
    with pytest.raises(pir.ConfigError, match=message):
        checked(A, **options)


def test_a_match_that_shows_little_says_so():
    assert checked(A).weakness is None
    assert checked(A * 0).weakness is None
    assert checked(A.astype(np.int32), atol=1e9).weakness is None
    assert "is NaN" in checked(A * np.nan).weakness
    assert "zeros would pass" in checked(A * 1e-9).weakness
    assert "no result to check" in checked(A[:0], expect={"out": []}).weakness


def test_an_expectation_comes_back_from_its_file(tmp_path):
    saved = Expectation.of({"rtol": A, "file": 7, "return": (1, 0.5)}, 0.25, 0, "expect")
    (tmp_path / "e.npz").write_bytes(saved.encode())
    np.testing.assert_equal(Expectation.load(tmp_path / "e.npz"), saved)


@pytest.mark.parametrize("dtype", [WORDS.dtype, object, "U4", ">i4", "M8[s]", complex, "i2,f4"])
def test_a_digest_sees_every_element_of_any_array(dtype):
    numbers = np.arange(3000)
    assert digest(numbers.astype(dtype)) == digest(numbers.astype(dtype))
    assert digest(numbers.astype(dtype)) != digest((numbers + (numbers == 1500)).astype(dtype))
