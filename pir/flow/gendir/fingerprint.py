"""Digests of all that a pass depends on, so that it is reused only while none of it changes."""

import dataclasses
import functools
import hashlib
from collections.abc import Callable
from pathlib import Path

import msgspec
import numpy as np

import tungsten
from pir.graph.program.nodes import Memory, Program
from pir.graph.program.outline import outline

_CODE_SUFFIXES = {".py", ".pxd", ".h", ".html", ".css", ".js", ".jinja"}


def digest(*parts: object) -> str:
    """Of plain data, structs and arrays."""
    return hashlib.sha256(msgspec.json.encode(parts, enc_hook=_plain)).hexdigest()


def _plain(value: object) -> object:
    if not isinstance(value, np.ndarray | np.generic):
        return repr(value)
    flat = np.ascontiguousarray(value).reshape(-1)
    # The bytes of objects and of strings are pointers, and `repr` abridges a long array.
    data = flat.view(np.uint8).data if flat.dtype.kind in "biuf" else ascii(flat.tolist()).encode()
    return [value.dtype.str, value.shape, hashlib.sha256(data).hexdigest()]


def program_digest(program: Program, file_name: Callable[[str], str] = str) -> str:
    """Of a staged kernel, lines included, but not of the text around it.

    Whatever the kernel reaches at compile time, be it a helper, a global or a file, matters only
    through the program that it yields. `file_name` gives the part of a path that counts.
    """

    def of_memory(memory: Memory) -> Memory:
        return dataclasses.replace(
            memory, data=memory.data and hashlib.sha256(memory.data).digest()
        )

    return digest(outline(program, lambda loc: [file_name(loc.file), loc.line], of_memory))


@functools.cache
def code_digest() -> str:
    """Of the compiler and the simulator themselves."""
    content = hashlib.sha256()
    for package in (Path(__file__).parents[2], Path(tungsten.__file__).parent):
        for path in sorted(package.rglob("*")):
            if path.suffix in _CODE_SUFFIXES:
                content.update(bytes(path.relative_to(package)) + b"\0" + path.read_bytes())
    return content.hexdigest()
