"""Which workers are alive. Times come from the database's clock, which all machines share."""

import logging
import os
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from django.conf import settings
from django.db import Error, connection
from django.db.models import Expression, QuerySet
from django.db.models.functions import Now

from metaphorum.jobs.models import Presence

logger = logging.getLogger(__name__)

SCHEDULER = "scheduler"


def process_name(pid: int | None = None) -> str:
    return f"{socket.gethostname()}:{pid or os.getpid()}"


def heartbeat_seconds() -> float:
    return float(settings.HEARTBEAT_TIMEOUT) / 6


def seconds_ago(seconds: float) -> Expression:
    return Now() - timedelta(seconds=seconds)


def present() -> QuerySet[Presence]:
    return Presence.objects.filter(seen_at__gte=seconds_ago(settings.HEARTBEAT_TIMEOUT / 2))


def is_served(queue: str) -> bool:
    return present().filter(serves=queue).exists()


def is_served_here(role: str) -> bool:
    return present().filter(serves=role, name__startswith=f"{socket.gethostname()}:").exists()


@contextmanager
def beating(beat: Callable[[], object]) -> Iterator[None]:
    """Call `beat` on a thread of its own for as long as the block runs, through outages."""
    stop = threading.Event()

    def loop() -> None:
        while not stop.wait(heartbeat_seconds()):
            try:
                beat()
            except Error as error:
                logger.warning("Missed a heartbeat: %s", error)
                connection.close()
        connection.close()

    threading.Thread(target=loop, name="heartbeat", daemon=True).start()
    try:
        yield
    finally:
        stop.set()


@contextmanager
def serving(roles: Sequence[str]) -> Iterator[None]:
    """Announce that this process serves these queues, or is the scheduler, while the block runs."""
    name = process_name()

    def announce() -> None:
        for role in roles:
            if not Presence.objects.filter(name=name, serves=role).update(seen_at=Now()):
                Presence.objects.create(name=name, serves=role, seen_at=Now())

    announce()
    try:
        with beating(announce):
            yield
    finally:
        Presence.objects.filter(name=name).delete()
