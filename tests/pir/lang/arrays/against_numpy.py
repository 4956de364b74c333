"""Checks a function against plain NumPy, in each meaning of a kernel."""

import linecache
import re
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import pir
import tungsten
from tests.pir.lang.harness import _bits, as_program, directly

_rng = np.random.default_rng(0)
# The arguments that an expression may name.
DATA = {
    "x": _rng.normal(size=19).astype(np.float32),
    "y": _rng.normal(size=19).astype(np.float32),
    "m": _rng.normal(size=(5, 19)).astype(np.float32),
    "w": _rng.normal(size=(19, 3)).astype(np.float32),
    "t": _rng.normal(size=(2, 3, 4)).astype(np.float32),
    "s": _rng.normal(size=(4, 4)).astype(np.float32),
    "odd": np.float32([np.nan, 1, -np.inf, 0, -0.0, np.inf, 2.5, np.nan, -7]),
    "k": _rng.integers(-50, 50, 19).astype(np.int32),
    "g": _rng.integers(-9, 9, (3, 5)).astype(np.int32),
    "p": _rng.integers(0, 5, 7).astype(np.int32),
    "u": _rng.integers(0, 2**32, 19).astype(np.uint32),
    "b": _rng.integers(0, 256, 19).astype(np.uint8),
    "c": _rng.integers(-128, 128, 19).astype(np.int8),
    "f": _rng.random(19) < 0.5,
    "n": 3,
    "h": 0.75,
}


def defined(body):
    """A function with these lines, or that returns this expression, and its arguments."""
    body = body if "\n" in body else f"return {body}"
    lines = [line.removeprefix("    ") for line in body.strip("\n").rstrip().split("\n")]
    used = [name for name in DATA if re.search(rf"(?<![\w.'\"]){name}(?![\w'\"]|=[^=])", body)]
    text = "".join([f"def program({', '.join(used)}):\n", *(f"    {line}\n" for line in lines)])
    file = f"<program {abs(hash(text))}>"
    linecache.cache[file] = len(text), None, text.splitlines(True), file
    names = {"np": np, "pir": pir, "sliding_window_view": sliding_window_view}
    exec(compile(text, file, "exec"), names)
    return names["program"], copies(DATA[name] for name in used)


def copies(args):
    return [arg.copy("K") if isinstance(arg, np.ndarray) else arg for arg in args]


def on_chip(kernel, args, params, **options):
    config = pir.Config(**{"net": "p2p", "max_cycles": 1_000_000} | options)
    return pir.simulate(kernel, *args, config=config, **params).value, ""


CHIP = [on_chip, partial(on_chip, opt_level=0)] if tungsten.COMPILED else []
MEANINGS = [directly, as_program, *CHIP]


def _narrowed(dtype):
    return "f4" if dtype.kind == "f" else f"{dtype.kind}4" if dtype.itemsize > 4 else dtype


def _outputs(value, args):
    returned = value if isinstance(value, tuple) else () if value is None else (value,)
    return [*returned, *(arg for arg in args if isinstance(arg, np.ndarray))]


def matches_numpy(function, *args, sums=False):
    """Unless it `sums` floats, all meanings must also give the same bits."""
    given = copies(args)
    with np.errstate(all="ignore"):
        wanted = [np.asarray(x) for x in _outputs(function(*given), given)]
    first = None
    for meaning in MEANINGS:
        given = copies(args)
        found = _outputs(meaning(pir.kernel(function), given, {})[0], given)
        for got, want in zip(found, wanted, strict=True):
            assert got.shape == want.shape, meaning
            # A narrow number widens, by the chip's rule.
            assert got.dtype == _narrowed(want.dtype) or (not got.ndim and want.itemsize < 4), (
                meaning
            )
            if want.dtype.kind == "f":
                close = 2e-5 if want.itemsize > 2 else 2e-3
                np.testing.assert_allclose(
                    got, np.float32(want), close, close, err_msg=str(meaning)
                )
            else:
                np.testing.assert_array_equal(got, want.astype(_narrowed(want.dtype)), str(meaning))
        first = first or _bits(found)
        assert sums or _bits(found) == first, meaning


def check(body, sums=False):
    function, args = defined(body)
    matches_numpy(function, *args, sums=sums)
