"""A call's arguments as the chip takes them: an image of DRAM, and a word for each scalar."""

import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from pir.errors import CompileError, ConfigError
from pir.graph.blueprint import Blueprint, Parameter
from pir.graph.model import Tensor
from pir.graph.program.nodes import Loc
from pir.lang.arguments import Argument, check_argument, check_tensor, check_written
from pir.lang.numbers import from_word
from tungsten.number_types import BOOLEAN

VERSION = 1

Image = NDArray[np.uint8]


@dataclass(frozen=True)
class Inputs:
    image: Image
    words: list[int]

    @classmethod
    def pack(cls, blueprint: Blueprint, args: Sequence[Any]) -> "Inputs":
        """Raises CompileError unless the arguments are like those that the design was made for."""
        parameters, arguments = blueprint.parameters, _arguments(blueprint, args)
        image = np.zeros(blueprint.netlist.dram_bytes, np.uint8)
        for constant in blueprint.constants:
            image[constant.address :][: len(constant.data)] = np.frombuffer(constant.data, np.uint8)
        for parameter, argument in zip(parameters, arguments, strict=True):
            if argument.array is not None:
                array_in(image, parameter)[...] = argument.array
        return cls(_with_plain_booleans(image, blueprint), _words(arguments))

    def unpack(self, blueprint: Blueprint) -> list[Any]:
        """The arguments again, each array a copy."""
        words = iter(self.words)
        values = [
            from_word(next(words), each.dtype)
            if each.shape is None
            else array_in(self.image, each).copy()
            for each in blueprint.parameters
        ]
        if blueprint.model:
            return [
                np.array(tensor.values if tensor.is_fixed else value, tensor.dtype).reshape(
                    tensor.shape
                )
                for tensor, value in zip(blueprint.model.inputs, values, strict=True)
            ]
        pairs = zip(blueprint.parameters, values, strict=True)
        return [value if each.fixed is None else each.fixed for each, value in pairs]

    def save(self, file: BinaryIO) -> None:
        np.savez(file, version=VERSION, image=self.image, words=np.array(self.words, np.uint32))

    @classmethod
    def load(cls, path: Path, blueprint: Blueprint) -> "Inputs":
        try:
            with np.load(path, allow_pickle=False) as saved:
                version, inputs = saved["version"], cls(saved["image"], saved["words"].tolist())
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            version = None
        if version != VERSION or len(inputs.image) != blueprint.netlist.dram_bytes:
            raise ConfigError("is missing or damaged; run the app again", str(path))
        return cls(_with_plain_booleans(inputs.image, blueprint), inputs.words)


def scalar_words(blueprint: Blueprint, args: Sequence[Any]) -> list[int]:
    """The `words` of these arguments, which are checked as they are for a run."""
    return _words(_arguments(blueprint, args))


def _words(arguments: list[Argument]) -> list[int]:
    return [argument.word for argument in arguments if argument.array is None]


def _arguments(blueprint: Blueprint, args: Sequence[Any]) -> list[Argument]:
    loc, parameters = Loc(blueprint.file, blueprint.line), blueprint.parameters
    if len(args) != len(parameters):
        names = ", ".join(parameter.name for parameter in parameters)
        message = f"{blueprint.kernel}({names}) takes {len(parameters)} arguments"
        raise CompileError(f"{message}, not {len(args)}", *loc)
    tensors = blueprint.model.inputs if blueprint.model else [None] * len(args)
    arguments = [_checked(*each, loc) for each in zip(parameters, args, tensors, strict=True)]
    check_written(arguments, {each.name for each in parameters if each.written}, loc)
    return arguments


def _with_plain_booleans(image: Image, blueprint: Blueprint) -> Image:
    """Any byte but 0 is true to NumPy, and the chip's true is 1."""
    for parameter in blueprint.parameters:
        if parameter.dtype is BOOLEAN and parameter.shape is not None:
            flags = array_in(image, parameter)
            flags[...] = flags.view(np.uint8) != 0
    return image


def array_in(image: Image, parameter: Parameter) -> NDArray[Any]:
    """A view of an array's place in the image."""
    assert parameter.shape is not None
    return np.ndarray(parameter.shape, parameter.dtype.numpy, image, parameter.address)


def _checked(parameter: Parameter, value: object, tensor: Tensor | None, loc: Loc) -> Argument:
    if tensor:
        argument = check_tensor(parameter.name, value, tensor, loc)
    else:
        argument = check_argument(parameter.name, value, parameter.dtype, loc)
    shape = None if argument.array is None else list(argument.array.shape)
    if (argument.dtype, shape) != (parameter.dtype, parameter.shape):
        raise CompileError(
            f"the design was compiled for `{parameter.name}` as "
            f"{_kind(parameter.dtype, parameter.shape)}, not {_kind(argument.dtype, shape)}; "
            "compile it again",
            *loc,
        )
    fixed, given = parameter.fixed, argument.number
    if tensor and tensor.is_fixed:
        fixed, given = tensor.values, np.ravel(argument.value).astype(tensor.dtype).tolist()  # type: ignore[assignment]
    if fixed is not None and given != fixed:
        raise CompileError(
            f"a shape depends on `{parameter.name}`, so the design is only for "
            f"{parameter.name}={fixed}, not {given}; compile it again",
            *loc,
        )
    return argument


def _kind(dtype: str, shape: list[int] | None) -> str:
    return "a scalar" if shape is None else f"an array of {dtype} with shape {tuple(shape)}"
