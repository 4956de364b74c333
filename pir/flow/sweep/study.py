"""Some apps, their grid, and all that stays the same from point to point."""

import contextlib
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pir.cost.area import chip_area
from pir.errors import ConfigError, Error
from pir.flow.gendir.fingerprint import code_digest
from pir.flow.harness.app import App
from pir.flow.harness.models import ModelApp
from pir.flow.harness.registry import APPS_FOLDER
from pir.flow.options.config import Config, is_chip_key
from pir.flow.options.layers import layered
from pir.flow.options.pirconf import read_pirconf
from pir.flow.options.settings import CHIP
from pir.flow.sweep.bundle import Bundle
from pir.flow.sweep.grid import Grid, Point, Trial
from pir.flow.sweep.point import Assignment
from tungsten.arch import Arch
from tungsten.formats.values import suggest


class Study:
    def __init__(
        self,
        apps: Sequence[App],
        axes: Mapping[str, Iterable[Any]],
        params: Mapping[str, Any],
        config: Config,
        is_local: bool = False,
    ) -> None:
        self.apps, self.config, self.home = {app.name: app for app in apps}, config, read_pirconf()
        known = {name: value for app in apps[::-1] for name, value in app.overridable().items()}
        for name in (name for name in params if name not in known):
            raise ConfigError(f"unknown parameter {name!r}.{suggest(name, known)}")
        self.grid = Grid(axes, known)
        swept = {axis.key: axis.values for axis in self.grid.axes if not axis.option}
        self.params = {app.name: app.read_overrides(params) for app in apps}
        self.kernels: dict[str, object] = {}  # for their options
        for app in apps:
            for name in (name for name in swept if name not in app.overridable()):
                raise ConfigError(f"{app.name} has no parameter {name}, which is an axis")
            with contextlib.suppress(Error):  # an app that cannot be made gives rows that say why
                self.kernels[app.name] = app.case(**self.params[app.name]).kernel
        # Local workers read a model where it lies, since it may be large.
        sent = [app for app in apps if not (is_local and isinstance(app, ModelApp))]
        files = [file for app in sent if (own := _file(app)) for file in (own, *app.data_files)]
        given = [(app.parameters() | self.params[app.name] | swept).values() for app in apps]
        self.bundle = Bundle.gather(files, (value for each in given for value in each))
        self.chips: dict[str, Arch | ConfigError] = {}
        for point in self.grid.points:  # so that a wrong option is refused before anything runs
            self._assignment(apps[0].name, point)
        errors = [chip for chip in self.chips.values() if isinstance(chip, ConfigError)]
        if len(errors) == len(self.chips) and not any(
            is_chip_key(x.option or "") for x in self.grid.axes
        ):
            raise errors[0]

    def points_within(self, area: float | None) -> list[Point]:
        def area_at(point: Point) -> float:
            own = self._assignment(next(iter(self.apps)), point)
            net = (own.home | own.config).net
            return math.inf if isinstance(own.chip, str) else sum(chip_area(own.chip, net).values())

        if area is None:
            return self.grid.points
        if not (points := [point for point in self.grid.points if area_at(point) <= area]):
            least = min(map(area_at, self.grid.points))
            raise ConfigError(f"no chip is within {area:g} mm2; the smallest has {least:.1f}")
        return points

    def assignments(self, trials: Iterable[Trial]) -> dict[Trial, Assignment]:
        return {trial: self._assignment(*trial) for trial in trials}

    def _assignment(self, app: str, point: Point) -> Assignment:
        given = self.config | self.grid.config(point)
        config = layered(given, self.kernels.get(app), self.home)
        options = config.settings().pick(*CHIP)
        if (key := repr(options)) not in self.chips:
            try:
                self.chips[key] = config.chip()
            except ConfigError as error:
                # Only a combination with the chip's keys makes a row. A wrong file is no point.
                self.chips[key] = error
                config.given.pop("set", None)
                config.chip()
        chip = self.chips[key]
        return Assignment(
            app=app,
            file=_file(self.apps[app]),
            code=code_digest(),
            parameters=self.params[app] | self.grid.parameters(point),
            home=self.home,
            config=given,
            chip=chip.message if isinstance(chip, ConfigError) else chip,
            chip_options=options,
        )


def _file(app: App) -> str | None:
    """None if it ships with PIR."""
    file = Path(app.file).resolve()
    return None if file.parent == APPS_FOLDER else str(file)
