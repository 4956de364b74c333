"""The logs of the compiler's own passes: what each decided, its time, and the IR after it."""

import re
from collections.abc import Sequence

from pir.graph.blueprint import Blueprint, PassRecord, listing_text
from pir.graph.listings import listing
from pir.graph.program.nodes import Program
from pir.graph.program.text import program_listing

STAGING_LOG = "log/0000_Staging.log"
ROUTING_LOG = "pir/logs/0100_PlaceAndRoute.log"


def staging_log(program: Program, seconds: float) -> dict[str, str]:
    purpose = "Evaluates compile-time values, and turns the rest of the kernel into a program."
    record = PassRecord(name="Staging", purpose=purpose, stage="program", seconds=seconds)
    return {STAGING_LOG: _log(record) + listing_text(program_listing(program))}


def lowering_logs(records: Sequence[PassRecord], debug: bool) -> dict[str, str]:
    """The front end's logs are always kept, and the others only with `debug`."""
    logs = {}
    for number, record in enumerate((each for each in records if each.name != "Staging"), 1):
        words = re.findall(r"[A-Za-z0-9]+", record.name)
        name = f"{number:04}_{''.join(word[0].upper() + word[1:] for word in words)}.log"
        if record.front_end or debug:
            folder = "log" if record.front_end else "pir/logs"
            logs[f"{folder}/{name}"] = _log(record) + listing_text(record.listing or [])
    return logs


def routing_log(routed: Blueprint, lines: list[str], seconds: float) -> dict[str, str]:
    purpose = "Gives each unit a tile, and each link a route."
    record = PassRecord(
        name="PlaceAndRoute", purpose=purpose, stage="device", seconds=seconds, decisions=lines
    )
    return {ROUTING_LOG: _log(record) + listing_text(listing(routed, "device"))}


def heading(record: PassRecord) -> str:
    decisions = "".join(f"  {decision}\n" for decision in record.decisions)
    return f"{record.name} ({record.seconds:.3f} s): {record.purpose}\n{decisions}"


def _log(record: PassRecord) -> str:
    return f"{heading(record)}\n# {record.stage}\n"
