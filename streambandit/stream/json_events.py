"""Events in our own JSON, where a record is one event or an array of them."""

import functools
import operator
import re
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import msgspec
from msgspec import UNSET, Raw

from ..names import unknown_name
from .decoding import Decoded
from .events import KINDS, Event, Unreadable
from .outputs import Refusal

MAX_META_DEPTH = 64

encode: Callable[[Event], bytes] = msgspec.json.Encoder().encode


class JsonDecoder:
    """Passes over blank records. A bad event in an array does not spoil the others."""

    def __init__(self, max_event_bytes: int, ignore_unknown_fields: bool) -> None:
        self._limit, self._parse = max_event_bytes, _parser(ignore_unknown_fields)

    def decode(self, payloads: Sequence[bytes]) -> Decoded:
        parsed = self._parse_each(payloads)
        if list not in map(type, parsed):
            return Decoded(parsed, range(len(parsed)), payloads, verbatim=True)
        events: list[Event] = []
        indices: list[int] = []
        pieces: list[bytes | Raw] = []
        for index, found in enumerate(parsed):
            if found.__class__ is list:
                events += [_nested() if e.__class__ is list else e for e in self._parse_each(found)]
                indices += [index] * len(found)
                pieces += found
            else:
                events.append(found)
                indices.append(index)
                pieces.append(payloads[index])
        return Decoded(events, indices, pieces, verbatim=True)

    def _parse_each(self, payloads: Sequence[bytes | Raw]) -> list[Any]:
        """For each payload an event, or the list of an array's unparsed items."""
        parse, limit, parsed = self._parse, self._limit, []
        for payload in payloads:
            try:
                if len(payload) > limit:
                    raise Refusal("too_large", f"the event is longer than {limit:,} bytes")
                try:
                    found = parse(payload)
                except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                    if bytes(payload).strip():
                        raise _explain(payload, error) from error
                    found = []
                if found.__class__ is not list and found.meta is not UNSET:
                    _check_meta(found.meta)
            except Refusal as refusal:
                found = Unreadable(code=refusal.code, reason=refusal.reason)
            parsed.append(found)
        return parsed


def _nested() -> Unreadable:
    return Unreadable(code="malformed", reason="an array of events cannot hold another array")


@functools.cache
def _parser(ignore_unknown_fields: bool) -> Callable[[bytes | Raw], Any]:
    kinds: list[Any] = list(KINDS.values())
    if ignore_unknown_fields:
        kinds = [
            msgspec.defstruct(
                kind.__name__, [], bases=(kind,), tag=tag, forbid_unknown_fields=False
            )
            for tag, kind in KINDS.items()
        ]
    return msgspec.json.Decoder(functools.reduce(operator.or_, kinds, list[Raw])).decode


_ALL_BUT_BRACKETS = re.compile(r'"(?:[^"\\]++|\\.)*+"|[^"\[\]{}]+')


def _check_meta(meta: Raw) -> None:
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


def _explain(payload: bytes | Raw, error: Exception) -> Refusal:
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
