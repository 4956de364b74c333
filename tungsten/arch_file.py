"""Finds architecture files, follows `extends` and each `tech`, and applies overrides."""

import os
from collections.abc import Iterator, Mapping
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
    read_settings,
    settings_of,
)

__all__ = [
    "CONFIGS",
    "ArchError",
    "chip_names",
    "fill_added_keys",
    "load_arch",
    "memory_names",
    "read_overrides",
]

# A wheel holds the folder inside this package; a checkout has it beside the package.
_INSTALLED = Path(__file__).parent / "configs"
CONFIGS = _INSTALLED if _INSTALLED.is_dir() else Path(__file__).parent.parent / "configs"

_LONGEST_CHAIN = 32
# For each section with a `tech`: the folder of those files, their kind, and the keys that they set.
_TECHS = {
    "dram": (CONFIGS / "memory", "memory technology", ("latency", "device")),
    "cost": (CONFIGS / "technology", "technology", ("um2", "pj", "static_mw_per_mm2")),
}
# The keys and sections that have grown since the first release. Older chips must still open.
_ADDED = "op_stages", "load", "cost"

# In the order in which they were set, so that of two values the later is the likelier mistake.
Layer = dict[Key, Setting]


def chip_names() -> list[str]:
    """The chips in `configs/`."""
    return _names_in(CONFIGS)


def memory_names() -> list[str]:
    """The memory technologies in `configs/memory/`."""
    return _names_in(_TECHS["dram"][0])


def load_arch(
    name_or_path: str | os.PathLike[str] | Mapping[str, Any] | Arch = "reference",
    *,
    rows: int | None = None,
    cols: int | None = None,
    fifo_depth: int | None = None,
    mem_channels: int | None = None,
    mem_tech: str | None = None,
    set: Mapping[str, Any] | None = None,
) -> Arch:
    """The chip of that name in `configs/`, or in that YAML file, with some values replaced.

    A dict stands for a file's contents. `set` has dotted keys, such as `pcu.stages`.
    Raises ArchError, with the file and line at fault.
    """
    settings, file = _described(name_or_path)
    options = {"rows": rows, "cols": cols, "fifo_depth": fifo_depth}
    named = options | {"dram.channels": mem_channels, "dram.tech": mem_tech}
    given = {key: value for key, value in named.items() if value is not None} | dict(set or {})
    _apply(settings, settings_of(given, _chip_fields()))
    return _build(settings, file)


def read_overrides(given: Mapping[str, Any]) -> dict[str, Any]:
    """Checks each key and value by itself. Gives them by dotted key, as the chip spells them."""
    return {".".join(key): each.value for key, each in settings_of(given, _chip_fields()).items()}


def fill_added_keys(tree: dict[str, Any]) -> None:
    """Gives a chip, as nested dicts, the value of `reference` for each added key that it lacks.

    DRAM's currents are those of the shipped memory of the same name, if there is one.
    """
    for key, setting in _reference().items():
        if key[0] in _ADDED:
            _section(tree, key).setdefault(key[-1], setting.value)
    dram = tree.get("dram")
    if isinstance(dram, dict) and isinstance(device := dram.get("device"), dict):
        like = dram["tech"] if dram.get("tech") in memory_names() else None
        for key, setting in (*_reference(like).items(), *_reference().items()):
            if key[:3] == ("dram", "device", "power"):
                device.setdefault("power", {}).setdefault(key[-1], setting.value)


@cache
def _reference(mem_tech: str | None = None) -> Layer:
    settings, _ = _described("reference")
    _apply(settings, {("dram", "tech"): Setting(mem_tech)} if mem_tech else {})
    return settings


def _described(chip: str | os.PathLike[str] | Mapping[str, Any] | Arch) -> tuple[Layer, str | None]:
    """The settings of a chip, and its file."""
    if isinstance(chip, Arch):
        return dict(_flattened(msgspec.to_builtins(chip))), None
    if isinstance(chip, Mapping):
        own = settings_of(chip, {"extends": schema.StrType()} | _chip_fields())
        base, file = own.pop(("extends",), None), None
        name, layers = "custom", [own]
        if base:
            layers[:0] = _layers(_find(base, CONFIGS, "base"), _chip_fields(), CONFIGS)
    else:
        path = _find(Setting(os.fspath(chip)), CONFIGS, "architecture")
        name, file, layers = path.stem, str(path), _layers(path, _chip_fields(), CONFIGS)
    settings: Layer = {}
    for layer in layers:
        settings.pop(("name",), None)
        _apply(settings, layer)
    settings.setdefault(("name",), Setting(name))
    return settings, file


def _flattened(tree: dict[str, Any], prefix: Key = ()) -> Iterator[tuple[Key, Setting]]:
    for name, value in tree.items():
        if isinstance(value, dict):
            yield from _flattened(value, (*prefix, name))
        elif value is not None:
            yield (*prefix, name), Setting(value)


def _apply(settings: Layer, layer: Layer) -> None:
    for section in _TECHS:
        if (section, "tech") in layer:
            _choose_tech(settings, section, layer.pop((section, "tech")))
    _override(settings, layer)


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


def _choose_tech(settings: Layer, section: str, request: Setting) -> None:
    """Changes that were made to another technology do not carry over."""
    folder, what, names = _TECHS[section]
    path, present = _find(request, folder, what), settings.get((section, "tech"))
    if path.parent == folder and present and present.value == path.stem:
        return
    for key in [key for key in settings if key[0] == section and key[1] in names]:
        del settings[key]
    fields = fields_of(_chip_fields()[section]) or {}
    for layer in _layers(path, {name: fields[name] for name in names}, folder):
        _override(settings, {(section, *key): setting for key, setting in layer.items()})
    settings[section, "tech"] = request._replace(value=path.stem)


def _missing(kind: schema.Type, tree: dict[str, Any], prefix: str = "") -> Iterator[str]:
    if isinstance(kind, schema.UnionType):
        kind = kind.types[0]
    for field in kind.fields if isinstance(kind, schema.StructType) else ():
        if field.name in tree:
            yield from _missing(field.type, tree[field.name], f"{prefix}{field.name}.")
        elif field.required:
            yield prefix + field.name


def _build(settings: Layer, file: str | None) -> Arch:
    tree: dict[str, Any] = {}
    for key, setting in settings.items():
        _section(tree, key)[key[-1]] = setting.value
    line = 1 if file else None
    own_prices = tree.pop("cost") if "tech" in tree.get("cost", ()) else None
    fill_added_keys(tree)
    tree["cost"] = own_prices or tree["cost"]  # a technology is whole, or extends another
    if missing := list(_missing(schema.type_info(Arch), tree)):
        advice = "Give each, or take them from a base such as `extends: reference`"
        if all(key.startswith("dram.device") for key in missing):
            advice = "Give each, or choose a dram.tech that has a device, such as DDR4"
        if all(key.startswith("cost.") for key in missing):
            advice = "Give each, or begin the technology's file with `extends: 28nm`"
        raise ArchError(f"no value for {', '.join(missing)}. {advice}.", file, line)
    for edge in ("dags", "mcs"):
        if tree[edge] == "auto":
            tree[edge] = 2 * tree["rows"]
    arch = msgspec.convert(tree, Arch)
    for fault in arch_faults(arch):
        suspects = [s for key, s in settings.items() if ".".join(key) in (fault.key, *fault.rivals)]
        culprit = suspects[-1] if suspects else Setting(None, file, line)
        raise culprit.error(f"{fault.key} {fault.problem}")
    return arch
