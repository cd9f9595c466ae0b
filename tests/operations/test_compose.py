"""No Docker engine is needed: the compose file's own commands run here, on real servers."""

import json
import re
import secrets

import httpx
import pytest
import yaml

from metaphorum.corpora.importing.uploads import ROWS_AT_ONCE
from tests.operations.conftest import ROOT
from tests.servers import Postgres, free_port, wait_until

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
OURS = [SERVICES[name] for name in ("web", "scheduler", "worker", "gpu-worker")]
BEHIND_PROXY = {"Host": "study.example.org", "X-Forwarded-Proto": "https"}


def interpolated(text, values):
    pattern = r"\$\{(\w+):([?-])([^}]*)\}"
    return re.sub(pattern, lambda m: values[m[1]] if m[2] == "?" else m[3], str(text))


@pytest.mark.parametrize("name", SERVICES)
def test_each_service_is_checked_has_no_default_secret_and_is_not_root(name):
    service = SERVICES[name]
    assert service["healthcheck"]["test"]
    assert set(re.findall(r"(?:PASSWORD|SECRET_KEY)(:[?-]|\})", json.dumps(service))) == {":?"}
    assert all(port.startswith("127.0.0.1:") for port in service.get("ports", ()))
    if "build" in service:
        assert re.findall(r"^USER (\S+)", (ROOT / "Dockerfile").read_text(), re.M) == ["10001"]
    else:
        assert service["user"] != "root"


def test_its_commands_run_a_site(cli, start, redis_server, s3_environment, tmp_path):
    values = {"METAPHORUM_BASE_URL": "https://study.example.org"}
    for name in ("METAPHORUM_SECRET_KEY", "POSTGRES_PASSWORD", "REDIS_PASSWORD"):
        values[name] = secrets.token_hex(32)
    given = {name: interpolated(text, values) for name, text in OURS[0]["environment"].items()}
    port = free_port()
    with Postgres(durable=True) as postgres:
        given.update(DATABASE_URL=postgres.create_database(), REDIS_URL=redis_server.url())
        cli.environment.update(given | s3_environment[0], METAPHORUM_PORT=str(port))
        assert "No sign of life" in cli("alive", "scheduler", ok=False).stderr
        # As on other machines: they share the database, the broker and the bucket, and no folder.
        web, *others = (
            start(*service["command"][1:], METAPHORUM_HOME=str(tmp_path / f"machine-{number}"))
            for number, service in enumerate(OURS)
        )
        for service in OURS:
            assert service["command"][0] == service["healthcheck"]["test"][1] == "metaphorum"
            wait_until(lambda s=service: start(*s["healthcheck"]["test"][2:]).wait() == 0)

        token, link = cli("token", "create").stdout.strip(), cli("account", "link").stdout.strip()
        site = httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=BEHIND_PROXY, timeout=60)
        page = site.get(link.removeprefix("https://study.example.org") + "?workerId=A1B2C3")
        assert page.status_code == 200
        assert "Secure" in page.headers["Set-Cookie"]
        assert "max-age" in page.headers["Strict-Transport-Security"]
        plain = site.get("/", headers={"X-Forwarded-Proto": "http"})
        assert plain.headers["Location"] == "https://study.example.org/"
        assert site.get("/", headers={"Host": "other.example.org"}).status_code == 400

        # Every part outlives a crash of the database.
        site.headers["Authorization"] = f"Bearer {token}"
        assert site.post("/api/v1/projects/", json={"name": "study"}).status_code == 201
        postgres.kill()
        assert site.get("/healthz").status_code == 503
        postgres.start()
        assert site.get("/api/v1/projects/").json()["count"] == 1
        dataset, lines = "/api/v1/projects/study/datasets/test/", "A line.\n" * (ROWS_AT_ONCE + 1)
        sent = site.post(f"{dataset}import/items/", files={"file": ("lines.txt", lines)})
        assert sent.status_code == 202
        assert wait_until(lambda: site.get(dataset).json().get("items")) == ROWS_AT_ONCE + 1
        assert site.post("/api/v1/site/backups/").status_code == 202
        wait_until(lambda: list((tmp_path / "machine-1" / "backups").glob("requested-*.zip")))
        assert [process.poll() for process in (web, *others)] == [None] * 4
        findings = json.loads(cli("doctor", "--format", "json").stdout)
        levels = {(finding["topic"], finding["level"]) for finding in findings}
        assert {
            ("Broker", "ok"),
            ("Security", "ok"),
            ("Workers", "ok"),
            ("Machines", "ok"),
        } <= levels
        assert ("Workers", "warning") not in levels

    log = web.log.read_text()
    requests = [json.loads(line) for line in log.splitlines()]
    assert any(line.get("path") == "/sign-in/***/" and line["status"] == 200 for line in requests)
    assert not any(secret in log for secret in (token, link.split("/")[-2], "A1B2C3"))
