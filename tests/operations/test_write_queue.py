"""The baton, with which the web server's threads hand SQLite's write lock to each other."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
from django.core.files import locks
from django.db import IntegrityError
from django.db.utils import ConnectionHandler

from metaphorum.operations import write_queue


@pytest.fixture
def path(tmp_path, django_db_blocker):
    with closing(sqlite3.connect(tmp_path / "db")) as plain:
        plain.executescript("PRAGMA journal_mode=WAL; CREATE TABLE t (n UNIQUE)")
    with django_db_blocker.unblock():
        yield tmp_path / "db"


@contextmanager
def relaying(path):
    options = {"timeout": 60, "factory": write_queue.RelayConnection}
    settings = {"ENGINE": "django.db.backends.sqlite3", "NAME": path, "OPTIONS": options}
    with closing(ConnectionHandler({"default": settings})["default"]) as database:
        yield database, database.cursor().execute


def baton_is_free(path):
    with path.with_name("db-baton").open("ab") as baton:
        return locks.lock(baton, locks.LOCK_EX | locks.LOCK_NB)


@pytest.mark.parametrize("ending", ["commit", "rollback", "close"])
def test_the_baton_is_held_for_as_long_as_the_transaction(path, ending):
    with relaying(path) as (database, execute):
        execute("BEGIN IMMEDIATE")
        execute("INSERT INTO t VALUES (1)")
        assert not baton_is_free(path)
        assert execute("PRAGMA busy_timeout").fetchone() == (60_000,)
        getattr(database, ending)()
        assert baton_is_free(path)


def test_no_failure_keeps_the_baton(path):
    with relaying(path) as (database, execute):
        execute("INSERT INTO t VALUES (1)")
        assert baton_is_free(path)
        with pytest.raises(IntegrityError):
            execute("INSERT INTO t VALUES (1)")
        assert baton_is_free(path)
        execute("BEGIN IMMEDIATE")
        with pytest.raises(IntegrityError):  # SQLite ends the transaction, as on a full disk.
            execute("INSERT OR ROLLBACK INTO t VALUES (1)")
        database.rollback()
        assert baton_is_free(path)


def test_writers_with_the_baton_never_poll_for_each_other(path, monkeypatch):
    def write(_):
        with relaying(path) as (database, execute):
            for _ in range(10):
                execute("BEGIN IMMEDIATE")
                execute("INSERT INTO t SELECT COUNT(*) FROM t")
                database.commit()

    pauses = []
    monkeypatch.setattr(write_queue.time, "sleep", pauses.append)
    with relaying(path) as (_database, execute), ThreadPoolExecutor(4) as pool:
        execute("SELECT * FROM t")  # Or the last to close would lock the file for a checkpoint.
        list(pool.map(write, range(4)))
        assert (execute("SELECT MAX(n) FROM t").fetchone(), pauses) == ((39,), [])
