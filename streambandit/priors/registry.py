"""Priors by name: how settings choose one, and how a checkpoint records one."""

import inspect
from collections.abc import Mapping
from typing import Any

import msgspec

from ..errors import PriorError
from ..names import unknown_name
from .base import Prior
from .dwell import Graph, LastSwitch, MinDwell
from .moving import Moving
from .switching import FixedShare, Static, SwitchCount

BUILT_IN: dict[str, type[Prior]] = {
    prior.__name__: prior
    for prior in (Static, FixedShare, LastSwitch, MinDwell, SwitchCount, Graph, Moving)
}


class PriorSpec(msgspec.Struct, frozen=True):
    """A prior as plain data. A user's prior is only described by it, and never built from it."""

    name: str
    parameters: dict[str, Any]
    built_in: bool

    def __str__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.parameters.items())
        return f"{self.name}({arguments})"


def spec_of(prior: Prior) -> PriorSpec:
    name = type(prior).__name__
    parameters = msgspec.msgpack.encode(prior._parameters(), enc_hook=_plain)
    return PriorSpec(name, msgspec.msgpack.decode(parameters), BUILT_IN.get(name) is type(prior))


def _plain(value: Any) -> Any:
    """Describe a parameter that msgpack cannot hold, in a way that is the same in every process."""
    return value.tolist() if hasattr(value, "tolist") else type(value).__name__


def built_in(name: str) -> type[Prior]:
    """Find a built-in prior, whatever the case and the separators in its name."""
    for known, prior in BUILT_IN.items():
        if known.lower() == name.lower().replace("_", "").replace("-", ""):
            return prior
    raise PriorError(unknown_name("prior", name, BUILT_IN))


def construct(prior: type[Prior], *arguments: Any, **parameters: Any) -> Prior:
    """Make a prior from a user's settings, naming any parameter that is wrong."""
    known = inspect.signature(prior).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in known.values())
    for name in parameters:
        if name not in known and not takes_any:
            raise PriorError(unknown_name(f"{prior.__name__} parameter", name, known))
    try:
        return prior(*arguments, **parameters)
    except TypeError as error:
        raise PriorError(f"prior {prior.__name__}: {error}") from error


def from_spec(name: str, parameters: Mapping[str, Any]) -> Prior:
    """Make a built-in prior from its name and parameters.

    >>> from_spec("switch_count", {"max_switches": 3})
    SwitchCount(max_switches=3)
    """
    return construct(built_in(name), **parameters)
