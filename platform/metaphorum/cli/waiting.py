"""Following a job from the command line."""

import sys
import time
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Annotated

import typer

from metaphorum.errors import InputError

if TYPE_CHECKING:
    from metaphorum.jobs.models import Job

DetachOption = Annotated[bool, typer.Option("--detach", help="Print the job's ID and return.")]

_POLL_SECONDS = 0.3


def wait_for_job(job: "Job", *, detach: bool = False) -> "Job":
    """Show a job's progress and log on standard error until it ends, and return it.

    Where no worker serves its queue, this process becomes the worker for this job alone.
    Raises `InputError` unless the job succeeds. With `detach`, only prints the job's ID.
    """
    from metaphorum.jobs.models import Job
    from metaphorum.jobs.presence import is_served
    from metaphorum.jobs.queue import cancel_job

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
    from metaphorum.cli.job_display import JobDisplay
    from metaphorum.jobs.execution import run_attempt, runnable_for
    from metaphorum.jobs.presence import is_served
    from metaphorum.jobs.recovery import resend_unclaimed_jobs
    from metaphorum.jobs.scheduler import StaleJobWatch

    watch = StaleJobWatch()
    # Standard output is for the command's result, whatever a model's library prints.
    with redirect_stdout(sys.stderr), JobDisplay(job) as display:
        while job.is_active:
            if orphan := next((j for j in runnable_for(job) if not is_served(j.queue)), None):
                run_attempt(orphan.pk, on_change=display.show)
            else:
                time.sleep(_POLL_SECONDS)
                watch.look()
                resend_unclaimed_jobs()
            job.refresh_from_db(fields=["status"])
            display.show()
