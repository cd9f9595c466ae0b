"""The site's processes on one machine: the web server's, and under `serve` all the others too."""

import errno
import ipaddress
import os
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from django.conf import settings
from django.db import connection
from filelock import FileLock, Timeout

from metaphorum.errors import InputError
from metaphorum.jobs.kinds import QUEUES
from metaphorum.operations.machines import WEB, note_start
from metaphorum.operations.supervision import Child, stop_children, stop_on_signals
from metaphorum.site.home import remember_served_address

# A server that was just stopped may still hold the port and the home folder.
_SECONDS_TO_LET_GO = 3


def serve_site(
    *, host: str, port: int, processes: int | None = None, on_ready: Callable[[], object]
) -> None:
    """Serve until interrupted. `on_ready` is called once pages answer at `settings.BASE_URL`."""
    commands = [*(("worker", "--queue", queue) for queue in QUEUES), ("scheduler",)]
    with _listening_alone(host, port) as listener:
        _supervise(listener, processes, commands, on_ready)


def serve_pages(*, host: str, port: int, processes: int | None) -> None:
    """Several may share a home folder if the address in links is configured, not their own."""
    listening = _listen if os.environ.get("METAPHORUM_BASE_URL") else _listening_alone
    with listening(host, port) as listener:
        _supervise(listener, processes, [], None)


def _supervise(
    listener: socket.socket,
    processes: int | None,
    commands: Sequence[Sequence[str]],
    on_ready: Callable[[], object] | None,
) -> None:
    stop = stop_on_signals()
    note_start(WEB)
    connection.close()
    children: list[Child] = []
    try:
        # This process keeps the socket, so requests wait, not fail, while the others restart.
        for _ in range(processes or _default_processes()):
            children.append(Child(WEB, "metaphorum.operations.web_server:run_web_server", listener))
        children.extend(Child.command(*command) for command in commands)
        while not stop.wait(0.2):
            for child in children:
                child.keep_running()
            if on_ready and is_healthy(*_local_address(listener)):
                on_ready()
                on_ready = None
    finally:
        stop_children(children)


def _default_processes() -> int:
    # Two a core: a thread that holds SQLite's write lock then waits less often for Python's own.
    # Each process keeps four connections, and PostgreSQL allows 100 unless told otherwise.
    return min(2 * (os.cpu_count() or 1), 8)


@contextmanager
def _listening_alone(host: str, port: int) -> Iterator[socket.socket]:
    """A second server would take over the address in new links, and leave it dead."""
    # Apart from the lock, since Windows lets nobody read a locked file.
    note = Path(settings.HOME, "served_at")
    with ExitStack() as held:
        try:
            held.enter_context(FileLock(Path(settings.HOME, "serve.lock"), _SECONDS_TO_LET_GO))
        except Timeout:
            where = f" at {note.read_text(encoding='utf-8')}/" if note.exists() else ""
            raise InputError(
                f"The site in {settings.HOME} is already being served{where}. "
                "Use that server or stop it, or set METAPHORUM_HOME for another site."
            ) from None
        listener = held.enter_context(_listen(host, port))
        _adopt_address(listener)
        note.write_text(settings.BASE_URL, encoding="utf-8")
        yield listener


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    deadline = time.monotonic() + _SECONDS_TO_LET_GO
    while True:
        try:
            return socket.create_server((host, port), family=family, backlog=2048)
        except OSError as error:
            if error.errno != errno.EADDRINUSE or time.monotonic() > deadline:
                cause = str(error.strerror).partition(" (while")[0].rstrip(".")
                raise InputError(
                    f"Cannot listen on {host}, port {port}: {cause}. "
                    "Choose another with --host or --port."
                ) from error
            time.sleep(0.2)


def _adopt_address(listener: socket.socket) -> None:
    """Where no public address is configured, links lead to this socket."""
    if os.environ.get("METAPHORUM_BASE_URL"):
        return
    host, port = _local_address(listener)
    settings.BASE_URL = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    settings.CSRF_TRUSTED_ORIGINS = [settings.BASE_URL]
    os.environ["METAPHORUM_BASE_URL"] = settings.BASE_URL
    remember_served_address(settings.HOME, settings.BASE_URL)
    if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
        # The machine's names are unknown. Allowing any is safe, as no link uses the Host header.
        settings.ALLOWED_HOSTS += os.environ.setdefault("METAPHORUM_ALLOWED_HOSTS", "*").split(",")


def _local_address(listener: socket.socket) -> tuple[str, int]:
    host, port = listener.getsockname()[:2]
    return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), port


def is_healthy(host: str, port: int) -> bool:
    probe = HTTPConnection(host, port, timeout=3)
    try:
        probe.request("GET", "/healthz")
        return probe.getresponse().status == 200
    except (OSError, HTTPException):
        return False
    finally:
        probe.close()
