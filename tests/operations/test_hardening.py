import json
import logging
import runpy
import secrets
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack

import psycopg
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection

from metaphorum.errors import InputError
from metaphorum.operations.doctor import examine_site
from metaphorum.operations.single_machine import is_healthy
from metaphorum.site.logs import JsonFormatter, TextFormatter
from tests.jobs.kinds import submit
from tests.operations.conftest import ROOT
from tests.servers import free_port, wait_until


@pytest.mark.process
def test_djangos_deployment_checks_pass_behind_a_tls_proxy(cli):
    cli.environment.pop("DJANGO_ALLOW_ASYNC_UNSAFE", None)
    checked = subprocess.run(
        [sys.executable, ROOT / "manage.py", "check", "--deploy", "--fail-level", "WARNING"],
        env={**cli.environment, "METAPHORUM_BASE_URL": "https://study.example.org"},
        capture_output=True,
        text=True,
    )
    assert checked.returncode == 0, checked.stderr


def test_the_browser_runs_no_script_that_slips_into_a_page(browser_page):
    browser_page.goto("/sign-in/")
    refused = browser_page.evaluate(
        """() => new Promise((resolve) => {
            addEventListener("securitypolicyviolation", (e) => resolve(e.violatedDirective));
            document.body.insertAdjacentHTML("beforeend", `<img src="data:," onerror="ran = 1">`);
        })"""
    )
    assert refused == "script-src-attr"
    assert browser_page.evaluate("window.ran") is None


@pytest.mark.parametrize("formatter", [TextFormatter(), JsonFormatter()])
def test_logs_hold_no_secret_even_in_a_traceback(formatter):
    token = secrets.token_hex(16)
    error = OSError(f"redis://:hunter2@redis:6379/0 refused Bearer {token}")
    path = f"/w/{token[:-1]}/next/"
    record = logging.LogRecord("x", logging.ERROR, "", 0, "%s", (path,), (OSError, error, None))
    record.fields = {"path": path}
    line = formatter.format(record)
    assert "/w/***/next/" in line
    assert token[:-1] not in line
    assert "hunter2" not in line


def test_logs_hold_no_address_or_query_of_a_malformed_request(cli, start):
    port = free_port()
    web = start("web", "--port", port, "--processes", 1)
    wait_until(lambda: is_healthy("127.0.0.1", port))
    with socket.create_connection(("127.0.0.1", port)) as client:
        client.sendall(b"GET /join/x/?workerId=A1B2C3&hitId=7 HTTP/x\r\n\r\n")
        assert b" 400 " in client.recv(100)
    with socket.create_connection(("127.0.0.1", port)) as client:
        client.sendall(b"GET /join/x/?workerId=A1B2C3 HTTP/1.1\r\nCookie: A1B2C3\0\r\n\r\n")
        assert b" 400 " in client.recv(100)
    log = web.log.read_text()
    assert log.count("Refused a malformed request") == 2
    assert "A1B2C3" not in log
    assert "127.0.0.1" not in log


@pytest.mark.process
def test_a_base_url_without_a_scheme_is_refused(cli):
    cli.environment["METAPHORUM_BASE_URL"] = "study.example.org"
    assert "https://study.example.org" in cli("account", "link", ok=False).stderr


def test_doctor_finds_a_job_that_nothing_will_start(project):
    submit(project, "count_on_gpu")
    (problem,) = (f for f in examine_site() if (f.topic, f.level) == ("Workers", "problem"))
    assert "metaphorum worker --queue gpu" in problem.message


@pytest.mark.process
def test_doctor_finds_a_broker_that_is_down(cli):
    cli.environment["REDIS_URL"] = f"redis://:hunter2@127.0.0.1:{free_port()}/0"
    report = cli("doctor", "--format", "json", ok=False).stdout
    assert [f["topic"] for f in json.loads(report) if f["level"] == "problem"] == ["Broker"]
    assert "hunter2" not in report


@pytest.mark.process
def test_doctor_answers_in_json_when_the_database_is_down(cli):
    cli.environment["DATABASE_URL"] = f"postgres://site:hunter2@127.0.0.1:{free_port()}/site"
    (finding,) = json.loads(cli("doctor", "--format", "json", ok=False).stdout)
    assert (finding["level"], finding["message"][:24]) == ("problem", "Cannot open the database")
    assert "hunter2" not in finding["message"]


