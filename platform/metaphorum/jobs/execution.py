"""Claiming a job, running its function and recording how it ended."""

import json
import logging
import pkgutil
import time
import traceback
from collections.abc import Callable
from functools import partial
from typing import Any

from django.conf import settings
from django.db import InterfaceError, OperationalError, connection, transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Coalesce, Now
from django.utils import translation
from django.utils.translation import gettext as _

from metaphorum.errors import InputError
from metaphorum.jobs.attempt import JobStopped, RunningJob
from metaphorum.jobs.kinds import JOB_KINDS
from metaphorum.jobs.models import Job
from metaphorum.jobs.presence import beating, process_name
from metaphorum.jobs.queue import release_dependants, release_if_ready
from metaphorum.jobs.recovery import requeue_interrupted

logger = logging.getLogger(__name__)

_DATABASE_LOST = (OperationalError, InterfaceError)


def needed_by(job: Job) -> QuerySet[Job]:
    """The job and the unfinished jobs that it waits for, directly or not, oldest first."""
    found, frontier = {job.pk}, {job.pk}
    while frontier:
        awaited = Job.objects.filter(awaited_by__in=frontier, status__in=Job.ACTIVE)
        frontier = set(awaited.values_list("pk", flat=True)) - found
        found |= frontier
    return Job.objects.filter(pk__in=found).order_by("id")


def runnable_for(job: Job) -> QuerySet[Job]:
    return needed_by(job).filter(status=Job.Status.QUEUED)


def claim_job(*, job_id: int) -> Job | None:
    """Take a queued job under a new attempt number. None means that a message came twice."""
    with transaction.atomic():
        claimed = Job.objects.filter(pk=job_id, status=Job.Status.QUEUED).update(
            status=Job.Status.RUNNING,
            attempt=F("attempt") + 1,
            worker=process_name(),
            started_at=Coalesce("started_at", Now()),
            heartbeat_at=Now(),
            seconds_left=None,
        )
        return Job.objects.select_related("project").get(pk=job_id) if claimed else None


def run_attempt(job_id: int, *, on_change: Callable[[], None] = lambda: None) -> Exception | None:
    """Whatever fails the job is recorded on it, and returned."""
    row = claim_job(job_id=job_id)
    if row is None:
        return None
    job = RunningJob(row, on_change)
    logger.info("Job %s (%s) starts attempt %s", job.id, row.kind, job.attempt)
    with (
        beating(lambda: job.current().update(heartbeat_at=Now())),
        translation.override(row.language),
    ):
        try:
            result = pkgutil.resolve_name(JOB_KINDS[row.kind].run)(job) or {}
            json.dumps(result, allow_nan=False)  # Fail the job, not the write that ends it.
        except JobStopped:
            _record(lambda: _hand_back(job))
        except Exception as error:
            _record(partial(_fail, job, error))
            return error
        else:
            _record(lambda: _end(job, status=Job.Status.SUCCEEDED, result=result, message=""))
    return None


def _record(ending: Callable[[], None]) -> None:
    """Hours of work may have just ended, so wait out a restart of the database."""
    deadline = time.monotonic() + settings.HEARTBEAT_TIMEOUT
    while True:
        try:
            return ending()
        except _DATABASE_LOST:
            if time.monotonic() > deadline or connection.in_atomic_block:
                raise
            connection.close()
            time.sleep(1)


def _hand_back(job: RunningJob) -> None:
    if job.current().update(status=Job.Status.WAITING, worker=""):
        release_if_ready(job=job.row)


def _fail(job: RunningJob, error: Exception) -> None:
    if isinstance(error, InputError):
        message = str(error)
    else:
        logger.error("Job %s raised an error", job.id, exc_info=error)
        job.log("".join(traceback.format_exception(error)))
        message = _("%(error)s. The job's log has the details.") % {
            "error": f"{type(error).__name__}: {error}".rstrip(". ")
        }
    if isinstance(error, _DATABASE_LOST):
        requeue_interrupted(jobs=job.current())
    else:
        _end(job, status=Job.Status.FAILED, error=message.replace("\0", ""))


def _end(job: RunningJob, **fields: Any) -> None:
    if job.current().update(finished_at=Now(), **fields):
        logger.info("Job %s %s", job.id, fields["status"])
    release_dependants(job=job.row)
