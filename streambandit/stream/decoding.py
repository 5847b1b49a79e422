"""What a format must provide in order to feed an engine."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from msgspec import Raw

from .events import Event


class Decoded(NamedTuple):
    """A batch's events in order, each with its record's index and the bytes that it came from.

    `verbatim` says that those bytes are the event in our own JSON, fit to be forwarded as they are.
    """

    events: list[Event]
    indices: Sequence[int]
    payloads: Sequence[bytes | Raw]
    verbatim: bool = False


class Decoder(Protocol):
    def decode(self, payloads: Sequence[bytes]) -> Decoded:
        """A record gives any number of events, and a bad one gives `Unreadable`.

        The whole batch is decoded before any of it is applied, so raising changes nothing.
        """
