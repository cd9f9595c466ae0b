"""A web process's connections to PostgreSQL, from one request to the next."""

import psycopg
import pytest
from django.core.signals import request_started
from django.db import connection

from metaphorum.operations import connections
from metaphorum.projects.models import User

pytestmark = [pytest.mark.postgres, pytest.mark.django_db(transaction=True)]


def request():
    """Django's test client leaves a request's connection alone, so the signal is sent here."""
    request_started.send(None)
    User.objects.exists()
    return connection.connection.info.backend_pid


@pytest.fixture
def checks(monkeypatch):
    # That client also moves Django's receiver behind ours.
    assert request_started.disconnect(connections.spare_the_health_check)
    request_started.connect(connections.spare_the_health_check)
    made, is_usable, check = [], connection.is_usable, connections._check_and_renew_plans
    monkeypatch.setattr(connection, "is_usable", lambda: made.append("Django's") or is_usable())
    monkeypatch.setattr(
        connections,
        "_check_and_renew_plans",
        lambda database: made.append("ours") or check(database),
    )
    request()
    connection.trusted_until = 0
    made.clear()
    return made


def test_a_connection_in_steady_use_is_checked_once(checks):
    assert len({request() for _ in range(5)}) == 1
    assert checks == ["ours"]


def test_a_connection_that_lay_idle_is_checked(checks, monkeypatch):
    monkeypatch.setattr(connections, "_TRUSTED_SECONDS", 0)
    request(), request()
    assert checks == ["ours", "ours"]


def test_a_connection_that_the_server_has_just_ended_costs_no_request(checks, postgres_server):
    ended = request()
    with psycopg.connect(postgres_server.url()) as other:
        other.execute("SELECT pg_terminate_backend(%s, 10000)", [ended])
    assert request() != ended


def test_a_plan_for_a_small_table_does_not_wait_for_autovacuum(checks):
    def plan():
        request()
        return run("EXPLAIN EXECUTE find(1)").fetchone()[0]

    run = connection.connection.execute
    run("CREATE TEMPORARY TABLE growing (id int PRIMARY KEY, filler text)")
    run("INSERT INTO growing VALUES (0, ''); ANALYZE growing")
    run("PREPARE find(int) AS SELECT * FROM growing WHERE id = $1")
    assert "Seq Scan" in plan()
    run("INSERT INTO growing SELECT n, '' FROM generate_series(1, 5000) n")
    assert "Seq Scan" in plan()
    connection.trusted_until = 0
    assert "Index Scan" in plan()
    connection.close()
