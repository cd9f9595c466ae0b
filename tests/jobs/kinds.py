"""Job kinds that do nothing but exercise the machinery."""

import time
from pathlib import Path

from metaphorum.errors import InputError
from metaphorum.jobs.models import Job
from metaphorum.jobs.queue import submit_job
from metaphorum.projects.audit import audit
from tests.jobs.registration import register_test_kinds


def count(job):
    """Stores one row a step, as a generator stores one batch."""
    steps = job.params.get("steps", 3)
    for step in range(job.state.get("next", 0), steps):
        if step == job.params.get("break_at") and job.attempt == 1:
            raise RuntimeError("The disk is on fire")
        with job.fenced():
            audit("step", project=job.project, user=None, job=job.id, step=step)
            job.save_state(next=step + 1)
        job.progress(step + 1, steps, "Counting")
        while step == job.params.get("hold_at") and not Path(job.params["gate"]).exists():
            time.sleep(0.05)
            job.progress(step + 1, steps, "Holding")
    job.log("Counted.")
    return {"steps": steps}


def refuse(job):
    raise InputError("The file has no column “text”.")


def fan_out(job):
    if "children" not in job.state:
        with job.fenced():
            children = [
                job.submit(kind="test.count", title="Part", params=job.params) for _ in "ab"
            ]
            job.save_state(children=[child.pk for child in children])
    children = list(Job.objects.filter(pk__in=job.state["children"]))
    job.wait_for(*children)
    return {"steps": sum(child.result["steps"] for child in children)}


def submit(project, kind="count", *, after=(), user=None, **params):
    register_test_kinds()
    return submit_job(
        project=project, kind=f"test.{kind}", title="Count", params=params, after=after, user=user
    )


def steps_of(job):
    rows = job.project.audit_events.filter(action="step", details__job=job.pk)
    return sorted(row.details["step"] for row in rows)
