"""Comparing what the chip gave with what a `Case` expects."""

from collections.abc import Mapping
from contextlib import suppress
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from pir.errors import ConfigError, Deadlock, Error
from pir.flow.api import simulate
from pir.flow.design import Run
from pir.flow.harness.app import Case
from pir.flow.harness.expectation import RETURN, Expectation, itemised
from pir.flow.harness.user_code import running_user_code
from pir.flow.options.config import Config
from pir.flow.simulation.result import Result
from pir.flow.simulation.variants import Variants
from pir.lang.arguments import bind_arguments
from pir.lang.direct.call import DirectCall
from pir.lang.direct.scheduler import BudgetError
from tungsten.formats.values import suggest

# The direct call is slow. When only a warning hangs on it, it is not started after a run of more
# firings than this, and is given up after so many FIFO operations.
_MOST_FIRINGS = 1_000_000
_MOST_FIFO_STEPS = 50_000
_BOTTOMLESS = 2**31
_ROUNDINGS, _MARGIN = 4, 2  # direct calls with disturbed sums, and the room left around them


class Mismatch(Error):
    """The chip's result is not the expected one."""


class Checked(NamedTuple):
    summary: str
    weakness: str | None  # why the match shows little


class Reference:
    """What a case should give: its `expect`, or else what the direct call does."""

    def __init__(self, case: Case) -> None:
        self.case = case
        self.expectation: Expectation | None = None  # the direct call's, once that has run
        if case.expect is not None:
            self.expectation = Expectation.of(case.expect, case.rtol, case.atol, "expect")
        self.deadlock: Deadlock | None = None  # of the direct call

    def check(self, run: Result) -> Checked:
        """Raises Mismatch if a result is wrong."""
        if self.expectation is None:
            results, case = self._direct_results(run), self.case
            self.expectation = Expectation.of(results, case.rtol, case.atol, "the direct call")
        try:
            return check_run(run, self.expectation)
        except Mismatch:
            if self.expectation.slack or not (slack := self._slack(run)):
                raise
        self.expectation = self.expectation._replace(slack=slack)
        return check_run(run, self.expectation)

    def _slack(self, run: Result) -> dict[str, Any]:
        """How far each result moves when the direct call rounds its sums of arrays differently."""
        if not any(loop.kind == "array" for loop in run.blueprint.loops):
            return {}
        slack: dict[str, Any] = {}
        with suppress(Error), np.errstate(all="ignore"):
            plain = itemised(self._call())
            for seed in range(_ROUNDINGS):
                for name, moved in itemised(self._call(rounding_seed=seed)).items():
                    if moved is not None:
                        gap = np.abs(np.asarray(moved, float) - np.asarray(plain[name], float))
                        slack[name] = np.fmax(slack.get(name, 0), _MARGIN * gap)
        return {name: gaps for name, gaps in slack.items() if gaps.any()}

    def deadlock_warning(self, run: Result) -> str | None:
        """For a run that finished, and that has been checked."""
        firings = sum(module.get("firings", 0) for module in run.state["modules"].values())
        if self.case.expect is not None and _fifos(run) and firings <= _MOST_FIRINGS:
            try:
                self._call(max_steps=_MOST_FIFO_STEPS)
            except Deadlock as deadlock:
                self.deadlock = deadlock
            except BudgetError:
                pass
            except Error as error:
                return f"the chip finishes, but the direct call fails: {error}"
        if self.deadlock is None:
            return None
        found = Variants(run.setup).cure()
        advice = f"\nGive {found.changes}." if found and found.deepenings else ""
        return (
            "the chip finishes, but the direct call deadlocks. The chip also holds what is in "
            f"flight, so this may not last on another network.\n{self.deadlock}{advice}"
        )

    def _direct_results(self, run: Result) -> dict[str, Any]:
        try:
            return self._call()
        except Deadlock as deadlock:
            self.deadlock = deadlock
            return self._call(depths=dict.fromkeys(_fifos(run), _BOTTOMLESS))

    def _call(self, **options: Any) -> dict[str, Any]:
        """The direct call's results, on a copy of the data."""
        kernel, (args, params) = self.case.kernel, _copied_call(self.case)
        if kernel.tensors is not None:
            return {RETURN: kernel(*args)}
        call = DirectCall(kernel, args, params, quiet=True, **options)
        with running_user_code(kernel.function.__code__.co_filename):
            value = call.run()
        arrays = {each.name: each.array for each in call.staged.arguments if each.array is not None}
        return arrays | {RETURN: value}


