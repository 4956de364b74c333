"""Runs a kernel in each of its meanings, and checks that they agree."""

import contextlib
import io
import linecache

import numpy as np
import pytest

import pir
import tungsten
from pir.graph.program.text import program_listing
from pir.graph.program.verify import verify_program
from pir.lang.frontend.staging import stage_call
from tests.pir.lang.interpreter import Interpreter


def ints(*items):
    return np.array(items, np.int32)


def floats(*items):
    return np.array(items, np.float32)


def from_cell(text, name="<cell 1>"):
    """Runs text as a notebook does, and gives its kernel `k`."""
    linecache.cache[name] = len(text), None, text.splitlines(True), name
    names = {"pir": pir}
    exec(compile(text, name, "exec"), names)
    return names["k"]


def directly(kernel, args, params):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        return kernel(*args, **params), printed.getvalue()


def as_program(kernel, args, params):
    staged = stage_call(kernel, args, params)
    verify_program(staged.program)
    program_listing(staged.program)
    interpreter = Interpreter(staged.program, staged.arguments)
    return interpreter.run(), interpreter.printed


def on_chip(kernel, args, params):
    config = pir.Config(arch="large", net="p2p", max_cycles=200_000)
    with contextlib.redirect_stdout(io.StringIO()):
        run = pir.simulate(kernel, *args, config=config, **params)
    return run.value, run.printed


MEANINGS = [as_program, on_chip, directly] if tungsten.COMPILED else [as_program, directly]


def _copies(args):
    return [arg.copy() if isinstance(arg, np.ndarray) else arg for arg in args]


def _bits(value):
    if isinstance(value, tuple | list):
        return [_bits(item) for item in value]
    if not isinstance(value, np.ndarray | np.generic):
        return value
    same_nans = (
        np.where(value != value, np.float32("nan"), value) if value.dtype.kind == "f" else value
    )
    return str(value.dtype), np.asarray(same_nans).view(f"u{value.itemsize}").tolist()


def agreed(kernel, *args, **params):
    """The result, on which all meanings agree bit for bit. Arrays are updated in place."""
    outcomes = []
    for meaning in MEANINGS:
        given = args if meaning is MEANINGS[-1] else _copies(args)
        value, printed = meaning(kernel, given, params)
        outcomes.append((_bits(value), _bits(given), printed))
        assert outcomes[-1] == outcomes[0], meaning.__name__
    print(printed, end="")
    return value


def _check_line(error):
    assert "# here" in linecache.getline(error.file, error.line), error


def fails(kernel, *args, error=pir.RunError, match=None, **params):
    """Every meaning raises at the line marked `# here`. `match` is for the direct call."""
    for meaning in MEANINGS:
        if error is pir.Deadlock and meaning is on_chip:
            continue  # it also holds what is in flight
        with pytest.raises(error, match=match if meaning is directly else None) as raised:
            meaning(kernel, _copies(args), params)
        if error is not pir.Deadlock or meaning is directly:
            _check_line(raised.value)


def refused(kernel, *args, match, **params):
    fails(kernel, *args, error=pir.CompileError, match=match, **params)
