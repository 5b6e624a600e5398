"""Keeps a file's rows on disk between checking and sending them, so that memory stays flat."""

import pickle
import sqlite3
import weakref
from collections.abc import Iterator
from typing import Generic, TypeVar, cast

T = TypeVar("T")


class Scratch(Generic[T]):
    """SQLite keeps a database with no name in a private file, which goes with the process."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._db.close)
        self._db.execute("CREATE TABLE rows (number INTEGER PRIMARY KEY, value)")
        self._db.execute("CREATE TABLE claims (name PRIMARY KEY, first, last) WITHOUT ROWID")

    def __setitem__(self, number: int, value: T) -> None:
        self._db.execute("REPLACE INTO rows VALUES (?, ?)", (number, pickle.dumps(value)))

    def __getitem__(self, number: int) -> T:
        (value,) = self._db.execute("SELECT value FROM rows WHERE number = ?", [number]).fetchone()
        return self._loaded(value)

    def __iter__(self) -> Iterator[tuple[int, T]]:
        for number, value in self._db.execute("SELECT * FROM rows ORDER BY number"):
            yield number, self._loaded(value)

    def claim(self, name: str, number: int) -> int | None:
        """Note that a row has this name. Return the first row that had it, if that is another."""
        (first,) = self._db.execute(
            "INSERT INTO claims VALUES (:name, :row, :row)"
            " ON CONFLICT (name) DO UPDATE SET last = :row RETURNING first",
            {"name": name, "row": number},
        ).fetchone()
        return None if first == number else int(first)

    def is_shared(self, name: str) -> bool:
        query = "SELECT 1 FROM claims WHERE name = ? AND first <> last"
        return self._db.execute(query, [name]).fetchone() is not None

    def _loaded(self, value: bytes) -> T:
        return cast(T, pickle.loads(value))  # noqa: S301 - Only this process has written it.
