"""A Metaphorum site in a folder of its own, and the processes that serve it."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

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


class Site:
    def __init__(self, home: Path, **variables: str) -> None:
        home.mkdir(parents=True, exist_ok=True)
        self.home, self.port = home, free_port()
        configured = ("METAPHORUM_", "DATABASE_URL", "REDIS_URL", "DJANGO_")
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(configured)}
        self._environment = {**inherited, "METAPHORUM_HOME": str(home), **variables}

    def call(self, function: str, **arguments: Any) -> Any:
        """Run a function of `benchmarks.load.study`."""
        answer = subprocess.check_output(
            [sys.executable, "-m", "benchmarks.load.study", function],
            input=json.dumps(arguments).encode(),
            env=self._environment,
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
        command = [sys.executable, "-m", "metaphorum", *arguments]
        return Process(command, self.home / f"{arguments[0]}.log", env=self._environment)

    @contextmanager
    def serving(self) -> Iterator[None]:
        with self.process("serve", "--port", str(self.port)):
            wait_until(lambda: Browser(self.port).reaches("/healthz"))
            yield
