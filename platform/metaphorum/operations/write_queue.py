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
from django.db.backends.base.base import BaseDatabaseWrapper

_BEGIN = "BEGIN IMMEDIATE"
_TAKES_THE_LOCK = (_BEGIN, "INSERT", "UPDATE", "DELETE")


def queue_writers(connection: BaseDatabaseWrapper, **_: Any) -> None:
    """Receives `connection_created`."""
    if connection.vendor == "sqlite" and _in_turn not in connection.execute_wrappers:
        connection.execute_wrappers.insert(0, _in_turn)


def _in_turn(execute: Callable[..., Any], sql: str, params: Any, many: bool, context: Any) -> Any:
    database = context["connection"]
    if database.connection.in_transaction or not sql.startswith(_TAKES_THE_LOCK):
        return execute(sql, params, many, context)
    with Path(f"{database.settings_dict['NAME']}-queue").open("ab", buffering=0) as line:
        locks.lock(line, locks.LOCK_EX)
        try:
            if sql == _BEGIN and _begin_eagerly(database.connection):
                return None
            return execute(sql, params, many, context)
        finally:
            locks.unlock(line)  # Windows may take its time over the locks of a closed file.


def _begin_eagerly(database: sqlite3.Connection) -> bool:
    """Try often for a second. SQLite's own pauses, of up to 100 ms, would leave the lock idle."""
    (patience,) = database.execute("PRAGMA busy_timeout").fetchone()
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
        database.execute(f"PRAGMA busy_timeout = {patience}")
