"""The user's own modules among those that are loaded: not Python's, not installed, and not ours."""

import os
import site
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path


def helper_files() -> dict[str, list[str]]:
    """Their files, relative to the folder in which an import finds them. Packages come whole."""
    folders: dict[str, list[str]] = {}
    for name, file in sorted(loaded_helpers().items()):
        if file.name == f"{name}.py":
            folders.setdefault(str(file.parent), []).append(file.name)
        elif file.name == "__init__.py" and file.parent.name == name:
            folder = file.parents[1]
            sources = sorted(path.relative_to(folder) for path in file.parent.rglob("*.py"))
            folders.setdefault(str(folder), []).extend(map(str, sources))
        elif "." in name and not getattr(sys.modules.get(name.partition(".")[0]), "__file__", None):
            depth = name.count(".") + (file.name == "__init__.py")  # in a namespace package
            folder = file.parents[min(depth, len(file.parents) - 1)]
            folders.setdefault(str(folder), []).append(str(file.relative_to(folder)))
    return folders


def loaded_helpers() -> dict[str, Path]:
    """Each one's file. A package with compiled parts can be neither sent nor imported again."""
    files = dict(_module_files())
    compiled = [name for name, file in files.items() if not file.endswith(".py")]
    fixed = {name.partition(".")[0] for name in compiled} | {"pir", "pir_apps", "tungsten"}
    libraries = [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]
    libraries += [each for each in sys.path if each and any(Path(each).glob("*.dist-info"))]
    installed = tuple(os.path.join(folder, "") for folder in libraries)
    return {
        name: Path(file).absolute()
        for name, file in files.items()
        if name.partition(".")[0] not in fixed and not file.startswith(installed)
    }


def _module_files() -> Iterator[tuple[str, str]]:
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__file__", None)
        if isinstance(file, str) and not name.startswith("__"):
            yield name, file
