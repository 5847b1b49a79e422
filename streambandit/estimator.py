"""The bandit as a River estimator."""

from collections.abc import Iterable, Iterator, Sized
from typing import Any, Self

import msgspec
import numpy as np
import numpy.typing as npt
from river import base

from . import checkpoint
from .arms import Arm
from .core import steps
from .core.jit import Floats, Indices
from .core.steps import FROZEN
from .errors import StateError
from .learner import Learner
from .model import Model
from .priors import Prior

_MAGIC = b"SBnd"
# The position of a predicted arm that has since been removed.
_REMOVED = -1


class _Saved(msgspec.Struct, array_like=True):
    options: checkpoint.SavedOptions
    model: checkpoint.SavedModel
    state: bytes
    seed: str | None  # As text, since a seed may be longer than 64 bits.
    open_calls: int
    predicted: list[int]
    probabilities: list[float]


class SwitchingBandit(Learner, base.Estimator):
    """A bandit for streams whose best arm keeps changing.

    It runs exponential weights over all sequences of arms, computed on class weights [^1]. Losses
    are lower-is-better. River's features `x` are accepted and not used.

    Parameters
    ----------
    arms
        The arms, as strings or integers.
    prior
        The weight assignment over sequences of arms. Left out, `priors.FixedShare()`.
    learning_rate
        Left out, Algorithm 1 follows an adviser that tunes itself, for losses in any unit. Given,
        it is η, and there is no adviser; `streambandit.theory` finds the best one.
    loss_range
        The lowest and the highest loss. Others are refused. With a `learning_rate` it defaults to
        (0, 1), and losses are scaled by it.
    min_share
        The least probability of each eligible arm.
    seed
        Makes the decisions repeatable.

    Examples
    --------
    >>> from streambandit import SwitchingBandit
    >>> bandit = SwitchingBandit(["a", "b", "c"], seed=1)
    >>> for t in range(1000):
    ...     latency = {"a": 20 if t < 500 else 300, "b": 80, "c": 50}
    ...     bandit.learn_one({}, latency[bandit.predict_one({})])
    >>> probabilities = bandit.predict_proba_one({})
    >>> max(probabilities, key=probabilities.get)
    'c'

    References
    ----------
    [^1]: K. Gökçesu, T. Ergen, S. Çiftçi and S. S. Kozat, "An Efficient Bandit Algorithm for
        General Weight Assignments".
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
        super().__init__(
            arms,
            prior=prior,
            learning_rate=learning_rate,
            loss_range=loss_range,
            min_share=min_share,
            seed=seed,
        )
        self.seed = seed
        # The calls that await a loss, and from the latest, the model that it met, its positions
        # and its probabilities: numbers from `predict_one`, or arrays from `predict_many`.
        self._open_calls = 0
        self._predicted: tuple[Model, Any, Any] = (self.model, 0, 1.0)

    @property
    def prior(self) -> Prior:
        return self.model.options.prior

    @property
    def learning_rate(self) -> float | None:
        return self.model.options.learning_rate

    @property
    def loss_range(self) -> tuple[float, float] | None:
        return self.model.options.loss_range

    @property
    def min_share(self) -> float:
        return self._min_share

    def predict_one(self, x: Any = None, arms: Iterable[Arm] | None = None) -> Arm:
        """Choose an arm, among `arms` if given. Follow it with `learn_one`."""
        model, state = self._held
        # As in `decide`, since one more call would add a sixth to a round.
        if arms is None:
            position, chance = steps.draw(state, self._min_share)
        else:
            eligible = model.eligible(arms)
            position, chance = steps.draw_among(state, self._min_share, eligible, model.scratch)
        if position == FROZEN:
            with self._lock:
                return self.predict_one(x, None if arms is None else model.names(eligible))
        self._predicted = model, position, chance
        self._open_calls += 1
        return model.arms[position]

    def predict_proba_one(
        self, x: Any = None, arms: Iterable[Arm] | None = None
    ) -> dict[Arm, float]:
        """The probabilities with which `predict_one` would choose now. Changes nothing."""
        return self.probabilities(arms)

    def learn_one(self, x: Any, y: float, arm: Arm | None = None) -> None:
        """Learn the loss `y` of the one open prediction, or of `arm`, which closes them all."""
        model, state = self._held
        if y.__class__ is not float or not self._lowest <= y <= self._highest:
            y = model.options.checked_loss(y)
        met, position, chance = self._predicted
        if (
            arm is None
            and self._open_calls == 1
            and met is model
            and position.__class__ is int
            and model.program is not None
            and self._step.learn(state, model.program, self._min_share, position, chance, y)
        ):
            self._open_calls = 0
        else:
            self.learn_many(None, [y], None if arm is None else [arm])

    def predict_many(self, X: Sized | int) -> Any:
        """Choose an arm for each row of `X`, or `X` times. Follow it with `learn_many`.

        A data frame gets a series of its own kind, and anything else an array.
        """
        count = len(X) if isinstance(X, Sized) else X
        positions, probabilities = np.empty(count, np.int64), np.empty(count)
        with self._lock:
            model, state = self._held
            self._step.draw_many(state, self._min_share, positions, probabilities)
        self._predicted = model, positions, probabilities
        self._open_calls += 1
        chosen = model.arm_array[positions]
        if not hasattr(X, "columns"):
            return chosen
        from river.utils import dataframe

        frame: Any = X
        return dataframe.to_native_series(chosen, name="arm", like=dataframe.into_frame(frame))

    def learn_many(self, X: Any, y: npt.ArrayLike, arms: Iterable[Arm] | None = None) -> None:
        """Learn the losses `y` of the one open batch, or of `arms`, which closes them all."""
        losses = self.model.options.checked_losses(y)
        with self._lock:
            model, state = self._held
            positions, chances = self._played(arms)
            if losses.shape != positions.shape:
                raise ValueError(
                    f"{len(positions)} decisions need as many losses, not an array of shape "
                    f"{losses.shape}; name their arms, or use decide and learn"
                )
            if positions.min(initial=0) == _REMOVED:
                kept = positions != _REMOVED
                positions, chances, losses = positions[kept], chances[kept], losses[kept]
            if (program := model.program) is not None:
                self._step.learn_many(state, program, self._min_share, positions, chances, losses)
            else:
                self._learn_slowly(zip(positions, chances, losses, strict=True))
            self._open_calls = 0

    def _open_predictions(self) -> tuple[Indices, Floats]:
        """Of the latest open call, among the present arms. The caller holds the lock."""
        met, places, chances = self._predicted if self._open_calls else (self.model, [], [])
        positions = np.asarray(places, np.int64).ravel()
        if met.arms is not self.model.arms:
            moved = [self.model.index.get(arm, _REMOVED) for arm in met.arms]
            positions = np.array([*moved, _REMOVED], np.int64)[positions]
        return positions, np.asarray(chances, float).ravel()

    def _played(self, arms: Iterable[Arm] | None) -> tuple[Indices, Floats]:
        predicted, probabilities = self._open_predictions()
        if arms is None:
            if self._open_calls != 1:
                raise ValueError(
                    f"{self._open_calls or 'no'} predictions are open, so the loss's arm is not "
                    "known; name it with arm= (arms= for a batch), or use decide and learn"
                )
            return predicted, probabilities
        named = [self.model.position(arm) for arm in arms]
        positions = np.array([_REMOVED if at is None else at for at in named], np.int64)
        chances = self._probabilities(*self._held)
        # An arm that was just predicted, perhaps among few, keeps the probability that it had.
        chances[predicted[predicted >= 0]] = probabilities[predicted >= 0]
        return positions, chances[positions]

    def to_bytes(self) -> bytes:
        """Save all that is known, open predictions and the next random draw included."""
        with self._lock:
            positions, probabilities = self._open_predictions()
            saved = _Saved(
                checkpoint.SavedOptions.of(self.model.options),
                checkpoint.SavedModel.of(self.model),
                checkpoint.state_to_bytes(self.state),
                None if self.seed is None else str(int(self.seed)),
                self._open_calls,
                positions.tolist(),
                probabilities.tolist(),
            )
        return checkpoint.seal(_MAGIC, saved)

    @classmethod
    def from_bytes(cls, data: bytes, prior: Prior | None = None) -> Self:
        """Continue from `to_bytes`. A prior of your own must be passed again, as `prior`.

        Raises `StateError` if the bytes are damaged, newer, or made under another prior.
        """
        bandit = cls.__new__(cls)
        bandit.__setstate__({"checkpoint": data, "prior": prior})
        return bandit

    def __getstate__(self) -> dict[str, Any]:
        saved = {"_held", "_lock", "seed", "_step", "_predicted", "_open_calls"}
        rest = {name: value for name, value in vars(self).items() if name not in saved}
        return {**rest, "checkpoint": self.to_bytes(), "prior": self.prior}

    def __setstate__(self, state: dict[str, Any]) -> None:
        rest = dict(state)
        saved = checkpoint.unseal(_MAGIC, rest.pop("checkpoint"), _Saved)
        model = saved.model.restore(saved.options.restore(rest.pop("prior")))
        weights = saved.model.reader(model)(saved.state)
        positions = np.array(saved.predicted, np.int64)
        in_range = (positions >= _REMOVED) & (positions < len(model.arms))
        if len(positions) != len(saved.probabilities) or not in_range.all():
            raise StateError("the checkpoint's open predictions do not fit its arms")
        for name, value in rest.items():
            setattr(self, name, value)
        self._hold(model, weights)
        self.seed = None if saved.seed is None else int(saved.seed)
        self._open_calls = saved.open_calls
        self._predicted = model, positions, np.array(saved.probabilities, float)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"arms": ["a", "b", "c"]}

    def _unit_test_skips(self) -> set[str]:
        # It learns without predicting, and a loss is never credited to an arm that was not played.
        return {"check_learn_one_constant"}
