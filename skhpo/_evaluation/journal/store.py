"""A SQLite file of finished evaluations. `doc/resuming.rst` states the format."""

import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from os import PathLike
from pathlib import Path
from time import sleep
from typing import Any

import numpy as np

from skhpo._arrays import Indices
from skhpo._evaluation.journal.entries import Entry

APPLICATION_ID = int.from_bytes(b"skhp")
FORMAT_VERSION = 2
LOCK_SECONDS = 120
COMMITS_PER_CHECKPOINT = 500  # about as often as SQLite would do it by itself
SMALLEST_DATABASE = 512  # bytes; SQLite would overwrite a shorter file as if it were empty
COLUMNS = ", ".join(("checksum", *Entry._fields))
TABLES = (
    "IF NOT EXISTS settings (name TEXT PRIMARY KEY, value INTEGER NOT NULL)",
    "searches (search INTEGER PRIMARY KEY, problem TEXT NOT NULL, variables TEXT NOT NULL)",
    "histories (problem TEXT, data TEXT, content TEXT NOT NULL, PRIMARY KEY (problem, data))",
    "split_rows (digest TEXT PRIMARY KEY, steps BLOB NOT NULL)",
    "evaluations (checksum INTEGER NOT NULL, key TEXT NOT NULL, outcome TEXT NOT NULL, "
    "search INTEGER, params TEXT, split INTEGER, n_train_samples INTEGER, finished_at REAL, "
    "request TEXT, position INTEGER PRIMARY KEY)",
)


@contextmanager
def open_journal(path: str | PathLike[str] | None) -> Iterator[Journal | None]:
    if path is None:
        yield None
        return
    file = Path(path).expanduser().absolute()
    with _connect(file, "rwc") as connection:
        yield Journal(file, connection)


def read_entries(path: str | PathLike[str]) -> list[Entry]:
    """All entries of a journal of any format, which is left as it is."""
    file = Path(path).expanduser().resolve(strict=True)
    # On closing, a writable connection would move a killed search's log into the file, and a
    # read-only one would leave a new, empty log behind.
    mode = "ro" if Path(f"{file}-wal").exists() else "rw"
    with _connect(file, mode) as connection, _explained(file, "read"):
        connection.execute("BEGIN")
        version = _format_version(file, connection)
        return _entries(file, connection, version) if version else []


