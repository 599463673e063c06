"""A SQLite file of finished evaluations. `doc/resuming.rst` states the format."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from os import PathLike
from pathlib import Path
from time import sleep
from zlib import crc32

from skhpo._results.outcome import Outcome

APPLICATION_ID = int.from_bytes(b"skhp")
FORMAT_VERSION = 1
LOCK_SECONDS = 120
SMALLEST_DATABASE = 512  # bytes; SQLite would overwrite a shorter file as if it were empty
STORED_FIELDS = ("test", "train", "fit_time", "score_time", "error")


@contextmanager
def open_journal(path: str | PathLike[str] | None) -> Iterator["Journal | None"]:
    if path is None:
        yield None
        return
    file = Path(path).expanduser().absolute()
    with _explained(file):
        connection = sqlite3.connect(file, timeout=LOCK_SECONDS, isolation_level=None)
    with closing(connection):
        yield Journal(file, connection)


class Journal:
    """Only the searching process writes: a worker may outlive it, and must not hold the file."""

    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self._path, self._connection = path, connection
        if 0 < path.stat().st_size < SMALLEST_DATABASE:
            raise _foreign(path)
        with self._transaction():
            self._check_or_create()
        with _explained(path):
            self._use_write_ahead_log()

    def seed(self, drawn: int) -> int:
        """The seed for searches that have none: the first one that any of them drew."""
        with self._transaction():
            self._connection.execute("INSERT OR IGNORE INTO settings VALUES ('seed', ?)", (drawn,))
            query = "SELECT value FROM settings WHERE name = 'seed'"
            return int(self._connection.execute(query).fetchone()[0])

    def read(self, key: str) -> Outcome | None:
        with _explained(self._path):
            query = "SELECT outcome, checksum FROM evaluations WHERE key = ?"
            row = self._connection.execute(query, (key,)).fetchone()
        if row is None:
            return None
        if row[1] != _checksum(key, row[0]):
            raise _damaged(self._path, "an entry does not match its checksum")
        return Outcome(**json.loads(row[0]))

    def write(self, outcomes: Mapping[str, Outcome]) -> None:
        """Commit outcomes, except failures: the machine may have been at fault."""
        rows = []
        for key, outcome in outcomes.items():
            if outcome.error is None:
                text = json.dumps({name: getattr(outcome, name) for name in STORED_FIELDS})
                rows.append((key, text, _checksum(key, text)))
        with self._transaction():
            self._connection.executemany("INSERT OR IGNORE INTO evaluations VALUES (?, ?, ?)", rows)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with _explained(self._path), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    def _check_or_create(self) -> None:
        execute = self._connection.execute
        [application], [version] = (
            execute(f"PRAGMA {name}").fetchone() for name in ("application_id", "user_version")
        )
        if application == version == 0 and not execute("SELECT 1 FROM sqlite_master").fetchone():
            execute(f"PRAGMA application_id = {APPLICATION_ID}")
            execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            execute("CREATE TABLE settings (name TEXT PRIMARY KEY, value INTEGER NOT NULL)")
            execute(
                "CREATE TABLE evaluations (key TEXT PRIMARY KEY, outcome TEXT NOT NULL, "
                "checksum INTEGER NOT NULL) WITHOUT ROWID"
            )
        elif application != APPLICATION_ID:
            raise _foreign(self._path)
        elif version > FORMAT_VERSION:
            raise ValueError(
                f"The journal {self._path} has format version {version}, newer than this skhpo "
                f"reads ({FORMAT_VERSION}). Upgrade skhpo, or give journal= another path."
            )
        elif (verdict := execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise _damaged(self._path, verdict)

    def _use_write_ahead_log(self) -> None:
        """Commits then outlive a killed process without waiting for the disk."""
        for attempts_left in reversed(range(LOCK_SECONDS * 100)):
            try:
                self._connection.execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:
                # This one statement does not wait for another process's lock by itself.
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or not attempts_left:
                    raise
                sleep(0.01)
        self._connection.execute("PRAGMA synchronous = NORMAL")


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
        if code == sqlite3.SQLITE_NOTADB:
            raise _foreign(path) from error
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_ERROR):
            raise _damaged(path, str(error)) from error
        raise OSError(
            f"Cannot write the journal {path}: {error}. Check that its folder exists, may be "
            "written to, and has free disk space. What was recorded so far is safe."
        ) from error


def _checksum(key: str, text: str) -> int:
    return crc32(f"{key}{text}".encode())


def _foreign(path: Path) -> ValueError:
    return ValueError(f"{path} is not an skhpo journal. Give journal= another path.")


def _damaged(path: Path, reason: str) -> ValueError:
    return ValueError(
        f"The journal {path} is damaged ({reason}). Restore it from a copy, or give journal= "
        "another path."
    )
