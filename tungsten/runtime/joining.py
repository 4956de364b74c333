"""Joins the modules that a firing passes through into one, so that their calls can be inlined.

`setup.py` runs this file from the root of the sources, and compiles its result as `tungsten._core`.
"""

import ast
import re
from pathlib import Path

# Each comes after those that it needs to load, and imports no other compiled module.
CORE = [
    Path("tungsten", f"{name}.py")
    for name in (
        "module",
        "runtime/trail",
        "link",
        "modules/worker",
        "modules/context/register_file",
        "modules/context/taps",
        "modules/scratchpad",
        "modules/context/access",
        "modules/context/inlet",
        "modules/context/outlet",
        "modules/context/level",
        "modules/context/context",
        "modules/router",
        "modules/merge",
        "modules/dram/burst",
        "modules/dram/image",
        "modules/dram/address_map",
        "modules/dram/banks",
        "modules/dram/backlog",
        "modules/dram/controller",
        "modules/dram/channel",
        "modules/dram/memory_port",
        "modules/dram/read_port",
        "modules/dram/write_port",
        "engines/sampler",
        "engines/wake_list",
    )
]


def join_core(target: Path) -> None:
    """Writes the sources end to end, without their imports of each other, and the `.pxd` alike."""
    _refuse_shared_names()
    names = "|".join(".".join(source.with_suffix("").parts) for source in CORE)
    inner_import = rf"^(if TYPE_CHECKING:\n +)?from ({names}) c?import (\([^)]*\)|.*)\n"
    target.parent.mkdir(parents=True, exist_ok=True)
    for suffix in (".py", ".pxd"):
        text = "".join(source.with_suffix(suffix).read_text() for source in CORE)
        text = re.sub(inner_import, "", text, flags=re.MULTILINE)
        # Cython's cast costs nothing, where a checked one walks the class's bases.
        text = re.sub(r"^from typing import .*\bcast\n", _with_cast, text, flags=re.MULTILINE)
        path = target.with_suffix(suffix)
        if not path.exists() or path.read_text() != text:
            path.write_text(text)


def _with_cast(line: re.Match[str]) -> str:
    others = line[0].removesuffix("cast\n").removesuffix(", ")
    return ("" if others.endswith("import ") else f"{others}\n") + "from cython import cast\n"


def _refuse_shared_names() -> None:
    homes: dict[str, Path] = {}
    for source in CORE:
        for node in ast.parse(source.read_text()).body:
            for target in getattr(node, "targets", [node]):
                name = getattr(target, "name", None) or getattr(target, "id", None)
                if name and homes.setdefault(name, source) != source:
                    raise SystemExit(f"{name} is defined in both {homes[name]} and {source}")
