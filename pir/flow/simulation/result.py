"""Runs one simulation, and holds all that it left."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from pir.cost.bill import bill
from pir.diagnose.measured import loc_of
from pir.errors import ConfigError, Deadlock, RunError
from pir.flow.progress import Bar
from pir.flow.rare_gc import collecting_rarely
from pir.flow.simulation import taps
from pir.flow.simulation.inputs import Image, array_in
from pir.flow.simulation.setup import Runnable, Setup
from pir.graph.model import with_node_names
from pir.lang.library import dtype_named
from pir.lang.numbers import from_word
from pir.lang.traces import Key, TraceBuffer, Traces
from tungsten.formats.values import suggest

if TYPE_CHECKING:
    from tungsten.simulation import Outcome


class Result:
    """`state` and `report` are what `state.json` and `report.json` hold."""

    def __init__(self, setup: Setup, image: Image, outcome: "Outcome") -> None:
        """`image` is DRAM as the run left it."""
        self.setup = setup  # its inputs are as the run began
        self.blueprint = setup.blueprint
        self.outcome = outcome
        self.status = outcome.status
        self.cycles = outcome.cycle
        sections = self.blueprint.sections
        # Each turn of a section that has taps. If the run failed, the last is the one that did.
        self._turns = [(sections[n], turn) for n, turn in outcome.turns or [(0, outcome)]]
        written = [each for each in self.blueprint.parameters if each.written]
        self._written = {each.name: array_in(image, each).copy() for each in written}
        returned = self.blueprint.result_arrays.items()
        self._returned = {position: array_in(image, each).copy() for position, each in returned}

    @cached_property
    def state(self) -> dict[str, Any]:
        counted = dict(self.outcome.state)
        modules = counted.pop("modules")
        return counted | {"cost": bill(self.blueprint, self.outcome.state), "modules": modules}

    @cached_property
    def value(self) -> Any:
        """What the kernel returned; None if it did not finish."""
        blueprint, words = self.blueprint, self.outcome.results
        if self.status != "done":
            return None
        values = list(map(from_word, [word or 0 for word in words], blueprint.result_types))
        for position, array in sorted(self._returned.items()):
            values.insert(position, array)
        if blueprint.model:
            pairs = zip(values, blueprint.model.outputs, strict=True)
            values = [a.astype(each.dtype, copy=False).reshape(each.shape) for a, each in pairs]
        return tuple(values) if blueprint.returns_tuple else next(iter(values), None)

    @cached_property
    def arrays(self) -> dict[str, Any]:
        """Each array parameter, as the run left it."""
        arrays = [each for each in self.blueprint.parameters if each.shape is not None]
        return {
            each.name: array_in(self.setup.inputs.image, each) for each in arrays
        } | self._written

    @cached_property
    def report(self) -> dict[str, Any]:
        from pir.diagnose.sections import diagnose_sections
        from pir.flow.simulation.variants import Variants

        workshop = Variants(self.setup, self.setup.checks_advice and not self.outcome.interrupted)
        failure = self.outcome.failure
        failed_at = loc_of(self._turns[-1][0].sites[failure.site]) if failure else None
        return diagnose_sections(self.blueprint, self.state, workshop, failed_at)

    @property
    def findings(self) -> list[str]:
        """The diagnosis and the advice, in sentences."""
        return [line for line in (*self.report["summary"], self.report["advice"]) if line]

    @cached_property
    def printed(self) -> str:
        """What the kernel printed, in program order."""
        return "".join(taps.printed(*turn) for turn in self._turns)

    @cached_property
    def traces(self) -> Traces:
        """Every trace buffer, by (x, y, key). Where there is no PCU to name, x and y are None."""
        buffers = {
            key: b for each in self.blueprint.sections for key, b in taps.buffers(each).items()
        }
        for turn in self._turns:
            taps.fill(buffers, *turn)
        return buffers

    def read_trace(self, x: int | None, y: int | None, key: Key) -> TraceBuffer:
        """The entries under `key` on the PCU at (x, y), in program order."""
        if (x, y, key) in self.traces:
            return self.traces[x, y, key]
        tiles = ", ".join(f"({at[0]}, {at[1]})" for at in self.traces if at[2] == key)
        keys = dict.fromkeys(str(at[2]) for at in self.traces)
        hint = f" It is at {tiles}." if tiles else suggest(str(key), keys)
        raise ConfigError(f"there is no trace {key!r} at ({x}, {y}).{hint}")

    def update(self, args: Sequence[Any]) -> None:
        """Copies the arrays that the kernel writes into a call's own."""
        for parameter, arg in zip(self.blueprint.parameters, args, strict=True):
            if parameter.written:
                np.asarray(arg)[...] = self._written[parameter.name]

    def check(self) -> None:
        """Raises whatever kept the run from finishing."""
        if self.outcome.interrupted:
            raise KeyboardInterrupt
        if self.status != "done":
            error = self._error()
            error.run = self
            raise error

    def _error(self) -> RunError | Deadlock:
        blueprint, failure = self.blueprint, self.outcome.failure
        if failure:
            site = self._turns[-1][0].sites[failure.site]
            message = f"{taps.failure_text(*self._turns[-1])}, in cycle {failure.cycle}"
            if blueprint.model:
                message = with_node_names(f"line {site.line}: ", blueprint.model) + message
            return RunError(message, site.file, site.line)
        if self.status == "limit":
            message = f"stopped at the cycle limit, max_cycles={self.cycles}"
            return RunError(message, blueprint.file, blueprint.line)
        first: Any = (self.report["lines"] or [{"file": blueprint.file, "line": blueprint.line}])[0]
        message = "\n".join([f"deadlock in cycle {self.cycles}", *self.findings])
        return Deadlock(message, first["file"], first["line"])

    def summary(self) -> str:
        returned = "" if self.value is None else f", returned {_plain(self.value)}"
        return f"{self.status}: {_traffic(self.cycles, self.state['dram'])}{returned}"


@collecting_rarely()
def simulate(
    setup: Setup,
    progress: Callable[[str], None],
    drive: Callable[[Runnable], "Outcome"] = lambda simulation: simulation.run(),
) -> Result:
    """Gives the result however the run ends, and leaves the inputs as they were."""
    from tungsten.turns import Turns

    blueprint, inputs = setup.blueprint, setup.inputs
    bar = Bar()

    def tell(cycle: int, dram: dict[str, Any]) -> None:
        if isinstance(simulation, Turns):
            progress(f"{bar.text(*simulation.where())}, {cycle} cycles")
        else:
            progress(_traffic(cycle, dram))

    simulation = setup.simulation(inputs.image, progress=tell)
    written = [each for each in blueprint.parameters if each.written]
    before = [array_in(inputs.image, each).copy() for each in written]
    result = Result(setup, inputs.image, drive(simulation))
    for parameter, array in zip(written, before, strict=True):
        array_in(inputs.image, parameter)[...] = array
    return result


def _traffic(cycles: int, dram: dict[str, Any]) -> str:
    return f"{cycles} cycles, DRAM {dram['gbps']:.1f} of {dram['peak_gbps']:.1f} GB/s peak"


def _plain(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"an array of {dtype_named(value.dtype)} with shape {value.shape}"
    return f"({', '.join(map(_plain, value))})" if isinstance(value, tuple) else str(value)
