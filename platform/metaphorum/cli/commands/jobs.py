"""Following and steering background jobs."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from metaphorum.cli.groups import group
from metaphorum.cli.listing import print_rows
from metaphorum.cli.store import open_store
from metaphorum.cli.waiting import DetachOption, wait_for_job
from metaphorum.errors import InputError

if TYPE_CHECKING:
    from metaphorum.jobs.models import Job

job_app = group("job", "Follow, cancel and retry background jobs.")

_Id = Annotated[int, typer.Argument(metavar="ID")]


def _open_job(number: int) -> "Job":
    open_store()
    from metaphorum.jobs.models import Job

    if job := Job.objects.filter(pk=number).first():
        return job
    raise InputError(f"There is no job {number}. See `metaphorum job list`.")


@job_app.command("list")
def list_jobs(project: Annotated[str | None, typer.Argument(metavar="[PROJECT]")] = None) -> None:
    """List jobs, newest first."""
    open_store()
    from metaphorum.jobs.models import Job
    from metaphorum.projects.names import find_project

    jobs = find_project(project).jobs.all() if project else Job.objects.all()
    columns = ("status", "queue", "done", "total", "title")
    print_rows(("id", "project", *columns), jobs.values_list("id", "project__name", *columns))


@job_app.command("wait")
def wait(number: _Id) -> None:
    """Wait for a job, running it here if no worker can, and print its result as JSON."""
    typer.echo(json.dumps(wait_for_job(_open_job(number)).result, ensure_ascii=False))


@job_app.command("log")
def log(number: _Id) -> None:
    """Print a job's log."""
    for line in _open_job(number).log_lines.all():
        typer.echo(line)


@job_app.command("cancel")
def cancel(number: _Id) -> None:
    """Cancel a job."""
    job = _open_job(number)
    from metaphorum.jobs.queue import cancel_job

    cancel_job(job=job)


@job_app.command("retry")
def retry(number: _Id, detach: DetachOption = False) -> None:
    """Resume a failed or cancelled job from what it had saved."""
    job = _open_job(number)
    from metaphorum.jobs.queue import retry_job

    retry_job(job=job)
    wait_for_job(job, detach=detach)
