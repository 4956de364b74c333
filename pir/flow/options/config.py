"""The options that one source sets, and the chip that they describe."""

from typing import Any

from pir.errors import ConfigError
from pir.flow.options.settings import CHIP, OPTIONS, Settings
from tungsten.arch import Arch
from tungsten.formats import values

SetAt = tuple[str | None, int | None]  # a file and a line, as far as they are known


class Config:
    """Options, named as the flags with `_` for `-`. One that is None is left to weaker sources."""

    given: dict[str, Any]
    set_at: dict[str, SetAt]  # where each was set, if that was in a file

    def __init__(self, **options: Any) -> None:
        vars(self).update(given={}, set_at={})
        for name, value in options.items():
            self.set(name, value, (None, None))

    def set(self, name: str, value: object, set_at: SetAt) -> None:
        if name not in OPTIONS:
            raise ConfigError(f"unknown option {name!r}.{option_hint(name)}", *set_at)
        if value is None:
            return
        try:
            self.given[name] = OPTIONS[name].parse(value)
        except ValueError as error:
            raise ConfigError(f"{name} {error}", *set_at) from None
        self.set_at[name] = set_at

    def __getattr__(self, name: str) -> Any:
        if name not in OPTIONS:
            raise AttributeError(f"no option {name!r}.{values.suggest(name, OPTIONS)}")
        return getattr(self.settings(), name)

    def __setattr__(self, name: str, value: object) -> None:
        self.given.pop(name, None)
        self.set(name, value, (None, None))

    def __or__(self, stronger: "Config") -> "Config":
        """These options, overridden by those of `stronger`."""
        both = Config()
        both.given.update(self.given | stronger.given)
        both.set_at.update(self.set_at | stronger.set_at)
        return both

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Config) and self.given == other.given

    def __repr__(self) -> str:
        return f"Config({', '.join(f'{name}={value!r}' for name, value in self.given.items())})"

    def settings(self) -> Settings:
        return Settings(**self.given)

    def chip(self) -> Arch:
        """The architecture file, with this config's overrides."""
        from tungsten.arch_file import ArchError

        try:
            return _load_chip(self.settings())
        except ArchError as error:
            set_at = (error.file, error.line) if error.file else self._blame(error.message)
            raise ConfigError(error.message, *set_at) from None

    def _blame(self, message: str) -> SetAt:
        """Where the option was set without which the architecture's complaint would change."""
        from tungsten.arch_file import ArchError

        for name in reversed([name for name in CHIP if name in self.given]):
            try:
                _load_chip(Settings(**{k: v for k, v in self.given.items() if k != name}))
            except ArchError as error:
                if error.message == message:
                    continue
            return self.set_at[name]
        return None, None


def option_name(spelling: str) -> str:
    """The name in `OPTIONS` of `--Fifo-Depth` and its like."""
    return values.fold(spelling.strip().lstrip("-"))


def option_hint(name: str) -> str:
    """What to write in place of a flag's spelling, or else the nearest options."""
    plain = name.removeprefix("no_")
    if plain not in OPTIONS:
        return values.suggest(name, OPTIONS)
    return f" Write {plain}={OPTIONS[plain].metavar or plain == name}."


def _load_chip(settings: Settings) -> Arch:
    from tungsten.arch_file import load_arch

    overrides = settings.pick("fifo_depth", "mem_channels", "mem_tech")
    return load_arch(settings.arch, rows=settings.row, cols=settings.col, **overrides)
