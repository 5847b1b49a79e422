"""Priors as users name them in settings. Only a setting can make us import code, never a state."""

import ast
import importlib
import os
import sys
from collections.abc import Mapping
from typing import Any

from streambandit.errors import PriorError
from streambandit.priors import Prior, registry


def load_prior(spec: str | Mapping[str, Any]) -> Prior:
    """Make a prior from text such as `MinDwell(rounds=20, rate=0.01)` or `my_module:MyPrior`, or
    from a table with such a `kind` and the parameters beside it."""
    parameters = dict(spec) if isinstance(spec, Mapping) else {"kind": spec}
    kind = parameters.pop("kind", None)
    if not isinstance(kind, str):
        raise PriorError('the prior needs a kind, such as kind = "MinDwell"')
    name, bracket, rest = kind.partition("(")
    arguments: list[Any] = []
    if bracket:
        try:
            call: Any = ast.parse(f"prior({rest}", mode="eval").body
            arguments = [ast.literal_eval(argument) for argument in call.args]
            parameters |= {word.arg: ast.literal_eval(word.value) for word in call.keywords}
        except (SyntaxError, ValueError, AttributeError) as error:
            raise PriorError(
                f"cannot read the prior {kind!r}; write it like 'MinDwell(rounds=20, rate=0.01)', "
                "with Python's numbers, strings, lists, True and False"
            ) from error
    name = name.strip()
    if ":" in name:
        return registry.construct(_users_own(name), *arguments, **parameters)
    parameters = {word: _with_text_arms(value) for word, value in parameters.items()}
    return registry.construct(
        registry.built_in(name), *map(_with_text_arms, arguments), **parameters
    )


def _with_text_arms(value: Any) -> Any:
    """Arms are strings in events and tables, so those of a graph must be too."""
    if not isinstance(value, dict):
        return value
    return {str(arm): [*map(str, to)] if isinstance(to, list) else to for arm, to in value.items()}


def _users_own(path: str) -> type[Prior]:
    module, _, name = path.partition(":")
    # An installed command does not search the current folder as `python` does.
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        prior = getattr(importlib.import_module(module), name)
    except (ImportError, AttributeError) as error:
        raise PriorError(f"cannot load the prior {path!r}: {error}") from error
    if not (isinstance(prior, type) and issubclass(prior, Prior)):
        raise PriorError(f"{path!r} is not a subclass of streambandit.priors.Prior")
    return prior
