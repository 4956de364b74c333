"""The file that `Design.save` writes: a JSON object with a checksum, and then the constants."""

import hashlib
import math
from pathlib import Path
from typing import Any

import msgspec

from pir.errors import ConfigError, Error
from pir.flow.files import describe_os_error, write_whole
from pir.flow.options.config import Config
from pir.flow.options.settings import LOWERING, ROUTING, SIMULATION
from pir.graph.blueprint import Blueprint, Constant
from pir.placement.checker import check_netlist
from tungsten.netlist import Record

FORMAT = "pir-design"
VERSION = 2
_END_OF_TEXT = b"\0"


class _Envelope(msgspec.Struct):
    format: str
    version: int
    sha256: str = ""  # of the bytes of `design`, and then of the constants
    design: msgspec.Raw = msgspec.Raw()


class _Content(Record, kw_only=True):
    options: dict[str, Any]
    blueprint: Blueprint  # whose constants have no data
    constant_bytes: list[int] = []


def encode_design(blueprint: Blueprint, config: Config) -> list[bytes]:
    """One design always gives the same bytes, so the time that each pass took is left out.

    So are the options that name files or ask for output.
    """
    kept = (*LOWERING, *ROUTING, *SIMULATION)
    options = {name: config.given[name] for name in kept if name in config.given}
    data = [each.data for each in blueprint.constants]
    places = [Constant(address=each.address) for each in blueprint.constants]
    bare = msgspec.structs.replace(_untimed(blueprint), constants=places)
    content = _Content(options=options, blueprint=bare, constant_bytes=list(map(len, data)))
    body = msgspec.json.encode(content)
    envelope = _Envelope(FORMAT, VERSION, _checksum(body, *data), msgspec.Raw(body))
    return [msgspec.json.encode(envelope), *[_END_OF_TEXT] * bool(data), *data]


def _checksum(*parts: Any) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()


def _untimed(blueprint: Blueprint) -> Blueprint:
    passes = [msgspec.structs.replace(record, seconds=0.0) for record in blueprint.passes]
    return msgspec.structs.replace(
        blueprint, passes=passes, later=[*map(_untimed, blueprint.later)]
    )


def save_design(path: Path, blueprint: Blueprint, config: Config) -> None:
    try:
        write_whole(path, encode_design(blueprint, config))
    except OSError as error:
        raise ConfigError(f"cannot save the design: {describe_os_error(error)}") from error


def read_design(path: Path) -> tuple[Blueprint, Config]:
    """Raises ConfigError unless the file is whole, unchanged, and fits its chip."""
    try:
        content = _open_envelope(path.read_bytes())
        for number, section in enumerate(content.blueprint.sections):
            check_netlist(section.netlist)
            _check_labels(section, number)
        _check_results(content.blueprint)
        return content.blueprint, Config(**content.options)
    except OSError as error:
        raise ConfigError(f"cannot read the saved design: {error.strerror}", str(path)) from None
    except ConfigError as error:
        raise ConfigError(error.message, str(path)) from None
    except (
        Error,
        msgspec.MsgspecError,
        ValueError,
        LookupError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as error:
        raise ConfigError(f"the saved design is not valid: {error}", str(path)) from error


def _open_envelope(data: bytes) -> _Content:
    end = data.find(_END_OF_TEXT) if _END_OF_TEXT in data else len(data)
    constants = memoryview(data)[end + 1 :]
    try:
        envelope = msgspec.json.decode(data[:end], type=_Envelope)
    except (msgspec.DecodeError, UnicodeError) as error:
        if FORMAT.encode() in data[:100]:
            raise ConfigError(f"the saved design is truncated or damaged: {error}") from None
        raise ConfigError("this is not a saved design, or it is truncated") from None
    if envelope.format != FORMAT:
        raise ConfigError(f"this is not a saved design: its format is {envelope.format!r}")
    if not 1 <= envelope.version <= VERSION:
        raise ConfigError(
            f"the design was saved in format version {envelope.version}, and this PIR reads "
            f"versions 1 to {VERSION}; compile it again, or use the PIR that saved it"
        )
    if _checksum(envelope.design, constants) != envelope.sha256:
        raise ConfigError("the saved design was edited or damaged: its checksum does not match")
    body = _with_whole_chip(envelope.design, "blueprint", "netlist", "arch")
    content = msgspec.json.decode(body, type=_Content)
    for constant, size in zip(content.blueprint.constants, content.constant_bytes, strict=True):
        constant.data, constants = bytes(constants[:size]), constants[size:]
    return content


def _with_whole_chip(text: msgspec.Raw, *path: str) -> msgspec.Raw:
    """The same JSON, with the keys that the chip at `path` is too old to have."""
    from tungsten.arch_file import fill_added_keys  # it loads YAML, which is slow

    if path:
        tree: dict[str, Any] = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
        tree[path[0]] = _with_whole_chip(tree[path[0]], *path[1:])
    else:
        fill_added_keys(tree := msgspec.json.decode(text, type=dict[str, Any]))
    return msgspec.Raw(msgspec.json.encode(tree))


def _check_results(blueprint: Blueprint) -> None:
    hosts = (unit.host for unit in blueprint.sections[-1].netlist.units)
    if any(host and len(host.results) != len(blueprint.result_types) for host in hosts):
        raise ValueError("the host's results are not the kernel's")


def _check_labels(blueprint: Blueprint, section: int) -> None:
    """Checks what ties the netlist to the kernel, which the netlist's checker never sees."""
    netlist = blueprint.netlist
    if netlist.section != section:
        raise ValueError(f"section {section} has the number {netlist.section}")
    if any(not 0 <= c.address <= netlist.dram_bytes - len(c.data) for c in blueprint.constants):
        raise ValueError("a constant lies outside the DRAM image")
    for parameter in (*blueprint.parameters, *blueprint.result_arrays.values()):
        if parameter.shape is not None:
            size = parameter.dtype.itemsize * math.prod(parameter.shape)
            inside = 0 <= parameter.address <= netlist.dram_bytes - size
            if not inside or min(parameter.shape, default=0) < 0:
                raise ValueError(f"{parameter.name} lies outside the DRAM image")
    told = {number for number, site in enumerate(blueprint.sites) if site.access}
    for unit in netlist.units:
        for context in unit.contexts:
            if any(not 0 <= tap.site < len(blueprint.sites) for tap in context.taps):
                raise ValueError(f"a tap of {context.name} has no site")
            if any(guard.site not in told for guard in context.guards):
                raise ValueError(f"a guard of {context.name} has no site")
