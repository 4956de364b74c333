"""Coming back to a generated folder, to simulate or annotate without compiling."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pir.errors import ConfigError
from pir.flow.design_file import read_design
from pir.flow.gendir import pages, scripted
from pir.flow.gendir.folder import (
    GSIM,
    INPUTS,
    REPORT,
    SIMULATED_DESIGN,
    STATE,
    Folder,
    json_text,
    read_json,
)
from pir.flow.gendir.journal import Event, Listener
from pir.flow.options.config import Config
from pir.flow.options.layers import after_compiling
from pir.flow.simulation.inputs import Inputs
from pir.flow.simulation.result import Result
from pir.flow.simulation.setup import Setup
from tungsten.simulation import STATE_VERSION


def simulate_again(folder: Folder, config: Config, listener: Listener) -> Result:
    """Gives the run however it ends. Options that are not given are the last simulation's."""
    blueprint, saved = read_design(folder / SIMULATED_DESIGN)
    config = after_compiling(saved, config)
    setup = Setup(blueprint, config, Inputs.load(folder / INPUTS, blueprint))
    earlier = read_json(folder / REPORT, dict[str, Any]) or {}
    run = scripted.simulate_in(
        folder,
        setup,
        lambda text: listener(Event("output", text=text)),
        lambda text: listener(Event("progress", text=text)),
    )
    listener(Event("output"))  # ends the progress line
    # Timing changes no deadlock, and that report had the kernel to find FIFO depths with.
    again = run.status == earlier.get("verdict") == "deadlock"
    if again and earlier.keys() == run.report.keys():
        run.report = earlier
        folder.write({REPORT: json_text(earlier)})
    pages.redraw(folder, blueprint, run.state, run.report)
    return run


def annotate(place: Path | None, form: str | None) -> Path:
    """Gives the page that it wrote."""
    with revisited(place, lambda event: None) as folder:
        blueprint, _ = read_design(folder / SIMULATED_DESIGN)
        state = read_json(folder / STATE, dict[str, Any])
        if state is None or state.get("version") != STATE_VERSION:
            message = "is missing, damaged or of another version; `pir sim` writes it again"
            raise ConfigError(message, str(folder / STATE))
        report = read_json(folder / REPORT, dict[str, Any])
        try:
            pages.annotate(folder, blueprint, state, report, form)
        except (KeyError, TypeError) as error:
            message = f"does not describe this design ({error!r}); `pir sim` writes it again"
            raise ConfigError(message, str(folder / STATE)) from error
        return folder / GSIM


@contextlib.contextmanager
def revisited(place: Path | None, listener: Listener) -> Iterator[Folder]:
    """`place` is a generated folder, one within it, or one whose `gen` holds just one."""
    start = (place or Path()).resolve()
    if not start.is_dir():
        raise ConfigError("no such folder", str(place))
    below = [path.parents[1] for path in sorted(start.glob(f"gen/*/*/{SIMULATED_DESIGN}"))]
    for root in (start, *start.parents[:3], *(below if len(below) == 1 else [])):
        if (root / SIMULATED_DESIGN).is_file():
            waiting = Event("note", text=f"waiting for another run in {root}")
            with Folder.opened(root, lambda: listener(waiting)) as folder:  # noqa: B023
                yield folder
            return
    if below:
        example = os.path.relpath(below[0])
        raise ConfigError(f"{len(below)} apps have been simulated; name one, such as {example}")
    raise ConfigError(
        "nothing has been simulated here; name a folder like gen/Tst_pirTest/GEMM_0 that "
        "`pir test` has made",
        str(start),
    )
