import sqlite3
from contextlib import closing

import pytest
from django.db import connection


def shape(cursor):
    """Names, columns and their types. A migration may put a column in another place."""
    found = set(cursor.execute("SELECT type, name, tbl_name FROM sqlite_master").fetchall())
    for table in {table for kind, table, _ in found if kind == "table"}:
        columns = cursor.execute(f"PRAGMA table_info({table})").fetchall()
        found |= {(table, *column[1:]) for column in columns}
    return found | set(cursor.execute("SELECT app, name FROM django_migrations").fetchall())


@pytest.mark.django_db
@pytest.mark.process
def test_a_new_site_has_the_tables_that_the_migrations_make(cli, tmp_path):
    cli("project", "create", "study")
    with closing(sqlite3.connect(tmp_path / "home" / "metaphorum.sqlite3")) as new:
        made = shape(new)
    if connection.vendor == "sqlite":
        assert made == shape(connection.connection)
    else:
        assert {row[1] for row in made if row[0] == "table"} > {
            *connection.introspection.table_names()
        }
