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
from .decision import Decision
from .errors import StateError
from .learner import Draws, Learner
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
    serials: list[int] = []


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
        # The calls that await a loss, and the latest: None if the state keeps it, a `Decision`, or
        # a batch's model and draws.
        self._open_calls = 0
        self._predicted: Decision | tuple[Model, Draws] | None = None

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
        return self.model.options.min_share

    def predict_one(self, x: Any = None, arms: Iterable[Arm] | None = None) -> Arm:
        """Choose an arm, among `arms` if given. Follow it with `learn_one`."""
        model, state = self._held
        if arms is None and (position := steps.predict(state)) >= 0:
            self._predicted, arm = None, model.arms[position]
        else:
            self._predicted = decision = self.decide(arms)
            arm = decision.arm
        self._open_calls += 1
        return arm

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
        if arm is None and self._open_calls == 1:
            predicted, program = self._predicted, model.program
            if predicted is None and program is not None:
                if self._step.learn_kept(state, program, y):
                    self._open_calls = 0
                    return
            elif isinstance(predicted, Decision):
                self.learn(predicted, y)
                self._open_calls = 0
                return
        self.learn_many(None, [y], None if arm is None else [arm])

    def predict_many(self, X: Sized | int) -> Any:
        """Choose an arm for each row of `X`, or `X` times. Follow it with `learn_many`.

        A data frame gets a series of its own kind, and anything else an array.
        """
        count = len(X) if isinstance(X, Sized) else X
        drawn = np.empty(count, np.int64), np.empty(count), np.empty(count, np.int64)
        with self._lock:
            self._play(np.empty((0, 0)), int(count), int(count), range(count), drawn)
            self._predicted = self.model, drawn
            self._open_calls += 1
            chosen = self.model.arm_array[drawn[0]]
        if not hasattr(X, "columns"):
            return chosen
        from river.utils import dataframe

        frame: Any = X
        return dataframe.to_native_series(chosen, name="arm", like=dataframe.into_frame(frame))

    def learn_many(self, X: Any, y: npt.ArrayLike, arms: Iterable[Arm] | None = None) -> None:
        """Learn the losses `y` of the one open batch, or of `arms`, which closes them all."""
        losses = self.model.options.checked_losses(y)
        with self._lock:
            positions, chances, serials = self._played(arms)
            if losses.shape != positions.shape:
                raise ValueError(
                    f"{len(positions)} decisions need as many losses, not an array of shape "
                    f"{losses.shape}; name their arms, or use decide and learn"
                )
            if not (kept := positions != _REMOVED).all():
                positions, chances, serials = positions[kept], chances[kept], serials[kept]
                losses = losses[kept]
            self._play(losses[:, None], 0, 0, range(len(losses)), (positions, chances, serials))
            self._open_calls = 0

    def _open_predictions(self) -> Draws:
        """Of the latest open call, among the present arms. The caller holds the lock."""
        model, predicted = self.model, self._predicted
        if not self._open_calls:
            return np.empty(0, np.int64), np.empty(0), np.empty(0, np.int64)
        if isinstance(predicted, tuple):
            met, (positions, chances, serials) = predicted
            if met.arms is not model.arms:
                moved = [model.index.get(arm, _REMOVED) for arm in met.arms]
                positions = np.array([*moved, _REMOVED], np.int64)[positions]
            return positions, chances, serials
        if predicted is None:
            position, chance, serial = steps.kept(self.state)
        else:
            position = model.index.get(predicted.arm, _REMOVED)
            chance, serial = predicted.probability, predicted.serial
        return np.array([position], np.int64), np.array([chance]), np.array([serial], np.int64)

    def _played(self, arms: Iterable[Arm] | None) -> Draws:
        predicted, probabilities, serials = self._open_predictions()
        if arms is None:
            if self._open_calls != 1:
                raise ValueError(
                    f"{self._open_calls or 'no'} predictions are open, so the loss's arm is not "
                    "known; name it with arm= (arms= for a batch), or use decide and learn"
                )
            return predicted, probabilities, serials
        named = [self.model.position(arm) for arm in arms]
        positions = np.array([_REMOVED if at is None else at for at in named], np.int64)
        if positions.tolist() == predicted.tolist():
            return predicted, probabilities, serials
        chances = self._probabilities(*self._held)
        # An arm that was just predicted, perhaps among few, keeps the probability that it had.
        chances[predicted[predicted >= 0]] = probabilities[predicted >= 0]
        return positions, chances[positions], np.zeros_like(positions)

    def to_bytes(self) -> bytes:
        """Save all that is known, open predictions and the next random draw included."""
        with self._lock:
            positions, probabilities, serials = self._open_predictions()
            saved = _Saved(
                checkpoint.SavedOptions.of(self.model.options),
                checkpoint.SavedModel.of(self.model, self.state),
                checkpoint.state_to_bytes(self.state),
                None if self.seed is None else str(int(self.seed)),
                self._open_calls,
                positions.tolist(),
                probabilities.tolist(),
                serials.tolist(),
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
        serials = np.array(saved.serials or [0] * len(positions), np.int64)
        if not (len(positions) == len(saved.probabilities) == len(serials) and in_range.all()):
            raise StateError("the checkpoint's open predictions do not fit its arms")
        for name, value in rest.items():
            setattr(self, name, value)
        self._hold(model, weights)
        self.seed = None if saved.seed is None else int(saved.seed)
        self._open_calls = saved.open_calls
        self._predicted = model, (positions, np.array(saved.probabilities, float), serials)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"arms": ["a", "b", "c"]}

    def _unit_test_skips(self) -> set[str]:
        # It learns without predicting, and a loss is never credited to an arm that was not played.
        return {"check_learn_one_constant"}
