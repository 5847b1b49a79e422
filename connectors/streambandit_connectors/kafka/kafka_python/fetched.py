"""Unpack a fetch response into a `Batch`, in place of kafka-python's `PartitionRecords`.

Its own raises for ever on an empty control batch, which compaction leaves behind, and on a header
name that is not UTF-8. It also builds two objects for each record, of which we need three fields.
"""

from typing import Any

from kafka.errors import CorruptRecordError
from kafka.record.util import decode_varint

from ..interface import Batch


class FetchedBatch:
    """One partition's part of a fetch response, `read_committed`, taken whole."""

    def __init__(self, offset: int, topic_partition: Any, records: Any, **context: Any) -> None:
        self.topic_partition = topic_partition
        self.next_fetch_offset = offset
        self.leader_epoch = -1
        self._records = records
        self._aborts = sorted(
            (abort.first_offset, abort.producer_id)
            for abort in context["aborted_transactions"] or ()
        )

    def __bool__(self) -> bool:
        return self._records is not None

    def drain(self) -> None:
        self._records = None

    def take(self, _limit: int) -> list[Batch]:
        start = self.next_fetch_offset
        taken = Batch([], [], [], start)
        aborting: set[int] = set()
        while (batch := self._records.next_batch()) is not None:
            if not batch.validate_crc():
                raise CorruptRecordError(f"bad checksum in {self.topic_partition} after {start}")
            if batch.magic < 2:
                self._take_old_format(batch, taken)
                continue
            while self._aborts and self._aborts[0][0] <= batch.last_offset:
                aborting.add(self._aborts.pop(0)[1])
            if batch.is_control_batch:
                if any(marker.abort for marker in batch):
                    aborting.discard(batch.producer_id)
            elif not (batch.is_transactional and batch.producer_id in aborting):
                _unpack(batch, start, taken)
            self.next_fetch_offset, self.leader_epoch = batch.next_offset, batch.leader_epoch
        self.drain()
        moved = self.next_fetch_offset > start
        return [taken._replace(next_offset=self.next_fetch_offset)] if moved else []

    def _take_old_format(self, batch: Any, taken: Batch) -> None:
        for record in batch:
            if record.offset >= self.next_fetch_offset:
                taken.offsets.append(record.offset)
                taken.keys.append(record.key)
                taken.values.append(record.value)
                self.next_fetch_offset = record.offset + 1


def _unpack(batch: Any, start: int, taken: Batch) -> None:
    """Read Kafka's record format 2: length, attributes, time, offset, key, value, headers.

    The numbers are zigzag varints. Those of one or two bytes, nearly all, are read in line.
    """
    batch._maybe_uncompress()
    data, end, base = bytes(batch._buffer), batch._pos, batch.base_offset
    offsets, keys, values, _ = taken
    for _ in range(batch.records_count):
        if (low := data[end]) < 128:
            at = end + 1
            end = at + (low >> 1)
        elif (high := data[end + 1]) < 128:
            at = end + 2
            end = at + (high << 6 | (low & 127) >> 1)
        else:
            length, at = decode_varint(data, end)
            end = at + length
        at += 1
        while data[at] > 127:
            at += 1
        at += 1
        if (low := data[at]) < 128:
            delta, at = low >> 1, at + 1
        elif (high := data[at + 1]) < 128:
            delta, at = high << 6 | (low & 127) >> 1, at + 2
        else:
            delta, at = decode_varint(data, at)
        if base + delta < start:
            continue
        offsets.append(base + delta)
        for fields in (keys, values):
            if (low := data[at]) == 1:
                fields.append(None)
                at += 1
                continue
            if low < 128:
                length, at = low >> 1, at + 1
            elif (high := data[at + 1]) < 128:
                length, at = high << 6 | (low & 127) >> 1, at + 2
            else:
                length, at = decode_varint(data, at)
            fields.append(data[at : at + length])
            at += length
