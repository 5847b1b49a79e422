"""Imports point one way, and heavy libraries load only on the paths that need them."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
OUTSIDE = {"kafka", "confluent_kafka", "socket", "sqlite3", "time", "streambandit_connectors"}
# A module may import from its own layer and those before it. The rest of the library is the third.
LAYERS = {"errors": 0, "step": 0, "priors": 1, "arms": 1, "names": 1, "stream": 3, "evaluation": 3}


def layer(module):
    return LAYERS.get([*module.split("."), ""][1], 2)


def imports_of(path):
    package = ".".join(path.relative_to(ROOT).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def test_the_library_imports_only_downwards_and_nothing_from_outside():
    wrong, paths = [], list((ROOT / "streambandit").rglob("*.py"))
    for path in paths:
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        for imported in imports_of(path):
            top = imported.split(".")[0]
            if top in OUTSIDE or (top == "streambandit" and layer(imported) > layer(module)):
                wrong.append((module, imported))
    assert paths
    assert wrong == []


@pytest.mark.parametrize(
    ("module", "heavy"),
    [
        ("streambandit_connectors.cli.app", "numpy numba river kafka rich polars"),
        ("streambandit_connectors.local.worker", "river kafka polars prometheus_client"),
        ("streambandit_connectors.router", "numpy numba river"),
        ("streambandit.estimator", "river.bandit pandas"),
    ],
)
def test_heavy_libraries_load_only_where_they_are_needed(module, heavy):
    code = f"import sys, {module}; print([m for m in {heavy.split()} if m in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
