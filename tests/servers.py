"""Real PostgreSQL and Redis servers on free loopback ports, and `pytest --postgres`."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path

import psycopg
import pytest
import redis


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=90):
    """The condition's first true value. The limit is generous because machines are shared."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still false after {seconds} s: {condition}")
        time.sleep(0.1)
    return value


def _program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    found = debian[-1] if debian else shutil.which(name)
    if not found:
        pytest.skip(f"{name} is missing: apt-get install postgresql redis-server")
    return str(found)


class _Server:
    """A server with its data in a temporary folder. It can be killed and started again."""

    stop_signal = signal.SIGTERM
    identity = {}

    def __init__(self):
        self.program = _program(self.name)
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="metaphorum-server-"))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.process.send_signal(self.stop_signal)
        self.process.wait()
        shutil.rmtree(self.folder)

    def start(self):
        def launched():
            with (self.folder / "log").open("ab") as log:
                self.process = subprocess.Popen(
                    self.command(), stdout=log, stderr=log, cwd=self.folder, **self.identity
                )
            wait_until(lambda: self.process.poll() is not None or self.answers())
            return self.process.poll() is None

        # After a kill, PostgreSQL refuses to start until the last of its old processes has gone.
        try:
            wait_until(launched, seconds=30)
        except TimeoutError:
            raise RuntimeError((self.folder / "log").read_text()[-2000:]) from None

    def kill(self):
        """SIGKILL, for the server and each process that it started."""
        self.process.send_signal(signal.SIGSTOP)
        listed = subprocess.run(["pgrep", "-P", str(self.process.pid)], capture_output=True)
        for child in listed.stdout.split():
            with suppress(ProcessLookupError):
                os.kill(int(child), signal.SIGKILL)
        self.process.kill()
        self.process.wait()


class Postgres(_Server):
    name = "postgres"
    stop_signal = signal.SIGQUIT

    def __init__(self, *, durable=False):
        super().__init__()
        self.durable = durable
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            owner = pwd.getpwnam("nobody")
            self.identity = {"user": owner.pw_uid, "group": owner.pw_gid}
            os.chown(self.folder, owner.pw_uid, owner.pw_gid)
        options = ["-U", "metaphorum", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run(
            [_program("initdb"), "-D", "data", *options],
            cwd=self.folder,
            check=True,
            capture_output=True,
            **self.identity,
        )

    def command(self):
        # Autovacuum sees none of a test's rows, and plans made for empty tables can take minutes.
        switch = "on" if self.durable else "off"
        address = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        return [self.program, "-D", "data", *address, f"--fsync={switch}", f"--autovacuum={switch}"]

    def url(self, database="postgres"):
        return f"postgres://metaphorum@127.0.0.1:{self.port}/{database}"

    def answers(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url()):
            return True
        return False

    def create_database(self):
        """The URL of a new, empty database."""
        name = f"study_{uuid.uuid4().hex}"
        self.run(f"CREATE DATABASE {name}")
        return self.url(name)

    def run(self, *statements):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            for statement in statements:
                connection.execute(statement)


class Redis(_Server):
    name = "redis-server"

    def command(self):
        address = ["--bind", "127.0.0.1", "--port", str(self.port)]
        return [self.program, *address, "--save", ""]

    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def answers(self):
        with suppress(redis.RedisError), redis.Redis.from_url(self.url()) as client:
            return client.ping()
        return False


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="Run database tests on PostgreSQL.")


@pytest.fixture(scope="session")
def postgres_server():
    with Postgres() as server:
        yield server


@pytest.fixture
def redis_server():
    with Redis() as server:
        yield server


@pytest.fixture(scope="session")
def django_db_modify_db_settings(request, django_db_modify_db_settings_parallel_suffix):
    if not request.config.getoption("--postgres"):
        return
    from django.conf import settings
    from django.db import connections

    port = request.getfixturevalue("postgres_server").port
    connections.close_all()
    database = connections.settings["default"]
    database.update(ENGINE="django.db.backends.postgresql", HOST="127.0.0.1", PORT=port)
    database.update(NAME="postgres", USER="metaphorum", OPTIONS={**settings.POSTGRES_OPTIONS})
    database["TEST"]["NAME"] = None
    del connections["default"]
