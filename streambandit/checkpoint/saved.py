"""A learner's options and model as plain data, and the way back to its state."""

from collections.abc import Callable, Iterable

import msgspec

from ..arms import Arm
from ..core.advisers import Adviser
from ..core.jit import Floats
from ..core.parts import Parts, body_of, layout_in, layout_of, parts_of
from ..core.state import Part
from ..errors import StateError
from ..model import Model
from ..options import Options
from ..priors import Prior, registry
from ..priors.custom import decode_state, is_custom
from .states import SavedPart, checked_floats, fields_by_name, fill, saved_capacity, saved_parts
from .version_1 import fields_of_version_1


class SavedOptions(msgspec.Struct, array_like=True):
    prior: registry.PriorSpec
    learning_rate: float | None
    loss_range: tuple[float, float] | None
    min_share: float

    @classmethod
    def of(cls, options: Options) -> "SavedOptions":
        spec = registry.spec_of(options.prior)
        return cls(spec, options.learning_rate, options.loss_range, options.min_share)

    def restore(self, prior: Prior | None) -> Options:
        if prior is None:
            if not self.prior.built_in:
                raise StateError(
                    f"the checkpoint was made with your own prior, {self.prior}; "
                    "pass it as prior=, since loading never imports code"
                )
            prior = registry.from_spec(self.prior.name, self.prior.parameters)
        options = Options.checked(prior, self.learning_rate, self.loss_range, self.min_share)
        self.check_fits(options)
        return options

    def check_fits(self, options: Options) -> None:
        """Refuse options under which the saved weights would mean something else."""
        given = SavedOptions.of(options)
        exact = self.learning_rate is not None
        for name in ["prior", "learning_rate", *(["loss_range"] if exact else [])]:
            if getattr(self, name) != getattr(given, name):
                raise StateError(
                    f"the state was saved with {name} {getattr(self, name)}, not "
                    f"{getattr(given, name)}; put the setting back, or start a new state"
                )


class SavedModel(msgspec.Struct, array_like=True, frozen=True):
    arms: tuple[Arm, ...]
    removed: tuple[Arm, ...]
    # Only under a user's prior: each row's state, and if it depends on the round, the (arm, row)
    # of each class that holds weight.
    states: tuple[bytes, ...] = ()
    classes: tuple[tuple[int, int], ...] = ()
    # What the bytes of a state hold. Those of format version 1 have no such list.
    parts: tuple[SavedPart, ...] = ()

    @classmethod
    def of(cls, model: Model, state: Floats | None = None) -> "SavedModel":
        capacity = 0 if state is None else layout_in(model.adviser, state).capacity
        parts = saved_parts(model.adviser, len(model.arms), len(model.states), capacity)
        if not is_custom(model.options.prior):
            return cls(model.arms, tuple(model.removed), parts=parts)
        row_of = {state: row for row, state in enumerate(model.states)}
        return cls(
            model.arms,
            tuple(model.removed),
            tuple(map(msgspec.msgpack.encode, model.states)),
            tuple((arm, row_of[state]) for arm, state in model.classes or ()),
            parts,
        )

    def restore(self, options: Options) -> Model:
        try:
            states = [decode_state(options.prior, state) for state in self.states]
            classes = [(range(len(self.arms))[arm], states[row]) for arm, row in self.classes]
        except (msgspec.DecodeError, IndexError) as error:
            raise StateError(f"the saved classes do not fit the prior: {error}") from error
        model = Model(options, self.arms, self.removed, classes or None)
        if states and (states != list(model.states) or bool(classes) != (model.program is None)):
            raise StateError(
                f"{options.prior!r} no longer has the classes with which the state was saved"
            )
        return model

    def reader(self, model: Model) -> Callable[[bytes], Floats]:
        """Turns the bytes that were saved beside this into a state for the restored model."""
        capacity = saved_capacity(self.parts) if model.adviser.live else 0
        shape = model.adviser, len(model.arms), len(model.states), capacity
        unchanged = self.parts == saved_parts(*shape)
        blank = layout_of(*shape).empty_state() if unchanged else model.first_state(capacity)

        def read(data: bytes) -> Floats:
            body = body_of(state := blank.copy())
            if unchanged:
                body[:] = checked_floats(data, len(body))
            else:
                self._fill(parts_of(model.adviser, state), data, model.adviser is Adviser)
            return state

        return read

    def peek(self, data: bytes) -> Parts:
        """Only the allocation, the feedback and the shares, which need no prior."""
        layout = layout_of(Adviser, len(self.arms), 1, saved_capacity(self.parts))
        parts = parts_of(Adviser, layout.empty_state())
        self._fill([parts.allocation, parts.feedback, parts.shares], data, exact=False)
        return parts

    def _fill(self, parts: Iterable[Part], data: bytes, exact: bool) -> None:
        old = None if self.parts else fields_of_version_1(data, len(self.arms), exact)
        for part in parts:
            fill(part, old[part.name] if old else fields_by_name(self.parts, data, part))
