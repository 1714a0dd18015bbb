"""The SQLite file: its schema, its version, and its failures in plain words."""

import json
import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path, PurePath
from typing import Any, Self

from ipd_benchmarks._store.disks import is_on_local_disk
from ipd_benchmarks._store.migrations import BATCH_TABLES, FORMAT_VERSION, migrate
from ipd_env import IpdError
from ipd_env.support import expanded_path

_APPLICATION_ID = int.from_bytes(b"IPDr")
_SCHEMA = f"""
BEGIN;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE run (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE arms (name TEXT PRIMARY KEY, env_id TEXT NOT NULL, options TEXT NOT NULL, labels TEXT NOT NULL);
CREATE TABLE players (arm TEXT, name TEXT, description TEXT NOT NULL, PRIMARY KEY (arm, name));
CREATE TABLE matches (
    arm TEXT, player_a TEXT, player_b TEXT, repetition INTEGER,
    seed INTEGER NOT NULL, rounds INTEGER NOT NULL,
    raw_score_a REAL NOT NULL, raw_score_b REAL NOT NULL, score_a REAL NOT NULL, score_b REAL NOT NULL,
    outcome INTEGER NOT NULL, moves BLOB, details TEXT, ended_by TEXT NOT NULL DEFAULT 'length',
    PRIMARY KEY (arm, player_a, player_b, repetition)
);
CREATE TABLE calls (
    arm TEXT, player TEXT, player_a TEXT, player_b TEXT, repetition INTEGER, seat INTEGER,
    round INTEGER, phase TEXT, attempt INTEGER,
    digest TEXT NOT NULL, request TEXT NOT NULL, reply TEXT NOT NULL,
    PRIMARY KEY (arm, player, player_a, player_b, repetition, seat, round, phase, attempt)
);
CREATE TABLE findings (name TEXT PRIMARY KEY, finding TEXT NOT NULL);
{BATCH_TABLES.format(schema="main")}
COMMIT;
"""
# Without a write-ahead log, readers and the writer wait for each other.
_BUSY_SECONDS = 60
_CAUSES = {
    "SQLITE_FULL": "the disk is full. What was finished is kept: make room, and run again to go on",
    "SQLITE_IOERR": "the disk failed or is full. What was finished is kept: run again to go on",
    "SQLITE_READONLY": "it is read-only. Copy it to where you can write",
    "SQLITE_CANTOPEN": "it can't be opened. Check its folder and permissions",
    "SQLITE_NOTADB": "it is not a stored run",
    "SQLITE_CORRUPT": "it is damaged. Restore a copy, or salvage it with the sqlite3 command's .recover",
    "SQLITE_BUSY": "another program has it locked",
}


class StoreError(IpdError):
    """A stored run can't be read, written or resumed."""


def store_path(path: str | os.PathLike[str]) -> Path:
    """A folder stands for the file run.db inside it."""
    given = expanded_path(path)
    return given / "run.db" if given.is_dir() or os.fspath(path).endswith(("/", os.sep)) else given


def sqlite_uri(path: PurePath) -> str:
    """SQLite takes no host name, so a Windows share's server goes into the path."""
    uri = path.as_uri()
    return uri if uri.startswith("file:///") else uri.replace("file://", "file:////", 1)


class Database:
    """One connection, which threads take turns to use."""

    def __init__(self, path: Path | None, mode: str = "rwc") -> None:
        self.path = path
        self._lock = threading.RLock()
        self._writes = path is not None and mode == "rwc"
        self._has_log = False
        # A reader that may write can undo a commit that a killed writer left half done.
        access = "rw" if mode == "ro" and path and Path(f"{path.resolve()}-journal").exists() else mode
        target = f"{sqlite_uri(path.resolve())}?mode={access}" if path else ":memory:"
        with self._explained():
            self._connection = sqlite3.connect(target, _BUSY_SECONDS, uri=True, check_same_thread=False)
        try:
            self._prepare(create=mode == "rwc")
        except BaseException:
            self._connection.close()
            raise

    def in_memory(self) -> Self:
        """A copy that can be changed without a trace."""
        copy = type(self)(None)
        with self._explained():
            copy._connection.close()
            copy._connection = sqlite3.connect(":memory:", check_same_thread=False)
            self._connection.backup(copy._connection)
            migrate(copy._connection, in_place=True)
        return copy

    def read(self, query: str, *parameters: Any) -> list[Any]:
        with self._lock, self._explained():
            return self._connection.execute(query, parameters).fetchall()

    @contextmanager
    def transaction(self, durable: bool = False) -> Iterator[sqlite3.Connection]:
        """Any commit survives a killed process. A durable one also survives a power cut."""
        with self._lock, self._explained():
            self._connection.execute(
                f"PRAGMA synchronous = {'FULL' if durable or not self._has_log else 'NORMAL'}"
            )
            with self._connection:
                yield self._connection

    @contextmanager
    def decoding(self) -> Iterator[None]:
        """Stored values that don't parse mean damage, not a bug."""
        try:
            yield
        except (ValueError, LookupError, TypeError, OverflowError) as error:
            raise self.error(f"it is damaged ({type(error).__name__}: {error})") from error

    def set(self, **values: Any) -> None:
        """Commit JSON data to the table `run`."""
        with self.transaction() as connection:
            rows = [(key, json.dumps(value)) for key, value in values.items()]
            connection.executemany("INSERT OR REPLACE INTO run VALUES (?, ?)", rows)

    def refuse(self, changes: Iterable[str]) -> None:
        """Raises if a resumed run differs from the stored one."""
        if found := list(changes):
            raise self.error(f"{'; '.join(found[:5])}. Change it back, or keep this run in a new file")

    def error(self, cause: str) -> StoreError:
        return StoreError(f"can't use the run {self.path or 'in memory'}: {cause}")

    def close(self) -> None:
        with self._lock, closing(self._connection), suppress(sqlite3.Error):
            if self._writes:  # fold the log back in, so that the run is one file that opens anywhere
                self._connection.executescript("PRAGMA busy_timeout = 200; PRAGMA journal_mode = DELETE")

    def _prepare(self, create: bool) -> None:
        empty = not self.read("SELECT 1 FROM sqlite_master LIMIT 1")
        if not (empty and create):
            self._check_format()
        with self._explained():
            self._connection.execute("PRAGMA trusted_schema = OFF")
            if self.path and self._writes:
                # The write-ahead log is far quicker, but needs shared memory, which a network doesn't give.
                self._has_log = is_on_local_disk(self.path)
                self._connection.execute(f"PRAGMA journal_mode = {'WAL' if self._has_log else 'TRUNCATE'}")
            if empty:
                self._connection.executescript(_SCHEMA)
            migrate(self._connection, in_place=create)

    def _check_format(self) -> None:
        if self.read("PRAGMA application_id") != [(_APPLICATION_ID,)]:
            raise self.error(_CAUSES["SQLITE_NOTADB"])
        ((version,),) = self.read("PRAGMA user_version")
        if version > FORMAT_VERSION:
            raise self.error(
                f"it has format version {version}, from a newer ipd-env; this reads up to {FORMAT_VERSION}"
            )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UnicodeEncodeError as error:
            raise self.error(f"the name {error.object!a} is not valid Unicode: choose another") from error
        except sqlite3.Error as error:
            family = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
            raise self.error(_CAUSES.get(family, f"it is damaged ({error})")) from error
