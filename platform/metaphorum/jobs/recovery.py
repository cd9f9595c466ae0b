"""Requeueing the jobs of dead workers, and resending lost messages."""

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet
from django.db.models.functions import Now
from django.utils import translation
from django.utils.translation import gettext as _

from metaphorum.jobs.kinds import QUEUES
from metaphorum.jobs.models import Job, LogLine, Presence
from metaphorum.jobs.presence import heartbeat_seconds, present, seconds_ago
from metaphorum.jobs.queue import release_dependants, release_if_ready, wake_worker

MAX_INTERRUPTIONS = 5


def requeue_interrupted(*, jobs: QuerySet[Job]) -> None:
    """Take running jobs from their workers, which can write nothing more, and queue them again."""
    running = jobs.filter(status=Job.Status.RUNNING)
    if not running.exists():  # The usual case must not take SQLite's one write lock.
        return
    with transaction.atomic():
        # A locked row is inside a fenced write, so its worker is alive.
        for job in running.select_for_update(skip_locked=True, no_key=True):
            with translation.override(job.language):
                _requeue(job)


def _requeue(job: Job) -> None:
    note = _("Attempt %(attempt)s on %(worker)s was interrupted.")
    LogLine.objects.create(
        job=job, attempt=job.attempt, text=note % {"attempt": job.attempt, "worker": job.worker}
    )
    row = Job.objects.filter(pk=job.pk)
    if job.interruptions + 1 < MAX_INTERRUPTIONS:
        row.update(status=Job.Status.WAITING, worker="", interruptions=job.interruptions + 1)
        release_if_ready(job=job)
        return
    error = _(
        "The job was interrupted %(count)s times without advancing. Its worker may be running out "
        "of memory: look at the worker's log, then retry."
    ) % {"count": MAX_INTERRUPTIONS}
    row.update(status=Job.Status.FAILED, error=error, finished_at=Now())
    release_dependants(job=job)


def requeue_stale_jobs() -> None:
    silent = Job.objects.filter(heartbeat_at__lt=seconds_ago(settings.HEARTBEAT_TIMEOUT))
    requeue_interrupted(jobs=silent)


def forget_process(*, name: str) -> None:
    """For a process known to be dead: its job need not wait for the heartbeat to go stale."""
    Presence.objects.filter(name=name).delete()
    requeue_interrupted(jobs=Job.objects.filter(worker=name))


def forget_absent_processes() -> None:
    Presence.objects.filter(seen_at__lt=seconds_ago(settings.HEARTBEAT_TIMEOUT)).delete()


def release_waiting_jobs() -> None:
    """Catch a job whose last awaited job ended at the very moment that it began to wait."""
    for job in Job.objects.filter(status=Job.Status.WAITING).order_by("id"):
        release_if_ready(job=job)


def resend_unclaimed_jobs() -> None:
    """Send one job for each idle worker, so that no messages pile up behind a long job."""
    busy = Job.objects.filter(status=Job.Status.RUNNING).values("worker")
    overdue = Q(sent_at=None) | Q(sent_at__lt=seconds_ago(heartbeat_seconds() / 2))
    for queue in QUEUES:
        idle = present().filter(serves=queue).exclude(name__in=busy).count()
        queued = Job.objects.filter(overdue, status=Job.Status.QUEUED, queue=queue)
        for job in queued.order_by("id")[:idle]:
            wake_worker(job=job)
