"""The events that the engine applies, and their limits."""

from typing import Annotated

import msgspec
from msgspec import UNSET, Meta, Raw

from .outputs import Code, Refusal

DEFAULT_KEY = "default"
MAX_NAME_LENGTH = 256
# Closed-loop ids are made from the key, so they need more room.
MAX_ID_LENGTH = 512

Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_LENGTH)] | int
Id = Annotated[str, Meta(min_length=1, max_length=MAX_ID_LENGTH)] | int


class Event(
    msgspec.Struct, tag_field="type", forbid_unknown_fields=True, omit_defaults=True, gc=False
):
    """The engine trusts the fields' types and bounds, so whoever makes one checks them."""

    key: Name | None = None
    time: float | None = None
    meta: Raw = UNSET  # type: ignore[assignment]


class Request(Event, tag="request"):
    """Asks for a decision, among `arms` if given."""

    id: Id | None = None
    arms: tuple[Name, ...] | None = None


class Loss(Event, tag="loss"):
    """The outcome of the decision `id`, or of one made elsewhere with `arm` and `probability`."""

    id: Id | None = None
    arm: Name | None = None
    probability: Annotated[float, Meta(gt=0, le=1)] | None = None
    loss: float | None = None
    timed_out: bool = False


class Arms(Event, tag="arms"):
    """Sets a key's arms."""

    arms: tuple[Name, ...] = ()


class Reset(Event, tag="reset"):
    """Makes a key forget what it has learned."""


class Tick(Event, tag="tick"):
    """Moves time. A worker's own tick says how many decisions it had delivered by then."""

    delivered: Annotated[int, Meta(ge=0)] | None = None


class Unreadable(Event, kw_only=True):
    """Stands for input that could not be decoded, so that it is refused and counted in its turn."""

    code: Code
    reason: str


# Those that a producer may send.
KINDS: dict[str, type[Event]] = {
    str(kind.__struct_config__.tag): kind for kind in (Request, Loss, Arms, Reset, Tick)
}


def digits(number: int) -> str:
    """Read an integer as the name that its digits spell."""
    text = str(number)
    if len(text) > MAX_NAME_LENGTH:
        raise Refusal("malformed", f"a name has more than {MAX_NAME_LENGTH} characters")
    return text


def names(given: tuple[str | int, ...]) -> tuple[str, ...]:
    return tuple([name if isinstance(name, str) else digits(name) for name in given])
