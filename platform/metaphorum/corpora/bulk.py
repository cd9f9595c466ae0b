"""Writing many rows without making annotators wait for the database."""

import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, islice
from typing import Any, TypeVar

from django.db import connection, transaction
from django.db.models import Model, QuerySet
from django.db.models.expressions import RawSQL

T = TypeVar("T")

CHUNK = 2000
_SQLITE_PARAMETERS = 999


def chunks(rows: Iterable[T], size: int = CHUNK) -> Iterator[list[T]]:
    remaining = iter(rows)
    while chunk := list(islice(remaining, size)):
        yield chunk


def insert_rows(model: type[Model], columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Insert database-ready values. `bulk_create` spends most of its time building objects."""
    if connection.vendor == "sqlite":
        _insert_into_sqlite(model, columns, rows)
        return
    with (
        connection.cursor() as cursor,
        connection.wrap_database_errors,
        cursor.copy(f"COPY {_target(model, columns)} FROM STDIN") as copy,
    ):
        for row in rows:
            copy.write_row(row)


def _target(model: type[Model], columns: Iterable[str]) -> str:
    quote = connection.ops.quote_name
    return f"{quote(model._meta.db_table)} ({', '.join(map(quote, columns))})"


def _insert_into_sqlite(
    model: type[Model], columns: Sequence[str], rows: Sequence[Sequence[Any]]
) -> None:
    """Starting a statement and binding a None each cost about as much as storing a row."""
    if not rows:
        return
    filled = {
        column: values
        for column, values in zip(columns, zip(*rows, strict=True), strict=True)
        if values.count(None) < len(rows)
    }
    flat = chain.from_iterable(zip(*filled.values(), strict=True))
    statements = chunks(flat, _SQLITE_PARAMETERS // len(filled) * len(filled))
    one_row = f"({', '.join(['%s'] * len(filled))})"
    with connection.cursor() as cursor:
        for size, alike in groupby(statements, key=len):
            marks = ", ".join([one_row] * (size // len(filled)))
            cursor.executemany(f"INSERT INTO {_target(model, filled)} VALUES {marks}", list(alike))


def insert_rows_with_ids(
    model: type[Model], columns: Sequence[str], rows: Sequence[Sequence[Any]]
) -> Sequence[int]:
    """As `insert_rows`, and returns the rows' IDs in order. Call it inside a transaction."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(
                "SELECT nextval(pg_get_serial_sequence(%s, 'id')) FROM generate_series(1, %s)",
                [model._meta.db_table, len(rows)],
            )
            ids = [id for (id,) in cursor.fetchall()]
            numbered = [(id, *row) for id, row in zip(ids, rows, strict=True)]
            insert_rows(model, ["id", *columns], numbered)
            return ids
        # SQLite has one writer, so the IDs follow one another.
        insert_rows(model, columns, rows)
        cursor.execute("SELECT last_insert_rowid()")
        last = cursor.fetchone()[0]
        return range(last - len(rows) + 1, last + 1)


def insert_alike(
    pattern: Model, columns: Sequence[str], rows: Sequence[Sequence[Any]]
) -> Sequence[int]:
    """As `insert_rows_with_ids`, with every other column as it is in an unsaved `pattern`."""
    rest = {
        field.attname: field.get_db_prep_save(getattr(pattern, field.attname), connection)
        for field in pattern._meta.concrete_fields
        if not field.primary_key and field.attname not in columns
    }
    filled = [(*row, *rest.values()) for row in rows]
    return insert_rows_with_ids(type(pattern), [*columns, *rest], filled) if rows else []


def listed(ids: Iterable[int]) -> RawSQL:
    """For `__in`. Django takes longer over a list's values than the database over their rows."""
    return RawSQL(",".join(f"{id:d}" for id in ids) or "NULL", ())


def update_column(model: type[Model], column: str, values: Sequence[tuple[int, Any]]) -> None:
    """Each is a row's ID and its database-ready value. `bulk_update` builds a slow CASE."""
    quote = connection.ops.quote_name
    with connection.cursor() as cursor:
        cursor.executemany(
            f"UPDATE {quote(model._meta.db_table)} SET {quote(column)} = %s WHERE id = %s",
            [(value, id) for id, value in values],
        )


def delete_rows(rows: QuerySet[Any]) -> None:
    """Delete in short transactions. Rows that point at these must be gone already."""
    while ids := list(rows.order_by().values_list("pk", flat=True)[:CHUNK]):
        with transaction.atomic():
            rows.model._base_manager.filter(pk__in=ids)._raw_delete(rows.db)
        yield_to_annotators()


def yield_to_annotators() -> None:
    """Leave SQLite's one write lock free for a moment, so that several answers get through."""
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        time.sleep(0.005)
