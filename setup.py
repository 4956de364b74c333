"""Builds the extensions: every `x.py` with an `x.pxd` beside it, unless an `x.h` replaces it.

Without a working C compiler nothing is built, and the package runs from its sources.
"""

import hashlib
import json
import os
import runpy
import shlex
import sys
from pathlib import Path

from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CCompilerError, ExecError, PlatformError

DECLARATIONS = sorted(path for top in ("tungsten", "pir") for path in Path(top).rglob("*.pxd"))
HEADERS = [path.with_suffix(".h") for path in DECLARATIONS if path.with_suffix(".h").exists()]
MODULES = [
    path.with_suffix(".py") for path in DECLARATIONS if path.with_suffix(".h") not in HEADERS
]
# Run by its path: importing the package would need its dependencies.
JOINING = runpy.run_path("tungsten/runtime/joining.py")
CORE = JOINING["CORE"]
JOINED = Path("build/joined/tungsten/_core.py")
COMPILED = [Path("tungsten/_core.py"), *(source for source in MODULES if source not in CORE)]
JOBS = os.cpu_count() or 1

DIRECTIVES = {
    "language_level": 3,
    "annotation_typing": False,  # annotations are for mypy; C types come from the .pxd
    "infer_types": True,
    "boundscheck": False,
    "wraparound": False,
    "initializedcheck": False,
    "auto_pickle": False,
    "binding": False,  # plain builtin methods, which are quicker to build
}
# A fused multiply-add rounds once, where NumPy and the chip round twice.
FLAGS = ["-O2", "-g0", "-ftree-vectorize", "-fwrapv", "-ffp-contract=off", "-fno-math-errno"]
FLAGS += ["-fno-trapping-math", "-Wno-array-bounds"]
# They are used if this machine has them. The stamp then refuses to load on one that has not.
CPU_INFO = Path("/proc/cpuinfo")
FEATURES = ["avx2", "bmi2", "popcnt"]
if not CPU_INFO.exists() or not set(FEATURES) <= set(CPU_INFO.read_text().split()):
    FEATURES = []
FLAGS += [f"-m{feature}" for feature in FEATURES]
FLAGS += shlex.split(os.environ.get("CFLAGS", ""))  # again, so that the user's come last
# GCC then obeys `inline`, and unrolls no chain. Other compilers ignore these.
CORE_FLAGS = ["--param=max-inline-insns-single=2000", "--param=max-inline-recursive-depth=0"]
CORE_FLAGS += ["--param=large-function-growth=2000", "--param=inline-unit-growth=800"]

STAMP = """#include <Python.h>
static struct PyModuleDef stamp = {PyModuleDef_HEAD_INIT, "_stamp", %s};
PyMODINIT_FUNC PyInit__stamp(void) {
    if (%s) return PyModuleDef_Init(&stamp);
    return PyErr_Format(PyExc_ImportError, "it was compiled for a newer processor");
}
"""


def name_of(source: Path) -> str:
    return ".".join(source.with_suffix("").parts)


def extension(source: Path) -> Extension:
    path, flags = (JOINED, FLAGS + CORE_FLAGS) if source.name == JOINED.name else (source, FLAGS)
    return Extension(
        name_of(source), [path.as_posix()], include_dirs=["."], extra_compile_args=flags
    )


def write_stamp(path: Path) -> None:
    """Writes the C source of the module that tells `tungsten.loader` what was compiled."""
    record = {
        "modules": [source.with_suffix("").as_posix() for source in COMPILED],
        "core": [name_of(source) for source in CORE],
        "sources": {
            source.as_posix(): hashlib.sha256(source.read_bytes()).hexdigest()
            for source in (*DECLARATIONS, *HEADERS, *MODULES)
        },
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    runs_here = " && ".join(f'__builtin_cpu_supports("{feature}")' for feature in FEATURES)
    path.write_text(STAMP % (json.dumps(json.dumps(record)), runs_here or "1"))


class BuildExtensions(build_ext):
    def build_extensions(self) -> None:
        *modules, stamp = self.extensions
        stamp_source = Path(self.build_temp, "stamp.c")
        write_stamp(stamp_source)
        stamp.sources = [str(stamp_source)]
        try:
            self.compiler.compile(stamp.sources, output_dir=self.build_temp)
        except (CCompilerError, ExecError, PlatformError, OSError):
            print("No working C compiler: the simulator will run as Python.", file=sys.stderr)
            self.extensions = []
            return

        from Cython.Build import cythonize

        JOINING["join_core"](JOINED)
        translated = cythonize(
            modules,
            build_dir="build/c",
            include_path=[".", str(JOINED.parents[1])],
            compiler_directives=DIRECTIVES,
            nthreads=JOBS,
            quiet=True,
        )
        for module, result in zip(modules, translated, strict=True):
            module.sources = result.sources
            module.depends = [*map(str, HEADERS), "setup.py"]
        self.extensions, self.parallel = modules, JOBS
        super().build_extensions()
        # Last, so that a failed build is never taken for a current one.
        self.force = True
        self.build_extension(stamp)
        self.extensions = [*modules, stamp]


if __name__ == "__main__":  # Cython's worker processes may import this file
    setup(
        packages=[*find_packages(include=["pir*", "tungsten*"]), "pir_apps", "tungsten.configs"],
        ext_modules=[*map(extension, COMPILED), Extension("tungsten._stamp", [])],
        cmdclass={"build_ext": BuildExtensions},
    )
