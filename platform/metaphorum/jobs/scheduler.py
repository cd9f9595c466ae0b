"""The scheduler: recovers jobs and runs periodic tasks, apart from any worker's long job."""

import logging
import pkgutil
import threading
import time

from django.db import Error, connection
from django.db.models import Q
from django.db.models.functions import Now

from metaphorum.jobs import recovery
from metaphorum.jobs.kinds import PERIODIC_TASKS, Periodic
from metaphorum.jobs.models import PeriodicRun
from metaphorum.jobs.presence import SCHEDULER, heartbeat_seconds, seconds_ago, serving

logger = logging.getLogger(__name__)

_TICK_SECONDS = 1.0


class StaleJobWatch:
    """Requeues silent jobs, but only after watching unbroken for two heartbeats.

    After an outage of the database or a laptop's sleep every heartbeat is stale, though the
    workers are well.
    """

    def __init__(self) -> None:
        self._watching_since = self._last_look = time.time()

    def look(self) -> None:
        now, beat = time.time(), heartbeat_seconds()
        if now - self._last_look > max(beat, 3 * _TICK_SECONDS):
            self._watching_since = now
        recovery.release_waiting_jobs()
        if now - self._watching_since > 2 * beat:
            recovery.requeue_stale_jobs()
        self._last_look = now


def run_scheduler(stop: threading.Event) -> None:
    watch = StaleJobWatch()
    threads: dict[str, threading.Thread] = {}
    next_look: dict[str, float] = {}
    reported = ""
    with serving([SCHEDULER]):
        while not stop.is_set():
            try:
                watch.look()
                recovery.resend_unclaimed_jobs()
                for name, task in PERIODIC_TASKS.items():
                    busy = name in threads and threads[name].is_alive()
                    if busy or time.monotonic() < next_look.get(name, 0):
                        continue
                    next_look[name] = time.monotonic() + min(task.seconds / 10, 60)
                    if claim_periodic(task=task):
                        threads[name] = threading.Thread(target=_run, args=(task,), daemon=True)
                        threads[name].start()
                reported = ""
            except Error as error:
                if str(error) != reported:  # A line a second would help to fill a disk.
                    logger.warning("The scheduler cannot use the database: %s", error)
                reported = str(error)
                connection.close()
            stop.wait(_TICK_SECONDS)
        for thread in threads.values():
            thread.join(timeout=5)


def claim_periodic(*, task: Periodic) -> bool:
    """Whether the task is due. Of several schedulers, one is told so."""
    PeriodicRun.objects.get_or_create(name=task.name)
    overdue = Q(started_at=None) | Q(started_at__lte=seconds_ago(task.seconds))
    due = PeriodicRun.objects.filter(overdue, name=task.name)
    return due.exists() and bool(due.update(started_at=Now()))


def _run(task: Periodic) -> None:
    error = ""
    try:
        pkgutil.resolve_name(task.run)()
    except Exception as raised:
        logger.exception("The periodic task %s failed", task.name)
        error = f"{type(raised).__name__}: {raised}"
    try:
        PeriodicRun.objects.filter(name=task.name).exclude(error=error).update(error=error)
    finally:
        connection.close()
