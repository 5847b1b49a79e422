"""The bandit itself: decisions out, losses in."""

import hashlib
import math
import numbers
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
import numpy.typing as npt

from .arms import Arm
from .decision import Decision
from .model import Model
from .options import Options
from .priors import Prior
from .step import api as step
from .step import layout
from .step.layout import Floats, Indices


class Played(Protocol):
    """A `Decision`, or any record of one."""

    @property
    def arm(self) -> Arm: ...
    @property
    def probability(self) -> float: ...


@dataclass(frozen=True)
class Playback:
    """What `Learner.play` did: in each round an arm's position and the probability that it had,
    and every arm's probability before each of `snapshot_rounds`."""

    arms: Indices
    probabilities: Floats
    snapshots: Floats
    snapshot_rounds: Indices


def seed_of(*parts: object) -> int:
    """Hash anything to 53 bits, which a state's float64 holds exactly."""
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=8).digest()) >> 11


class Learner:
    """Exponential weights over sequences of arms, computed on class weights.

    This is `SwitchingBandit` without River's calls; the parameters are described there. `decide`
    and `learn` may be called from several threads, unless arms change or the prior depends on the
    round.
    """

    def __init__(
        self,
        arms: Iterable[Arm],
        *,
        prior: Prior | None = None,
        learning_rate: float | None = None,
        loss_range: tuple[float, float] | None = None,
        min_share: float = 0.0,
        seed: int | None = None,
    ) -> None:
        if seed is not None and not isinstance(seed, numbers.Integral):
            raise TypeError(f"seed must be an integer or None, not {seed!r}")
        model = Model(Options.checked(prior, learning_rate, loss_range, min_share), arms)
        model.options.prior._check_names(model.arms)
        self._start(model, secrets.randbits(53) if seed is None else seed_of(int(seed)))

    @classmethod
    def from_state(cls, model: Model, state: Floats) -> Self:
        """Take over a state that is laid out for `model`."""
        learner = cls.__new__(cls)
        learner._hold(model, state)
        return learner

    @classmethod
    def afresh(cls, model: Model, seed: int) -> Self:
        """Start on a model that other learners may share, with a seed from `seed_of`."""
        learner = cls.__new__(cls)
        learner._start(model, seed)
        return learner

    def _start(self, model: Model, seed: int) -> None:
        self._hold(model, model.first_state())
        self.state[layout.SEED] = seed
        self._step.take_stock(self.state)

    def _hold(self, model: Model, state: Floats) -> None:
        self._step = step.step_for(*model.variant)
        self.model, self.state = model, state
        self._min_share = model.options.min_share
        self._lowest, self._highest = model.options.loss_limits

    @property
    def arms(self) -> list[Arm]:
        return list(self.model.arms)

    @property
    def rounds(self) -> int:
        """How many losses have been learned, expiries included."""
        return int(self.state[layout.ROUNDS])

    def decide(self, arms: Iterable[Arm] | None = None) -> Decision:
        """Choose among `arms`, or among all. Any number of decisions may await their losses."""
        if arms is None:
            position, probability = step.draw(self.state, self._min_share)
        else:
            eligible = self.model.eligible(arms)
            position, probability = step.draw_among(self.state, self._min_share, eligible)
        return Decision(self.model.arms[position], probability)

    def learn(self, decision: Played, loss: float) -> None:
        """Learn a decision's loss, however late. A loss for an arm since removed is dropped."""
        if loss.__class__ is not float or not self._lowest <= loss <= self._highest:
            loss = self.model.options.checked_loss(loss)
        model, probability = self.model, decision.probability
        position = model.index.get(decision.arm)
        if position is not None and 0.0 < probability <= 1.0 and model.program is not None:
            self._step.learn(self.state, model.program, position, probability, loss)
        else:
            self._learn(decision, loss)

    def expire(self, decision: Played) -> None:
        """Learn that a decision's loss will never come, as a bad outcome.

        That is the top of `loss_range`, or without one, clearly worse than recent losses.
        """
        loss_range = self.model.options.loss_range
        self._learn(decision, math.nan if loss_range is None else loss_range[1])

    def _learn(self, decision: Played, loss: float) -> None:
        if not 0.0 < decision.probability <= 1.0:
            raise ValueError(f"probability {decision.probability} must be above 0 and at most 1")
        position = self.model.position(decision.arm)
        if position is not None:
            self._learn_at(position, decision.probability, loss)

    def _learn_at(self, position: int, probability: float, loss: float) -> None:
        if self.model.program is not None:
            self._step.learn(self.state, self.model.program, position, probability, loss)
        else:
            state, program, model = self.model.next_round(self.state)
            self._step.learn(state, program, position, probability, loss)
            self._hold(model, layout.with_rows(state, len(model.states)))

    def probabilities(self, arms: Iterable[Arm] | None = None) -> dict[Arm, float]:
        """The probabilities with which `decide(arms)` would choose now. Changes nothing."""
        if arms is None:
            names, chances = self.arms, layout.probabilities(self.state, self._min_share)
        else:
            eligible = self.model.eligible(arms)
            names, shares = [self.model.arms[at] for at in eligible], np.empty(len(eligible))
            total = step.shares_among(self.state, eligible, shares)
            chances = layout.floored(shares, total, self._min_share)
        return dict(zip(names, chances.tolist(), strict=True))

    def add_arm(self, arm: Arm) -> None:
        """Add an arm at the end. It will be tried soon, and the others keep what is known."""
        if arm in self.model.index:
            raise ValueError(f"arm {arm!r} is already there")
        self.set_arms([*self.model.arms, arm])

    def remove_arm(self, arm: Arm) -> None:
        """Remove an arm. The others keep what is known, and its late losses are dropped."""
        if self.model.position(arm) is None:
            raise ValueError(f"arm {arm!r} was already removed")
        self.set_arms([other for other in self.model.arms if other != arm])

    def set_arms(self, arms: Iterable[Arm]) -> None:
        """Add, remove and reorder arms in one step."""
        self.move_to(self.model.with_arms(arms))

    def move_to(self, model: Model) -> None:
        """Carry what is known over to a model that `Model.with_arms` made."""
        if model.arms != self.model.arms:
            self._hold(model, model.adopt(self.state, self.model))
            self._step.take_stock(self.state)

    def play(self, losses: npt.ArrayLike, *, delay: int = 0, snapshots: int = 0) -> Playback:
        """Play a table of rounds by arms, seeing only the chosen arm's loss, `delay` rounds late.

        The decisions are those that `decide` and `learn` would give, at compiled speed. Every
        arm's probability is noted at `snapshots` evenly spaced rounds.
        """
        table = self.model.options.checked_losses(losses)
        if table.ndim != 2 or table.shape[1] != len(self.model.arms):
            arms = len(self.model.arms)
            raise ValueError(f"losses has shape {table.shape}, not rounds by {arms} arms")
        if not isinstance(delay, numbers.Integral) or delay < 0:
            raise ValueError(f"delay must be a whole number of rounds, not {delay!r}")
        rounds, delay = len(table), min(delay, len(table))
        played: Any = np.empty(rounds, np.int64), np.empty(rounds)
        marks = np.linspace(0, rounds - 1, min(snapshots, rounds)).astype(np.int64)
        noted = []
        for start, stop in zip([0, *marks], [*marks, rounds + delay], strict=True):
            if self.model.program is not None:
                program = self.model.program
                self._step.play(
                    self.state, program, self._min_share, table, delay, start, stop, *played
                )
            else:
                self._play_slowly(table, delay, range(start, stop), *played)
            noted.append(layout.probabilities(self.state, self._min_share))
        return Playback(played[0], played[1], np.array(noted)[:-1], marks)

    def _play_slowly(
        self, table: Floats, delay: int, rounds: range, arms: Indices, probabilities: Floats
    ) -> None:
        """Compiled code cannot call a user's prior between rounds."""
        for t in rounds:
            if t < len(arms):
                arms[t], probabilities[t] = step.draw(self.state, self._min_share)
            if (due := t - delay) >= 0:
                self._learn_at(arms[due], probabilities[due], table[due, arms[due]])
