"""The bandit itself: decisions out, losses in."""

import hashlib
import math
import numbers
import secrets
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol, Self

import numpy as np
import numpy.typing as npt

from .arms import Arm, checked_arms
from .core import steps
from .core.advice import NO_LEADER
from .core.advisers import Adviser
from .core.jit import Floats, Indices
from .core.parts import Parts, freeze, parts_of, with_longer_queue, with_rows
from .core.steps import FULL
from .decision import Decision
from .model import Model
from .options import Options
from .priors import Prior

Held = tuple[Model, Floats]
# The positions, probabilities and serials of some decisions.
Draws = tuple[Indices, Floats, Indices]
_ALL = np.empty(0, np.int64)


class Played(Protocol):
    """A `Decision`, or any record of one."""

    @property
    def arm(self) -> Arm: ...
    @property
    def probability(self) -> float: ...
    @property
    def serial(self) -> int: ...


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


def first_state(model: Model) -> Floats:
    """The state of a learner that knows nothing."""
    steps.step_for(model.adviser, model.glides).refresh(state := model.first_state())
    steps.set_floor(state, model.options.min_share)
    return state


class _Lock(type(threading.RLock())):  # type: ignore[misc]
    """A copy of a learner gets a lock of its own."""

    __slots__ = ()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Lock, ()


