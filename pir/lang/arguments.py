"""Checks and binds the arguments of a kernel, for the direct call and the chip alike."""

from __future__ import annotations

import inspect
import math
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np

from pir.errors import CompileError
from pir.graph.model import MOST_FIXED, Tensor
from pir.graph.program.build import MASK
from pir.graph.program.nodes import NOWHERE, Loc
from pir.lang import library, numbers
from pir.lang.annotations import declared_by, names_around
from pir.lang.arrays.dtypes import NO_COMPLEX, narrowed
from pir.lang.marks import MarkedKernel
from tungsten.number_types import BOOLEAN, F32, I32, U32, NumberType

# Deciding whether two strided views overlap can take exponential time. Past this, they do.
_OVERLAP_WORK = 1_000_000


@dataclass(frozen=True, eq=False)
class Argument:
    """A positional argument: an array, or a scalar as a 32-bit word."""

    name: str
    dtype: NumberType
    array: np.ndarray[Any, Any] | None = None
    word: int = 0
    number: bool | int | float = 0  # as Python has it, before any rounding
    tensor: np.ndarray[Any, Any] | None = None  # a model's input, as the caller has it

    @property
    def value(self) -> Any:
        """What gives this argument again."""
        if self.array is not None:
            return self.array if self.tensor is None else self.tensor
        return self.number if self.dtype is F32 else numbers.from_word(self.word, self.dtype)


def bind_arguments(
    kernel: MarkedKernel, args: Sequence[Any], params: Mapping[str, Any]
) -> tuple[list[Argument], dict[str, Any]]:
    """The run-time arguments in order, defaults included, and the compile-time ones by name."""
    if not isinstance(kernel, MarkedKernel):
        name = getattr(kernel, "__name__", kernel)
        raise CompileError(f"`{name}` is not a kernel; write @pir.kernel above it")
    loc = kernel.location
    signature = kernel.signature
    for parameter in signature.parameters.values():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            raise CompileError(f"a kernel names each of its parameters; remove `{parameter}`", *loc)
    try:
        bound = signature.bind(*args, **params)
    except TypeError as error:
        unknown = [name for name in params if name not in signature.parameters]
        near = get_close_matches(unknown[0], signature.parameters) if unknown else []
        hint = f"; did you mean `{near[0]}`?" if near else ""
        raise CompileError(f"{kernel.__name__}(): {error}{hint}", *loc) from None
    bound.apply_defaults()
    if kernel.tensors is not None:
        inputs = zip(signature.parameters, bound.args, kernel.tensors, strict=True)
        return [check_tensor(*each, loc) for each in inputs], {}
    arguments = []
    for parameter, value in zip(signature.parameters.values(), bound.args, strict=False):
        dtype = _declared_type(kernel, parameter, value) if numbers.is_number(value) else None
        arguments.append(check_argument(parameter.name, value, dtype, loc))
    return arguments, bound.kwargs


def _declared_type(
    kernel: MarkedKernel, parameter: inspect.Parameter, number: Any
) -> NumberType | None:
    try:
        declared = declared_by(parameter.annotation, names_around(kernel.declaration))
    except CompileError as error:
        raise CompileError(error.message, *kernel.location) from None
    if declared is int and isinstance(number, np.uint32):
        return U32
    return None if declared is None else library.dtype_named(declared)


def check_argument(
    name: str, value: Any, scalar_type: NumberType | None = None, loc: Loc = NOWHERE
) -> Argument:
    """Checks one argument. A scalar must be one that `scalar_type` holds, if that is given."""
    if np.ma.isMaskedArray(value):
        raise CompileError(
            f"`{name}` is a masked array, and the chip has no masks; pass {name}.filled(0), with "
            f"{name}.mask as another array if the kernel needs it",
            *loc,
        )
    if isinstance(value, np.ndarray):
        return Argument(name, _element_type(name, value, loc), np.asarray(value))
    if not numbers.is_number(value) or isinstance(value, np.timedelta64):
        raise CompileError(
            f"`{name}` is a {type(value).__name__}, but a positional argument must be a NumPy "
            f"array or a number; pass an array, or make `{name}` keyword-only",
            *loc,
        )
    natural = numbers.type_of(value)
    is_signed = natural is U32 and not isinstance(value, np.unsignedinteger)
    dtype = scalar_type or (I32 if is_signed else natural)
    if natural is F32 and dtype is not F32:
        raise CompileError(f"`{name}` has type {dtype}, but was given the float {value}", *loc)
    with np.errstate(all="ignore"):
        overflows = dtype is F32 and np.isinf(numbers.cast(value, F32)) and abs(value) != math.inf
        if overflows or not numbers.fits(value, dtype):
            raise CompileError(_not_held(name, value, dtype), *loc)
        number = float(value) if dtype is F32 else bool(value) if dtype is BOOLEAN else int(value)
        return Argument(name, dtype, word=numbers.to_word(value, dtype), number=number)


