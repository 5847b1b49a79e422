"""A learner's settings, and the losses that they admit."""

import math
import numbers
import reprlib
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import numpy.typing as npt

from .core.jit import Floats
from .priors import FixedShare, Prior


@dataclass(frozen=True)
class Options:
    """The settings that do not change while a learner runs."""

    prior: Prior
    learning_rate: float | None
    loss_range: tuple[float, float] | None
    min_share: float

    @classmethod
    def checked(
        cls,
        prior: Prior | None,
        learning_rate: float | None,
        loss_range: Iterable[float] | None,
        min_share: float,
    ) -> "Options":
        prior = FixedShare() if prior is None else prior
        if not isinstance(prior, Prior):
            raise TypeError(f"prior must be an instance, such as priors.Static(), not {prior!r}")
        if learning_rate is not None:
            if not is_finite(learning_rate) or learning_rate <= 0:
                raise ValueError(f"learning_rate must be a number above 0, not {learning_rate!r}")
            learning_rate = float(learning_rate)
            loss_range = (0, 1) if loss_range is None else loss_range
        bounds = None
        if loss_range is not None:
            ends = list(loss_range) if isinstance(loss_range, Iterable) else []
            pair = len(ends) == 2 and all(map(is_finite, ends))
            if not pair or not 0 < ends[1] - ends[0] < math.inf:
                raise ValueError(f"loss_range must be (lowest, highest), not {loss_range!r}")
            bounds = float(ends[0]), float(ends[1])
        if not is_finite(min_share) or not 0 <= min_share <= 1:
            raise ValueError(f"min_share must be a number from 0 to 1, not {min_share!r}")
        return cls(prior, learning_rate, bounds, float(min_share))

    def check_room_for(self, arms: int) -> None:
        if self.min_share * arms > 1 + 1e-12:
            raise ValueError(
                f"{arms} arms cannot each have a min_share of {self.min_share:g}; "
                f"the most is {1 / arms:g}"
            )

    @cached_property
    def loss_limits(self) -> tuple[float, float]:
        return self.loss_range or (-sys.float_info.max, sys.float_info.max)

    def checked_loss(self, loss: Any, what: str = "loss") -> float:
        lowest, highest = self.loss_limits
        # Numbers have a __float__, and text that float() would parse has none.
        number = hasattr(loss, "__float__") and not isinstance(loss, str)
        if number and not (isinstance(loss, int) and abs(loss) > sys.float_info.max):
            value = float(loss)
            if lowest <= value <= highest:
                return value
            if math.isfinite(value):
                way_out = "" if self.learning_rate is None else " or leave learning_rate out"
                raise ValueError(
                    f"{what} {value:.15g} is outside {what}_range ({lowest:g}, {highest:g}); "
                    f"widen {what}_range{way_out}"
                )
        raise ValueError(f"{what} {reprlib.repr(loss)} is not a finite number")

    def checked_losses(self, losses: npt.ArrayLike) -> Floats:
        """Check an array of losses, and lay it out for the compiled step."""
        array = np.asarray(losses)
        if array.dtype.kind not in "biuf":
            array = np.vectorize(self.checked_loss, otypes=[float])(array)
        array = np.require(array, np.float64, ["C_CONTIGUOUS", "ALIGNED"])
        if array.size and (self.loss_range or not np.isfinite(array).all()):
            self.checked_loss(float(array.min()))
            self.checked_loss(float(array.max()))
        return array


def is_finite(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value)
