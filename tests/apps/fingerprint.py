"""All that a simulation shows, in a form to compare between engines and between processes."""

import hashlib
import io
import json
import sys
from pathlib import Path

import pir
import tungsten
from pir.flow.simulation.inputs import Inputs
from tests.apps.sizes import small_case
from tungsten.record.script import parse_script, run_script
from tungsten.simulation import Simulation

ENGINES = ["fast", "simpy"]


def fingerprint(design, args, engine):
    """The cycles of a run with every module logged, and digests of its counters, logs and DRAM."""
    inputs, log = Inputs.pack(design.blueprint, args), io.StringIO()
    simulation = Simulation(design.blueprint.netlist, inputs.image, inputs.words, engine=engine)
    state = run_script(parse_script("logon\nrun"), simulation, Path(), log).state
    assert state["status"] == "done" and log.getvalue()
    parts = {
        "counters": json.dumps([state["modules"], state["dram"]]).encode(),
        "logs": log.getvalue().encode(),
        "dram": inputs.image.tobytes(),
    }
    return {"cycles": state["cycle"]} | {k: hashlib.sha1(v).hexdigest() for k, v in parts.items()}


if __name__ == "__main__":
    # Each argument is a design that was saved under its app's name.
    assert not tungsten.COMPILED
    prints = {}
    for path in map(Path, sys.argv[1:]):
        design, args = pir.load(path), small_case(path.name).args
        prints[path.name] = [fingerprint(design, args, engine) for engine in ENGINES]
    print(json.dumps(prints))
