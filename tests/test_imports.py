"""Imports point one way, and heavy libraries load only on the paths that need them."""

import ast
import subprocess
import sys
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
OUTSIDE = {"kafka", "confluent_kafka", "socket", "sqlite3", "time", "streambandit_connectors"}
# A module may import from its own layer and those before it. The rest of the library is the third.
LAYERS = {"errors": 0, "core": 0, "priors": 1, "arms": 1, "names": 1, "stream": 3, "evaluation": 3}


def layer(module):
    return LAYERS.get([*module.split("."), ""][1], 2)


def imports_of(path, root=ROOT):
    package = ".".join(path.relative_to(root).parts[:-1])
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


def circle_in(package):
    """Some modules that import each other, inside functions too, or None."""
    paths = {
        ".".join(path.relative_to(package.parent).with_suffix("").parts).removesuffix(
            ".__init__"
        ): path
        for path in package.rglob("*.py")
    }
    assert paths
    graph = {}
    for module, path in paths.items():
        imported = imports_of(path, package.parent)
        graph[module] = {name if name in paths else name.rpartition(".")[0] for name in imported}
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return None


@pytest.mark.parametrize("package", ["streambandit", "connectors/streambandit_connectors"])
def test_no_modules_import_each_other_in_a_circle(package):
    assert circle_in(ROOT / package) is None


def test_a_circle_through_a_function_is_found(tmp_path):
    (tmp_path / "a.py").write_text("from .b import f")
    (tmp_path / "b.py").write_text("def f():\n    from . import a")
    assert set(circle_in(tmp_path)) == {f"{tmp_path.name}.a", f"{tmp_path.name}.b"}
