"""Finding apps by name, wildcard or file. Looking one up makes no data."""

import fnmatch
import functools
import hashlib
import importlib
import importlib.util
import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

from pir.errors import ConfigError
from pir.flow.harness.app import App, Family
from pir.flow.harness.models import SUFFIX, ModelApp
from pir.flow.harness.user_code import running_user_code
from tungsten.formats.values import suggest

PACKAGE = "pir_apps"
_ROOT = Path(__file__).resolve().parents[3]
APPS_FOLDER = _ROOT / PACKAGE if (_ROOT / PACKAGE).is_dir() else _ROOT / "apps"
_MODELS: dict[str, tuple[list[int | None], App]] = {}
_OWN_APPS = " Name an app of your own as FILE.py or FILE.py:NAME."


@functools.cache
def builtin_apps() -> dict[str, App]:
    """The apps that ship with PIR, in natural order."""
    files = sorted(path for path in APPS_FOLDER.glob("*.py") if not path.name.startswith("_"))
    apps = _by_name(app for path in files for app in _apps_in(_load(path)))
    return {name: apps[name] for name in sorted(apps, key=natural_order)}


def find_app(pattern: str) -> App:
    """The one app that a name or file stands for."""
    apps = find_apps([pattern])
    if len(apps) > 1:
        names = ", ".join(app.name for app in apps[:6]) + (", ..." if len(apps) > 6 else "")
        one = f"{pattern}:{apps[0].name}" if pattern.endswith(".py") else apps[0].name
        raise ConfigError(
            f"{pattern!r} stands for {len(apps)} apps ({names}); choose one, as {one}"
        )
    return apps[0]


def find_apps(patterns: Iterable[str]) -> list[App]:
    """Each pattern is an app, a family, a wildcard, `FILE.py`, `FILE.py:PATTERN` or a model."""
    return list(_by_name(app for pattern in patterns for app in _matches(pattern)).values())


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts `GEMM_2` before `GEMM_10`."""
    return [int(part) if part.isdigit() else part.casefold() for part in re.split(r"(\d+)", name)]


def _matches(pattern: str) -> list[App]:
    if pattern.endswith(SUFFIX):
        return [_model_app(os.path.abspath(os.path.expanduser(pattern)))]
    file, colon, name = pattern.rpartition(".py:")
    if pattern.endswith(".py"):
        return list(_apps_of_file(pattern).values())
    apps = _apps_of_file(f"{file}.py") if colon else builtin_apps()
    found = [app for app in apps.values() if fnmatch.fnmatchcase(app.name, name)]
    found = found or [app for app in apps.values() if app.function.__name__ == name]
    if not found:
        raise ConfigError(f"unknown app {name!r}.{suggest(name, apps)}{'' if colon else _OWN_APPS}")
    return found


def _model_app(path: str) -> App:
    """It is read once, however many points or patterns name it."""
    app = _MODELS.get(path)
    if app is None or app[0] != _stamps(app[1]):
        made = ModelApp.of(path)
        app = _MODELS[path] = _stamps(made), made
    return app[1]


def _stamps(app: App) -> list[int | None]:
    files = map(Path, [app.file, *app.data_files])
    return [each.stat().st_mtime_ns if each.exists() else None for each in files]


def _apps_of_file(file: str) -> dict[str, App]:
    path = Path(file).expanduser()
    if not path.is_file():
        beside = [str(other) for other in sorted(path.parent.glob("*.py"))]
        raise ConfigError(f"there is no file {file!r}.{suggest(file, beside)}")
    apps = _by_name(_apps_in(_load(path.resolve())))
    if not apps:
        raise ConfigError("no function here is decorated with @pir.app", file)
    return apps


def _by_name(apps: Iterable[App]) -> dict[str, App]:
    named: dict[str, App] = {}
    for app in apps:
        first = named.setdefault(app.name, app)
        if first is not app:
            message = f"{app.name} is also defined at {first.file}:{first.line}"
            raise ConfigError(message, app.file, app.line)
    return named


def _apps_in(module: ModuleType) -> list[App]:
    families = [value for value in vars(module).values() if isinstance(value, Family)]
    return [app for family in families for app in family.apps]


def _load(path: Path) -> ModuleType:
    with running_user_code(str(path)):
        _import_file(PACKAGE, APPS_FOLDER / "__init__.py")  # a user's copy of an app needs it too
        if path.parent == APPS_FOLDER:
            return importlib.import_module(f"{PACKAGE}.{path.stem}")
        # As with `python FILE`, the file can import its neighbours, but it shadows nothing.
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))
        return _import_file(f"pir_user_{hashlib.sha256(bytes(path)).hexdigest()[:12]}", path)


def _import_file(name: str, path: Path) -> ModuleType:
    if name in sys.modules:
        return sys.modules[name]
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        # Not through the loader: its bytecode cache misses an edit made within the same second.
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    return module
