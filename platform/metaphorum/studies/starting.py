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
from metaphorum.jobs.queueing import submit_job
from metaphorum.projects.audit import audit
from metaphorum.projects.models import Project, User
from metaphorum.projects.naming import check_name
from metaphorum.studies.apps import STUDY_JOB
from metaphorum.studies.files import StudyFile, parse_study
from metaphorum.studies.models import Study, StudyStep
from metaphorum.studies.names import Names
from metaphorum.studies.steps import parse_step
from metaphorum.studies.steps.base import Step


@dataclass(frozen=True)
class _Planned:
    step: Step
    digest: str


def start_study(
    *, project: Project, text: str, data: str = "", user: User | None = None, operator: bool = False
) -> Study:
    """Submit the study's `job`. `data` names the folder of its files, as an option would.

    Steps that an earlier run finished are skipped, and one that was stopped is resumed.
    """
    file = parse_study(text)
    data = data and check_reference(data, Reference.FILE, project=project, operator=operator)
    plan = list(_plan(file, Names(project, data, operator)))
    with transaction.atomic():
        Project.objects.select_for_update(no_key=True).get(pk=project.pk)
        study, _created = Study.objects.get_or_create(project=project, name=check_name(file.name))
        earlier = list(study.steps.select_related("job"))
        if study.job and study.job.is_active:
            if [row.digest for row in earlier] == [planned.digest for planned in plan]:
                return study
            raise InputError(
                _("The study %(name)s is running with other settings. Cancel job %(id)s first.")
                % {"name": study.name, "id": study.job.pk}
            )
        _replace_steps(study, plan, {row.digest: row for row in earlier})
        audit("study.started", project=project, user=user, study=study.name)
        title = _("Run the study %(name)s") % {"name": study.name}
        study.job = submit_job(project=project, kind=STUDY_JOB, title=title, params={}, user=user)
        study.text, study.data, study.operator = text, data, operator
        study.save()
    return study


def _plan(file: StudyFile, names: Names) -> Iterator[_Planned]:
    for position, settings in enumerate(file.steps, 1):
        names.used = []
        with _in_step(position):
            written = parse_step(settings)
            step = parse_step(settings | written.check(names))
            if not step.can_repeat and not names.made.keys().isdisjoint(step.products):
                raise InputError(
                    _("An earlier step makes %(name)s too. Use another name.")
                    % {"name": step.products[0]}
                )
            # As written, so that moving the data folder changes nothing.
            facts = json.dumps([settings, sorted(set(names.used))], sort_keys=True)
            digest = hashlib.sha256(facts.encode()).hexdigest()
            for product in step.products:
                names.made.setdefault(product, []).append(digest)
        yield _Planned(step, digest)


def _replace_steps(study: Study, plan: list[_Planned], earlier: dict[str, StudyStep]) -> None:
    study.steps.all().delete()
    for position, planned in enumerate(plan, 1):
        step = planned.step
        job = _job_to_keep(step, earlier.get(planned.digest), study.project)
        if job is None and not step.can_repeat and step.is_there(study.project):
            with _in_step(position):
                raise InputError(
                    _(
                        "The project has %(name)s already, made from other settings or data. "
                        "Use another name or project, or delete it."
                    )
                    % {"name": step.products[0]}
                )
        settings = step.model_dump(mode="json")
        study.steps.create(position=position, settings=settings, digest=planned.digest, job=job)


def _job_to_keep(step: Step, earlier: StudyStep | None, project: Project) -> Job | None:
    if earlier is None or earlier.job is None:
        return None
    if earlier.is_finished:
        return earlier.job if step.is_there(project) else None
    # A stopped job holds the paths that it was given.
    same_paths = earlier.settings == step.model_dump(mode="json")
    return earlier.job if same_paths and step.can_resume(earlier.job) else None


@contextmanager
def _in_step(position: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        message = _("Step %(number)d: %(cause)s") % {"number": position, "cause": error}
        raise InputError(message) from error
