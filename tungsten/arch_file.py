"""Reads architecture files."""

from pathlib import Path

import msgspec
import yaml

from tungsten.arch import Arch

CONFIGS = Path(__file__).parent.parent / "configs"


def load_arch(
    name_or_path: str | Path = "reference",
    *,
    rows: int | None = None,
    cols: int | None = None,
    fifo_depth: int | None = None,
    mem_channels: int | None = None,
    mem_tech: str | None = None,
) -> Arch:
    """The chip of that name in `configs/`, or in that YAML file, with some values replaced."""
    path = CONFIGS / f"{name_or_path}.yaml"
    if not path.is_file():
        path = Path(name_or_path)
    chip = yaml.safe_load(path.read_text())
    chip["name"] = path.stem
    chip["rows"] = rows or chip["rows"]
    chip["cols"] = cols or chip["cols"]
    chip["fifo_depth"] = fifo_depth or chip["fifo_depth"]
    chip["dags"] = chip["mcs"] = 2 * chip["rows"]
    dram = chip["dram"]
    dram["channels"] = mem_channels or dram["channels"]
    dram["tech"] = mem_tech or dram["tech"]
    dram |= yaml.safe_load((CONFIGS / "memory" / f"{dram['tech']}.yaml").read_text())
    return msgspec.convert(chip, Arch)
