"""The job that works through a study. It holds no worker while a step's own job runs."""

from typing import Any

from django.utils.translation import gettext as _

from metaphorum.errors import InputError
from metaphorum.jobs.attempt import RunningJob
from metaphorum.jobs.models import Job
from metaphorum.jobs.queue import retry_job
from metaphorum.studies.models import Study, StudyStep
from metaphorum.studies.steps import parse_step
from metaphorum.studies.steps.base import OwnStep


def run_study(job: RunningJob) -> dict[str, Any]:
    study = Study.objects.filter(job=job.row).first()
    if study is None:
        raise InputError(_("A later run of the study has taken this one's place."))
    rows = list(study.steps.select_related("job"))
    for row in rows:
        if not row.is_finished:
            title = parse_step(row.settings).title
            job.progress(row.position - 1, len(rows), title)
            job.log(f"{row.position}/{len(rows)} {title}")
            job.wait_for(_start(study, row, job))
    return {
        "summary": _("Every step of %(name)s is finished.") % {"name": study.name},
        "rounds": [row.settings["name"] for row in rows if row.settings["do"] == "round"],
        "url": study.get_absolute_url(),
    }


def _start(study: Study, row: StudyStep, job: RunningJob) -> Job:
    """In one transaction, so that no crash leaves a job that the study does not know of."""
    with job.fenced():
        if row.job is None:
            row.job = parse_step(row.settings).start(study, job)
            row.save(update_fields=["job"])
            # Outlives the row, which goes when the step is taken out of the file.
            job.save_state(**{row.digest: row.job.pk})
        elif row.job.can_retry:
            retry_job(job=row.job, user=job.user)
        Job.objects.filter(pk=row.job.pk).update(parent=job.row)
    return row.job


def run_step(job: RunningJob) -> dict[str, Any]:
    step = parse_step(job.params["step"])
    assert isinstance(step, OwnStep)
    return step.run(job)
