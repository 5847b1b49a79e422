"""A learner's state as bytes, beside a list of the parts and fields that they hold.

Fields are found by name, so their order in memory is no part of the format.
"""

from collections.abc import Iterable, Mapping
from functools import lru_cache

import msgspec
import numpy as np
import numpy.typing as npt

from ..core.advisers import Adviser
from ..core.feedback.queue import MOST_QUEUED, Queue
from ..core.jit import Floats
from ..core.parts import body_of, layout_of, parts_of
from ..core.state import Part
from ..errors import StateError

Fields = Mapping[str, npt.ArrayLike]


class SavedPart(msgspec.Struct, array_like=True, frozen=True):
    name: str
    version: int
    # Each field's name and count of floats, in the order of the bytes. Empty ones are left out.
    fields: tuple[tuple[str, int], ...]

    @classmethod
    def of(cls, part: Part) -> "SavedPart":
        sizes = ((name, span.stop - span.start) for name, _, span in part.spans())
        return cls(part.name, part.version, tuple(field for field in sizes if field[1]))


@lru_cache(maxsize=256)
def saved_parts(
    adviser: type[Adviser], arms: int, rows: int, capacity: int
) -> tuple[SavedPart, ...]:
    head = layout_of(adviser, arms, rows, capacity).head
    return tuple(map(SavedPart.of, parts_of(adviser, head)))


def saved_capacity(parts: Iterable[SavedPart]) -> int:
    """Of the queue."""
    capacity = max((size for p in parts if p.name == Queue.name for _, size in p.fields), default=0)
    if not 0 <= capacity <= MOST_QUEUED or capacity.bit_count() > 1:
        raise StateError(f"the saved state is damaged: its queue has {capacity} places")
    return capacity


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
    if missing := [name for name, _ in SavedPart.of(wanted).fields if name not in found]:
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
