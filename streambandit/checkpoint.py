"""Saved state as bytes: versioned, checksummed, and plain data, so that loading runs no code.

    magic (4 bytes) | version (uint16) | CRC-32C (uint32) | MessagePack

The checksum covers the MessagePack. All numbers, a state's floats too, are little-endian.
"""

import struct
from typing import TypeVar

import crc32c
import msgspec
import numpy as np

from .arms import Arm
from .errors import StateError
from .model import Model
from .options import Options
from .priors import Prior, registry
from .priors.custom import decode_state, is_custom
from .step import layout
from .step.layout import Floats

VERSION = 1
_HEAD = struct.Struct("<4sHI")

Saved = TypeVar("Saved")


def seal(magic: bytes, saved: object) -> bytes:
    body = msgspec.msgpack.encode(saved)
    return _HEAD.pack(magic, VERSION, crc32c.crc32c(body)) + body


def unseal(magic: bytes, data: bytes, kind: type[Saved]) -> Saved:
    if len(data) < _HEAD.size or data[:4] != magic:
        raise StateError("this is not a streambandit checkpoint of the expected kind")
    _, version, checksum = _HEAD.unpack_from(data)
    if version != VERSION:
        raise StateError(
            f"the checkpoint has format version {version}, and this release reads {VERSION}; "
            "it is damaged, or needs a newer release"
        )
    body = memoryview(data)[_HEAD.size :]
    if crc32c.crc32c(body) != checksum:
        raise StateError("the checkpoint is damaged: its checksum does not match")
    try:
        return msgspec.msgpack.decode(body, type=kind)
    except msgspec.DecodeError as error:
        raise StateError(f"the checkpoint is damaged: {error}") from error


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

    @classmethod
    def of(cls, model: Model) -> "SavedModel":
        if not is_custom(model.options.prior):
            return cls(model.arms, tuple(model.removed))
        row_of = {state: row for row, state in enumerate(model.states)}
        return cls(
            model.arms,
            tuple(model.removed),
            tuple(map(msgspec.msgpack.encode, model.states)),
            tuple((arm, row_of[state]) for arm, state in model.classes or ()),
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


def state_to_bytes(state: Floats) -> bytes:
    return state.astype("<f8", copy=False).tobytes()


def state_from_bytes(data: bytes, model: Model) -> Floats:
    """Check the shape as well, since the compiled step trusts it."""
    shape = len(model.arms), len(model.states)
    if len(data) == 8 * layout.state_size(*shape):
        state = np.frombuffer(data, "<f8").astype(np.float64)
        if (state.item(layout.ARMS), state.item(layout.ROWS)) == shape:
            return state
    raise StateError(f"the saved weights do not fit {shape[0]} arms with {shape[1]} states each")
