"""Gunicorn, on a socket that is already listening."""

import errno
import gc
import os
import socket
import sys
import time
from pathlib import Path
from typing import Any

from django.apps import apps
from django.conf import settings
from django.db import connections
from django.template.loader import get_template
from django.urls import reverse
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger

from metaphorum.errors import InputError

GRACE_SECONDS = 10


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    deadline = time.monotonic() + 3  # A server that was just stopped may still hold the port.
    while True:
        try:
            return socket.create_server((host, port), family=family, backlog=2048)
        except OSError as error:
            if error.errno != errno.EADDRINUSE or time.monotonic() > deadline:
                cause = os.strerror(number) if (number := error.errno or 0) > 0 else "No such host"
                raise InputError(
                    f"Cannot listen on {host}, port {port}: {cause}. "
                    "Choose another with --host or --port."
                ) from error
            time.sleep(0.2)


def default_processes() -> int:
    # Two a core: a thread that holds SQLite's write lock then waits less often for Python's own.
    # Each process keeps four connections, and PostgreSQL allows 100 unless told otherwise.
    return min(2 * (os.cpu_count() or 1), 8)


def _load_pages() -> None:
    """Once, before the fork, so that no process's first visitor waits for it."""
    reverse("api-schema")  # Imports every view and indexes the routes.
    for app in apps.get_app_configs():
        folder = Path(app.path, "templates")
        for template in folder.rglob("*.html") if app.name in settings.OWN_APPS else ():
            get_template(template.relative_to(folder).as_posix())


class _ErrorsOnly(Logger):  # type: ignore[misc]
    def access(self, *_: Any) -> None:
        """Our middleware logs requests. Gunicorn would prepare a line for each, then drop it."""


class _Gunicorn(BaseApplication):  # type: ignore[misc]
    def __init__(self, options: dict[str, Any]) -> None:
        self._options = options
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        from metaphorum.site.wsgi import application

        _load_pages()
        connections.close_all()
        gc.freeze()  # Collections then pass over what was imported, and it stays shared.
        return application


def run_web_server(*, descriptor: int, processes: int | None) -> None:
    # A thread gives up Python's lock at each query. Beside one that computes, the default 5 ms
    # would stretch an answer's transaction, and everyone's wait for SQLite, to 200 ms.
    sys.setswitchinterval(0.0003)
    ours: Any = settings.LOGGING
    to_root = {"handlers": [], "propagate": True, "level": "WARNING"}
    loggers = {**ours["loggers"], "gunicorn.error": to_root, "gunicorn.access": to_root}
    _Gunicorn(
        {
            "bind": f"fd://{descriptor}",
            "workers": processes or default_processes(),
            # Threads, because a browser's idle connection would block a synchronous worker.
            "worker_class": "gthread",
            "threads": 4,
            "preload_app": True,
            "timeout": 120,
            "graceful_timeout": GRACE_SECONDS - 2,
            "keepalive": 30,
            "logger_class": _ErrorsOnly,
            "logconfig_dict": {**ours, "loggers": loggers},
            "control_socket_disable": True,
            # Django decides whom to believe about TLS.
            "secure_scheme_headers": {},
        }
    ).run()
