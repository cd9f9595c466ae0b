"""Plain SQL for the statements that run for every answer and every arrival.

Building these with the ORM costs several times as much as running them. States are written into
the statements, since a partial index is used only where its condition is visible to the planner.
"""

import asyncio
import threading
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import cache, cached_property
from itertools import islice
from typing import Any, TypeVar, cast

from django.db import connection, connections, transaction
from django.db.backends.sqlite3.base import SQLiteCursorWrapper
from django.db.backends.utils import CursorWrapper
from django.db.models import Model
from django.db.models.expressions import Col

M = TypeVar("M", bound=Model)
Statement = tuple[str, tuple[Any, ...]]
"""SQL, or a part of it, with its values."""


class _Kept(threading.local):
    """This thread's database, which is slow to look up, and a cursor for each statement."""

    connection: Any = None
    cursors: dict[str, tuple[str, CursorWrapper]]

    @cached_property
    def _of_the_thread(self) -> Any:
        return connections["default"]

    @property
    def database(self) -> Any:
        # Under an event loop Django has other connections, and a write must join its transaction.
        return connections["default"] if asyncio._get_running_loop() else self._of_the_thread


class _SQLiteCursor(SQLiteCursorWrapper):
    """It runs one statement only, so it rewrites the placeholders once."""

    _converted = ""

    def convert_query(self, query: str, *, param_names: Any = None) -> str:
        self._converted = self._converted or super().convert_query(query)
        return self._converted


_kept = _Kept()
_CURSORS_KEPT = 200


def _run(statement: str, values: tuple[Any, ...]) -> CursorWrapper:
    database = _kept.database
    if database.vendor == "sqlite" and database.queries_logged:
        cursor: CursorWrapper = database.cursor()
    else:
        statement, cursor = _prepared(database, statement)
    cursor.execute(statement, values)
    return cursor


def _prepared(database: Any, statement: str) -> tuple[str, CursorWrapper]:
    """Planning these statements takes longer than running them, and so does making a cursor.

    The ORM keeps Django's usual cursor, since not all of its queries can be bound by the server.
    psycopg reuses a cursor's adapters only for the very same string object, which is kept too.
    """
    database.close_if_health_check_failed()
    if database.connection is None:
        database.ensure_connection()
    if _kept.connection is not database.connection or len(_kept.cursors) > _CURSORS_KEPT:
        _kept.connection, _kept.cursors = database.connection, {}
    if statement not in _kept.cursors:
        kind = _SQLiteCursor if database.vendor == "sqlite" else database.Database.Cursor
        _kept.cursors[statement] = statement, database.make_cursor(kind(database.connection))
    return _kept.cursors[statement]


def rows(statement: str, *values: Any) -> list[Any]:
    cursor = _run(statement, values)
    with cursor.db.wrap_database_errors:
        return list(cursor.cursor.fetchall())


def first(statement: str, *values: Any) -> Any:
    return next(iter(rows(statement, *values)), None)


def instances(models: tuple[type[Model], ...], source: str, *values: Any) -> list[list[Any]]:
    """For each row of a `source` that joins their tables, one instance of each model."""
    database = _kept.database
    names, conversions = _columns(models, database.vendor)
    sizes, found = [len(model._meta.concrete_fields) for model in models], []
    for cells in map(list, rows(f"SELECT {names} FROM {source}", *values)):
        for place, column, convert in conversions:
            cells[place] = convert(cells[place], column, database)
        remaining = iter(cells)
        found.append(
            [
                model.from_db(database.alias, [], [*islice(remaining, size)])
                for model, size in zip(models, sizes, strict=True)
            ]
        )
    return found


def find_all(model: type[M], *, lock: bool = False, **columns: Any) -> list[M]:
    """The rows with these values, oldest first. No manager is asked, so hidden rows come too."""
    clause = locking(model._meta.db_table) if lock else ""
    if clause and _kept.database.get_autocommit():
        raise transaction.TransactionManagementError("A lock outside a transaction holds nothing.")
    source = _having(model, columns) + clause
    found = [row[0] for row in instances((model,), source, *columns.values())]
    return sorted(found, key=lambda instance: instance.pk)


def find(model: type[M], **columns: Any) -> M | None:
    return next(iter(find_all(model, **columns)), None)


def get(model: type[M], **columns: Any) -> M:
    if (found := find(model, **columns)) is None:
        raise cast(Any, model).DoesNotExist(f"No {model.__name__} has {columns}.")
    return found