class Learner:
    """Exponential weights over sequences of arms, computed on class weights.

    This is `SwitchingBandit` without River's calls; the parameters are described there.

    Threads may share one. A model and its state are only ever read and replaced as a pair, so
    compiled code never meets a position from other arms. A plain draw or loss is one compiled call
    and takes no lock. All else holds the lock, and freezes a state before it replaces it. A plain
    call that finds its state frozen waits for the lock, so nothing is learned into a dead state.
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
        self._hold(model, first_state(model))
        steps.resume(self.state, secrets.randbits(53) if seed is None else seed_of(int(seed)), 0)

    @classmethod
    def from_state(cls, model: Model, state: Floats, seed: int | None = None) -> Self:
        """Take over a state that is laid out for `model`. A seed from `seed_of` restarts draws."""
        learner = cls.__new__(cls)
        learner._hold(model, state)
        if seed is not None:
            steps.resume(state, seed, 0)
        return learner

    def _hold(self, model: Model, state: Floats) -> None:
        self._held, self._lock = (model, state), _Lock()
        self._step = steps.step_for(model.adviser, model.glides)
        steps.set_floor(state, model.options.min_share)
        self._lowest, self._highest = model.options.loss_limits
        self._expiry = self._highest if model.options.loss_range else math.nan

    def _replace(self, change: Callable[[Model, Floats], Held]) -> None:
        """Hold what `change` makes of a copy of the state. If that fails, all stays as it was."""
        with self._lock:
            model, state = self._held
            held = model, freeze(state)
            try:
                held = change(model, held[1].copy())
            finally:
                self._held = held

    @property
    def model(self) -> Model:
        return self._held[0]

    @property
    def state(self) -> Floats:
        return self._held[1]

    @property
    def arms(self) -> list[Arm]:
        return list(self.model.arms)

    @property
    def decisions(self) -> int:
        """How many arms have been drawn."""
        return steps.counts(self.state)[0]

    @property
    def rounds(self) -> int:
        """How many losses have been learned, expiries included."""
        return steps.counts(self.state)[1]

    @property
    def class_weights(self) -> Floats:
        """The paper's C[m, σ], as a read-only copy: a row for each arm, which sums to its share.

        The exact update has a column for each of the prior's states. A self-tuning one has two:
        the strategies that play the arm of their own accord, and those that follow the adviser.
        """
        parts = self.parts()
        weights = parts.weights.by_class(parts.advice.weights / parts.advice.total)
        weights.flags.writeable = False
        return weights

    def parts(self) -> Parts:
        """A copy of the parts as they are now."""
        model, state = self._held
        # Unlike `copy`, this lets no other thread run meanwhile.
        return parts_of(model.adviser, np.frombuffer(state.tobytes()))

    def decide(self, arms: Iterable[Arm] | None = None) -> Decision:
        """Choose among `arms`, or among all. Any number of decisions may await their losses."""
        model, state = self._held
        if arms is None:
            position, chance, serial = steps.draw(state)
            if position >= 0:
                return Decision(model.arms[position], chance, serial)
        eligible = _ALL if arms is None else model.eligible(arms)
        position, chance, serial = self._step.draw(state, eligible, model.scratch)
        if position >= 0:
            return Decision(model.arms[position], chance, serial)
        with self._lock:  # Once it is free, any new state is in place.
            if position == FULL and state is self.state:
                self._grow()
            return Learner.decide(self, None if arms is None else model.names(eligible))

    def _grow(self) -> None:
        self._replace(lambda model, state: (model, with_longer_queue(model.adviser, state)))

    def learn(self, decision: Played, loss: float) -> None:
        """Learn a decision's loss, however late. A loss for an arm since removed is dropped."""
        model, state = self._held
        if loss.__class__ is not float or not self._lowest <= loss <= self._highest:
            loss = model.options.checked_loss(loss)
        program, chance = model.program, decision.probability
        position = model.index.get(decision.arm)
        # The usual case, which is spared a further call.
        if not (
            position is not None
            and program is not None
            and 0.0 < chance <= 1.0
            and self._step.learn(state, program, position, chance, decision.serial, loss)
        ):
            self._learn(decision, loss)

    def expire(self, decision: Played) -> None:
        """Learn that a decision's loss will never come, as a bad outcome.

        That is the top of `loss_range`, or without one, far worse than recent losses.
        """
        self._learn(decision, self._expiry)

    def _learn(self, decision: Played, loss: float) -> None:
        if not 0.0 < (chance := decision.probability) <= 1.0:
            raise ValueError(f"probability {chance} must be above 0 and at most 1")
        model, state = self._held
        if model.program is None:
            with self._lock:
                if (position := self.model.position(decision.arm)) is not None:
                    self._learn_slowly([(position, chance, decision.serial, loss)])
        elif (position := model.position(decision.arm)) is None:
            pass  # The arm has gone.
        elif not self._step.learn(state, model.program, position, chance, decision.serial, loss):
            with self._lock:
                self._learn(decision, loss)

    def _learn_slowly(self, outcomes: Iterable[tuple[int, float, int, float]]) -> None:
        """For a prior that needs a new program in each round. If it fails, nothing is learned."""

        def learn(model: Model, state: Floats) -> Held:
            for outcome in outcomes:
                program, rows, model = model.next_round(steps.counts(state)[1] + 1)
                state = with_rows(model.adviser, state, rows)
                self._step.learn(state, program, *outcome)
                state = with_rows(model.adviser, state, len(model.states))
            return model, state

        self._replace(learn)

    def probabilities(self, arms: Iterable[Arm] | None = None) -> dict[Arm, float]:
        """The probabilities with which `decide(arms)` would choose now. Changes nothing."""
        model, state = self._held
        if arms is None:
            return dict(zip(model.arms, self._probabilities(model, state).tolist(), strict=True))
        eligible = model.eligible(arms)
        chances = np.empty(len(eligible))
        steps.fill_probabilities(state, eligible, chances)
        return dict(zip(model.names(eligible), chances.tolist(), strict=True))

    def merits(self) -> dict[Arm, float]:
        """A number for each arm that is higher the better it is held to be now."""
        with self._lock:
            arms, parts = self.model.arms, self.parts()
        merits, advice = parts.shares.by_arm, parts.advice
        if advice.leader != NO_LEADER:
            # Shares would rank the arm that is due for a trial second.
            merits = np.where(advice.variances > 0, -advice.forecasts, -np.inf)
        return dict(zip(arms, merits.tolist(), strict=True))

    def _probabilities(self, model: Model, state: Floats) -> Floats:
        chances = np.empty(len(model.arms))
        steps.fill_probabilities(state, _ALL, chances)
        return chances

    def add_arm(self, arm: Arm) -> None:
        """Add an arm at the end. It will be tried soon, and the others keep what is known."""
        with self._lock:
            if arm in self.model.index:
                raise ValueError(f"arm {arm!r} is already there")
            self.set_arms([*self.model.arms, arm])

    def remove_arm(self, arm: Arm) -> None:
        """Remove an arm. The others keep what is known, and its late losses are dropped."""
        with self._lock:
            if self.model.position(arm) is None:
                raise ValueError(f"arm {arm!r} was already removed")
            self.set_arms([other for other in self.model.arms if other != arm])

    def set_arms(self, arms: Iterable[Arm]) -> None:
        """Add, remove and reorder arms in one step."""
        arms = checked_arms(arms)
        with self._lock:
            self.move_to(self.model.with_arms(arms))

    def move_to(self, model: Model) -> None:
        """Carry what is known over to a model that `Model.with_arms` made."""

        def move(old: Model, state: Floats) -> Held:
            self._step.refresh(adopted := model.adopt(state, old))
            return model, adopted

        if model.arms != self.model.arms:
            self._replace(move)

    def forget(self) -> None:
        """Start again on the same arms. Draws go on, and open decisions teach nothing."""

        def restart(model: Model, state: Floats) -> Held:
            if model.classes is not None:
                model = Model(model.options, model.arms, model.removed)
            progress = parts_of(model.adviser, state).allocation.progress()
            steps.resume(state := first_state(model), *progress)
            parts_of(Adviser, state).feedback.disown(progress[1])
            return model, state

        self._replace(restart)

    def lose_track(self) -> None:
        """Learn each loss as it comes, for a caller that cannot say which decision it is for."""
        parts_of(Adviser, self.state).feedback.track(False)

    def play(self, losses: npt.ArrayLike, *, delay: int = 0, snapshots: int = 0) -> Playback:
        """Play a table of rounds by arms, seeing only the chosen arm's loss, `delay` rounds late.

        The decisions are those that `decide` and `learn` would give, at compiled speed. Every
        arm's probability is noted at `snapshots` evenly spaced rounds.
        """
        table = self.model.options.checked_losses(losses)
        if not isinstance(delay, numbers.Integral) or delay < 0:
            raise ValueError(f"delay must be a whole number of rounds, not {delay!r}")
        with self._lock:
            if table.ndim != 2 or table.shape[1] != len(self.model.arms):
                arms = len(self.model.arms)
                raise ValueError(f"losses has shape {table.shape}, not rounds by {arms} arms")
            rounds, delay = len(table), min(int(delay), len(table))
            played = np.empty(rounds, np.int64), np.empty(rounds), np.empty(rounds, np.int64)
            marks = np.linspace(0, rounds - 1, min(snapshots, rounds)).astype(np.int64)
            noted = []
            for start, stop in pairwise([0, *marks.tolist(), rounds + delay]):
                self._play(table, rounds, delay, range(start, stop), played)
                noted.append(self._probabilities(*self._held))
        return Playback(played[0], played[1], np.array(noted)[:-1], marks)

    def _play(self, losses: Floats, drawn: int, delay: int, rounds: range, played: Draws) -> None:
        """As `Step.play`, under any prior. The caller holds the lock."""
        start, (arms, chances, serials) = rounds.start, played
        if (program := self.model.program) is not None:
            while True:
                start = self._step.play(
                    self.state,
                    program,
                    losses,
                    drawn,
                    delay,
                    start,
                    rounds.stop,
                    *played,
                )
                if start == rounds.stop:
                    return
                self._grow()
        # Compiled code cannot call a user's prior between rounds.
        if not drawn:
            self._learn_slowly(zip(arms, chances, serials, losses[:, 0], strict=True))
            return
        for t in rounds:
            if t < drawn:
                arms[t], chances[t], serials[t] = steps.draw(self.state)
            if (due := t - delay) >= 0:
                self._learn_slowly([(arms[due], chances[due], 0, losses[due, arms[due]])])
