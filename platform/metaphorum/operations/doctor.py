"""Checks of a site's set-up. Each finding that is not "ok" says what to do."""

import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import timedelta
from importlib.util import find_spec
from typing import Literal

from django.conf import settings
from django.core import checks
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import Error, connection
from django.template.defaultfilters import filesizeformat
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from metaphorum.chat import endpoints
from metaphorum.errors import InputError
from metaphorum.jobs.kinds import PERIODIC_TASKS, QUEUES
from metaphorum.jobs.models import Job, PeriodicRun
from metaphorum.jobs.presence import SCHEDULER, is_served, present
from metaphorum.notices.models import Delivery
from metaphorum.operations.backups.schedule import SCHEDULED, backup_events, last_outcome
from metaphorum.operations.disk import is_full_disk, probe_for_room
from metaphorum.operations.machines import disagreements
from metaphorum.projects.models import AuditEvent, Project
from metaphorum.site.logs import mask_secrets
from metaphorum.tables.findings import listing

Level = Literal["ok", "warning", "problem"]
_Findings = Iterator[tuple[Level, str]]

_LOW_DISK_BYTES = 1 << 30
_SECONDS_FOR_AN_ENDPOINT = 5
_WEEK = timedelta(weeks=1)


@dataclass(frozen=True)
class Finding:
    topic: str
    level: Level
    message: str

    @property
    def prose_and_commands(self) -> list[str]:
        """The message in parts, of which every second one stood in backticks."""
        return re.split("`([^`]+)`", self.message)


def _database() -> _Findings:
    version = ".".join(map(str, connection.get_database_version()))
    yield "ok", f"{connection.display_name} {version}: {connection.settings_dict['NAME']}"
    if connection.vendor != "postgresql":
        return
    with connection.cursor() as cursor:
        for name in ("fsync", "synchronous_commit"):
            cursor.execute("SELECT current_setting(%s)", [name])
            if cursor.fetchone()[0] == "off":
                warning = _("%(name)s is off, so a crash can lose confirmed answers. Turn it on.")
                yield "problem", warning % {"name": name}
        cursor.execute("SELECT current_setting('autovacuum')")
        if cursor.fetchone()[0] == "off":
            yield "warning", _("autovacuum is off, so answers slow as tables grow. Turn it on.")
        cursor.execute(
            "SELECT count(*), current_setting('max_connections')::int FROM pg_stat_activity"
            " WHERE datname IS NOT NULL"
        )
        used, allowed = cursor.fetchone()
        if used > 0.8 * allowed:
            advice = _("%(used)s of %(allowed)s connections are in use. Raise max_connections.")
            yield "warning", advice % {"used": used, "allowed": allowed}


def _broker() -> _Findings:
    from metaphorum.site.celery import app

    with app.connection_for_write() as broker:
        broker.ensure_connection(max_retries=0)
        yield "ok", broker.as_uri() if settings.REDIS_URL else str(settings.HOME / "broker")


def _workers() -> _Findings:
    for queue in QUEUES:
        if names := ", ".join(present().filter(serves=queue).values_list("name", flat=True)):
            yield "ok", f"{queue}: {names}"
            continue
        stuck = Job.objects.filter(queue=queue, status=Job.Status.QUEUED).exists()
        advice = _("No worker serves %(queue)s. Run `metaphorum worker --queue %(queue)s`.")
        yield "problem" if stuck else "warning", advice % {"queue": queue}


def _scheduler() -> _Findings:
    if is_served(SCHEDULER):
        yield "ok", _("Running.")
    else:
        yield "warning", _("Not running, so lost jobs stay lost. Run `metaphorum scheduler`.")
    for run in PeriodicRun.objects.filter(name__in=PERIODIC_TASKS).exclude(error=""):
        yield "problem", f"{run.name}: {run.error}"


def _files() -> _Findings:
    name = default_storage.save("doctor-probe", ContentFile(b"probe"))
    try:
        default_storage.open(name).close()
    finally:
        default_storage.delete(name)
    bucket = getattr(default_storage, "bucket_name", None)
    yield "ok", f"s3://{bucket}" if bucket else str(settings.MEDIA_ROOT)
    free = shutil.disk_usage(settings.HOME).free
    space = {"size": filesizeformat(free), "folder": settings.HOME}
    if free < _LOW_DISK_BYTES:
        yield "problem", _("Only %(size)s free in %(folder)s. Make room.") % space
    else:
        yield "ok", _("%(size)s free in %(folder)s.") % space


def _machines() -> _Findings:
    if found := list(disagreements()):
        yield from (("problem", disagreement) for disagreement in found)
    else:
        yield "ok", _("No part is known to have another secret key or file storage.")


def _backups() -> _Findings:
    newest_of_any, scheduled = backup_events("written", "failed").first(), last_outcome(SCHEDULED)
    # The schedule may have been turned off since, or be set for the scheduler alone.
    if scheduled and not settings.BACKUP_HOURS and timezone.now() - scheduled.created_at > _WEEK:
        scheduled = None
    for event in dict.fromkeys(filter(None, (newest_of_any, scheduled))):
        if event.action == "backup.failed":
            yield "problem", event.details["error"]
        elif event.details.get("missing_files"):
            advice = _(
                "%(path)s lacks stored files: %(missing_files)s. Give the machine that takes "
                "backups the site's file storage, or delete the checkpoints and files "
                "that are lost."
            )
            yield "problem", advice % event.details
    if last := next(filter(_holds_the_files, backup_events("written")), None):
        is_current = scheduled and scheduled.action == "backup.unneeded"
        as_of = scheduled.created_at if scheduled and is_current else last.created_at
        overdue = timezone.now() - as_of > timedelta(hours=2 * settings.BACKUP_HOURS or 48)
        newest = _("The newest is of %(time)s UTC.") % {"time": f"{last.created_at:%Y-%m-%d %H:%M}"}
        yield "warning" if overdue else "ok", newest
    else:
        yield "warning", _("None has been taken with its files. Run `metaphorum backup`.")
    written = backup_events("written").filter(details__series=SCHEDULED).first()
    if written and not written.details.get("with_files", True):
        advice = _(
            "Scheduled backups hold every row, but there is too little room for the stored files. "
            "Point METAPHORUM_BACKUP_DIR at a larger disk."
        )
        yield "warning", advice
    if not settings.BACKUP_HOURS:
        yield "warning", _("None is scheduled. Set METAPHORUM_BACKUP_HOURS.")


