"""The settings of a stream, which both connectors share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from ..arms import checked_arms
from ..options import Options, is_finite
from ..priors import Prior
from .events import MAX_NAME_LENGTH

if TYPE_CHECKING:
    from ..learner import Learner

_LIMITS = ("max_keys", "max_arms", "max_open", "max_remembered", "max_event_bytes")


@dataclass(frozen=True)
class Settings:
    """How a stream's learners are made, how long decisions wait, and the limits on memory.

    Parameters
    ----------
    arms
        The arms of every key that has not been given its own.
    seed, prior, learning_rate, loss_range, min_share
        As in `SwitchingBandit`. Each key's draws come from the seed and the key.
    closed_loop
        Answer each loss or expiry with the key's next decision.
    expire_after
        Seconds for which a decision waits for its loss, and an id is remembered after it.
    expired_loss
        What an expired decision teaches: `"bad"`, `"ignore"`, or a loss.
    retire_after
        Seconds without events after which a key is forgotten. Left out, never.
    ignore_unknown_fields
        Accept events with fields that we do not know.
    max_keys, max_arms, max_open, max_event_bytes
        Past these, events are rejected. `max_open` counts decisions that await a loss.
    max_remembered
        The most closed decisions that are remembered in order to recognise repeats.
    """

    arms: Sequence[str | int]
    seed: int | None = None
    prior: Prior | None = None
    learning_rate: float | None = None
    loss_range: tuple[float, float] | None = None
    min_share: float = 0.0
    closed_loop: bool = False
    expire_after: float = 600.0
    expired_loss: Literal["bad", "ignore"] | float = "bad"
    retire_after: float | None = None
    ignore_unknown_fields: bool = False
    max_keys: int = 1_000_000
    max_arms: int = 100_000
    max_open: int = 2_000_000
    max_remembered: int = 1_000_000
    max_event_bytes: int = 512 * 1024

    def __post_init__(self) -> None:
        arms = checked_arms([str(arm) for arm in checked_arms(self.arms)])
        object.__setattr__(self, "arms", arms)
        for name in _LIMITS:
            if not isinstance(limit := getattr(self, name), int) or limit < 1:
                raise ValueError(f"{name} must be a whole number above 0, not {limit!r}")
        if len(arms) > self.max_arms:
            raise ValueError(f"{len(arms):,} arms are more than max_arms, {self.max_arms:,}")
        for arm in map(str, arms):
            if not 0 < len(arm) <= MAX_NAME_LENGTH:
                raise ValueError(f"arm {arm[:50]!r} must have 1 to {MAX_NAME_LENGTH} characters")
        for name in ("expire_after", "retire_after"):
            seconds = getattr(self, name)
            if (name, seconds) != ("retire_after", None) and not 0 < seconds < math.inf:
                raise ValueError(f"{name} must be a number of seconds above 0, not {seconds!r}")
        options = self.options()
        options.prior._check_names(arms)
        options.check_room_for(len(arms))
        if is_finite(self.expired_loss):
            try:
                options.checked_loss(self.expired_loss)
            except ValueError as error:
                raise ValueError(f"expired_loss: {error}") from error
        elif self.expired_loss not in ("bad", "ignore"):
            raise ValueError(
                f"expired_loss must be 'bad', 'ignore' or a number, not {self.expired_loss!r}"
            )

    def options(self) -> Options:
        return Options.checked(self.prior, self.learning_rate, self.loss_range, self.min_share)

    def blank_learner(self) -> "Learner":
        """A learner as every new key starts, but for its seed. The very first one compiles."""
        # Importing these loads compiled code, which those who only read settings need not wait for.
        from ..learner import Learner, first_state
        from ..model import Model

        model = Model(self.options(), self.arms)
        return Learner.from_state(model, first_state(model))

    @property
    def tick_interval(self) -> float:
        """Seconds between a worker's ticks, and so roughly how late an expiry can be."""
        return self.expire_after / 20
