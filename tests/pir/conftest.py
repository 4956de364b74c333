"""A user's working folder, and apps to put in it."""

import json
import os
import subprocess
import sys
import textwrap
from typing import NamedTuple

import pytest

from pir.cli.main import main
from tests.conftest import ROOT

SCALE = """
import numpy as np
import pir

FACTOR = 3

@pir.func
def scaled(x):
    return x * FACTOR

@pir.kernel
def scale(a, out, *, ip):
    for i in pir.range(len(a), par=ip):
        out[i] = scaled(a[i])

@pir.app(dict(n=40, ip=4))
def Scale(n, ip, first=0):
    a = np.arange(first, first + n, dtype=np.int32)
    return pir.Case(scale, (a, np.zeros_like(a)), dict(ip=ip), expect={"out": a * FACTOR})
"""

LONG = """
import pir

@pir.kernel
def spin(n):
    x = 1
    for i in range(n):
        x = x * 3 + i
    return x

@pir.app(dict(n=2**31 - 1), dict(n=2**31 - 2))
def Long(n):
    return pir.Case(spin, (n,))
"""


class Ran(NamedTuple):
    status: int
    text: str


class Desk:
    """A user's working folder."""

    def __init__(self, path, capfd):
        self.path = path
        self.capfd = capfd

    def write(self, name, text):
        (self.path / name).write_text(textwrap.dedent(text))
        for module, loaded in list(sys.modules.items()):  # as a new process would
            if getattr(loaded, "__file__", None) == str(self.path / name):
                del sys.modules[module]

    def pir(self, *words):
        self.capfd.readouterr()
        try:
            status = main([str(word) for word in words])
        except SystemExit as exit:
            status = exit.code
        text = "".join(self.capfd.readouterr())
        assert "Traceback" not in text
        return Ran(status, text)

    def start(self, *words, **options):
        return subprocess.Popen(
            [sys.executable, "-m", "pir", *map(str, words)],
            env=os.environ | {"PYTHONPATH": str(ROOT)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            **options,
        )

    def json(self, name):
        return json.loads((self.path / name).read_text())


@pytest.fixture
def desk(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    desk = Desk(tmp_path, capfd)
    desk.write("scale.py", SCALE)
    return desk
