import json

from pir.flow.gendir.folder import Folder


def test_only_our_own_files_are_removed(tmp_path):
    root = tmp_path / "gen"
    with Folder.opened(root) as folder:
        folder.write({"log/ours.log": "ours"})
        folder.write_once("log/script", "default")
    (root / "log/theirs.log").write_text("theirs")
    (tmp_path / "outside").write_text("theirs")
    ledger = json.loads((root / ".pir-files.json").read_text())
    ledger["files"] += ["log/../../outside", str(tmp_path / "outside")]
    (root / ".pir-files.json").write_text(json.dumps(ledger))
    with Folder.opened(root) as folder:
        folder.clear("")
    assert sorted(path.name for path in (root / "log").iterdir()) == ["script", "theirs.log"]
    assert (tmp_path / "outside").exists()
