"""A Metaphorum site in a folder of its own, and the processes that serve it."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from benchmarks.load.clients import Browser
from tests.servers import free_port, wait_until


class Process:
    """A command in a process group of its own, so that a kill reaches all of its processes."""

    def __init__(self, command: list[str], log: Path, **options: Any) -> None:
        self._command, self._log, self._options = command, log, options

    def __enter__(self) -> "Process":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> None:
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                self._command, stdout=log, stderr=log, start_new_session=True, **self._options
            )

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def processor_seconds(self) -> float:
        """Of all its processes, so far."""
        first = psutil.Process(self._process.pid)
        return sum(sum(each.cpu_times()[:2]) for each in [first, *first.children(recursive=True)])


class Site:
    def __init__(self, home: Path, checkout: Path | None = None, **variables: str) -> None:
        """Another `checkout` sets up and serves the site with its own code."""
        home.mkdir(parents=True, exist_ok=True)
        self.home, self.port = home, free_port()
        configured = ("METAPHORUM_", "DATABASE_URL", "REDIS_URL", "DJANGO_")
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(configured)}
        self._environment = {**inherited, "METAPHORUM_HOME": str(home), **variables}
        self._checkout = checkout and checkout.resolve()
        if self._checkout:
            self._environment["PYTHONPATH"] = f"{self._checkout}:{self._checkout / 'platform'}"

    def call(self, function: str, **arguments: Any) -> Any:
        """Run a function of `benchmarks.load.study`."""
        answer = subprocess.check_output(
            [sys.executable, "-m", "benchmarks.load.study", function],
            input=json.dumps(arguments).encode(),
            env=self._environment,
            cwd=self._checkout,
        )
        return json.loads(answer)

    def create(self, **rounds: dict[str, int]) -> None:
        self._keys_file.write_text(json.dumps(self.call("create", rounds=rounds)))

    @property
    def exists(self) -> bool:
        return self._keys_file.exists()

    @property
    def _keys_file(self) -> Path:
        return self.home / "keys.json"

    def links(self, round: str) -> list[str]:
        return json.loads(self._keys_file.read_text())["links"][round]

    def manager(self) -> Browser:
        keys = json.loads(self._keys_file.read_text())
        headers = {
            "Cookie": f"sessionid={keys['session']}",
            "Authorization": f"Bearer {keys['token']}",
        }
        return Browser(self.port, headers)

    def process(self, *arguments: str) -> Process:
        return self.running([sys.executable, "-m", "metaphorum", *arguments], arguments[0])

    def running(self, command: list[str], name: str) -> Process:
        log = self.home / f"{name}.log"
        return Process(command, log, env=self._environment, cwd=self._checkout)

    @contextmanager
    def serving(self) -> Iterator[Process]:
        """From when every process has started, and the site is at rest."""

        def is_at_rest() -> bool:
            before = server.processor_seconds()
            time.sleep(1)
            return server.processor_seconds() - before < 0.1

        with self.process("serve", "--port", str(self.port)) as server:
            wait_until(lambda: Browser(self.port).reaches("/healthz"))
            wait_until(is_at_rest)
            yield server
