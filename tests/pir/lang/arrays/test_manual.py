"""The manual's table of functions is that of the code."""

import re
from operator import attrgetter

import numpy as np

from pir.lang.arrays.registry import FUNCTIONS
from pir.lang.functions import is_numeric_function
from tests.conftest import ROOT


def test_the_table_lists_every_function_and_no_other():
    text = (ROOT / "docs" / "arrays.md").read_text("utf-8")
    rows = re.findall(r"^\| [\w ]+ \| `([\w. ]+)` \|(?: `([\w ]+)`)? \|$", text, re.MULTILINE)
    listed = {attrgetter(name)(np) for names, _ in rows for name in names.split()}
    listed |= {getattr(np.ndarray, name) for _, names in rows for name in names.split()}

    ufuncs = {f for f in vars(np).values() if isinstance(f, np.ufunc) and is_numeric_function(f)}
    in_the_notes = {abs, pow, divmod, sum, min, max, any, all, *vars(np.ufunc).values()}
    types = {f for f in FUNCTIONS if hasattr(f, "dtype") and f is not np.ndarray}
    assert listed == (FUNCTIONS.keys() | ufuncs) - in_the_notes - types
