"""Add many records to a producer's open batch, without a `send` and a future for each.

A `send` costs some twenty times as much as writing the record's bytes. The first record of each
batch still goes through it, which opens the batch and enlists the partition in the transaction.
That record's future then tells the fate of the whole batch.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

from kafka.record.util import encode_varint

from ..interface import Record

# A record longer than this is left to `send`, which checks it against the producer's limits.
_LONGEST = 8000
_NULL = b"\x01"


@cache
def _varints() -> list[bytes]:
    """Each length or offset delta that may occur, encoded. A batch ends when they run out."""
    table = []
    for number in range(_LONGEST + 16):
        encoded = bytearray()
        encode_varint(number, encoded.append)
        table.append(bytes(encoded))
    return table


def fill_batch(producer: Any, future: Any, records: Iterator[Record]) -> Record | None:
    """Put records behind the one of `future`. Return the first that is left, if any."""
    accumulator, result = producer._accumulator, future._produce_future
    with accumulator._tp_lock(result.topic_partition):
        queue = accumulator._batches[result.topic_partition]
        if not queue or queue[-1].produce_future is not result or queue[-1].records.is_full():
            return next(records, None)
        batch = queue[-1].records
        builder, varints = batch._builder, _varints()
        buffer, limit, count = builder._buffer, builder._batch_size - _LONGEST, batch._next_offset
        try:
            for key, value in records:
                key_bytes, value_bytes = key or b"", value or b""
                key_size, value_size = len(key_bytes), len(value_bytes)
                if key_size + value_size > _LONGEST or count > _LONGEST or len(buffer) > limit:
                    return key, value
                # Format 2: attributes, time delta, offset delta, key, value, and no headers.
                body = b"\0\0%b%b%b%b%b\0" % (
                    varints[count],
                    _NULL if key is None else varints[key_size],
                    key_bytes,
                    _NULL if value is None else varints[value_size],
                    value_bytes,
                )
                buffer += varints[len(body)]
                buffer += body
                count += 1
            return None
        finally:
            batch._next_offset = builder._num_records = count
            builder._last_offset = count - 1