def check_tensor(name: str, value: Any, tensor: Tensor, loc: Loc) -> Argument:
    """Checks an input of a model. On the chip it has an axis, and 32 bits at most."""
    wanted = np.dtype(tensor.dtype)
    is_number = type(value) in (bool, int) or (type(value) is float and wanted.kind == "f")
    if not (is_number or isinstance(value, np.ndarray | np.generic)):
        raise CompileError(f"`{name}` is a {type(value).__name__}; pass a NumPy array", *loc)
    given, own = np.asarray(value), narrowed(wanted)
    if not (
        is_number or given.dtype.name == wanted.name or {given.dtype.kind, wanted.kind} <= {*"iu"}
    ):
        message = f"`{name}` is an array of {given.dtype}, and the model takes {wanted}"
        raise CompileError(f"{message}; pass {name}.astype(np.{wanted})", *loc)
    for end in (int(given.min()), int(given.max())) if given.size and own.limits else ():
        if not (numbers.fits(end, own) or (tensor.is_fixed and given.size <= MOST_FIXED)):
            raise CompileError(f"`{name}` holds {end}, which does not fit the chip's {own}", *loc)
    return Argument(name, own, np.atleast_1d(given.astype(own.numpy, copy=False)), tensor=given)


def _not_held(name: str, number: Any, dtype: NumberType) -> str:
    shown = number if abs(number) < 1e300 else "huge"
    if dtype is F32 or not numbers.LEAST <= number <= MASK:
        return f"`{name}` is {shown}, which does not fit in 32 bits"
    wider = numbers.type_of(int(number))
    return f"`{name}` is {shown}, which its type, {dtype}, cannot hold; annotate it pir.{wider}"


def _element_type(name: str, array: np.ndarray[Any, Any], loc: Loc) -> NumberType:
    if array.ndim == 0:
        raise CompileError(f"`{name}` has no axis; pass {name}.item() or {name}.reshape(1)", *loc)
    with suppress(CompileError):
        return library.dtype_named(array.dtype)
    if array.dtype.kind == "c":
        raise CompileError(f"`{name}` is an array of {array.dtype}, but {NO_COMPLEX}", *loc)
    nearest = {"i": "int32", "u": "uint32"}.get(array.dtype.kind, "float32")
    raise CompileError(
        f"`{name}` is an array of {array.dtype}, which the chip does not have; pass "
        f"{name}.astype(np.{nearest})",
        *loc,
    )


def check_written(
    arguments: Sequence[Argument], written: Collection[str], loc: Loc = NOWHERE
) -> None:
    """Refuses an array, among those named `written`, that cannot be updated in place."""
    for argument in arguments:
        name, array = argument.name, argument.array
        if array is None or name not in written:
            continue
        advice = f"pass {name}.copy()"
        if not array.flags.writeable:
            raise CompileError(f"the kernel writes `{name}`, which is read-only; {advice}", *loc)
        if _overlaps_itself(array):
            raise CompileError(
                f"the kernel writes `{name}`, whose elements overlap; {advice}", *loc
            )
        for other in arguments:
            if other is not argument and other.array is not None and _overlap(array, other.array):
                raise CompileError(
                    f"the kernel writes `{name}`, which overlaps `{other.name}`; pass "
                    f"{other.name}.copy()",
                    *loc,
                )


def _overlap(first: np.ndarray[Any, Any], second: np.ndarray[Any, Any]) -> bool:
    try:
        return bool(np.shares_memory(first, second, _OVERLAP_WORK))  # type: ignore[arg-type]
    except np.exceptions.TooHardError:
        return True


def _overlaps_itself(array: np.ndarray[Any, Any]) -> bool:
    # Two elements that coincide can be moved until one has index 0 on the first axis that differs.
    while array.ndim and array.size:
        if _overlap(array[:1], array[1:]):
            return True
        array = array[0, ...]
    return False
