"""Keeping a process's connections to PostgreSQL cheap to use."""

import selectors
import time
from typing import Any

from django.db import connections

# A router may drop an idle connection without a word, but not this soon.
_TRUSTED_SECONDS = 10


def plan_once(connection: Any, **_: Any) -> None:
    """Receives `connection_created`.

    Left to choose, PostgreSQL plans the search for a task anew at every answer, and arrives at the
    same plan. The ORM's queries come with their values written in, so this does not touch them.
    """
    if connection.vendor == "postgresql":
        connection.connection.execute("SET plan_cache_mode = force_generic_plan")


def spare_the_health_check(**_: Any) -> None:
    """Receives `request_started`, after Django has asked for a check of the connection.

    A server that shuts down, crashes or ends a connection leaves something to read on its socket.
    """
    database: Any = connections["default"]
    if database.vendor != "postgresql" or database.connection is None or database.connection.closed:
        return
    now = time.monotonic()
    if now < getattr(database, "trusted_until", 0) and _is_quiet(database.connection.fileno()):
        database.health_check_done = True
    else:
        _check_and_renew_plans(database)
        database.trusted_until = now + _TRUSTED_SECONDS


def _check_and_renew_plans(database: Any) -> None:
    """Plans made for small tables turn slow as those grow, long before autovacuum renews them."""
    try:
        database.connection.execute("DISCARD PLANS")
    except database.Database.Error:
        database.close()
    database.health_check_done = True


def _is_quiet(descriptor: int) -> bool:
    with selectors.DefaultSelector() as selector:
        selector.register(descriptor, selectors.EVENT_READ)
        return not selector.select(0)
