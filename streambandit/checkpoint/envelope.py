"""What surrounds anything that is saved.

    magic (4 bytes) | version (uint16) | CRC-32C (uint32) | MessagePack

The checksum covers the MessagePack. All numbers, a state's floats too, are little-endian.
"""

import struct
from typing import TypeVar

import crc32c
import msgspec

from ..errors import StateError

VERSION = 2
_HEAD = struct.Struct("<4sHI")

Saved = TypeVar("Saved")


def seal(magic: bytes, saved: object) -> bytes:
    body = msgspec.msgpack.encode(saved)
    return _HEAD.pack(magic, VERSION, crc32c.crc32c(body)) + body


def unseal(magic: bytes, data: bytes, kind: type[Saved]) -> Saved:
    if len(data) < _HEAD.size or data[:4] != magic:
        raise StateError("this is not a streambandit checkpoint of the expected kind")
    _, version, checksum = _HEAD.unpack_from(data)
    if not 1 <= version <= VERSION:
        raise StateError(
            f"the checkpoint has format version {version}, and this release reads up to "
            f"{VERSION}; it is damaged, or needs a newer release"
        )
    body = memoryview(data)[_HEAD.size :]
    if crc32c.crc32c(body) != checksum:
        raise StateError("the checkpoint is damaged: its checksum does not match")
    try:
        return msgspec.msgpack.decode(body, type=kind)
    except msgspec.DecodeError as error:
        raise StateError(f"the checkpoint is damaged: {error}") from error
