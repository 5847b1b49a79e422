"""The Kafka connector. Names load on first use, so that a router never imports the learner."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .router import Router
    from .settings import KafkaSettings
    from .worker import Worker

__all__ = ["KafkaSettings", "Router", "Worker"]

_MODULES = {"KafkaSettings": "settings", "Router": "router", "Worker": "worker"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)
