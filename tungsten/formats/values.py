"""Reads numbers, switches and names as people type them, and suggests what they meant.

Each parser raises a ValueError whose message can follow the name of the setting.
"""

import difflib
import re
import unicodedata
from collections.abc import Iterable
from fractions import Fraction

_NUMBER = re.compile(r"([+-]?(?:\d{1,40}\.?\d{0,40}|\.\d{1,40})(?:e[+-]?\d{1,2})?) *([a-z]*)")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([,\s]\d{3})+")
_POWERS = {"k": 1, "m": 2, "g": 3, "t": 4}
_DECIMAL = {prefix: 1000**power for prefix, power in _POWERS.items()}
# Memory comes in powers of two, so KB means KiB, as it does in JEDEC's standards.
_BINARY = {"b": 1} | {
    prefix + suffix: 1024**power for prefix, power in _POWERS.items() for suffix in ("i", "ib", "b")
}
_SUFFIXES: dict[str, dict[str, int]] = {
    "": _DECIMAL | _BINARY,
    "B": {prefix: 1024**power for prefix, power in _POWERS.items()} | _BINARY,
    "Hz": {"hz": 1} | _DECIMAL | {prefix + "hz": scale for prefix, scale in _DECIMAL.items()},
    "ns": {"ns": 1},
}
_SWITCHES = dict.fromkeys(("true", "yes", "on", "y", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "n", "0"), False
)


def fold(name: str) -> str:
    """The form in which names are compared: letter case, spaces and hyphens do not count."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).strip().lower())


def _parse_number(text: str, unit: str) -> Fraction | None:
    plain = unicodedata.normalize("NFKC", text).strip().lower().replace("\u2212", "-")
    plain = re.sub(r"(?<=\w)_(?=\w)", "", plain)
    if re.fullmatch(r"[+-]?0x[0-9a-f]{1,32}", plain):
        return Fraction(int(plain, 16))
    match = _NUMBER.fullmatch(plain)
    scales = {"": 1} | _SUFFIXES[unit]
    if match is None or match[2] not in scales:
        return None
    return Fraction(match[1]) * scales[match[2]]


def parse_int(text: str, unit: str = "") -> int:
    """Reads 20, 20.0, 0x14, 1_000, 1,000, 1e9, 10k or 256KiB. If `unit` is "B", k is 1024."""
    grouped = _GROUPED.fullmatch(text.strip())
    number = _parse_number(re.sub(r"[,\s]", "", text) if grouped else text, unit)
    if number is None:
        raise ValueError(f"must be a whole number, such as 16, 1e6 or 256KiB, not {text!r}")
    if number.denominator != 1:
        raise ValueError(f"must be a whole number, not {text!r}; the nearest is {round(number)}")
    return int(number)


def parse_float(text: str, unit: str = "") -> float:
    """Reads 1.25 or 1e9, and suffixes that suit the `unit`, such as 800MHz for "Hz"."""
    number = _parse_number(text, unit)
    if number is None:
        raise ValueError(f"must be a number, such as 1.25 or 1e9, not {text!r}")
    return float(number)


def parse_bool(text: str) -> bool:
    """Reads true, yes, on or 1, and their opposites, in any letter case."""
    if fold(text) not in _SWITCHES:
        hint = suggest(text, ("true", "false", "yes", "no", "on", "off"))
        raise ValueError(f"must be true or false, not {text!r}.{hint}")
    return _SWITCHES[fold(text)]


def parse_choice(text: str, choices: Iterable[str]) -> str:
    """The choice that `text` names, in that choice's own spelling."""
    known = {fold(choice): choice for choice in choices}
    if fold(text) not in known:
        raise ValueError(f"cannot be {text!r}.{suggest(text, known.values())}")
    return known[fold(text)]


def nearest(name: str, choices: Iterable[str], limit: int = 3) -> list[str]:
    """The choices that resemble `name`, closest first. There may be none."""
    known = {fold(choice): choice for choice in choices}
    return [known[close] for close in difflib.get_close_matches(fold(name)[:100], known, limit)]


def suggest(name: str, choices: Iterable[str]) -> str:
    """A sentence, with a leading space, that names the nearest choices, or else all of them."""
    known = list(choices)
    if close := nearest(name, known):
        return f" Did you mean {' or '.join(close)}?"
    if not known:
        return ""
    return f" The choices are {', '.join(known[:30])}{', ...' if len(known) > 30 else '.'}"
