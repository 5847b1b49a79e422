"""A state file: the engine's records in SQLite, changed one transaction at a time."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Self

from streambandit.errors import StateError

_APPLICATION_ID = int.from_bytes(b"SBnd")
_VERSION = 1
_SCHEMA = f"""
    PRAGMA page_size = 32768;
    BEGIN;
    PRAGMA application_id = {_APPLICATION_ID};
    PRAGMA user_version = {_VERSION};
    CREATE TABLE records (name TEXT PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE unprinted (decisions BLOB NOT NULL, rejected BLOB NOT NULL);
    COMMIT;
"""


class StateFile:
    """Opens a state file for the length of a `with` block, creating it unless `readonly`.

    One writer at a time holds it, and readers may look on. A file that is not ours, or is newer,
    is refused and left as it is.
    """

    def __init__(self, path: str | os.PathLike[str], readonly: bool = False) -> None:
        self.path, self._readonly = Path(path), readonly

    def __enter__(self) -> Self:
        if self._readonly and not self.path.is_file():
            raise FileNotFoundError(f"there is no state file at {self.path}")
        if not self.path.parent.is_dir():
            raise FileNotFoundError(f"the state file's folder, {self.path.parent}, does not exist")
        with ExitStack() as cleanup, self._naming_errors():
            if not self._readonly:
                self._lock(cleanup)
            uri = f"{self.path.resolve().as_uri()}?mode={'ro' if self._readonly else 'rwc'}"
            self._db = cleanup.enter_context(closing(sqlite3.connect(uri, uri=True, timeout=30)))
            self._prepare()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def _lock(self, cleanup: ExitStack) -> None:
        # A file of its own, since closing any handle on the database would drop SQLite's locks.
        lock = cleanup.enter_context(Path(f"{self.path.resolve()}-lock").open("ab"))  # noqa: SIM115
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise OSError(f"{self.path} is in use by another process; stop that first") from None

    def _prepare(self) -> None:
        def value(query: str) -> int:
            return int(self._db.execute(query).fetchone()[0])

        if value("PRAGMA application_id") != _APPLICATION_ID:
            if self._readonly or value("SELECT count(*) FROM sqlite_master"):
                raise StateError(f"{self.path} is not a streambandit state file")
            self._db.executescript(_SCHEMA)
        if (version := value("PRAGMA user_version")) != _VERSION:
            raise StateError(
                f"{self.path} has format version {version}, and this release reads {_VERSION}"
            )
        if not self._readonly:
            self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
            # Some builds overwrite deleted records with zeros, which doubles what is written.
            self._db.executescript("PRAGMA secure_delete = OFF")

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorname", "") in ("SQLITE_NOTADB", "SQLITE_CORRUPT"):
                raise StateError(f"{self.path} is damaged or not a state file: {error}") from error
            raise OSError(f"cannot use the state file {self.path}: {error}") from error

    def read(self) -> dict[str, bytes]:
        with self._naming_errors():
            return dict(self._db.execute("SELECT name, data FROM records"))

    def write(
        self, changes: Mapping[str, bytes | None], unprinted: tuple[bytes, bytes] | None = None
    ) -> None:
        """Apply an engine's checkpoint, and keep the output that goes with it until `printed`."""
        written = [(name, data) for name, data in changes.items() if data is not None]
        deleted = [(name,) for name, data in changes.items() if data is None]
        with self._naming_errors(), self._db:
            self._db.executemany("DELETE FROM records WHERE name = ?", deleted)
            self._db.executemany("INSERT OR REPLACE INTO records VALUES (?, ?)", written)
            if unprinted is not None:
                self._db.execute("INSERT INTO unprinted VALUES (?, ?)", unprinted)

    def unprinted(self) -> list[tuple[bytes, bytes]]:
        """The (decisions, rejected events) that were committed, but perhaps never printed."""
        with self._naming_errors():
            return self._db.execute("SELECT * FROM unprinted ORDER BY rowid").fetchall()

    def printed(self) -> None:
        with self._naming_errors(), self._db:
            self._db.execute("DELETE FROM unprinted")
