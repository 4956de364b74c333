"""Puts suggestions into words: the flags to give, and the lines to edit."""

from collections import defaultdict
from collections.abc import Mapping

from pir.diagnose.finding import Suggestion, lines_text, listed
from pir.diagnose.measured import loc_of
from pir.diagnose.workshop import Setting
from pir.graph.blueprint import Blueprint
from pir.graph.program.nodes import Loc


def flags(suggestions: list[Suggestion]) -> str:
    """Those of `bin/test`, for the suggestions that parameters and options express."""
    found = []
    for each in suggestions:
        name, value = each.get("name", "").replace("_", "-"), each["value"]
        if "parameter" in each:
            found.append(f"--param {each['parameter']}={value}")
        elif each["change"] == "option" and isinstance(value, bool):
            found.append(f"--{name}" if value else f"--no-{name}")
        elif each["change"] == "option":
            found.append(f"--{name} {value}")
    return " ".join(dict.fromkeys(found))


def changes_text(
    suggestions: list[Suggestion],
    parameters: Mapping[str, tuple[int, list[Setting]]],
    blueprint: Blueprint,
) -> str:
    transfers = {loc_of(loop) for loop in blueprint.loops if loop.kind == "copy"}
    sentences, edits = [], []
    if given := flags(suggestions):
        sentences.append(f"Use `{given}`.")
    for name in dict.fromkeys(each["parameter"] for each in suggestions if "parameter" in each):
        sentences.append(f"`{name}` sets {_settings_text(parameters[name][1], transfers)}.")
    for each in (each for each in suggestions if "line" in each and "parameter" not in each):
        line, value = each["line"], each["value"]
        if each["change"] == "depth":
            edits.append(f"`{each['name']}` at line {line} a depth of {value}")
        else:
            noun = "transfer" if Loc(each["file"], line) in transfers else "loop"
            edits.append(f"the {noun} at line {line} `par={value}`")
    return " ".join([*sentences, *[f"Give {listed(edits, most=len(edits))}."] * bool(edits)])


def _settings_text(settings: list[Setting], transfers: set[Loc]) -> str:
    by_kind: dict[tuple[str, str], list[Setting]] = defaultdict(list)
    for setting in settings:
        noun = "" if setting.name else "transfer" if setting.loc in transfers else "loop"
        by_kind[setting.kind, noun].append(setting)
    parts = []
    for (kind, noun), same in sorted(by_kind.items(), key=lambda item: item[0][0] != "par"):
        things = listed(f"`{setting.name}`" for setting in same)
        if noun:
            things = f"the {noun}{'s' * (len(same) > 1)} at {lines_text(s.loc for s in same)}"
        parts.append(f"the {'`par`' if kind == 'par' else kind} of {things}")
    return ", and ".join(parts)
