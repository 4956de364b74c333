"""The operations that a pipeline stage can perform, on 32-bit words.

Comparisons give 0 or 1. A word is true when it is not 0.
"""

from typing import NamedTuple


class OpInfo(NamedTuple):
    arity: int
    floating: bool = False  # only a PCU has floating-point units
    combines: str | None = None  # of a reduction across lanes: the operation in its tree


def _family(names: str, arity: int, floating: bool = False) -> dict[str, OpInfo]:
    return dict.fromkeys(names.split(), OpInfo(arity, floating))


OPS: dict[str, OpInfo] = {
    # sext8 and sext16 extend the sign of the low bits.
    **_family("mov iabs sext8 sext16", 1),
    **_family("iadd isub imul and or xor imin imax umin umax ieq ine ilt ile ult ule", 2),
    # Division and remainder floor, and give 0 for a zero divisor.
    **_family("idiv imod udiv umod", 2),
    # Powers wrap. A negative exponent gives 0, unless the base is 1 or -1.
    **_family("ipow upow", 2),
    # A count outside 0..31 shifts everything out, so sshr leaves the sign.
    **_family("shl sshr ushr", 2),
    # imad(a, b, c) is a * b + c. select(c, a, b) is a if c else b.
    **_family("imad select", 3),
    # fmin(a, b) is b if b < a else a, as in Python; fmax(a, b) is b if b > a else a.
    **_family("fadd fsub fmul fdiv fmin fmax feq fne flt fle", 2, True),
    # NumPy's floor_divide, remainder and power in double precision, rounded to f32.
    **_family("ffloordiv fmod fpow", 2, True),
    # f2i and f2u truncate and saturate, and give 0 for NaN.
    **_family("fabs fneg i2f u2f f2i f2u", 1, True),
    # The double-precision result, rounded to f32.
    **_family("exp log sqrt tanh sigmoid sin cos floor", 1, True),
}

# The value that leaves the other operand unchanged. For fadd it is -0.0.
IDENTITY: dict[str, int] = {
    "iadd": 0,
    "imul": 1,
    "and": 0xFFFFFFFF,
    "or": 0,
    "xor": 0,
    "imin": 0x7FFFFFFF,
    "imax": 0x80000000,
    "umin": 0xFFFFFFFF,
    "umax": 0,
    "fadd": 0x80000000,
    "fmul": 0x3F800000,
    "fmin": 0x7F800000,
    "fmax": 0xFF800000,
}

# A reduction gives a scalar from the lanes that are on; a scalar operand counts once per lane.
# reduce_fmin and reduce_fmax pass over NaNs.
OPS |= {f"reduce_{name}": OpInfo(1, OPS[name].floating, name) for name in IDENTITY}
# reduce_last(x, c) is x in the highest lane that is on and has c true, or 0 if there is none.
OPS["reduce_last"] = OpInfo(2, combines="select")
