"""Running jobs in the test's process, with no worker."""

from metaphorum.jobs.execution import run_attempt, runnable_for


def attempt_or_raise(job_id):
    """Whatever fails the job is recorded on it, as in a worker, and then raised."""
    if error := run_attempt(job_id):
        raise error


def run_job(job):
    """Run a job, and all that it waits for, to the end."""
    while ready := runnable_for(job).first():
        attempt_or_raise(ready.pk)
    job.refresh_from_db()
    return job
