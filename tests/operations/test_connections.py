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
    made, is_usable = [], connection.is_usable
    monkeypatch.setattr(connection, "is_usable", lambda: made.append(1) or is_usable())
    request()
    connection.trusted_until = 0
    made.clear()
    return made


def test_a_connection_in_steady_use_is_checked_once(checks):
    assert len({request() for _ in range(5)}) == 1
    assert len(checks) == 1


def test_a_connection_that_lay_idle_is_checked(checks, monkeypatch):
    monkeypatch.setattr(connections, "_TRUSTED_SECONDS", 0)
    request(), request()
    assert len(checks) == 2


def test_a_connection_that_the_server_has_just_ended_costs_no_request(checks, postgres_server):
    ended = request()
    with psycopg.connect(postgres_server.url()) as other:
        other.execute("SELECT pg_terminate_backend(%s, 10000)", [ended])
    assert request() != ended
