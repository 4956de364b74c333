"""Lane arithmetic in NumPy.

This file is never compiled. Compiled modules get `lanes.h` in its place, and a test holds the two
bit-equal. Arithmetic that makes a NaN makes `NAN`; ops that only move bits keep a NaN's payload.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tungsten.ops import OPS
from tungsten.runtime.native import VECTOR, Column, row
from tungsten.runtime.real_functions import REAL_FUNCTIONS

Lanes = NDArray[np.uint32]
Function = Callable[..., Any]
Program = dict[int, tuple[str, int, tuple[Column, ...]]]  # tg_instruction *

NAN = 0x7FC00000


def _signed(function: Function) -> Function:
    return lambda *args: function(*[a.view(np.int32) for a in args]).astype(np.uint32)


def _compare(function: Function, dtype: type) -> Function:
    return lambda a, b: function(a.view(dtype), b.view(dtype)).astype(np.uint32)


def _float_words(values: NDArray[Any]) -> Lanes:
    words = values.astype(np.float32, copy=False).view(np.uint32)
    words[np.isnan(values)] = NAN
    return words


def _single(function: Function) -> Function:
    return lambda *args: _float_words(function(*[a.view(np.float32) for a in args]))


def _double(function: Function) -> Function:
    return _single(lambda *args: function(*(a.astype(np.float64) for a in args)))


def _keeping_nan(beats: Function) -> Function:
    return _single(lambda a, b: np.where(beats(b, a) | np.isnan(b), b, a))


def _truncate(low: int, high: int) -> Function:
    def convert(a: Lanes) -> Any:
        values = a.view(np.float32).astype(np.float64)
        values[np.isnan(values)] = 0
        return values.clip(low, high).astype(np.int64).astype(np.uint32)

    return convert


def _signed_power(base: Lanes, exponent: Lanes) -> Any:
    is_unit = (base == 1) | (base == 0xFFFFFFFF)
    return np.power(base, exponent) * (is_unit | (exponent < 0x80000000))


_ELEMENTWISE: dict[str, Function] = {
    "mov": np.copy,
    "iabs": _signed(np.abs),
    "sext8": lambda a: a.astype(np.int8).astype(np.uint32),
    "sext16": lambda a: a.astype(np.int16).astype(np.uint32),
    "iadd": np.add,
    "isub": np.subtract,
    "imul": np.multiply,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "imin": _signed(np.minimum),
    "imax": _signed(np.maximum),
    "umin": np.minimum,
    "umax": np.maximum,
    "ieq": _compare(np.equal, np.uint32),
    "ine": _compare(np.not_equal, np.uint32),
    "ilt": _compare(np.less, np.int32),
    "ile": _compare(np.less_equal, np.int32),
    "ult": _compare(np.less, np.uint32),
    "ule": _compare(np.less_equal, np.uint32),
    "idiv": _signed(lambda a, b: a.astype(np.int64) // b),
    "imod": _signed(lambda a, b: a.astype(np.int64) % b),
    "udiv": np.floor_divide,
    "umod": np.remainder,
    "ipow": _signed_power,
    "upow": np.power,
    "shl": lambda a, b: (a << (b & 31)) * (b < 32),
    "sshr": lambda a, b: (a.view(np.int32) >> np.minimum(b, 31)).astype(np.uint32),
    "ushr": lambda a, b: (a >> (b & 31)) * (b < 32),
    "imad": lambda a, b, c: a * b + c,
    "select": np.where,
    "fadd": _single(np.add),
    "fsub": _single(np.subtract),
    "fmul": _single(np.multiply),
    "fdiv": _single(np.divide),
    "fmin": lambda a, b: np.where(b.view(np.float32) < a.view(np.float32), b, a),
    "fmax": lambda a, b: np.where(b.view(np.float32) > a.view(np.float32), b, a),
    "fminimum": _keeping_nan(np.less),
    "fmaximum": _keeping_nan(np.greater),
    "feq": _compare(np.equal, np.float32),
    "fne": _compare(np.not_equal, np.float32),
    "flt": _compare(np.less, np.float32),
    "fle": _compare(np.less_equal, np.float32),
    "fabs": lambda a: a & 0x7FFFFFFF,
    "fneg": lambda a: a ^ 0x80000000,
    "i2f": lambda a: a.view(np.int32).astype(np.float32).view(np.uint32),
    "u2f": lambda a: a.astype(np.float32).view(np.uint32),
    "f2i": _truncate(-(2**31), 2**31 - 1),
    "f2u": _truncate(0, 2**32 - 1),
    **{
        op.name: _double(REAL_FUNCTIONS[op.function])
        for op in OPS.values()
        if op.floating and op.function in REAL_FUNCTIONS
    },
}


def _reduce(opcode: str, on: NDArray[np.bool_], args: list[Lanes]) -> Lanes:
    """Combines neighbours, then neighbouring pairs, and so on, so ties go to the first lane."""
    if opcode == "reduce_last":
        chosen = args[0][on & (args[1] != 0)]
        return chosen[-1:] if len(chosen) else np.zeros(1, np.uint32)
    combines = OPS[OPS[opcode].combines or opcode]
    if combines.name in ("fmin", "fmax"):
        on = on & ~np.isnan(args[0].view(np.float32))
    tree = np.full(max(2, 1 << (len(on) - 1).bit_length()), combines.identity, np.uint32)
    np.copyto(tree[: len(on)], args[0], where=on)
    while len(tree) > 1:
        tree = _ELEMENTWISE[combines.name](tree[::2], tree[1::2])
    return tree


def evaluate(opcode: str, *operands: Lanes) -> Lanes:
    """Applies an op to arrays of words. A reduction takes every lane, and gives one."""
    args = np.broadcast_arrays(*(np.atleast_1d(np.asarray(a, np.uint32)) for a in operands))
    with np.errstate(all="ignore"):
        if OPS[opcode].combines:
            return _reduce(opcode, np.ones(len(args[0]), np.bool_), list(args))
        result: Lanes = _ELEMENTWISE[opcode](*args)
        return result


_LANE_BITS = np.uint32(1) << np.arange(VECTOR, dtype=np.uint32)


def new_program(owner: list[object], count: int) -> Program:
    return {}


def assemble(program: Program, position: int, opcode: bytes, lanes: int, *columns: Column) -> None:
    """The columns are the result and three operands. A reduction's third is the mask of lanes."""
    program[position] = opcode.decode(), lanes, columns


def execute(program: Program, start: int, stop: int, firing: int, count: int) -> None:
    """Runs instructions start..stop-1, each for so many firings, in which no column may wrap."""
    with np.errstate(all="ignore"):
        for position in range(start, stop):
            opcode, lanes, columns = program[position]
            for number in range(firing, firing + (count if columns[0].stride else 1)):
                _perform(opcode, *[np.asarray(row(each, number)[:lanes]) for each in columns])


def _perform(opcode: str, result: Lanes, *operands: Lanes) -> None:
    if opcode == "splat":  # no op of the chip's: the copy of a scalar that ops on vectors read
        result[:] = operands[0][0]
        return
    args = list(operands[: OPS[opcode].arity])
    if OPS[opcode].combines:
        result[0] = _reduce(opcode, _LANE_BITS[: len(args[0])] & operands[2][0] != 0, args)[0]
    else:
        result[:] = _ELEMENTWISE[opcode](*args)
