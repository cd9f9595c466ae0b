"""A queue for SQLite's one write lock.

SQLite's writers sleep and try again, ever less often, so whoever has waited longest has the worst
chance, and an import that takes the lock back at once starves them all. Here they first line up
at a file lock. Only the one at its head competes for the database, and it leaves the line as soon
as it has won, so the writer before it must join at the back. SQLite's own lock still guards the
data: a program that ignores the queue does no harm.
"""

import sqlite3
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from django.core.files import locks
from django.db import connections
from django.db.backends.base.base import BaseDatabaseWrapper

_BEGIN = "BEGIN IMMEDIATE"
_TAKES_THE_LOCK = (_BEGIN, "INSERT", "UPDATE", "DELETE")


class RelayConnection(sqlite3.Connection):
    """Holds a second file lock, the baton, while it writes, so the system wakes the next writer.

    Without it the head of the line polls, which takes processor time and leaves the database idle
    between two tries. Only web processes use it, because waiting for it has no time limit,
    and a command may be suspended in the middle of a transaction.
    """

    def __init__(self, database: str, **options: Any) -> None:
        super().__init__(database, **options)
        self._baton = Path(f"{database}-baton").open("ab", buffering=0)  # noqa: SIM115
        self._has_baton = False

    def take_baton(self) -> None:
        locks.lock(self._baton, locks.LOCK_EX)
        self._has_baton = True

    def pass_baton(self) -> None:
        if self._has_baton:
            locks.unlock(self._baton)
            self._has_baton = False

    def commit(self) -> None:
        super().commit()  # Django follows a failure with a rollback.
        self.pass_baton()

    def rollback(self) -> None:
        super().rollback()  # And this one's failure with `close`.
        self.pass_baton()

    def close(self) -> None:
        with self._baton:
            try:
                super().close()
            finally:
                self.pass_baton()


def relay_writes() -> None:
    """For the connections that this process opens from now on."""
    database = connections["default"]
    if database.vendor == "sqlite":
        database.settings_dict["OPTIONS"]["factory"] = RelayConnection


def queue_writers(connection: BaseDatabaseWrapper, **_: Any) -> None:
    """Receives `connection_created`."""
    if connection.vendor == "sqlite" and _in_turn not in connection.execute_wrappers:
        connection.execute_wrappers.insert(0, _in_turn)


def _in_turn(execute: Callable[..., Any], sql: str, params: Any, many: bool, context: Any) -> Any:
    database = context["connection"].connection
    if database.in_transaction or not sql.startswith(_TAKES_THE_LOCK):
        return execute(sql, params, many, context)
    settings, relays = context["connection"].settings_dict, isinstance(database, RelayConnection)
    if relays:
        # SQLite ends a transaction by itself on a full disk, and the line waits for this baton.
        database.pass_baton()
    with open(f"{settings['NAME']}-queue", "ab", buffering=0) as line:  # noqa: PTH123
        locks.lock(line, locks.LOCK_EX)
        try:
            if relays:
                database.take_baton()
            if sql == _BEGIN and _begin_eagerly(database, settings["OPTIONS"]["timeout"]):
                return None
            return execute(sql, params, many, context)
        finally:
            if relays and not database.in_transaction:
                database.pass_baton()
            locks.unlock(line)  # Windows may take its time over the locks of a closed file.


def _begin_eagerly(database: sqlite3.Connection, usual_patience: float) -> bool:
    """Try often for a second. SQLite's own pauses, of up to 100 ms, would leave the lock idle."""
    database.execute("PRAGMA busy_timeout = 0")
    deadline = time.monotonic() + 1
    try:
        while time.monotonic() < deadline:
            try:
                database.execute(_BEGIN)
            except sqlite3.Error:  # If it persists, the caller's own attempt raises it.
                time.sleep(0.0005)
            else:
                return True
        return False
    finally:
        database.execute(f"PRAGMA busy_timeout = {1000 * usual_patience:.0f}")