def check_run(run: Result, expectation: Expectation) -> Checked:
    """Raises Mismatch if a result is wrong, and ConfigError if none could have been."""
    blueprint, (results, rtol, atol, source, slack) = run.blueprint, expectation
    written = {each.name: run.arrays[each.name] for each in blueprint.parameters if each.written}
    try:
        returned = _returned(run.value, results)
        compare(run.arrays | returned, results, rtol, atol, slack)
        weakness = expectation.weakness(written | returned)
    except ConfigError as error:
        raise ConfigError(error.message, blueprint.file, blueprint.line) from None
    return Checked(f"checked against {source}: {', '.join(results)}", weakness)


def _returned(value: Any, expected: Mapping[str, Any]) -> dict[str, Any]:
    """What a kernel returned, under the names that the expectation has for it."""
    names = [name for name in expected if name.startswith(f"{RETURN}[")]
    items = value if isinstance(value, tuple) else [] if value is None else [value]
    if names and (len(names) != len(items) or not isinstance(value, tuple)):
        raise Mismatch(
            f"wrong result: {RETURN} is {len(items)} values, expected a tuple of {len(names)}"
        )
    return dict(zip(names, items, strict=True)) if names else {RETURN: value}


def check_case(case: Case, config: Config | None = None) -> Run:
    """Simulates a case on a copy of its data. Raises Mismatch if a result is wrong."""
    args, params = _copied_call(case)
    run = simulate(case.kernel, *args, config=config, **params)
    Reference(case).check(run)
    return run


def _copied_call(case: Case) -> tuple[list[Any], dict[str, Any]]:
    bound, params = bind_arguments(case.kernel, case.args, case.params)
    return [a.value if a.array is None else a.value.copy() for a in bound], params


def _fifos(run: Result) -> list[tuple[str, int]]:
    """Where each is made."""
    return [(m.file, m.line) for m in run.blueprint.memories if m.space == "fifo"]


def compare(
    found: Mapping[str, Any],
    expect: Mapping[str, Any],
    rtol: float,
    atol: float,
    slack: Mapping[str, Any] = MappingProxyType({}),
) -> None:
    """Raises Mismatch at the first element that differs."""
    for name, wanted in expect.items():
        if name not in found:
            message = f"expect names {name!r}, which is no array parameter of the kernel."
            raise ConfigError(message + suggest(str(name), found))
        got = found[name]
        if wanted is None or got is None:
            if wanted is not got:
                raise Mismatch(f"wrong result: {name} is {got}, expected {wanted}")
        elif not isinstance(got, tuple):
            _compare_arrays(name, got, wanted, rtol, atol, slack.get(name, 0))
        elif np.shape(wanted)[:1] != (len(got),):
            raise Mismatch(f"wrong result: {name} is {len(got)} values, expected {wanted}")
        else:
            for position, pair in enumerate(zip(got, wanted, strict=True)):
                item = f"{name}[{position}]"
                room = slack[name][position] if name in slack else slack.get(item, 0)
                _compare_arrays(item, *pair, rtol=rtol, atol=atol, slack=room)


def _compare_arrays(name: str, got: Any, wanted: Any, rtol: float, atol: float, slack: Any) -> None:
    got, wanted = np.asarray(got), np.asarray(wanted)
    if wanted.ndim == 0:
        wanted = np.broadcast_to(wanted, got.shape)
    if got.shape != wanted.shape:
        raise Mismatch(f"wrong result: {name} has shape {got.shape}, expected {wanted.shape}")
    if got.dtype.kind == "f":
        with np.errstate(all="ignore"):
            same = np.isclose(got, wanted, rtol=rtol, atol=atol, equal_nan=True)
        tolerance = f" (rtol {rtol:g}, atol {atol:g})"
    else:
        same, tolerance = got == wanted, ""
    if np.any(slack):
        with np.errstate(all="ignore"):
            same |= np.abs(got.astype(float) - wanted) <= slack
    if same.all():
        return
    first = np.unravel_index(np.argmin(same), got.shape)
    where = f"{name}[{', '.join(map(str, first))}]" if first else name
    count = f"; {got.size - np.count_nonzero(same)} of {got.size} elements differ" if first else ""
    raise Mismatch(
        f"wrong result: {where} is {got[first]!s}, expected {wanted[first]!s}{tolerance}{count}"
    )
