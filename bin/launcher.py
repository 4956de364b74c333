"""Runs a command from a checkout, first setting up `.venv` if this Python lacks what it needs."""

import signal

# Ctrl-C waits until the command can answer it. The mask lasts into the Python of `.venv`.
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])

import configparser
import contextlib
import fcntl
import hashlib
import importlib.metadata
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"


def launch(command, *extras):
    """Runs `pir COMMAND`. `extras` name the optional dependencies that it needs."""
    names_a_model = any(word.endswith(".onnx") for word in sys.argv[1:])
    enter_environment(*extras, *["onnx"] * names_a_model)
    from pir.cli.main import main

    sys.exit(main([command, *sys.argv[1:]]))


def enter_environment(*extras):
    """Returns only in a Python that can run the checkout."""
    if sys.version_info < (3, 11):  # noqa: UP036 (any python3 may run this file)
        sys.exit("PIR needs Python 3.11 or later; this is " + sys.version.split()[0])
    sys.path[0] = str(ROOT)
    # For the processes that the command starts.
    paths = [str(ROOT), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    os.environ["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(filter(None, paths)))
    requirements = read_requirements(*extras)
    inside = Path(sys.prefix).resolve() == VENV.resolve()
    managed = inside and (VENV / "done").is_dir()  # and not a .venv of the user's own making
    if not managed and is_equipped(requirements):
        return
    try:
        set_up(requirements)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"could not set up {VENV}: {error}")
    if not inside:
        os.execv(PYTHON, [str(PYTHON), *sys.argv])


@contextlib.contextmanager
def heeding_ctrl_c():
    try:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        yield
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    except KeyboardInterrupt:
        sys.exit("interrupted")


def read_requirements(*extras):
    metadata = configparser.ConfigParser()
    metadata.read(ROOT / "setup.cfg")
    listed = metadata["options"]["install_requires"].split()
    optional = metadata["options.extras_require"]
    return listed + [name for extra in extras for name in optional[extra].split()]


def is_equipped(requirements):
    """Whether this Python has the dependencies, and the extensions if they can be built."""
    try:
        for requirement in requirements:
            importlib.metadata.distribution(re.match(r"[\w.-]+", requirement)[0])
    except importlib.metadata.PackageNotFoundError:
        return False
    return importlib.util.find_spec("tungsten._stamp") is not None or not find_compiler()


def find_compiler():
    command = (os.environ.get("CC") or sysconfig.get_config_var("CC") or "cc").split()
    return shutil.which(command[0])


def set_up(requirements):
    pip = [str(PYTHON), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    VENV.mkdir(exist_ok=True)
    with heeding_ctrl_c(), open(VENV / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not PYTHON.exists():
            shutil.rmtree(VENV / "done", ignore_errors=True)
        once("environment", f"Making {VENV}", [sys.executable, "-m", "venv", str(VENV)])
        needs = digest(" ".join(requirements).encode())
        once(needs, "Installing dependencies", pip + requirements)
        build = [*pip, "--no-deps", "--editable", str(ROOT)]
        once("build", "Building the simulator", build, build_digest)


def once(name, doing, command, state=str):
    """Runs a command unless it has succeeded before, and `state()` has not changed since."""
    marker = VENV / "done" / name
    if marker.exists() and marker.read_text() == state():
        return
    print(doing + " ...", file=sys.stderr, flush=True)
    # Its output is shown only if it fails, so that Ctrl-C shows no traceback of pip's.
    ran = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    if ran.returncode:
        sys.stderr.buffer.write(ran.stdout + ran.stderr)
        ran.check_returncode()
    marker.parent.mkdir(exist_ok=True)
    marker.write_text(state())


def build_digest():
    """Of the compiled sources, and of which extensions exist."""
    declared = sorted(path for top in ("tungsten", "pir") for path in (ROOT / top).rglob("*.pxd"))
    sources = [path.with_suffix(suffix) for path in declared for suffix in (".pxd", ".py", ".h")]
    sources += [ROOT / "setup.py", ROOT / "tungsten/runtime/joining.py"]
    text = b"".join(path.read_bytes() for path in sources if path.exists())
    built = any((ROOT / "tungsten").glob("_stamp.*"))
    return digest(text + f"{ROOT} {built} {bool(find_compiler())}".encode())


def digest(data):
    return hashlib.sha256(data).hexdigest()[:16]


if __name__ == "__main__":  # `python3 bin/launcher.py dev` sets up .venv with that extra
    set_up(read_requirements(*sys.argv[1:2]))
