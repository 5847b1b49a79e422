"""The events that the engine reads, and their limits."""

import re
from itertools import accumulate
from typing import Annotated, Any

import msgspec
from msgspec import UNSET, Meta, Raw

from ..names import unknown_name
from .outputs import Refusal

DEFAULT_KEY = "default"
MAX_NAME_LENGTH = 256
# Closed-loop ids are made from the key, so they need more room.
MAX_ID_LENGTH = 512
MAX_META_DEPTH = 64

Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_LENGTH)] | int
Id = Annotated[str, Meta(min_length=1, max_length=MAX_ID_LENGTH)] | int


class Event(
    msgspec.Struct, tag_field="type", forbid_unknown_fields=True, omit_defaults=True, gc=False
):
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


KINDS: dict[str, type[Event]] = {
    str(kind.__struct_config__.tag): kind for kind in (Request, Loss, Arms, Reset, Tick)
}


def event_types(ignore_unknown_fields: bool) -> list[type[Event]]:
    if not ignore_unknown_fields:
        return list(KINDS.values())
    return [
        msgspec.defstruct(kind.__name__, [], bases=(kind,), tag=tag, forbid_unknown_fields=False)  # type: ignore[misc]
        for tag, kind in KINDS.items()
    ]


def digits(number: int) -> str:
    """Read an integer as the name that its digits spell."""
    text = str(number)
    if len(text) > MAX_NAME_LENGTH:
        raise Refusal("malformed", f"a name has more than {MAX_NAME_LENGTH} characters")
    return text


def names(given: tuple[str | int, ...]) -> tuple[str, ...]:
    return tuple([name if isinstance(name, str) else digits(name) for name in given])


_ALL_BUT_BRACKETS = re.compile(r'"(?:[^"\\]++|\\.)*+"|[^"\[\]{}]+')


def check_meta(meta: Raw) -> None:
    """`meta` is echoed without being parsed, and must not break those who read the decision."""
    try:
        text = str(meta, "utf-8")
    except UnicodeDecodeError as error:
        raise Refusal("malformed", "meta is not UTF-8") from error
    if text.count("[") + text.count("{") > MAX_META_DEPTH:
        steps = (1 if bracket in "[{" else -1 for bracket in _ALL_BUT_BRACKETS.sub("", text))
        if max(accumulate(steps), default=0) > MAX_META_DEPTH:
            raise Refusal("too_large", f"meta is nested more than {MAX_META_DEPTH} deep")


# Python's json module writes these, though they are not JSON.
_NOT_FINITE_LOSS = re.compile(rb'"loss": ?(NaN|-?Infinity)')


def explain(payload: bytes | Raw, error: Exception) -> Refusal:
    """Say why a payload did not decode, with a suggestion for a misspelt name."""
    if isinstance(error, RecursionError):
        return Refusal("too_large", f"the event is nested more than {MAX_META_DEPTH} deep")
    if _NOT_FINITE_LOSS.search(payload):
        return Refusal("bad_loss", "the loss is not a finite number")
    try:
        fields: Any = msgspec.json.decode(payload)
    except (msgspec.ValidationError, RecursionError):
        fields = None
    except ValueError as broken:
        return Refusal("malformed", f"not one whole JSON event in UTF-8, on its own: {broken}")
    if isinstance(fields, dict) and isinstance(tag := fields.pop("type", None), str):
        if tag not in KINDS:
            return Refusal("malformed", unknown_name("type", tag, KINDS))
        known = KINDS[tag].__struct_fields__
        if "unknown field" in str(error):
            field = next((name for name in fields if name not in known), "?")
            return Refusal("malformed", unknown_name("field", field, known))
    return Refusal("bad_loss" if "`$.loss`" in str(error) else "malformed", error)
