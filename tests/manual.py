"""Runs the snippets of a manual's page, as a reader would type them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
BROKER = "localhost:9092"


def pages_of(root):
    return [root / "README.md", *sorted((root / "docs").glob("*.md"))]


def snippets(page):
    return re.findall(r"^```(python|sh|toml)\n(.*?)^```", page.read_text(), re.M | re.S)


def needs_kafka(page):
    return any(BROKER in code for language, code in snippets(page) if language != "toml")


def run_snippets(page, root, folder, request):
    """Run them in `folder` on today's code, with the examples of the tree at `root`."""
    address = request.getfixturevalue("broker") if needs_kafka(page) else BROKER
    (folder / "examples").symlink_to(root / "examples")
    namespace = {"__name__": "manual"}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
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
