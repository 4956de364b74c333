"""Finds architecture files, follows `extends` and `dram.tech`, and applies overrides."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect as schema

from tungsten.arch import Arch
from tungsten.formats import values
from tungsten.formats.arch_rules import arch_faults
from tungsten.formats.yaml_settings import (
    ArchError,
    Key,
    Setting,
    fields_of,
    parse_value,
    read_settings,
)

__all__ = ["CONFIGS", "ArchError", "chip_names", "fill_added_keys", "load_arch", "memory_names"]

# A wheel holds the folder inside this package; a checkout has it beside the package.
_INSTALLED = Path(__file__).parent / "configs"
CONFIGS = _INSTALLED if _INSTALLED.is_dir() else Path(__file__).parent.parent / "configs"
_MEMORIES = CONFIGS / "memory"

_LONGEST_CHAIN = 32
_TECH = ("dram", "tech")
_TECH_KEYS = ("latency", "device")  # the keys of `dram` that a memory technology sets
# The keys and sections that have grown since the first release. Older chips must still open.
_ADDED: tuple[Key, ...] = (("op_stages",), ("load",))

# In the order in which they were set, so that of two values the later is the likelier mistake.
Layer = dict[Key, Setting]


def chip_names() -> list[str]:
    """The chips in `configs/`."""
    return _names_in(CONFIGS)


def memory_names() -> list[str]:
    """The memory technologies in `configs/memory/`."""
    return _names_in(_MEMORIES)


def load_arch(
    name_or_path: str | os.PathLike[str] = "reference",
    *,
    rows: int | None = None,
    cols: int | None = None,
    fifo_depth: int | None = None,
    mem_channels: int | None = None,
    mem_tech: str | None = None,
) -> Arch:
    """The chip of that name in `configs/`, or in that YAML file, with some values replaced.

    Raises ArchError, with the file and line at fault.
    """
    path = _find(Setting(os.fspath(name_or_path)), CONFIGS, "architecture")
    settings: Layer = {}
    for layer in _layers(path, _chip_fields(), CONFIGS):
        if _TECH in layer:
            _choose_tech(settings, layer.pop(_TECH))
        settings.pop(("name",), None)
        _override(settings, layer)
    settings.setdefault(("name",), Setting(path.stem))
    if mem_tech is not None:
        _choose_tech(settings, Setting(mem_tech))
    options: dict[Key, int | None] = {
        ("rows",): rows,
        ("cols",): cols,
        ("fifo_depth",): fifo_depth,
        ("dram", "channels"): mem_channels,
    }
    _override(settings, {k: _option(k, v) for k, v in options.items() if v is not None})
    return _build(settings, path)


def fill_added_keys(tree: dict[str, Any]) -> None:
    """Gives a chip, as nested dicts, the value of `reference` for each added key that it lacks."""
    for key, setting in _reference().items():
        if any(key[: len(added)] == added for added in _ADDED):
            _section(tree, key).setdefault(key[-1], setting.value)


@cache
def _reference() -> Layer:
    return read_settings(CONFIGS / "reference.yaml", _chip_fields())


def _section(tree: dict[str, Any], key: Key) -> dict[str, Any]:
    for name in key[:-1]:
        tree = tree.setdefault(name, {})
    return tree


@cache
def _chip_fields() -> dict[str, schema.Type]:
    return fields_of(schema.type_info(Arch)) or {}


def _names_in(folder: Path) -> list[str]:
    return sorted(path.stem for path in folder.glob("*.yaml"))


def _find(request: Setting, shipped: Path, what: str) -> Path:
    """The file that a setting names. A path in a file is relative to that file."""
    name = str(request.value).strip()
    known = {values.fold(stem): shipped / f"{stem}.yaml" for stem in _names_in(shipped)}
    if values.fold(name) in known:
        return known[values.fold(name)]
    folder = Path(request.file).parent if request.file else Path()
    for spelling in (name, name.replace("\\", "/")):
        for suffix in ("", ".yaml", ".yml"):
            path = folder / os.path.expanduser(spelling + suffix)
            if os.path.isfile(path):
                return path
    stem = values.fold(name).removesuffix(".yaml")
    if stem in known:
        return known[stem]
    beside = (folder / name).parent
    siblings = sorted(beside.glob("*.y*ml")) if os.path.isdir(beside) else []
    close = values.nearest(Path(name).stem, [path.stem for path in siblings])
    choices = [str(Path(name).with_name(path.name)) for path in siblings if path.stem in close]
    hint = values.suggest(name, _names_in(shipped) + choices)
    raise request.error(f"there is no {what} or file named {name!r}.{hint}")


def _layers(path: Path, fields: dict[str, schema.Type], shipped: Path) -> list[Layer]:
    """The settings of a file and of those that it extends, base first."""
    chain, layers = [path], list[Layer]()
    while True:
        layers.insert(0, read_settings(chain[-1], {"extends": schema.StrType()} | fields))
        base = layers[0].pop(("extends",), None)
        if base is None:
            return layers
        chain.append(_find(base, shipped, "base"))
        if any(chain[-1].samefile(earlier) for earlier in chain[:-1]):
            circle = " extends ".join(link.name for link in chain)
            choices = ", ".join(_names_in(shipped))
            raise base.error(f"extends makes a cycle: {circle}. Extend one of {choices}.")
        if len(chain) > _LONGEST_CHAIN:
            raise base.error(f"extends goes through more than {_LONGEST_CHAIN} files")


def _override(settings: Layer, layer: Layer) -> None:
    for key, setting in layer.items():
        settings.pop(key, None)
        settings[key] = setting


def _choose_tech(settings: Layer, request: Setting) -> None:
    """Replaces the memory. Changes that were made to another technology do not carry over."""
    path = _find(request, _MEMORIES, "memory technology")
    if path.parent == _MEMORIES and _TECH in settings and settings[_TECH].value == path.stem:
        return
    for key in [key for key in settings if key[0] == "dram" and key[1] in _TECH_KEYS]:
        del settings[key]
    dram = fields_of(_chip_fields()["dram"]) or {}
    for layer in _layers(path, {name: dram[name] for name in _TECH_KEYS}, _MEMORIES):
        _override(settings, {("dram", *key): setting for key, setting in layer.items()})
    settings[_TECH] = request._replace(value=path.stem)


def _option(key: Key, value: int) -> Setting:
    kind = schema.type_info(Arch)
    for name in key:
        kind = (fields_of(kind) or {})[name]
    try:
        return Setting(parse_value(str(value), kind))
    except ValueError as error:
        raise ArchError(f"{'.'.join(key)} {error}") from None


def _missing(kind: schema.Type, tree: dict[str, Any], prefix: str = "") -> Iterator[str]:
    if isinstance(kind, schema.UnionType):
        kind = kind.types[0]
    for field in kind.fields if isinstance(kind, schema.StructType) else ():
        if field.name in tree:
            yield from _missing(field.type, tree[field.name], f"{prefix}{field.name}.")
        elif field.required:
            yield prefix + field.name


def _build(settings: Layer, path: Path) -> Arch:
    tree: dict[str, Any] = {}
    for key, setting in settings.items():
        _section(tree, key)[key[-1]] = setting.value
    fill_added_keys(tree)
    if missing := list(_missing(schema.type_info(Arch), tree)):
        advice = "Give each, or take them from a base such as `extends: reference`"
        if all(key.startswith("dram.device") for key in missing):
            advice = "Give each, or choose a dram.tech that has a device, such as DDR4"
        raise ArchError(f"no value for {', '.join(missing)}. {advice}.", str(path), 1)
    for edge in ("dags", "mcs"):
        if tree[edge] == "auto":
            tree[edge] = 2 * tree["rows"]
    arch = msgspec.convert(tree, Arch)
    for fault in arch_faults(arch):
        suspects = [s for key, s in settings.items() if ".".join(key) in (fault.key, *fault.rivals)]
        culprit = suspects[-1] if suspects else Setting(None, str(path), 1)
        raise culprit.error(f"{fault.key} {fault.problem}")
    return arch
