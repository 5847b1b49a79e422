"""A learner's state as bytes, beside a list of the parts and fields that they hold.

Fields are found by name, so their order in memory is no part of the format.
"""

from collections.abc import Iterable, Mapping
from functools import lru_cache

import msgspec
import numpy as np
import numpy.typing as npt

from ..core.advisers import Adviser
from ..core.jit import Floats
from ..core.parts import body_of, empty_state, parts_of
from ..core.state import Part
from ..errors import StateError

Fields = Mapping[str, npt.ArrayLike]


class SavedPart(msgspec.Struct, array_like=True, frozen=True):
    name: str
    version: int
    # Each field's name and count of floats, in the order of the bytes.
    fields: tuple[tuple[str, int], ...]

    @classmethod
    def of(cls, part: Part) -> "SavedPart":
        fields = tuple((name, span.stop - span.start) for name, _, span in part.spans())
        return cls(part.name, part.version, fields)


@lru_cache(maxsize=256)
def saved_parts(adviser: type[Adviser], arms: int, rows: int) -> tuple[SavedPart, ...]:
    return tuple(map(SavedPart.of, parts_of(adviser, empty_state(adviser, arms, rows))))


def state_to_bytes(state: Floats) -> bytes:
    return body_of(state).astype("<f8", copy=False).tobytes()


def checked_floats(data: bytes, count: int) -> Floats:
    if len(data) != 8 * count:
        raise StateError(f"the saved state has {len(data)} bytes, and its parts need {8 * count}")
    if not np.isfinite(floats := np.frombuffer(data, "<f8")).all():
        raise StateError("the saved state is damaged: it holds a number that is not finite")
    return floats


def fields_by_name(layout: Iterable[SavedPart], data: bytes, wanted: Part) -> Fields:
    """One part's saved fields."""
    sizes = [(part, name, size) for part in layout for name, size in part.fields]
    floats = checked_floats(data, sum(size for _, _, size in sizes))
    found, start = {}, 0
    for part, name, size in sizes:
        if part.name == wanted.name:
            if part.version != wanted.version:
                raise StateError(
                    f"the state's {part.name} has version {part.version}, and this release reads "
                    f"{wanted.version}; it needs a newer release"
                )
            found[name] = floats[start : start + size]
        start += size
    if missing := [name for name, _, _ in wanted.spans() if name not in found]:
        raise StateError(f"the saved state lacks {missing[0]!r} of its {wanted.name}")
    return found


def fill(part: Part, fields: Fields) -> None:
    """Set the fields that are given."""
    for name, _, span in part.spans():
        if (saved := fields.get(name)) is not None:
            if np.size(saved) != span.stop - span.start:
                raise StateError(
                    f"the saved {name!r} of {part.name} does not fit the arms or prior"
                )
            part.values[span] = saved
