"""Named fields over a stretch of one float64 array.

All that a learner knows lies in one array, which is quick to hand to compiled code, to copy and
to save. Each part declares its own fields, and never learns where they lie.
"""

import inspect
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, NamedTuple, get_origin

from .jit import Floats


class Size(NamedTuple):
    """A count of floats: so many, so many for each arm, and so many for each class."""

    fixed: int = 0
    per_arm: int = 0
    per_class: int = 0

    def at(self, arms: int, rows: int) -> int:
        return self.fixed + (self.per_arm + self.per_class * rows) * arms


PerArm = Annotated[Floats, Size(per_arm=1)]
PerClass = Annotated[Floats, Size(per_class=1)]
"""Class weights, row after row. A row holds each arm's class for one auxiliary state σ."""
PerBusyArm = Annotated[Floats, Size(per_class=1), "busy"]
"""As `PerArm`, but empty until two decisions are open at once. `rows` is then 1, and else 0."""


class Field(NamedTuple):
    kind: Any
    offset: Size
    size: Size

    def __get__(self, state: "State", _: object) -> Any:
        start = state.start + self.offset.at(state.arms, state.rows)
        if self.kind is float or self.kind is int:
            return state.values[start] if self.kind is float else int(state.values[start])
        if self.nested:
            return self.kind(state.values, start, state.arms, state.rows)
        return state.values[start : start + self.size.at(state.arms, state.rows)]

    def __set__(self, state: "State", value: float) -> None:
        state.values[state.start + self.offset.at(state.arms, state.rows)] = value

    @property
    def nested(self) -> bool:
        return isinstance(self.kind, type) and issubclass(self.kind, State)


class State:
    """A view of `values` from `start` on. A subclass's annotations are its fields, all 0 at first.

    A field is a `float`, an `int`, one of the arrays above, or another `State`. Compiled code can
    make a view, use its fields, `arms` and `end`, and call its methods marked `compiled`.

    >>> import numpy as np
    >>> class Tally(State):
    ...     rounds: int
    ...     wins: PerArm
    >>> tally = Tally(np.zeros(4), start=0, arms=3, rows=1)
    >>> tally.rounds += 1
    >>> tally.wins[2] = 5
    >>> tally.values
    array([1., 0., 0., 5.])
    """

    fields: ClassVar[dict[str, Field]] = {}
    size: ClassVar[Size] = Size()
    __hash__: ClassVar[Any]  # Or mypy takes the classes themselves for unhashable.

    def __init_subclass__(cls) -> None:
        cls.fields = dict(cls.fields)
        for name, kind in inspect.get_annotations(cls).items():
            if ClassVar in (kind, get_origin(kind)):
                continue
            if kind in (PerArm, PerBusyArm, PerClass):
                size = kind.__metadata__[0]
            else:
                size = Size(fixed=1) if kind in (float, int) else kind.size
            cls.fields[name] = field = Field(kind, cls.size, size)
            cls.size = Size(*map(sum, zip(cls.size, size, strict=True)))
            setattr(cls, name, field)

    def __init__(self, values: Floats, start: int, arms: int, rows: int) -> None:
        self.values, self.start, self.arms, self.rows = values, start, arms, rows
        self.end = start + self.size.at(arms, rows)

    def spans(self) -> Iterator[tuple[str, Any, slice]]:
        """Each field's name, kind and place, for code that copies state without reading it."""
        for name, field in self.fields.items():
            if field.nested:
                for inner, kind, span in getattr(self, name).spans():
                    yield f"{name}.{inner}", kind, span
            else:
                start = self.start + field.offset.at(self.arms, self.rows)
                yield name, field.kind, slice(start, start + field.size.at(self.arms, self.rows))


class Part(State):
    """A state that checkpoints hold under its own name and version.

    Raise the version when a field is added or changes its meaning, and migrate the old one.
    """

    name: ClassVar[str]
    version: ClassVar[int] = 1
