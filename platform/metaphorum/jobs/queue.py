"""Submitting, cancelling and retrying jobs."""

import logging
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils.module_loading import import_string
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from metaphorum.errors import InputError
from metaphorum.jobs.kinds import JOB_KINDS, Queue
from metaphorum.jobs.models import Job
from metaphorum.jobs.presence import is_served
from metaphorum.projects.audit import audit
from metaphorum.projects.models import Project, User

logger = logging.getLogger(__name__)

RUN_JOB_TASK = "metaphorum.run_job"


def submit_job(
    *,
    project: Project,
    kind: str,
    title: str,
    params: Mapping[str, Any],
    user: User | None = None,
    after: Iterable[Job] = (),
    parent: Job | None = None,
    queue: Queue | None = None,
) -> Job:
    """Store a job; a worker is woken once the surrounding transaction commits.

    It starts when every job in `after` has succeeded, and is cancelled with its `parent`.
    `queue` takes the place of its kind's.
    """
    with transaction.atomic():
        job = Job.objects.create(
            project=project,
            created_by=user,
            parent=parent,
            kind=kind,
            queue=queue or JOB_KINDS[kind].queue,
            title=title,
            language=get_language() or settings.LANGUAGE_CODE,
            params=dict(params),
            status=Job.Status.WAITING,
        )
        job.waits_for.add(*after)
        release_if_ready(job=job)
    job.refresh_from_db()
    return job


def job_under_way(jobs: QuerySet[Job], params: Mapping[str, Any], *, name_in: str) -> Job | None:
    """The active job with these parameters, so that asking twice starts one.

    One that makes something of the same name, `params[name_in]`, in another way is an error.
    """
    for job in jobs.filter(status__in=Job.ACTIVE):
        if job.params == params:
            return job
        if job.params[name_in] == params[name_in]:
            raise InputError(
                _("Job %(id)s is making “%(name)s”. Cancel it, or use another name.")
                % {"id": job.pk, "name": params[name_in]}
            )
    return None


def cancel_job(*, job: Job, user: User | None = None) -> None:
    """Stop a job and those it submitted. A running one can write nothing from here on."""
    with transaction.atomic():
        if not _cancel(job):
            raise InputError(_("This job has already ended, so there is nothing to cancel."))
        audit("job.cancelled", project=job.project, user=user, job=job.pk)
    job.refresh_from_db()


def retry_job(*, job: Job, user: User | None = None) -> None:
    """Run a failed or cancelled job again from its saved state, with those it waits for."""
    with transaction.atomic():
        if not _reopen(job):
            raise InputError(_("Only a failed or cancelled job can be retried."))
        audit("job.retried", project=job.project, user=user, job=job.pk)
    job.refresh_from_db()


def _cancel(job: Job) -> bool:
    active = Job.objects.filter(pk=job.pk, status__in=Job.ACTIVE)
    if not active.update(status=Job.Status.CANCELLED, finished_at=Now()):
        return False
    for child in job.children.all():
        _cancel(child)
    release_dependants(job=job)
    return True


def _reopen(job: Job) -> bool:
    ended = Job.objects.filter(pk=job.pk, status__in=Job.RETRYABLE)
    if not ended.update(status=Job.Status.WAITING, error="", interruptions=0, finished_at=None):
        return False
    for awaited in job.waits_for.all():
        _reopen(awaited)
    release_if_ready(job=job)
    return True


def release_if_ready(*, job: Job) -> None:
    """Queue a waiting job whose awaited jobs have all succeeded; fail it if one never will."""
    waiting = Job.objects.filter(pk=job.pk, status=Job.Status.WAITING)
    unfinished = list(job.waits_for.exclude(status=Job.Status.SUCCEEDED).order_by("id"))
    if lost := next((other for other in unfinished if other.can_retry), None):
        error = _("It needs job %(id)s, “%(title)s”, which did not finish: %(reason)s") % {
            "id": lost.pk,
            "title": lost.title,
            "reason": lost.error or lost.get_status_display(),
        }
        if waiting.update(status=Job.Status.FAILED, error=error, finished_at=Now()):
            release_dependants(job=job)
    elif not unfinished and waiting.update(status=Job.Status.QUEUED, sent_at=None):
        transaction.on_commit(partial(wake_worker, job=job), robust=True)


def release_dependants(*, job: Job) -> None:
    for dependant in job.awaited_by.filter(status=Job.Status.WAITING).order_by("id"):
        release_if_ready(job=dependant)


def wake_worker(*, job: Job) -> None:
    """Tell a worker about a queued job. A lost message costs seconds: the scheduler resends it."""
    if not is_served(job.queue):
        return
    from kombu.exceptions import KombuError  # Slow to import, and most commands send nothing.

    try:
        app = import_string(settings.CELERY_APP)
        app.send_task(RUN_JOB_TASK, args=(job.pk,), queue=job.queue, retry=False)
    except (KombuError, OSError) as error:
        logger.warning("Job %s stays queued until the broker answers: %s", job.pk, error)
    else:
        Job.objects.filter(pk=job.pk).update(sent_at=Now())
