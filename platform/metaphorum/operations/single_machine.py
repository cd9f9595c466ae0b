"""The whole site on one machine: the web server, a worker for each queue and the scheduler."""

import ipaddress
import os
import socket
from collections.abc import Callable
from http.client import HTTPConnection, HTTPException

from django.conf import settings

from metaphorum.jobs.kinds import QUEUES
from metaphorum.operations.supervision import Child, stop_children, stop_on_signals
from metaphorum.operations.web_server import listen
from metaphorum.site.home import remember_served_address


def serve_site(
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    processes: int | None = None,
    on_ready: Callable[[], object],
) -> None:
    """Serve until interrupted. `on_ready` is called once pages answer at `settings.BASE_URL`."""
    stop = stop_on_signals()
    children: list[Child] = []
    with listen(host, port) as listener:
        adopt_address(listener)
        # This process keeps the socket, so requests wait, not fail, while the server restarts.
        web = ["web", "--descriptor", str(listener.fileno())]
        web += ["--processes", str(processes)] if processes else []
        try:
            children.append(Child(*web, descriptors=[listener.fileno()]))
            children.extend(Child("worker", "--queue", queue) for queue in QUEUES)
            children.append(Child("scheduler"))
            announced = False
            while not stop.wait(0.2):
                for child in children:
                    child.keep_running()
                if not announced and (announced := is_healthy(*_local_address(listener))):
                    on_ready()
        finally:
            stop_children(children)


def adopt_address(listener: socket.socket) -> None:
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
