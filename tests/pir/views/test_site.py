import subprocess
import sys

import pytest

from tests.conftest import ROOT

PAGES_DIGEST = """
import hashlib, numpy, pir
from pir.views.diagrams.link_graph import lay_out
from pir.views.site import Subject, all_pages
from tests.pir.views.kernels import dot
a = numpy.ones(100, numpy.float32)
blueprint = pir.compile(dot, a, a, 100).blueprint
pages = all_pages(Subject(blueprint, lay_out(blueprint), vdot=True))
print(hashlib.sha256(repr(pages).encode()).hexdigest())
"""


@pytest.mark.thorough
def test_pages_do_not_depend_on_the_hash_seed(monkeypatch):
    digests = set()
    for seed in "01":
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        digests.add(subprocess.check_output([sys.executable, "-c", PAGES_DIGEST], cwd=ROOT))
    assert len(digests) == 1
