"""Checking a study file as a whole, and starting the job that works through it."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from django.db import transaction
from django.utils.translation import gettext as _

from generation.modelling.options import Reference
from generation.runs.references import check_reference
from metaphorum.errors import InputError
from metaphorum.jobs.models import Job
from metaphorum.jobs.queue import submit_job
from metaphorum.projects.audit import audit
from metaphorum.projects.models import Project, User
from metaphorum.projects.names import check_name
from metaphorum.studies.apps import STUDY_JOB
from metaphorum.studies.files import StudyFile, parse_study
from metaphorum.studies.models import Study, StudyStep
from metaphorum.studies.names import Names
from metaphorum.studies.steps import parse_step
from metaphorum.studies.steps.base import Step, made_twice


@dataclass(frozen=True)
class _Planned:
    step: Step
    digest: str


def start_study(
    *, project: Project, text: str, data: str = "", user: User | None = None, operator: bool = False
) -> Study:
    """Submit the study's `job`. `data` names the folder of its files, as an option would.

    Steps that any earlier run finished are skipped, and one that was stopped is resumed.
    """
    with _starting(project, text, data, user, operator) as study:
        return study


@contextmanager
def trial_of_study(*, project: Project, text: str, data: str = "") -> Iterator[Study]:
    """The study as an operator would start it, undone when the block ends."""
    with _starting(project, text, data, user=None, operator=True) as study:
        yield study
        transaction.set_rollback(True)


@contextmanager
def _starting(
    project: Project, text: str, data: str, user: User | None, operator: bool
) -> Iterator[Study]:
    file = parse_study(text)
    data = data and check_reference(data, Reference.FILE, project=project, operator=operator)
    # Planning reads the study's files, which must not keep annotators from SQLite's write lock.
    plan = list(_plan(file, Names(project, data, operator)))
    with transaction.atomic():
        project.lock()
        study, _created = Study.objects.get_or_create(project=project, name=check_name(file.name))
        earlier = list(study.steps.select_related("job"))
        if study.job and study.job.is_active:
            if [row.digest for row in earlier] == [planned.digest for planned in plan]:
                yield study
                return
            raise InputError(
                _("The study %(name)s is running with other settings. Cancel job %(id)s first.")
                % {"name": study.name, "id": study.job.pk}
            )
        study.text, study.data, study.operator = text, data, operator
        _replace_steps(study, plan, earlier)
        audit("study.started", project=project, user=user, study=study.name)
        title = _("Run the study %(name)s") % {"name": study.name}
        study.job = submit_job(project=project, kind=STUDY_JOB, title=title, params={}, user=user)
        study.save()
        yield study


def _plan(file: StudyFile, names: Names) -> Iterator[_Planned]:
    for position, settings in enumerate(file.steps, 1):
        names.used = []
        with _in_step(position):
            written = parse_step(settings)
            step = parse_step(settings | written.check(names))
            if not step.can_repeat and not names.made.keys().isdisjoint(step.products):
                raise made_twice(step)
            # As written, so that moving the data folder changes nothing.
            facts = json.dumps([settings, sorted(set(names.used))], sort_keys=True)
            digest = hashlib.sha256(facts.encode()).hexdigest()
            for product in step.products:
                names.made.setdefault(product, []).append(digest)
        yield _Planned(step, digest)


def _replace_steps(study: Study, plan: list[_Planned], last_run: list[StudyStep]) -> None:
    rows, finished = {row.digest: row for row in last_run}, _ever_finished(study.project)
    study.steps.all().delete()
    for position, planned in enumerate(plan, 1):
        step, digest = planned.step, planned.digest
        job = _job_to_keep(step, rows.get(digest), finished.get(digest))
        if job is None and step.clashes(study):
            with _in_step(position):
                raise InputError(
                    _(
                        "The project has %(name)s already, made from other settings or data. "
                        "Use another name or project, or delete that one."
                    )
                    % {"name": step.products[0]}
                )
        settings = step.model_dump(mode="json")
        study.steps.create(position=position, settings=settings, digest=digest, job=job)


def _ever_finished(project: Project) -> dict[str, Job]:
    """By digest, the latest job that finished a step in any run of any of the project's studies."""
    runs = project.jobs.filter(kind=STUDY_JOB).values_list("state", flat=True)
    digests = {job: digest for state in runs for digest, job in state.items()}
    jobs = project.jobs.filter(pk__in=digests, status=Job.Status.SUCCEEDED).order_by("id")
    return {digests[job.pk]: job for job in jobs}


def _job_to_keep(step: Step, last_run: StudyStep | None, finished: Job | None) -> Job | None:
    # What can be repeated may have been overlaid since, as a score is by one with other settings.
    if finished and not step.can_repeat and step.was_made_by(finished):
        return finished
    if last_run is None or last_run.job is None or last_run.job.deleted_at:
        return None
    if last_run.is_finished:
        return last_run.job if step.was_made_by(last_run.job) else None
    # A stopped job holds the paths that it was given.
    same_paths = last_run.settings == step.model_dump(mode="json")
    return last_run.job if same_paths and step.can_resume(last_run.job) else None


@contextmanager
def _in_step(position: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        message = _("Step %(number)d: %(cause)s") % {"number": position, "cause": error}
        raise InputError(message) from error
