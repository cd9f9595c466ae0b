"""A limit on the size of files stands in for a full disk, as it needs no privilege."""

import resource
import sys
from contextlib import contextmanager
from unittest.mock import patch

import pytest
from django.db import connection

from annotation.rounds.models import Annotator
from annotation.rounds.people import invite
from metaphorum.cli.main import main
from metaphorum.operations.disk import probe_for_room
from metaphorum.operations.doctor import examine_site

pytestmark = pytest.mark.django_db(transaction=True)


@contextmanager
def full_disk():
    if connection.vendor != "sqlite":
        with connection.execute_wrapper(as_a_full_server):
            yield
        return
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
    try:
        # Python would leave the cached code of a module that it imports meanwhile cut short.
        with patch("sys.dont_write_bytecode", True):
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def as_a_full_server(execute, sql, params, *rest):
    if sql.startswith(("INSERT", "WITH")) or "generate_series" in sql:
        sql, params = "DO $$ BEGIN RAISE disk_full; END $$", None
    return execute(sql, params, *rest)


def test_the_health_check_fails_while_nothing_can_be_stored(client):
    with full_disk():
        response = client.get("/healthz")
    assert (response.status_code, response.json()) == (503, {"status": "the disk is full"})
    assert client.get("/healthz").status_code == 200


@pytest.mark.postgres
def test_the_probe_makes_postgres_write_to_its_own_disk():
    connection.cursor().execute("SET temp_file_limit = 0")
    with pytest.raises(Exception, match="temp_file_limit"):
        probe_for_room()
    connection.close()


def test_pages_and_commands_name_the_cause(make_round, manager, client_of, api_of, monkeypatch):
    make_round()
    page, api = client_of(manager), api_of(manager)
    monkeypatch.setattr(sys, "argv", ["metaphorum", "round", "invite", "study/pilot"])
    monkeypatch.setattr("gc.freeze", lambda: None)
    with full_disk():
        responses = [
            page.post("/", {"name": "next"}),
            api.post("/api/v1/projects/", {"name": "next"}),
        ]
        with pytest.raises(SystemExit, match="The disk is full"):
            main()
    for response in responses:
        assert response.status_code == 503 and "disk is full" in response.text
    assert not Annotator.objects.exists()
    assert api.post("/api/v1/projects/", {"name": "next"}).status_code == 201


def test_the_doctor_names_the_disk_and_blames_no_process():
    with full_disk():
        findings = examine_site()
    assert (findings[0].level, findings[0].message[:16]) == ("problem", "The disk is full")
    about_processes = [each.message for each in findings if each.topic in ("Workers", "Scheduler")]
    assert about_processes == ["Not known, as no process can report while the disk is full."] * 2
    assert not any("disk is full" in each.message for each in examine_site())


def test_an_annotator_is_not_blamed_for_a_full_disk(make_round, client):
    (link,) = invite(round=make_round(), count=1).values()
    with full_disk():
        response = client.get(link)
    assert response.status_code == 503 and "went wrong on our side" in response.text
