import pytest

from tests.pir.lang import harness


@pytest.fixture
def off_chip(monkeypatch):
    """Leaves the chip out, for the many cases that only the front end could get wrong."""
    monkeypatch.setattr(harness, "MEANINGS", [harness.as_program, harness.directly])