def count(model: type[Model], **columns: Any) -> int:
    return int(first(f"SELECT COUNT(*) FROM {_having(model, columns)}", *columns.values())[0])


def _having(model: type[Model], columns: Iterable[str]) -> str:
    return f"{model._meta.db_table} WHERE " + " AND ".join(f'"{name}" = %s' for name in columns)


def lock_and_refresh(instance: Model) -> None:
    """It forgets the related rows, as `refresh_from_db` does."""
    stored = get(type(instance), lock=True, id=instance.pk)
    instance._state.fields_cache.clear()
    for field in instance._meta.concrete_fields:
        setattr(instance, field.attname, getattr(stored, field.attname))


def insert(instance: M, *, unless_there: bool = False) -> M:
    """With `unless_there`, a row that a unique constraint refuses is left out, and gets no ID."""
    fields = [field for field in instance._meta.concrete_fields if not field.primary_key]
    names = ", ".join(f'"{field.column}"' for field in fields)
    marks = ", ".join(["%s"] * len(fields))
    row = first(
        f"INSERT INTO {instance._meta.db_table} ({names}) VALUES ({marks})"
        f"{' ON CONFLICT DO NOTHING' if unless_there else ''} RETURNING id",
        *_as_stored(instance, fields),
    )
    if row is not None:
        instance.pk, instance._state.adding, instance._state.db = row[0], False, "default"
    return instance


def store(instance: Model, **values: Any) -> None:
    """Set these fields, in the instance and in its row."""
    vars(instance).update(values)
    fields = [instance._meta.get_field(name) for name in values]
    changes = ", ".join(f'"{name}" = %s' for name in values)
    statement = f"UPDATE {instance._meta.db_table} SET {changes} WHERE id = %s"
    change(statement, *_as_stored(instance, fields), instance.pk)


def _as_stored(instance: Model, fields: Iterable[Any]) -> list[Any]:
    database = _kept.database
    return [field.get_db_prep_save(getattr(instance, field.attname), database) for field in fields]


@cache
def _columns(
    models: tuple[type[Model], ...], _vendor: str
) -> tuple[str, list[tuple[int, Col, Callable[..., Any]]]]:
    columns = [field.cached_col for model in models for field in model._meta.concrete_fields]
    return ", ".join(f'{column.alias}."{column.target.column}"' for column in columns), [
        (place, column, convert)
        for place, column in enumerate(columns)
        for convert in connection.ops.get_db_converters(column)
        + column.get_db_converters(connection)
    ]


def change(statement: str, *values: Any) -> int:
    """Run a write, and return how many rows it changed."""
    return int(_run(statement, values).rowcount)


def change_all(*changes: Statement) -> None:
    """Writes to different tables. PostgreSQL gets them as one statement, and begins with the first.

    None may depend on another's result.
    """
    if _kept.database.vendor == "postgresql":
        main, *others = (statement for statement, _ in changes)
        named = ", ".join(f"change_{n} AS ({other})" for n, other in enumerate(others))
        values = [value for _, given in (*changes[1:], changes[0]) for value in given]
        _run(f"WITH {named} {main}", tuple(values))
    else:
        for statement, given in changes:
            _run(statement, given)


def unlock_before_flush(written: Model) -> None:
    """For a transaction that others queue behind, so that they do not also wait for the disk.

    It commits without a flush. Writing one of its rows again then flushes the log up to there, so
    it is on disk all the same when the caller goes on.
    """
    if _kept.database.vendor == "postgresql":
        change("SET LOCAL synchronous_commit = off")
        again = f"UPDATE {written._meta.db_table} SET id = id WHERE id = %s"
        transaction.on_commit(lambda: change(again, written.pk))


def plan_afresh(*models: type[Model]) -> None:
    """After a bulk write. A plan that was prepared for a small table would read all of it."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            tables = ", ".join(model._meta.db_table for model in models)
            cursor.execute(f"ANALYZE (SKIP_LOCKED) {tables}")


def locking(table: str, *, skip_locked: bool = False) -> str:
    if _kept.database.vendor == "sqlite":
        return ""
    return f" FOR NO KEY UPDATE OF {table}" + (" SKIP LOCKED" if skip_locked else "")


def stamp(moment: datetime) -> Any:
    """As Django stores it, without its look-ups of the time zone. An answer needs seven."""
    if _kept.database.vendor == "sqlite":
        return str(moment.astimezone(UTC)).removesuffix("+00:00")
    return moment


def aware(stored: datetime) -> datetime:
    return stored if stored.tzinfo else stored.replace(tzinfo=UTC)
