"""The options that one source sets, and the chip that they describe."""

from typing import Any

from pir.errors import ConfigError
from pir.flow.options.settings import CHIP, OPTION_FOR_KEY, OPTIONS, Settings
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
            self.give(name, value, (None, None))

    def give(self, name: str, value: object, set_at: SetAt) -> None:
        if name not in OPTIONS:
            raise ConfigError(f"unknown option {name!r}.{option_hint(name)}", *set_at)
        if value is None:
            return
        try:
            read = OPTIONS[name].parse(value)
        except ValueError as error:
            raise ConfigError(str(error) if name == "set" else f"{name} {error}", *set_at) from None
        if name == "set":
            for key in [key for key in read or () if key in OPTION_FOR_KEY]:
                self.give(OPTION_FOR_KEY[key], read.pop(key), set_at)
            read = self.given.get(name, {}) | (read or {})
        elif self.given.get(name, read) != read:
            raise ConfigError(f"{name} is given twice: {self.given[name]} and {read}", *set_at)
        self.given[name], self.set_at[name] = read, set_at

    def __getattr__(self, name: str) -> Any:
        if name not in OPTIONS:
            raise AttributeError(f"no option {name!r}.{values.suggest(name, OPTIONS)}")
        return getattr(self.settings(), name)

    def __setattr__(self, name: str, value: object) -> None:
        self.given.pop(name, None)
        self.give(name, value, (None, None))

    def __or__(self, stronger: "Config") -> "Config":
        """These options, overridden by those of `stronger`."""
        both = Config()
        both.given.update(self.given | stronger.given)
        if "set" in self.given and "set" in stronger.given:
            both.given["set"] = self.set | stronger.set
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


def is_chip_key(name: str) -> bool:
    """Whether it is, or lies in, one of the architecture file's top-level keys."""
    return name not in OPTIONS and name.partition(".")[0] in Arch.__struct_fields__


def option_hint(name: str) -> str:
    """What to write in place of a flag's spelling, or else the nearest options."""
    plain = name.removeprefix("no_")
    if is_chip_key(name):
        return f" A key of the chip is written set={{{name!r}: ...}}."
    if plain not in OPTIONS:
        return values.suggest(name, OPTIONS)
    return f" Write {plain}={OPTIONS[plain].metavar or plain == name}."


def _load_chip(settings: Settings) -> Arch:
    from tungsten.arch_file import load_arch

    overrides = settings.pick("fifo_depth", "mem_channels", "mem_tech", "set")
    return load_arch(settings.arch, rows=settings.row, cols=settings.col, **overrides)
