"""What the engine gives back."""

from typing import Literal, get_args

import msgspec

Code = Literal[
    "malformed",
    "too_large",
    "unknown_arm",
    "unknown_id",
    "unknown_key",
    "bad_loss",
    "bad_arms",
    "expired",
    "too_many_keys",
    "too_many_open",
    "prior",
]
REJECTION_CODES: tuple[Code, ...] = get_args(Code)


class Answer(msgspec.Struct, tag_field="type", tag="decision", gc=False):
    """A decision, as it goes on the wire."""

    key: str
    id: str
    arm: str
    probability: float
    meta: msgspec.Raw | msgspec.UnsetType = msgspec.UNSET


class Fallback(msgspec.Struct, gc=False):
    """What a router needs to find the next best arm when `leader` is not eligible."""

    leader: str
    forecasts: list[float]
    doubts: list[float]


class Policy(msgspec.Struct, tag_field="type", tag="policy", omit_defaults=True, gc=False):
    """A key's probabilities over all its arms, `min_share` included, after `rounds` losses."""

    key: str
    arms: list[str]
    probabilities: list[float]
    min_share: float
    rounds: int
    fallback: Fallback | None = None


class Refused(msgspec.Struct, gc=False):
    """Why the event at `index` was not applied."""

    index: int
    code: Code
    reason: str


class Results(msgspec.Struct):
    """What came of some events. `foreign` holds (index, key) of those that other engines own."""

    decisions: list[Answer] = []
    refused: list[Refused] = []
    foreign: list[tuple[int, str]] = []


class Refusal(Exception):
    """Raised for a bad event before it has changed anything."""

    def __init__(self, code: Code, reason: object) -> None:
        # A reason may quote the event, and ends up in a header or on one line of a log.
        text = str(reason)[:300]
        self.code = code
        self.reason = text if text.isprintable() else text.encode("unicode_escape").decode()