class Journal:
    """Only the searching process writes: a worker may outlive it, and must not hold the file."""

    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self.path, self._connection, self._execute = path, connection, connection.execute
        self._n_commits = 0
        with self._transaction():
            version = _format_version(path, connection)
            if (verdict := self._execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise _damaged(path, verdict)
            if version < FORMAT_VERSION:
                self._upgrade(version)
        with _explained(path):
            self._use_write_ahead_log()
        self._checkpoint()

    def seed(self, drawn: int) -> int:
        """The seed for searches that have none: the first one that any of them drew."""
        with self._transaction():
            self._execute("INSERT OR IGNORE INTO settings VALUES ('seed', ?)", (drawn,))
            return int(self._first("SELECT value FROM settings WHERE name = 'seed'"))

    def entries(self, problem: str) -> list[Entry]:
        """Those of all searches on this problem, and those of format 1, oldest first."""
        where = "WHERE search IS NULL OR search IN (SELECT search FROM searches WHERE problem = ?)"
        with _explained(self.path):
            return _entries(self.path, self._connection, FORMAT_VERSION, where, problem)

    def add_entries(self, entries: Iterable[Entry]) -> None:
        with self._transaction():
            self._insert(entries)
        self._n_commits += 1
        if self._n_commits % COMMITS_PER_CHECKPOINT == 0:
            self._checkpoint()

    def variables(self, search: int) -> dict[str, str]:
        return dict(
            json.loads(self._first("SELECT variables FROM searches WHERE search = ?", search))
        )

    def add_search(self, problem: str, variables: dict[str, str]) -> int:
        query = "INSERT INTO searches VALUES (NULL, ?, ?)"
        with self._transaction():
            return self._execute(query, (problem, json.dumps(variables))).lastrowid or 0

    def histories(self, problem: str) -> dict[str, str]:
        """By the digest of its data, the rows of the latest search on this problem."""
        query = "SELECT data, content FROM histories WHERE problem = ?"
        with _explained(self.path):
            return dict(self._execute(query, (problem,)))

    def set_history(self, problem: str, data: str, content: str) -> None:
        with self._transaction():
            self._execute("REPLACE INTO histories VALUES (?, ?, ?)", (problem, data, content))

    def split_rows(self, digest: str) -> Indices:
        steps = self._first("SELECT steps FROM split_rows WHERE digest = ?", digest)
        return np.frombuffer(zlib.decompress(steps), "<i8").cumsum(dtype=np.intp)

    def add_split_rows(self, digest: str, rows: Indices) -> None:
        steps = zlib.compress(np.diff(rows, prepend=0).astype("<i8").tobytes())
        with self._transaction():
            self._execute("INSERT OR IGNORE INTO split_rows VALUES (?, ?)", (digest, steps))

    def _first(self, query: str, *values: Any) -> Any:
        with _explained(self.path):
            return self._execute(query, values).fetchone()[0]

    def _insert(self, entries: Iterable[Entry]) -> None:
        query = f"INSERT INTO evaluations ({COLUMNS}) VALUES (?{', ?' * len(Entry._fields)})"
        self._connection.executemany(query, [(_checksum(entry), *entry) for entry in entries])

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with _explained(self.path), self._connection:
            self._execute("BEGIN IMMEDIATE")
            yield

    def _upgrade(self, version: int) -> None:
        """From an empty file or format 1. It is one transaction, so a kill undoes all of it."""
        entries = _entries(self.path, self._connection, version) if version else []
        self._execute("DROP TABLE IF EXISTS evaluations")
        for table in TABLES:
            self._execute(f"CREATE TABLE {table}")
        self._insert(entries)
        self._execute(f"PRAGMA application_id = {APPLICATION_ID}")
        self._execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    def _use_write_ahead_log(self) -> None:
        """Commits then outlive a killed process without waiting for the disk."""
        for attempts_left in reversed(range(LOCK_SECONDS * 100)):
            try:
                self._execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:
                # This one statement does not wait for another process's lock by itself.
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or not attempts_left:
                    raise
                sleep(0.01)
        self._execute("PRAGMA synchronous = NORMAL")
        self._execute("PRAGMA wal_autocheckpoint = 0")

    def _checkpoint(self) -> None:
        """Move the log into the file, while holding the lock that keeps other writers out.

        SQLite's automatic checkpoints do not hold it. In versions 3.7.0 to 3.51.2, a commit by
        another process during one can corrupt the file: the "WAL-reset bug" of sqlite.org/wal.html.
        """
        with self._transaction(), _connect(self.path, "rw") as second:
            second.execute("PRAGMA wal_checkpoint(PASSIVE)")


def _connect(path: Path, mode: str) -> closing[sqlite3.Connection]:
    address = f"{path.as_uri()}?mode={mode}"
    with _explained(path):
        connection = sqlite3.connect(address, timeout=LOCK_SECONDS, isolation_level=None, uri=True)
    return closing(connection)


def _format_version(path: Path, connection: sqlite3.Connection) -> int:
    """0 for an empty file."""
    application, version, n_tables = connection.execute(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
        "FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    is_empty = application == version == n_tables == 0
    if 0 < path.stat().st_size < SMALLEST_DATABASE or not (
        is_empty or application == APPLICATION_ID
    ):
        raise _foreign(path)
    if version > FORMAT_VERSION:
        raise ValueError(
            f"The journal {path} has format version {version}, newer than this skhpo reads "
            f"({FORMAT_VERSION}). Upgrade skhpo, or give journal= another path."
        )
    return int(version)


def _entries(
    path: Path, connection: sqlite3.Connection, version: int, where: str = "", *values: Any
) -> list[Entry]:
    if version == 1:
        query = "SELECT checksum, key, outcome FROM evaluations"
    else:
        query = f"SELECT {COLUMNS} FROM evaluations {where} ORDER BY position"
    entries = []
    for checksum, *fields in connection.execute(query, values):
        entries.append(Entry(*fields))
        if checksum != _checksum(entries[-1]):
            raise _damaged(path, "an entry does not match its checksum")
    return entries


@contextmanager
def _explained(path: Path, verb: str = "write") -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
        if code == sqlite3.SQLITE_NOTADB:
            raise _foreign(path) from error
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_ERROR):
            raise _damaged(path, str(error)) from error
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise TimeoutError(
                f"The journal {path} stayed locked by another program for {LOCK_SECONDS} seconds. "
                "Close that program, and try again. What was recorded so far is safe."
            ) from error
        raise OSError(
            f"Cannot {verb} the journal {path}: {error}. Check that its folder exists, may be "
            "written to, and has free disk space. What was recorded so far is safe."
        ) from error


def _checksum(entry: Entry) -> int:
    return zlib.crc32(f"{entry.key}{entry.outcome}{entry.request or ''}".encode())


def _foreign(path: Path) -> ValueError:
    return ValueError(f"{path} is not an skhpo journal. Give journal= another path.")


def _damaged(path: Path, reason: str) -> ValueError:
    return ValueError(
        f"The journal {path} is damaged ({reason}). Restore it from a copy, or give journal= "
        "another path."
    )
