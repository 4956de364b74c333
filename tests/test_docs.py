"""Runs every example in the README and the manual, as written.

A page's blocks run in order, in a folder of their own that looks like the checkout. `python`
blocks share a namespace. One whose first line is `# NAME.py` is a file, which is saved and not run.
`sh` blocks must succeed. An `output` block quotes what the page printed, with `...` for any gap.
Blocks in other languages, `console` among them, are not run.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\(([^)#:]+)(?:#[^)]*)?\)")
PATH = re.compile(
    r"\b(?:pir|tungsten|tests|benchmarks|configs|apps)/[\w/]+(?:\.py|\.h|\.yaml|/)(?=`)"
)
GENERATED = ("pir/logs/", "pir/out/", "tungsten/logs/", "tungsten/bin/")


def run_page(page):
    """Runs in a process of its own, as `__main__`, as a reader's script would."""
    text = page.read_text(encoding="utf-8")
    namespace = {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        language, code = block.groups()
        line = text.count("\n", 0, block.start(2))
        if language == "sh":
            sys.stdout.flush()
            subprocess.run(["bash", "-euo", "pipefail", "-c", code], check=True)
        elif language == "python" and (named := re.match(r"# (\w+\.py)\n", code)):
            Path(named[1]).write_text(code, encoding="utf-8")
        elif language == "python":
            # A kernel's source must be in a file. The padding keeps the page's line numbers.
            source = Path(f"{page.stem}_{line}.py").resolve()
            source.write_text("\n" * line + code, encoding="utf-8")
            exec(compile("\n" * line + code, source, "exec"), namespace)


@pytest.mark.compiled
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path):
    blocks = BLOCK.findall(page.read_text("utf-8"))
    if not {"python", "sh"} & {language for language, _ in blocks}:
        pytest.skip("no examples")
    for name in ("bin", "apps", "benchmarks", "configs", "docs"):
        (tmp_path / name).symlink_to(ROOT / name)
    commands = tmp_path / ".commands"
    commands.mkdir()
    (commands / "pir").write_text(f'#!/bin/sh\nexec "{sys.executable}" -m pir "$@"\n')
    (commands / "pir").chmod(0o755)
    path = os.pathsep.join([str(commands), str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "PYTHONPATH": str(ROOT), "HOME": str(tmp_path)}
    program = f"from tests.test_docs import *; run_page(Path({str(page)!r}))"
    ran = subprocess.run(
        [sys.executable, "-c", program],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stdout[-3000:] + ran.stderr[-3000:]
    for quoted in (text for language, text in blocks if language == "output"):
        pieces = [re.escape(piece.strip()) for piece in quoted.split("...")]
        assert re.search(".*".join(pieces), ran.stdout, re.DOTALL), quoted


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    prose = re.sub("`[^`\n]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    assert [link for link in LINK.findall(prose) if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_files_that_are_named_exist(page):
    named = PATH.findall(page.read_text(encoding="utf-8"))
    sources = [path for path in named if not path.startswith(GENERATED)]
    assert [path for path in sources if not (ROOT / path).exists()] == []
