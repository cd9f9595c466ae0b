"""The standing cast, the browser and the command line, for all tests."""

import gc
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import httpx
import pytest
from django.test import Client
from django.utils import timezone, translation
from typer.testing import CliRunner

from annotation.rounds.drafting import create_round
from annotation.rounds.lifecycle import launch_round
from annotation.rounds.people import invite
from metaphorum.cli.main import app
from metaphorum.corpora.models import Item
from metaphorum.corpora.writing import writing_to
from metaphorum.errors import InputError
from metaphorum.projects.creation import create_project
from metaphorum.projects.credentials import digest_of, new_secret
from metaphorum.projects.models import Membership, Role, Token, User
from metaphorum.tables.records import ItemRecord

pytest.register_assert_rewrite("tests.servers", "tests.engine.driving")

from tests.servers import free_port, wait_until  # noqa: E402

pytest_plugins = ["tests.servers", "tests.selection", "tests.hosted.stand_in"]

# Tiny models gain nothing from threads, and lose much on a busy machine.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Playwright keeps an event loop running in the thread that also queries the database.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"


def pytest_collection_finish():
    """The libraries are loaded by now, and the garbage collector can pass over them."""
    gc.freeze()


@pytest.fixture(autouse=True)
def in_english():
    """A request in Chinese leaves its language active in the thread."""
    translation.deactivate()