def _holds_the_files(backup: AuditEvent) -> bool:
    return backup.details.get("with_files", True) and not backup.details.get("missing_files")


def _security() -> _Findings:
    if not settings.BEHIND_TLS:
        advice = _(
            "%(address)s is not HTTPS. Before you open the site to the internet, put it behind a "
            "TLS proxy and set METAPHORUM_BASE_URL."
        )
        yield "warning", advice % {"address": settings.BASE_URL}
    elif faults := checks.run_checks(tags=[checks.Tags.security], include_deployment_checks=True):
        yield from (("problem", str(fault.msg)) for fault in faults)
    else:
        yield "ok", _("Django's deployment checks pass for %(url)s.") % {"url": settings.BASE_URL}
    if sys.platform != "win32" and os.geteuid() == 0:
        yield "warning", _("Running as root. Use an ordinary account.")


def _notices() -> _Findings:
    recent = Delivery.objects.filter(notice__created_at__gt=timezone.now() - _WEEK, attempts__gt=0)
    for name, is_set, tried in (
        ("METAPHORUM_SMTP_URL", settings.NOTICE_MAIL, recent.exclude(user=None)),
        ("METAPHORUM_WEBHOOK_URL", settings.WEBHOOK_URL, recent.filter(user=None)),
    ):
        if not is_set:
            yield "ok", _("%(name)s is not set.") % {"name": name}
        elif (last := tried.last()) and last.error:
            advice = _("The last notice failed: %(error)s. Check %(name)s.")
            yield "warning", advice % {"error": last.error, "name": name}
        else:
            advice = _("%(name)s is set. Try it with `metaphorum notice test PROJECT`.")
            yield "ok", advice % {"name": name}


def _generation() -> _Findings:
    if find_spec("torch") and find_spec("transformers"):
        yield "ok", _("PyTorch and Transformers are installed here.")
    else:
        yield "warning", _("To run models on this machine, install the `generation` extra.")


def _endpoints() -> _Findings:
    for name in endpoints.endpoint_names():
        try:
            yield from _endpoint(name)
        except InputError as error:
            yield "problem", str(error)


def _endpoint(name: str) -> _Findings:
    """Asks only for the list of models, which costs nothing."""
    from metaphorum.chat.client import CallFailed, Client

    facts = {"name": name, "variable": endpoints.variable(name, "PROJECTS")}
    projects = set(endpoints.projects_of(name))
    if not projects:
        yield "warning", _("No project may use %(name)s. Name some in %(variable)s.") % facts
    if absent := projects - {"*", *Project.objects.values_list("name", flat=True)}:
        advice = _(
            "%(variable)s names %(projects)s, which is no project. Whoever creates it can use "
            "%(name)s."
        )
        yield "warning", advice % (facts | {"projects": ", ".join(sorted(absent))})
    endpoint = replace(endpoints.endpoint_named(name), timeout=_SECONDS_FOR_AN_ENDPOINT)
    try:
        with closing(Client(endpoint)) as client:
            models = listing(client.models(), 8) or "–"
        yield "ok", _("%(name)s answers. Its models: %(models)s.") % (facts | {"models": models})
    except CallFailed as failure:
        yield "problem", f"{name}: {failure}"


_CHECKS: dict[str, Callable[[], _Findings]] = {
    gettext_noop("Database"): _database,
    gettext_noop("Broker"): _broker,
    gettext_noop("Workers"): _workers,
    gettext_noop("Scheduler"): _scheduler,
    gettext_noop("Files"): _files,
    gettext_noop("Machines"): _machines,
    gettext_noop("Backups"): _backups,
    gettext_noop("Notices"): _notices,
    gettext_noop("Security"): _security,
    gettext_noop("Generation"): _generation,
    gettext_noop("Hosted models"): _endpoints,
}


def examine_site() -> list[Finding]:
    findings, is_full = [], _is_disk_full()
    full = _("The disk is full, so nothing can be stored. Make room.")
    for topic, check in _CHECKS.items():
        # A process is known to run by a row that it keeps writing.
        if is_full and check in (_workers, _scheduler):
            unknown = _("Not known, as no process can report while the disk is full.")
            findings.append(Finding(_(topic), "warning", unknown))
            continue
        if is_full and check is _database:
            findings.append(Finding(_(topic), "problem", full))
        try:
            for level, message in check():
                findings.append(Finding(_(topic), level, mask_secrets(message)))
        except Exception as error:  # A check that crashes is reported as a problem.
            cause = mask_secrets(f"{type(error).__name__}: {error}")
            findings.append(Finding(_(topic), "problem", full if is_full_disk(error) else cause))
    return findings


def _is_disk_full() -> bool:
    """The database's. Any other failure is left for the checks to name."""
    try:
        probe_for_room()
    except (Error, OSError) as error:
        return is_full_disk(error)
    return False
