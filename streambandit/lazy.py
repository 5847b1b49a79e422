"""Exports that are imported on first use: numba and `river.bandit` take about a second each."""

import importlib
import sys
from collections.abc import Callable
from typing import Any


def lazy_exports(package: str, **names_by_module: list[str]) -> Callable[[str], Any]:
    """Make a package's `__getattr__`. A module that is given no names is exported itself."""

    def find(name: str) -> Any:
        for module, names in names_by_module.items():
            if name in (names or [module]):
                imported = importlib.import_module(f"{package}.{module}")
                value = getattr(imported, name) if names else imported
                setattr(sys.modules[package], name, value)
                return value
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find