@pytest.fixture(scope="session")
def shared_data():
    """Public corpora that are not ours to commit."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("METAPHORUM_TEST_DATA", default))
    if not folder.is_dir():
        pytest.skip("The public corpora are absent; METAPHORUM_TEST_DATA names their folder.")
    return folder


@pytest.fixture
def manager(db):
    return User.objects.create_user("manager")


@pytest.fixture
def project(manager):
    return create_project(name="study", user=manager)


def _member(project, role):
    user = User.objects.create_user(role.value)
    Membership.objects.create(project=project, user=user, role=role)
    return user


@pytest.fixture
def researcher(project):
    return _member(project, Role.RESEARCHER)


@pytest.fixture
def annotator_user(project):
    return _member(project, Role.ANNOTATOR)


@pytest.fixture
def outsider(db):
    """The manager of another project."""
    user = User.objects.create_user("outsider")
    create_project(name="elsewhere", user=user)
    return user


@pytest.fixture
def client_of(db):
    def signed_in(user):
        client = Client()
        client.force_login(user)
        return client

    return signed_in


@pytest.fixture
def api_of(db):
    from rest_framework.test import APIClient

    def with_token(user):
        secret, tomorrow = new_secret(), timezone.now() + timedelta(days=1)
        Token.objects.create(
            user=user, kind=Token.Kind.API, digest=digest_of(secret), expires_at=tomorrow
        )
        client = APIClient(headers={"Authorization": f"Bearer {secret}"})
        client.default_format = "json"
        return client

    return with_token


@pytest.fixture
def make_dataset(project):
    """`items` is a count, or texts, or records. `systems` is names, or texts by name."""

    def make(items=4, systems=(), name="test"):
        if isinstance(items, int):
            items = [f"Plain sentence number {number}." for number in range(1, items + 1)]
        records = [
            ItemRecord(str(number), item) if isinstance(item, str) else item
            for number, item in enumerate(items, 1)
        ]
        if not isinstance(systems, dict):
            systems = {
                system: [f"Version {version} of sentence {record.key}." for record in records]
                for version, system in enumerate(systems, 1)
            }
        with writing_to(project, name) as writer:
            writer.add_items(records)
            ids = list(
                writer.visible(Item).filter(dataset=writer.dataset).values_list("id", flat=True)
            )
            for system, texts in systems.items():
                system_id = writer.system(system).pk
                writer.add_outputs(
                    (system_id, item, 1, text) for item, text in zip(ids, texts, strict=False)
                )
        return writer.dataset

    return make


@pytest.fixture
def make_round(project, make_dataset):
    """A launched round. With no questions and no preset, it asks for one rating from 1 to 4."""

    def make(items=4, systems=(), *, name="pilot", dataset=None, launch=True, **settings):
        dataset = dataset or make_dataset(items, systems, name=name)
        if "preset" not in settings:
            quality = {
                "name": "quality",
                "type": "scale",
                "prompt": "How good?",
                "min": 1,
                "max": 4,
            }
            settings.setdefault("questions", [quality])
        round = create_round(project=project, name=name, dataset=dataset.name, settings=settings)
        if launch:
            launch_round(round=round)
        return round

    return make


@pytest.fixture
def link_to():
    def new_link(round):
        (link,) = invite(round=round, count=1, simulated=True).values()
        return link

    return new_link


def _run_here(arguments):
    result = CliRunner().invoke(app, arguments, prog_name="metaphorum")
    stderr = result.stderr
    if isinstance(result.exception, InputError):
        stderr += f"Error: {result.exception}\n"
    elif not isinstance(result.exception, SystemExit | None):
        raise result.exception
    return subprocess.CompletedProcess(arguments, result.exit_code, result.stdout, stderr)


@pytest.fixture
def cli(request, tmp_path, monkeypatch, settings):
    """Runs a command in `tmp_path`, and fails the test unless `ok=False`.

    It runs in this process, on the test's database. In a test that is marked `process` or uses
    `start`, it is a process with a new site in `tmp_path / "home"`, and has `cli.environment`.
    """

    def run(*arguments, ok=True):
        result = execute(list(map(str, arguments)))
        assert (result.returncode == 0) == ok, result.stderr
        assert "Traceback" not in result.stderr, result.stderr
        return result

    def as_process(arguments):
        return subprocess.run(
            [run.python, "-m", "metaphorum", *arguments],
            env=run.environment,
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=600,
        )

    if request.node.get_closest_marker("process"):
        execute, run.python = as_process, sys.executable
        run.environment = {**os.environ, "METAPHORUM_HOME": str(tmp_path / "home")}
        run.environment["METAPHORUM_PROCESSES"] = "2"  # Each takes seconds to start.
        for name in ("DJANGO_SETTINGS_MODULE", "DATABASE_URL", "REDIS_URL"):
            run.environment.pop(name, None)
    else:
        execute, settings.HOME = _run_here, tmp_path / "home"
        monkeypatch.chdir(tmp_path)
    return run


@pytest.fixture
def start(cli, tmp_path):
    """Starts a long-running command in a process group of its own, with its output in `.log`."""
    started = []

    def run(*arguments, **environment):
        log = tmp_path / f"process-{len(started)}.log"
        with log.open("ab") as stream:
            process = subprocess.Popen(
                [cli.python, "-m", "metaphorum", *map(str, arguments)],
                env={**cli.environment, **environment},
                cwd=tmp_path,
                stdout=stream,
                stderr=stream,
                start_new_session=True,
            )
        process.log = log
        started.append(process)
        return process

    yield run
    for process in started:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        print(process.args, process.log.read_text())


@pytest.fixture
def serve(cli, start):
    """Starts `metaphorum serve` on the home folder of `cli`, and returns its address."""

    def run(command="serve", *arguments):
        port = free_port()
        address = cli.environment["METAPHORUM_BASE_URL"] = f"http://127.0.0.1:{port}"
        run.process = start(command, "--port", port, *arguments)

        def is_ready():
            assert run.process.poll() is None
            with suppress(httpx.TransportError):
                return httpx.get(f"{address}/healthz", trust_env=False).is_success

        wait_until(is_ready, 180)
        return address

    def printed(pattern):
        """The first group of a line that the server prints."""
        return wait_until(lambda: re.search(pattern, run.process.log.read_text()), 600)[1]

    run.printed = printed
    return run


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import expect, sync_playwright

    # Generous, because machines are shared.
    expect.set_options(timeout=30_000)
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("Chromium is not on the PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def browser_page(browser, live_server, settings):
    """A Chromium page whose relative addresses lead to the live test server."""
    settings.BASE_URL = live_server.url
    context = browser.new_context(base_url=live_server.url)
    yield context.new_page()
    context.close()


@pytest.fixture
def sign_in(browser_page, live_server, client_of):
    def as_user(user):
        cookies = client_of(user).cookies.items()
        browser_page.context.add_cookies(
            [{"name": name, "value": c.value, "url": live_server.url} for name, c in cookies]
        )
        return browser_page

    return as_user


@pytest.fixture
def wordnet():
    from generation.wordnet import load_wordnet
    from metaphorum.errors import InputError

    try:
        load_wordnet("")
    except InputError as error:
        pytest.skip(str(error))
