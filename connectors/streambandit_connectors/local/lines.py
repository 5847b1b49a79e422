"""Reads whole lines from a pipe or a file, without blocking and in bounded memory."""

import codecs
import os
import select

_CHUNK_BYTES = 256 * 1024


class LineReader:
    """Lines from a descriptor. One longer than `limit` is cut just past it, and so stays too long.

    Attributes
    ----------
    offset, line
        The bytes and the lines that have been handed out.
    tail
        The start of a line whose end has not come.
    """

    def __init__(self, descriptor: int, limit: int, offset: int = 0, line: int = 0) -> None:
        self._descriptor, self._limit = descriptor, limit
        self.offset, self.line = offset, line
        self.tail, self.ended = b"", False
        self._read = offset

    def ready(self, timeout: float = 0.0) -> bool:
        return bool(select.select([self._descriptor], [], [], timeout)[0])

    def read(self) -> list[bytes]:
        """The lines that one read completes. It blocks unless `ready`."""
        chunk = os.read(self._descriptor, _CHUNK_BYTES)
        self.ended, self._read = not chunk, self._read + len(chunk)
        lines = chunk.split(b"\n")
        unfinished = len(lines[-1])
        lines[0] = self.tail + lines[0]
        if self.line == 0:
            lines[0] = lines[0].removeprefix(codecs.BOM_UTF8)
        self.tail = lines.pop()[: self._limit + 1]
        if lines:
            self.offset, self.line = self._read - unfinished, self.line + len(lines)
        return lines

    def take_tail(self) -> list[bytes]:
        """Hand out the last line, though it has no line end."""
        tail, self.tail = self.tail, b""
        self.offset = self._read
        return [tail]