@pytest.mark.postgres
def test_doctor_warns_when_connections_run_short(db, postgres_server):
    def warned():
        return any("max_connections" in finding.message for finding in examine_site())

    assert not warned()
    with ExitStack() as others:
        for _ in range(81):
            others.enter_context(psycopg.connect(postgres_server.url()))
        connection.cursor().execute("SELECT pg_stat_clear_snapshot()")
        assert warned()


def test_a_machine_with_its_own_key_or_folder_is_found(cli, start, postgres_server, tmp_path):
    def problems():
        findings = json.loads(cli("doctor", "--format", "json", ok=False).stdout)
        return [
            f["message"] for f in findings if (f["topic"], f["level"]) == ("Machines", "problem")
        ]

    port = free_port()
    cli.environment["DATABASE_URL"] = postgres_server.create_database()
    start("web", "--port", port, "--processes", 1)
    wait_until(lambda: is_healthy("127.0.0.1", port))
    assert problems() == []

    elsewhere = tmp_path / "elsewhere"
    stray = start("scheduler", METAPHORUM_HOME=str(elsewhere))
    key, files = wait_until(problems)
    assert "“scheduler” on" in key
    assert "METAPHORUM_SECRET_KEY" in key
    assert "volume or S3 bucket" in files
    assert stray.log.read_text().count("“web” on") == 2
    stray.terminate()
    stray.wait()
    assert problems() == []

    # The same volume at another path.
    shutil.rmtree(elsewhere / "files")
    (elsewhere / "files").symlink_to(tmp_path / "home" / "files")
    shutil.copy(tmp_path / "home" / "secret_key", elsewhere)
    cli.environment["METAPHORUM_HOME"] = str(elsewhere)
    assert problems() == []


@pytest.mark.process
def test_doctor_names_the_safeguards_that_postgresql_lacks(cli, postgres_server):
    cli.environment["DATABASE_URL"] = postgres_server.create_database()
    findings = json.loads(cli("doctor", "--format", "json", ok=False).stdout)
    found = [(f["level"], f["message"].split()[0]) for f in findings if f["topic"] == "Database"]
    assert found == [("ok", "PostgreSQL"), ("problem", "fsync"), ("warning", "autovacuum")]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("METAPHORUM_BACKUP_HOURS", "daily"),
        ("METAPHORUM_LOG_FORMAT", "xml"),
        ("DATABASE_URL", "db"),
    ],
)
def test_a_bad_setting_is_named(name, value, monkeypatch):
    monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=name):
        runpy.run_path(str(ROOT / "platform/metaphorum/site/settings.py"))


def test_a_personal_link_takes_no_notice_of_a_session(manager, client_of):
    browser = client_of(manager)
    assert browser.post("/w/unknown/", {"a": 1}, CONTENT_LENGTH=str(3 << 20)).status_code == 413
    page = browser.get("/w/unknown/")
    assert (page.status_code, page.wsgi_request.user.is_authenticated) == (404, False)
    assert browser.get("/").wsgi_request.user == manager


def test_a_request_that_is_too_large_is_refused_unread(project, manager, client, api_of, client_of):
    megabytes = 1 << 20
    assert client.post("/sign-in/", {"a": 1}, CONTENT_LENGTH=str(3 * megabytes)).status_code == 413
    refused = api_of(manager).post("/api/v1/projects/", {}, CONTENT_LENGTH=str(51 * megabytes))
    assert (refused.status_code, "50.0" in refused.json()["detail"]) == (413, True)
    form = {"kind": "items", "file": SimpleUploadedFile("a.txt", b"Text\n" * megabytes)}
    assert client_of(manager).post("/p/study/upload/", form).status_code == 302


@pytest.mark.parametrize("value", [r'"\u0000"', r'"\ud800"', "1e999", "[" * 9999], ids=range(4))
def test_json_that_a_database_cannot_hold_is_refused(project, manager, api_of, value):
    def send(value):
        body = f'{{"rows": [{{"text": {value}}}]}}'
        path = "/api/v1/projects/study/datasets/test/import/items/"
        return api_of(manager).post(path, body, content_type="application/json")

    assert send(value).json()["detail"].startswith("The JSON")
    assert send(r'"C:\\u0000"').status_code == 201


def test_a_nul_in_an_address_is_refused(client, db):
    assert [client.get(path).status_code for path in ("/w/a%00/", "/?q=%00")] == [400, 400]
