import os

import pytest

from pir.flow.files import replacing, write_whole


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path):
    (tmp_path / "state.json").write_text("old")
    with pytest.raises(OSError, match="No space"), replacing(tmp_path / "state.json") as file:
        file.write(b"half")
        raise OSError(28, os.strerror(28))
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"state.json": "old"}


def mode_of(path):
    return path.stat().st_mode & 0o777


@pytest.fixture
def umask_027():
    usual = os.umask(0o027)
    yield
    os.umask(usual)


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o755, 0o444])
def test_a_file_keeps_its_mode_and_a_link_to_it_stays_a_link(tmp_path, umask_027, mode):
    file, link = tmp_path / "rows.csv", tmp_path / "link.csv"
    link.symlink_to(file.name)
    write_whole(link, "old")
    assert mode_of(file) == 0o640
    file.chmod(mode)
    with replacing(link) as partial:
        assert os.fstat(partial.fileno()).st_mode & 0o777 == mode
        partial.write(b"new")
    assert (link.is_symlink(), file.read_text(), mode_of(file)) == (True, "new", mode)


def test_a_circle_of_links_is_named(tmp_path):
    (tmp_path / "rows.csv").symlink_to("rows.csv")
    with pytest.raises(OSError, match=r"symbolic links: .*rows.csv"):
        write_whole(tmp_path / "rows.csv", "new")


def test_a_generated_folder_obeys_the_umask_and_keeps_its_modes(desk, umask_027):
    test = ("test", "-a", "scale.py", "--gendir", "g", "--net", "p2p", "--fast")
    desk.pir(*test)
    (desk.path / "g/tungsten/script").write_text("logon go0\nperfetto\nlog2files\nrun\n")
    desk.pir("sim", "g")
    files = [path for path in (desk.path / "g").rglob("*") if path.is_file()]
    assert {p.name: mode_of(p) for p in files if mode_of(p) != 0o640} == {"annotate.py": 0o750}
    for path in files:
        path.chmod(0o604)
    assert desk.pir(*test, "-r", "all").status == desk.pir("sim", "g").status == 0
    assert set(map(mode_of, files)) == {0o604}
