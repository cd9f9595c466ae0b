"""Plain SQL for the statements that run for every answer.

Building these with the ORM costs several times as much as running them. States are written into
the statements, since a partial index is used only where its condition is visible to the planner.
"""

from datetime import UTC, datetime
from typing import Any

from django.db import connection


def rows(statement: str, *values: Any) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(statement, values)
        return list(cursor.fetchall())


def first(statement: str, *values: Any) -> Any:
    return next(iter(rows(statement, *values)), None)


def change(statement: str, *values: Any) -> int:
    """Run a write, and return how many rows it changed."""
    with connection.cursor() as cursor:
        cursor.execute(statement, values)
        return int(cursor.rowcount)


def locking(table: str, *, skip_locked: bool = False) -> str:
    if connection.vendor == "sqlite":
        return ""
    return f" FOR NO KEY UPDATE OF {table}" + (" SKIP LOCKED" if skip_locked else "")


def stamp(moment: datetime) -> Any:
    return connection.ops.adapt_datetimefield_value(moment)


def aware(stored: datetime) -> datetime:
    return stored if stored.tzinfo else stored.replace(tzinfo=UTC)
