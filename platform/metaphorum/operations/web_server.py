"""One web process: aiohttp, on a listening socket that it shares with the others."""

import asyncio
import gc
import logging
import socket
import sys
import threading
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from wsgiref.types import WSGIApplication

from aiohttp import web
from aiohttp.http import HttpProcessingError
from django.apps import apps
from django.conf import settings
from django.template.loader import get_template
from django.urls import reverse

from metaphorum.operations.gateway import Gateway
from metaphorum.operations.supervision import GRACE_SECONDS, stop_on_signals
from metaphorum.operations.write_queue import relay_writes

logger = logging.getLogger(__name__)

# Also the time that a request's headers may take.
IDLE_SECONDS: float = 30
_OPEN_FILES = 10_240


def run_web_server(listener: socket.socket) -> None:
    gc.set_threshold(50_000)
    from metaphorum.site.wsgi import application

    relay_writes()
    _load_pages()
    _allow_many_connections()
    gc.freeze()  # Collections then pass over what was imported.
    # A thread gives up Python's lock at each query. Beside one that computes, the default 5 ms
    # would stretch an answer's transaction, and everyone's wait for SQLite, to 200 ms.
    sys.setswitchinterval(0.0003)
    asyncio.run(serve_application(application, listener, stop_on_signals()))


async def serve_application(
    application: WSGIApplication, listener: socket.socket, stop: threading.Event
) -> None:
    loop = asyncio.get_running_loop()
    loop.set_exception_handler(_unless_hung_up)
    with closing(Gateway(application)) as gateway:
        server = web.Server(
            gateway,
            access_log=None,  # Our middleware logs requests.
            auto_decompress=False,
            keepalive_timeout=IDLE_SECONDS,
            logger=logger,
        )
        threading.Thread(target=_accept, args=(listener, server, loop, stop), daemon=True).start()
        while not stop.is_set():
            await asyncio.sleep(0.2)
        server.pre_shutdown()
        await server.shutdown(GRACE_SECONDS / 2)


def _accept(
    listener: socket.socket,
    server: web.Server,
    loop: asyncio.AbstractEventLoop,
    stop: threading.Event,
) -> None:
    """Blocking, because the system then gives the processes a connection each in turn.

    Left to asyncio, the quickest takes a whole class. On Windows it also cannot share a listening
    socket unless it uses `select`, which fails beyond 512 connections.
    """
    while not stop.is_set():
        try:
            connection, _ = listener.accept()
        except ConnectionError:
            continue
        except OSError as error:
            logger.warning("Cannot accept a connection: %s", error)
            time.sleep(1)
            continue
        if stop.is_set():
            connection.close()
        else:
            asyncio.run_coroutine_threadsafe(loop.connect_accepted_socket(server, connection), loop)


def _load_pages() -> None:
    """Before the first connection is accepted, so that no visitor waits for it."""
    reverse("api-schema")  # Imports every view and indexes the routes.
    for app in apps.get_app_configs():
        folder = Path(app.path, "templates")
        for template in folder.rglob("*.html") if app.name in settings.OWN_APPS else ():
            get_template(template.relative_to(folder).as_posix())


def _allow_many_connections() -> None:
    """A process starts with room for 256 open files on macOS, and 1,024 on Linux."""
    if sys.platform != "win32":
        with suppress(ImportError, ValueError):
            import resource

            allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
            wanted = _OPEN_FILES if most == resource.RLIM_INFINITY else min(_OPEN_FILES, most)
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, wanted), most))


def _unless_hung_up(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """On Windows, asyncio reports each connection that a browser has reset as an error."""
    if not isinstance(context.get("exception"), ConnectionError):
        loop.default_exception_handler(context)


def _without_the_sender(record: logging.LogRecord) -> bool:
    """aiohttp names who sent a request that failed, and quotes a malformed one."""
    error = record.exc_info[1] if record.exc_info else None
    if isinstance(error, HttpProcessingError):
        record.msg, record.args = "Refused a malformed request: %s", (type(error).__name__,)
        record.exc_info = None
    elif error is not None:
        record.msg, record.args = "A request failed", ()
    return True


logger.addFilter(_without_the_sender)
