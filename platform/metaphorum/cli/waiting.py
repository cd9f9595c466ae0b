"""Following a job from the command line."""

import sys
import time
from contextlib import redirect_stdout
from datetime import timedelta
from typing import TYPE_CHECKING

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from metaphorum.errors import InputError

if TYPE_CHECKING:
    from metaphorum.jobs.models import Job

_POLL_SECONDS = 0.3
_SECONDS_BETWEEN_PLAIN_LINES = 10


def wait_for_job(job: "Job", *, detach: bool = False) -> "Job":
    """Show a job's progress and log on standard error until it ends, and return it.

    Where no worker serves its queue, this process becomes the worker for this job alone.
    Raises `InputError` unless the job succeeds. With `detach`, only prints the job's ID.
    """
    from metaphorum.jobs.models import Job
    from metaphorum.jobs.presence import is_served
    from metaphorum.jobs.queueing import cancel_job

    if detach:
        typer.echo(job.pk)
        if not is_served(job.queue):
            note = f"No worker serves the {job.queue} queue: the job starts with `metaphorum serve`"
            typer.echo(f"{note} or `metaphorum job wait {job.pk}`.", err=True)
        return job
    try:
        _follow(job)
    except KeyboardInterrupt:
        cancel_job(job=job)
    job.refresh_from_db()
    if job.status == Job.Status.CANCELLED:
        raise InputError(f"The job was cancelled. `metaphorum job retry {job.pk}` resumes it.")
    if job.status == Job.Status.FAILED:
        raise InputError(job.error)
    return job


def _follow(job: "Job") -> None:
    from metaphorum.jobs.execution import run_attempt, runnable_for
    from metaphorum.jobs.presence import is_served
    from metaphorum.jobs.recovery import resend_unclaimed_jobs
    from metaphorum.jobs.scheduler import StaleJobWatch

    watch = StaleJobWatch()
    # Standard output is for the command's result, whatever a model's library prints.
    with redirect_stdout(sys.stderr), _Display(job) as display:
        while job.is_active:
            if orphan := next((j for j in runnable_for(job) if not is_served(j.queue)), None):
                run_attempt(orphan.pk, on_change=display.show)
            else:
                time.sleep(_POLL_SECONDS)
                watch.look()
                resend_unclaimed_jobs()
            job.refresh_from_db(fields=["status"])
            display.show()


class _Display(Progress):
    """A bar on a terminal; an occasional plain line in a log file."""

    def __init__(self, job: "Job") -> None:
        console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
        super().__init__(
            BarColumn(bar_width=24),
            TextColumn("{task.description}", markup=False),
            console=console,
            transient=True,
            disable=not console.is_terminal,
        )
        self._job = job
        self._bar = self.add_task(job.title, total=None)
        self._seen = {job.pk}
        self._last_line = job.log_lines.values_list("pk", flat=True).last() or 0
        self._printed_at = time.monotonic()

    def show(self) -> None:
        from metaphorum.jobs.execution import needed_by
        from metaphorum.jobs.models import Job, LogLine

        jobs = list(needed_by(self._job))
        self._seen.update(job.pk for job in jobs)
        for line in LogLine.objects.filter(job__in=self._seen, pk__gt=self._last_line):
            self.console.print(line.text)
            self._last_line = line.pk
        job = next((job for job in jobs if job.status == Job.Status.RUNNING), jobs[0])
        parts = [job.message or job.get_status_display().lower()]
        if job.total:
            parts.append(f"{job.done:,} of {job.total:,}")
        if job.seconds_left:
            parts.append(f"{timedelta(seconds=job.seconds_left)} left")
        text = f"{job.title}: {', '.join(parts)}"
        self.update(self._bar, description=text, completed=job.done, total=job.total)
        if self.disable and time.monotonic() - self._printed_at > _SECONDS_BETWEEN_PLAIN_LINES:
            self.console.print(text)
            self._printed_at = time.monotonic()
