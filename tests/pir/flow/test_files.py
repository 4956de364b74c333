import os

import pytest

from pir.flow.files import replacing


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path):
    (tmp_path / "state.json").write_text("old")
    with pytest.raises(OSError, match="No space"), replacing(tmp_path / "state.json") as file:
        file.write(b"half")
        raise OSError(28, os.strerror(28))
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"state.json": "old"}
