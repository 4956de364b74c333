"""The operations that a pipeline stage can perform, on 32-bit words, one row each.

Comparisons give 0 or 1. A word is true when it is not 0. Words carry no type on the chip, so a
row's types say how it reads them. `runtime/lanes.py` holds the arithmetic itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from tungsten.number_types import BOOLEAN, F32, I32, U32, NumberType

# The kind of circuit that does the work. Operations of one class cost about the same energy.
EnergyClass = Literal["logic", "iadd", "imul", "idiv", "fadd", "fmul", "fdiv", "function"]

# The types that one operand may have.
Types = tuple[NumberType, ...]
CONDITION, SIGNED, UNSIGNED, FLOAT = (BOOLEAN,), (I32,), (U32,), (F32,)
INTEGER = SIGNED + UNSIGNED
ANY = CONDITION + INTEGER + FLOAT


@dataclass(frozen=True)
class Operation:
    name: str
    function: str  # what it computes, by Python's name; a conversion, by the name of its target
    operands: Sequence[Types]
    energy: EnergyClass
    result: NumberType | None = None  # None: the type of its operands
    identity: int | None = None  # if it reduces: the word that leaves the other operand unchanged
    combines: str | None = None  # of a reduction across lanes: the operation in its tree

    @cached_property
    def arity(self) -> int:
        return len(self.operands)

    @cached_property
    def floating(self) -> bool:
        """Whether it needs a floating-point unit, which only a PCU has."""
        return self.result is F32 or FLOAT in self.operands

    def result_type(self, given: Sequence[NumberType]) -> NumberType:
        """For operands of these types. Arithmetic takes a boolean as an `i32`."""
        if self.result:
            return self.result
        data = (t for t, wanted in zip(given, self.operands, strict=True) if wanted != CONDITION)
        from_booleans = BOOLEAN if ANY in self.operands else I32
        return next((type for type in data if type is not BOOLEAN), from_booleans)


def _on_floats(arity: int, energy: EnergyClass, names: str) -> list[Operation]:
    return [Operation(name, name, [FLOAT] * arity, energy, F32) for name in names.split()]


_ELEMENTWISE = [
    Operation("mov", "mov", [ANY], "logic"),
    # select(c, a, b) is a if c else b.
    Operation("select", "select", [CONDITION, ANY, ANY], "logic"),
    Operation("and", "and", [ANY, ANY], "logic", identity=0xFFFFFFFF),
    Operation("or", "or", [ANY, ANY], "logic", identity=0),
    Operation("xor", "xor", [ANY, ANY], "logic", identity=0),
    # A count outside 0..31 shifts everything out, so sshr leaves the sign.
    Operation("shl", "lshift", [INTEGER, INTEGER], "logic"),
    Operation("sshr", "rshift", [SIGNED, SIGNED], "logic"),
    Operation("ushr", "rshift", [UNSIGNED, UNSIGNED], "logic"),
    # These two extend the sign of the low bits.
    Operation("sext8", "i8", [INTEGER], "logic", I32),
    Operation("sext16", "i16", [INTEGER], "logic", I32),
    Operation("iabs", "abs", [SIGNED], "iadd"),
    Operation("iadd", "add", [INTEGER, INTEGER], "iadd", identity=0),
    Operation("isub", "sub", [INTEGER, INTEGER], "iadd"),
    Operation("imin", "min", [SIGNED, SIGNED], "iadd", identity=0x7FFFFFFF),
    Operation("imax", "max", [SIGNED, SIGNED], "iadd", identity=0x80000000),
    Operation("umin", "min", [UNSIGNED, UNSIGNED], "iadd", identity=0xFFFFFFFF),
    Operation("umax", "max", [UNSIGNED, UNSIGNED], "iadd", identity=0),
    Operation("ieq", "eq", [INTEGER, INTEGER], "iadd", BOOLEAN),
    Operation("ine", "ne", [INTEGER, INTEGER], "iadd", BOOLEAN),
    Operation("ilt", "lt", [SIGNED, SIGNED], "iadd", BOOLEAN),
    Operation("ile", "le", [SIGNED, SIGNED], "iadd", BOOLEAN),
    Operation("ult", "lt", [UNSIGNED, UNSIGNED], "iadd", BOOLEAN),
    Operation("ule", "le", [UNSIGNED, UNSIGNED], "iadd", BOOLEAN),
    Operation("imul", "mul", [INTEGER, INTEGER], "imul", identity=1),
    # imad(a, b, c) is a * b + c.
    Operation("imad", "mad", [INTEGER, INTEGER, INTEGER], "imul"),
    # Division and remainder floor, and give 0 for a zero divisor.
    Operation("idiv", "floordiv", [SIGNED, SIGNED], "idiv"),
    Operation("imod", "mod", [SIGNED, SIGNED], "idiv"),
    Operation("udiv", "floordiv", [UNSIGNED, UNSIGNED], "idiv"),
    Operation("umod", "mod", [UNSIGNED, UNSIGNED], "idiv"),
    # Powers wrap. A negative exponent gives 0, unless the base is 1 or -1.
    Operation("ipow", "pow", [SIGNED, SIGNED], "function"),
    Operation("upow", "pow", [UNSIGNED, UNSIGNED], "function"),
    Operation("fabs", "abs", [FLOAT], "logic", F32),
    Operation("fneg", "neg", [FLOAT], "logic", F32),
    # The identity of fadd is -0.0, and those of fmin and fmax are the infinities.
    Operation("fadd", "add", [FLOAT, FLOAT], "fadd", F32, identity=0x80000000),
    Operation("fsub", "sub", [FLOAT, FLOAT], "fadd", F32),
    # fmin(a, b) is b if b < a else a, as in Python; fmax(a, b) is b if b > a else a.
    Operation("fmin", "min", [FLOAT, FLOAT], "fadd", F32, identity=0x7F800000),
    Operation("fmax", "max", [FLOAT, FLOAT], "fadd", F32, identity=0xFF800000),
    # These two also give b if it is NaN, as in NumPy.
    Operation("fminimum", "minimum", [FLOAT, FLOAT], "fadd", F32, identity=0x7F800000),
    Operation("fmaximum", "maximum", [FLOAT, FLOAT], "fadd", F32, identity=0xFF800000),
    Operation("feq", "eq", [FLOAT, FLOAT], "fadd", BOOLEAN),
    Operation("fne", "ne", [FLOAT, FLOAT], "fadd", BOOLEAN),
    Operation("flt", "lt", [FLOAT, FLOAT], "fadd", BOOLEAN),
    Operation("fle", "le", [FLOAT, FLOAT], "fadd", BOOLEAN),
    Operation("i2f", "f32", [SIGNED + CONDITION], "fadd", F32),
    Operation("u2f", "f32", [UNSIGNED], "fadd", F32),
    # These two truncate and saturate, and give 0 for NaN.
    Operation("f2i", "i32", [FLOAT], "fadd", I32),
    Operation("f2u", "u32", [FLOAT], "fadd", U32),
    Operation("fmul", "mul", [FLOAT, FLOAT], "fmul", F32, identity=0x3F800000),
    Operation("fdiv", "truediv", [FLOAT, FLOAT], "fdiv", F32),
    # The rest give their result in double precision, rounded to f32.
    Operation("ffloordiv", "floordiv", [FLOAT, FLOAT], "fdiv", F32),
    Operation("fmod", "mod", [FLOAT, FLOAT], "fdiv", F32),
    # The remainders of a quotient that is truncated, and of one that is rounded to the nearest.
    Operation("ftruncmod", "truncmod", [FLOAT, FLOAT], "fdiv", F32),
    Operation("fnearmod", "nearmod", [FLOAT, FLOAT], "fdiv", F32),
    Operation("fpow", "pow", [FLOAT, FLOAT], "function", F32),
    # These are named as in C, but `gamma` is its `tgamma`, and `nextafter` steps by an f32.
    *_on_floats(1, "fadd", "floor ceil trunc rint logb"),
    *_on_floats(2, "fadd", "copysign nextafter ldexp"),
    *_on_floats(1, "fdiv", "sqrt"),
    *_on_floats(1, "function", "exp exp2 expm1 log log2 log10 log1p cbrt sigmoid"),
    *_on_floats(1, "function", "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"),
    *_on_floats(1, "function", "erf erfc gamma lgamma"),
    *_on_floats(2, "function", "atan2 hypot"),
]


def _across_lanes(op: Operation) -> Operation:
    """A scalar from the lanes that are on; a scalar operand counts once per lane.

    reduce_fmin and reduce_fmax pass over NaNs.
    """
    name, vector = f"reduce_{op.name}", op.operands[:1]
    return replace(op, name=name, function=name, operands=vector, identity=None, combines=op.name)


_REDUCTIONS = [
    *(_across_lanes(op) for op in _ELEMENTWISE if op.identity is not None),
    # reduce_last(x, c) is x in the highest lane that is on and has c true, or 0 if there is none.
    Operation("reduce_last", "reduce_last", [ANY, CONDITION], "logic", combines="select"),
]

OPS = {op.name: op for op in _ELEMENTWISE + _REDUCTIONS}
_BY_FUNCTION = {(op.function, type): op for op in OPS.values() for type in op.operands[0]}


def operation_for(function: str, type: NumberType) -> Operation:
    """The operation that computes a function on operands of this type."""
    return _BY_FUNCTION[function, type]
