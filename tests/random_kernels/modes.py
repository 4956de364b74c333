"""Runs a kernel in every mode, and compares each run with the direct call."""

import contextlib
import io
import itertools
import linecache
import re
import signal
import traceback
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np

import pir
from pir.flow.design import Design
from pir.lang.frontend.staging import stage
from pir.passes.lower import lower
from pir.passes.pipeline import OPTIONAL_PASSES
from pir.passes.state import Options
from pir.placement.checker import check_netlist
from tests.random_kernels.schedules import random_schedules

MAX_CYCLES = 1_000_000
MAX_CPU_SECONDS = 120

# Each way to compile, and then the ways to run that design. The first two differ only in engine.
ALWAYS = {
    "optimised": (dict(net="p2p"), [{}, dict(engine="simpy"), dict(jitter=1)]),
    "plain": (dict(net="p2p", opt_level=0), [{}, dict(jitter=2)]),
    "unmerged": (dict(net="p2p", merge=False, retime=False), [{}]),
    "routed": (dict(net="hybrid", fast=True), [{}]),
}
# Each kernel also gets one of these.
IN_TURN = {
    **{f"no-{name}": (dict(skip=name), [dict(jitter=3)]) for name in OPTIONAL_PASSES},
    "auto": (dict(net="p2p", auto=True, at_random=True), [dict(jitter=6)]),
    "shallow": (dict(net="p2p", fifo_depth=1), [dict(jitter=4)]),
}
OF_ARRAYS = {"scheduled": (dict(net="p2p", arch="large", at_random=True), [dict(jitter=5)])}
MODES = ALWAYS | IN_TURN | OF_ARRAYS


def modes_of(seed, arrays=False):
    return [*ALWAYS, *(OF_ARRAYS if arrays else ()), list(IN_TURN)[seed % len(IN_TURN)]]


def compile_without(name, kernel, args, params):
    """A design for the ideal network, made with one optional pass turned off."""
    config = pir.Config(net="p2p")
    blueprint = lower(
        stage(kernel, tuple(args), dict(params)), config.chip(), Options(skip=(name,))
    )
    check_netlist(blueprint.netlist)
    return Design(blueprint, config)


class Failure(NamedTuple):
    mode: str
    kind: str  # the same for failures that probably have one cause
    detail: str


class Disagreement(Exception):
    def __init__(self, kind, detail):
        super().__init__(f"{kind}: {detail}")
        self.kind = kind


_loads = itertools.count()


