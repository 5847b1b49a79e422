"""Every snippet in the manual runs, page by page, as a reader would type them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BROKER = "localhost:9092"


def snippets(page):
    return re.findall(r"^```(python|sh|toml)\n(.*?)^```", page.read_text(), re.M | re.S)


def as_test(page):
    on_kafka = any(BROKER in code for language, code in snippets(page) if language != "toml")
    return pytest.param(page, id=page.name, marks=[pytest.mark.broker] if on_kafka else [])


@pytest.mark.parametrize("page", [as_test(page) for page in PAGES if snippets(page)])
def test_the_snippets_run(page, tmp_path, monkeypatch, request):
    address = BROKER
    if request.node.get_closest_marker("broker"):
        address = request.getfixturevalue("broker")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    namespace = {"__name__": "manual"}
    for language, text in snippets(page):
        code = text.replace(BROKER, address)
        if named := re.match(r"# (\S+\.(?:toml|py))\n", code):
            Path(named[1]).write_text(code)
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        elif language == "sh":
            shell = ["bash", "-e", "-o", "pipefail", "-c", code]
            done = subprocess.run(shell, capture_output=True, text=True, timeout=200, input="")
            assert done.returncode == 0, f"{code}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
