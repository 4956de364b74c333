"""The rules of an architecture that the ranges of single values cannot express."""

from collections.abc import Iterator
from typing import NamedTuple, get_args

from tungsten.arch import AddressField, Arch, DramDevice
from tungsten.formats.values import suggest
from tungsten.number_types import WORD_BYTES
from tungsten.ops import OPS


class Fault(NamedTuple):
    key: str
    problem: str  # follows the key in a sentence, and gives the nearest valid value
    rivals: tuple[str, ...] = ()  # other keys that could be changed in its place


def arch_faults(arch: Arch) -> Iterator[Fault]:
    """Every reason that this chip could not be built."""
    if len({len(row) for row in arch.pattern}) != 1 or not arch.pattern[0]:
        yield Fault("pattern", "must have rows of one length, such as [[pcu, pmu], [pmu, pcu]]")
    for kind in ("pcu", "pmu", "dag"):
        for resource in ("contexts", "stages", "counters", "registers"):
            yield from _at_least(f"{kind}.{resource}", getattr(arch.tile(kind), resource), 1)
    yield from _power_of_two("sram.banks", arch.sram.banks)
    row = WORD_BYTES * arch.sram.banks
    if arch.sram.bytes % row:
        closest = max(1, round(arch.sram.bytes / row)) * row
        problem = f"must be a multiple of {row}, a word in each bank, not {arch.sram.bytes}"
        yield Fault("sram.bytes", _with_nearest(problem, closest), ("sram.banks",))
    priced = [name for name, op in OPS.items() if not op.combines]
    for name in arch.op_stages:
        if name not in priced:
            problem = f"names no operation whose cost can be set.{suggest(name, priced)}"
            yield Fault(f"op_stages.{name}", problem)
    for name in priced:
        if name not in arch.op_stages:
            yield Fault(f"op_stages.{name}", "has no value")
    pj = arch.cost.pj
    if list(pj.bank_kib) != sorted({*pj.bank_kib}):
        yield Fault("cost.pj.bank_kib", "must rise from each size to the next")
    for name in ("bank_read", "bank_write"):
        if len(getattr(pj, name)) != len(pj.bank_kib):
            yield Fault(f"cost.pj.{name}", "must have a value for each size", ("cost.pj.bank_kib",))
    if arch.dram.device is not None:
        yield from _device_faults(arch.dram.device)


def _device_faults(device: DramDevice) -> Iterator[Fault]:
    yield from _power_of_two("dram.device.row_bytes", device.row_bytes)
    fields = get_args(AddressField)
    if sorted(device.mapping) != sorted(fields) or device.mapping[-1] != "row":
        lower = [field for field in dict.fromkeys(device.mapping + fields) if field != "row"]
        problem = "must name every field once, with row last"
        yield Fault("dram.device.mapping", _with_nearest(problem, f"[{', '.join(lower)}, row]"))
    for name in ("idd0", "idd4r", "idd4w", "idd5"):
        if getattr(device.power, name) < max(device.power.idd2n, device.power.idd3n):
            standby = ("dram.device.power.idd2n", "dram.device.power.idd3n")
            yield Fault(f"dram.device.power.{name}", "cannot be less than in standby", standby)
    timing, prefix = device.timing, "dram.device.timing."
    for name in ("cl", "cwl", "trcd", "trp", "tccd_s"):
        yield from _at_least(prefix + name, getattr(timing, name), 1)
    for longer, shorter in (
        ("tras", "trcd"),
        ("trrd_l", "trrd_s"),
        ("twtr_l", "twtr_s"),
        ("tccd_l", "tccd_s"),
    ):
        least = getattr(timing, shorter)
        yield from _at_least(prefix + longer, getattr(timing, longer), least, prefix + shorter)
    # A rank must have time to close its rows, refresh, and open a row again.
    least = timing.trfc + 2 * (timing.tras + timing.trp + timing.twr + timing.cwl + timing.tfaw)
    if 0 < timing.trefi < least:
        problem = f"of {timing.trefi} leaves no time between refreshes (0 turns refresh off)"
        rivals = tuple(prefix + name for name in ("trfc", "tras", "trp", "twr", "cwl", "tfaw"))
        yield Fault(prefix + "trefi", _with_nearest(problem, least), rivals)


def _with_nearest(problem: str, closest: object) -> str:
    return f"{problem}; the nearest valid value is {closest}"


def _at_least(key: str, value: int, least: int, rival: str = "") -> Iterator[Fault]:
    if value < least:
        problem = f"must be at least {rival or least}, not {value}"
        yield Fault(key, _with_nearest(problem, least), (rival,) if rival else ())


def _power_of_two(key: str, value: int) -> Iterator[Fault]:
    lower = 1 << (value.bit_length() - 1)
    if value != lower:
        closest = lower if value - lower < 2 * lower - value else 2 * lower
        yield Fault(key, _with_nearest(f"must be a power of two, not {value}", closest))