class Subject:
    """A kernel, loaded from the text of a file that defines `kernel` and `arguments()`."""

    def __init__(self, source, file=None):
        file = file or f"<random kernel {next(_loads)}>"
        linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
        names = {"__name__": "random_kernel"}
        exec(compile(source, file, "exec"), names)
        self.kernel, self.arguments = names["kernel"], names["arguments"]
        self.title = source.partition("\n")[0]  # it names the seed
        self.is_numpy = names.get("IS_NUMPY", False)
        self.wanted = self.observe(self.kernel)[1]
        if self.is_numpy:
            self.compare(self.observe(self.kernel.function)[1], "NumPy")
        self.loops = []  # what the optimising compiler made of them

    def observe(self, call):
        """Calls with fresh arguments. Gives the call's result, and everything that can be seen."""
        args, printed = self.arguments(), io.StringIO()
        with contextlib.redirect_stdout(printed):
            result = call(*args)
        if isinstance(result, pir.Run):
            value, traces = result.value, result.traces
        else:
            value, traces = result, pir.traces()
        form = in_32_bits if self.is_numpy else bits
        seen = {f"argument {k}": form(arg) for k, arg in enumerate(args) if np.ndim(arg)}
        seen["result"] = [
            x for each in (value if type(value) is tuple else [value]) for x in form(each)
        ]
        seen["print"] = printed.getvalue().splitlines()
        # Copies of a loop trace on their own tiles, so a placed design keeps no order among them.
        entries = [f"{key}: {entry!r}" for (_, _, key), kept in traces.items() for entry in kept]
        seen["trace"] = sorted(entries)
        if len({key for _, _, key in traces}) == len(traces):
            seen["trace order"] = sorted(entries, key=lambda entry: entry.partition(":")[0])
        return result, seen

    def compile(self, skip=None, at_random=False, **options):
        schedules = random_schedules(self.title) if at_random else contextlib.nullcontext()
        with warnings.catch_warnings(), schedules:
            warnings.simplefilter("ignore", pir.ParWarning)
            if skip:
                return compile_without(skip, self.kernel, self.arguments(), {})
            return pir.compile(self.kernel, *self.arguments(), config=pir.Config(**options))

    def compare(self, seen, how):
        for name, wanted in self.wanted.items():
            if (got := seen.get(name, wanted)) != wanted:
                is_answer = name.startswith(("argument", "result"))
                kind = "wrong answer" if is_answer else f"wrong {name}"
                raise Disagreement(kind, f"{name} with {how}: {difference(got, wanted)}")

    def check_run(self, design, **options):
        config = pir.Config(max_cycles=MAX_CYCLES, **options)
        run, seen = self.observe(lambda *args: design.run(*args, config=config))
        self.compare(seen, options)
        for name, module in run.state["modules"].items():
            if "expected" in module and module["active"] != module["expected"]:
                detail = f"{name} carried {module['active']}, not {module['expected']}"
                raise Disagreement("wrong count", detail)
        return run

    def check_mode(self, mode):
        options, runs = MODES[mode]
        design = self.compile(**options)
        states = [self.check_run(design, **each).state for each in runs]
        if mode == "optimised":
            self.loops = design.blueprint.loops
            fast, simpy = (
                {k: state[k] for k in ("cycle", "modules", "dram")} for state in states[:2]
            )
            if fast != simpy:
                raise Disagreement("engines differ", f"{fast['cycle']} and {simpy['cycle']} cycles")

    def first_failure(self, modes):
        for mode in modes:
            try:
                with time_limit():
                    self.check_mode(mode)
            except Exception as error:
                return describe(mode, error)
        return None


def bits(value):
    """A value's type and elements, in a form that tells -0.0 from 0.0 and makes all NaNs equal."""
    if value is None:
        return ["None"]
    array = np.asarray(value)
    return [array.dtype.name, array.shape, *map(repr, array.ravel().tolist())]


def in_32_bits(value):
    """With all zeros alike, since the order of a reduction decides their sign."""
    array = np.asarray(value)
    array = array.astype(f"{array.dtype.kind}{min(array.itemsize, 4)}")
    return bits(array + 0 if array.dtype.kind == "f" else array)


def difference(got, wanted):
    pairs = itertools.zip_longest(got, wanted)
    position, pair = next((k, pair) for k, pair in enumerate(pairs) if pair[0] != pair[1])
    return f"entry {position} is {pair[0]}, not {pair[1]}"


def describe(mode, error):
    if isinstance(error, Disagreement):
        return Failure(mode, error.kind, str(error))
    kind = type(error).__name__
    if isinstance(error, pir.Deadlock | TimeoutError):
        return Failure(mode, kind, str(error))
    if isinstance(error, pir.Error):
        words = re.sub(r"\S*\d\S*", "#", error.message.partition("\n")[0])
        return Failure(mode, f"{kind}: {words[:70]}", str(error))
    frame = traceback.extract_tb(error.__traceback__)[-1]
    kind += f" in {Path(frame.filename).name}, {frame.name}"
    return Failure(mode, kind, "".join(traceback.format_exception(error, limit=-4)))


@contextlib.contextmanager
def time_limit():
    """Turns a compiler that never ends into a failure like any other."""

    def expire(*_):
        raise TimeoutError(f"still running after {MAX_CPU_SECONDS} s of CPU time")

    previous = signal.signal(signal.SIGVTALRM, expire)
    signal.setitimer(signal.ITIMER_VIRTUAL, MAX_CPU_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
