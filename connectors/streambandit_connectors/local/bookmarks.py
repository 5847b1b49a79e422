"""How far each input file has been read. A file is known by its content, so it may be renamed."""

import hashlib
import os

_PREFIX = "file "
_SAMPLE_BYTES = 4096
# Each bookmark adds to every commit.
_FILES_REMEMBERED = 32


class Bookmark:
    """One file's place in an engine's `positions`: `"file OFFSET HEAD END"` maps to a line count,
    where HEAD and END are digests of the first and the last bytes that were read."""

    def __init__(self, positions: dict[str, float], descriptor: int, path: str) -> None:
        self._positions, self._descriptor, self._name = positions, descriptor, ""
        self.offset = self.line = 0
        same_start = False
        for name, line in positions.items():
            if name.startswith(_PREFIX):
                offset = int(name.split()[1])
                found = self._name_at(offset)
                same_start |= found.split()[2] == name.split()[2]
                if found == name and offset > self.offset:
                    self._name, self.offset, self.line = name, offset, int(line)
        if same_start and not self._name:
            raise ValueError(
                f"{path} starts like a file read before, but has been edited or cut short, "
                "so its place is lost; put the unread events in a file of their own"
            )

    def _name_at(self, offset: int) -> str:
        size = min(offset, _SAMPLE_BYTES)
        samples = (os.pread(self._descriptor, size, start) for start in (0, offset - size))
        digests = (hashlib.blake2b(sample, digest_size=8).hexdigest() for sample in samples)
        return f"{_PREFIX}{offset} {' '.join(digests)}"

    def move(self, offset: int, line: int) -> None:
        if offset:
            self._positions.pop(self._name, None)
            self._name = self._name_at(offset)
            self._positions[self._name] = line
            files = [name for name in self._positions if name.startswith(_PREFIX)]
            for name in files[:-_FILES_REMEMBERED]:
                del self._positions[name]
