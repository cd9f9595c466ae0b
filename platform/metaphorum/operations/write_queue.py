"""A queue for SQLite's one write lock.

SQLite's writers sleep and try again, ever less often, so whoever has waited longest has the worst
chance, and an import that takes the lock back at once starves them all. Here they first line up
at a file lock. Only the one at its head competes for the database, and it leaves the line as soon
as it has won, so the writer before it must join at the back. SQLite's own lock still guards the
data: a program that ignores the queue does no harm.
"""

import fcntl
from collections.abc import Callable
from pathlib import Path
from typing import Any

from django.db.backends.base.base import BaseDatabaseWrapper

_TAKES_THE_LOCK = ("BEGIN IMMEDIATE", "INSERT", "UPDATE", "DELETE")


def queue_writers(connection: BaseDatabaseWrapper, **_: Any) -> None:
    """Receives `connection_created`."""
    if connection.vendor == "sqlite" and _in_turn not in connection.execute_wrappers:
        connection.execute_wrappers.insert(0, _in_turn)


def _in_turn(execute: Callable[..., Any], sql: str, params: Any, many: bool, context: Any) -> Any:
    database = context["connection"]
    if database.connection.in_transaction or not sql.startswith(_TAKES_THE_LOCK):
        return execute(sql, params, many, context)
    with Path(f"{database.settings_dict['NAME']}-queue").open("ab", buffering=0) as line:
        fcntl.flock(line, fcntl.LOCK_EX)
        return execute(sql, params, many, context)
